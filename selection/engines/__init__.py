"""Choose the fastest exact way to get a family's held-out predictions, and run it.

An engine is a shortcut to the predictions that fitting every feature subset and grid point anew on every fold would
give. It may decline a family, or leave single fits pending; `refit` then fits those plainly.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selection.base.registry import Registry
from selection.compat.replays import REFITTED_BEFORE
from selection.core.grid import Grid
from selection.core.problem import Problem
from selection.core.table import FeatureTable
from selection.engines import refit
from selection.engines.base import EXACT, Batch, Engine, HeldOut
from selection.engines.steps import Stepped, has_steps

ENGINES = Registry[Engine](
    __name__,
    [
        "least_squares.LeastSquares",
        "local.Local",
        "kernel.Kernel",
        "logistic.Logistic",
        "lasso.LassoPath",
        "lasso.L1Logistic",
        "components.Components",
        "spline.Spline",
        "spline.LogisticSpline",
        "neighbours.Neighbours",
        "staged.Staged",
    ],
)


@dataclass(frozen=True)
class Choice:
    """A family's engine (None for `refit`), and the reason: why there is none, or why it may leave fits pending."""

    engine: Engine | None
    reason: str

    @property
    def name(self) -> str:
        return self.engine.reported_name if self.engine else refit.NAME


def choose_engine(problem: Problem, grid: Grid, mode: str) -> Choice:
    """Return the cheapest engine that serves the family and does not decline. `mode` is the config's `engine`."""
    if mode == refit.NAME:
        return Choice(None, "engine=refit was asked for")
    if grid.is_refitted:
        return Choice(None, REFITTED_BEFORE)
    if problem.model_scorer:
        return Choice(None, "scoring needs each fitted model")
    if has_steps(grid):
        last = _for_last_step(problem, grid)
        reason = f"{last.reason}; or steps whose output it declines" if last.engine else last.reason
        return Choice(Stepped(problem, grid, last.engine), reason)
    estimator = type(grid.estimator)
    serving = [engine(problem, grid) for engine in ENGINES.values() if estimator in engine.serves]
    if not serving:
        return Choice(None, f"no shortcut exists for {estimator.__name__}")
    reasons = {engine: engine.decline() for engine in serving}
    willing = [engine for engine in serving if not reasons[engine]]
    if not willing:
        return Choice(None, "; ".join(f"{engine.name} declined: {reason}" for engine, reason in reasons.items()))
    cheapest = min(willing, key=lambda engine: engine.cost())
    return Choice(cheapest, cheapest.unsafe_because)


def _for_last_step(problem: Problem, grid: Grid) -> Choice:
    """Choose the engine for a Pipeline's last step."""
    if grid.last_step is None:
        return Choice(None, "the grid swaps the last step")
    table = problem.table
    if table.is_sparse:  # a step may make it dense
        table = FeatureTable(np.zeros((table.rows, 1)))
    distinct = {repr(point): index for index, point in enumerate(grid.last_step.points)}
    last = choose_engine(replace(problem.on_folds([0]), table=table), grid.last_step.only(distinct.values()), "auto")
    return last if last.name != refit.NAME else Choice(None, last.reason)  # a Pipeline in turn, with no shortcut


def path_parameters(estimator: Any) -> set[str]:
    """Return the estimator's parameters for which an engine gets every value from one fit.

    Only its class counts, so that neither the data nor `engine` changes which points a sampled grid has.
    """
    return {name for engine in ENGINES.values() if type(estimator) in engine.serves for name in engine.path_parameters}


def audit_tolerance(name: str) -> float:
    """Return how far the errors of the named engine may be from refitting's, relatively."""
    return ENGINES[name].audit_tolerance if name in ENGINES else EXACT


def predict(problem: Problem, grid: Grid, engine: Engine | None, batch: Batch) -> HeldOut:
    """Return the batch's held-out predictions. In the result, `pending` marks the fits that were refitted."""
    out = HeldOut.blank(problem, len(batch.subsets), len(grid))
    if engine:
        with np.errstate(all="ignore"):
            engine.predict(batch, out)
    if out.pending.any() and not (engine and engine.completes):
        refit.predict(problem, grid, batch, out)
    return out
