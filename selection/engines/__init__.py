"""Held-out predictions for subsets × grid × folds, by the fastest exact way."""

from dataclasses import dataclass
from importlib import import_module

import numpy as np

from selection.core.family import Grid
from selection.engines import refit
from selection.engines.base import Batch, Engine, HeldOut, Problem

# By exact class, since a subclass may fit differently. Imported on demand: most need numba.
_ENGINES = {
    "sklearn.LinearRegression": "least_squares.LeastSquares",
    "sklearn.Ridge": "least_squares.LeastSquares",
    "selection.PolynomialRegression": "least_squares.LeastSquares",
    "selection.LocallyWeightedRegression": "local.Local",
    "sklearn.SVC": "kernel.Kernel",
    "sklearn.LogisticRegression": "logistic.Logistic",
}


@dataclass(frozen=True)
class Choice:
    """The engine for a family, and why it is not a faster one, or why it may hand cells back."""

    engine: Engine | None
    reason: str

    @property
    def name(self) -> str:
        return self.engine.name if self.engine else "refit"


def choose_engine(problem: Problem, grid: Grid, mode: str) -> Choice:
    if mode == "refit":
        return Choice(None, "engine=refit was asked for")
    kind = type(grid.estimator)
    path = _ENGINES.get(f"{kind.__module__.split('.')[0]}.{kind.__name__}")
    if path is None:
        return Choice(None, f"no shortcut exists for {kind.__name__}")
    module, name = path.split(".")
    engine: Engine = getattr(import_module(f"{__name__}.{module}"), name)(problem, grid)
    if reason := engine.decline():
        return Choice(None, f"{engine.name} declined: {reason}")
    return Choice(engine, engine.unsafe_because)


def predict(problem: Problem, grid: Grid, engine: Engine | None, batch: Batch) -> HeldOut:
    """All held-out predictions. The result's `pending` marks the cells that were refitted."""
    out = HeldOut.blank(problem, len(batch.subsets), len(grid))
    if engine:
        with np.errstate(all="ignore"):
            engine.predict(batch, out)
    if out.pending.any():
        refit.predict(problem, grid, batch, out)
    return out
