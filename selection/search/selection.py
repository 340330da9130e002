"""Hold what a search found, choose the winner from it, and fit the final model.

Each family has a "path" of "steps": the subsets of the features that its feature method chose, scored at every grid
point. A candidate is one step at one point.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.base.errors import SelectionError, one_line
from selection.base.workers import single_threaded
from selection.core.folds import Weights, weights_of
from selection.core.grid import Grid
from selection.core.pipelines import last_step
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.encoding import Prepare
from selection.engines import ENGINES, refit
from selection.engines.base import Engine
from selection.engines.fitting import caught_warnings, fit, report_warnings
from selection.models.wrappers import WinnerPipeline
from selection.search.methods.base import SearchSpace
from selection.search.scoring import Scores, Scoring, Step
from selection.search.used_features import unread_columns


@dataclass(frozen=True, eq=False)
class Path:
    """All that one family tried."""

    grid: Grid
    steps: list[Step]
    archive: list[Scores]  # of every subset that was scored, on the path or not
    engine: str
    reason: str  # why not a faster engine, or why fits may have gone to `refit`


@dataclass(frozen=True)
class Candidate:
    """One model that could be chosen: a family, a subset of the features, and a grid point."""

    path: Path
    step: Step
    point: int

    @property
    def family(self) -> str:
        return self.path.grid.name

    @property
    def subset(self) -> Subset:
        return self.step.subset

    @property
    def params(self) -> dict[str, Any]:
        return self.path.grid.points[self.point]

    @property
    def error(self) -> float:
        return float(self.step.errors[self.point])

    @property
    def se(self) -> float:
        return float(self.step.se[self.point])

    @property
    def fold_errors(self) -> np.ndarray:
        return self.step.scores.fold_errors[self.step.row, self.point]

    @property
    def predictions(self) -> np.ndarray:
        assert self.step.predictions is not None
        return self.step.predictions[self.point]

    @property
    def failure(self) -> str | None:
        return self.step.scores.failures.get((self.step.row, self.point))

    @property
    def engine(self) -> str:
        refitted = self.step.scores.refitted[self.step.row, self.point]
        return refit.NAME if refitted == len(self.fold_errors) else self.path.engine

    def along(self, key: str) -> list["Candidate"]:
        """Return the candidates that differ from this one in the parameter `key` alone, itself among them."""

        def others(params: dict[str, Any]) -> str:
            return repr({name: value if name != key else None for name, value in params.items()})

        points = [point for point, params in enumerate(self.path.grid.points) if others(params) == others(self.params)]
        return [Candidate(self.path, self.step, point) for point in points]

    def same_as(self, other: "Candidate") -> bool:
        return self.step is other.step and self.point == other.point


@dataclass(frozen=True)
class Selection:
    """The outcome of a search: every family's path, and the `rule` ("best" or "one_se") that picks the winner."""

    problem: Problem
    scoring: Scoring
    space: SearchSpace
    rule: str
    paths: list[Path]
    names: list[Any] | None  # of the features, where the data have them

    @cached_property
    def winner(self) -> Candidate:
        return self._winner_among(self.paths)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """One candidate per family and grid point, with the subset that its family chose."""
        found: list[Candidate] = []
        for path in self.paths:
            step = self.best_of(path).step
            found += [Candidate(path, step, point) for point in range(len(path.grid))]
        return found

    def contenders(self, paths: list[Path] | None = None) -> list[Candidate]:
        """Return all that may win, in the order that breaks ties: fewer features, then as declared or simplest."""
        most = self.space.largest
        steps = [(path, step) for path in paths or self.paths for step in path.steps if len(step.subset) <= most]
        steps.sort(key=lambda pair: len(pair[1].subset))
        return [Candidate(path, step, point) for path, step in steps for point in self._in_order(path.grid)]

    def best_of(self, path: Path) -> Candidate:
        return self.winner if path is self.winner.path else self._winner_among([path])

    def best_at(self, path: Path, step: Step) -> Candidate:
        return Candidate(path, step, self.scoring.first_best(step.errors))

    def is_solved_further(self, candidate: Candidate) -> bool:
        """Whether the candidate's engine solves to convergence where its estimator would stop short."""
        return bool(_converged_options(candidate))

    def refit(self, fold: int | None = None, point: int | None = None) -> Pipeline:
        """Return the winner as a pipeline from raw columns to predictions: the final model, or as fitted in `fold`.

        With a `point`, it has that grid point's settings.
        """
        problem, grid = self.problem, self.winner.path.grid
        grid = grid if fold is None else grid.in_fold(fold)
        winner = self.winner if point is None else replace(self.winner, point=point)
        rows = problem.folds.fit_rows if fold is None else problem.folds.train(fold)
        subset = winner.subset if fold is None else winner.step.subset_of(fold)
        table = problem.table.taking(rows)
        chosen = table.narrowed(subset)
        dense = not (table.is_sparse and grid.takes_sparse)
        warned: dict[str, None] = {}
        with single_threaded():
            prepare = Prepare(list(subset), dense=dense, **grid.preparation(chosen)).learn(table, self.names)
            encoded = prepare.encode(chosen).copy()  # an estimator may overwrite its input
            try:
                with caught_warnings(warned):
                    engine = ENGINES.get(winner.engine, Engine)
                    model = grid.build(winner.point, chosen.places)
                    weights = weights_of(problem.weights, rows)
                    model = _fit_as_scored(engine, model, encoded, problem.targets(rows), weights)
            except Exception as error:
                raise SelectionError(f"The winner, of {grid.name}, could not be refitted: {one_line(error)}") from error
        report_warnings(warned, grid)
        prepare.forget_levels(unread_columns(model))
        return WinnerPipeline([("prepare", prepare), ("model", model)])

    def choose(self, contenders: list[Candidate], errors: np.ndarray) -> int:
        """Return the position of the contender that the rule picks, were these their errors."""
        best = self.scoring.first_best(errors)
        if self.rule == "one_se" and np.isfinite(contenders[best].se):
            return self.scoring.first_best(errors, allowance=contenders[best].se)
        return best

    def _in_order(self, grid: Grid) -> Sequence[int]:
        return grid.simplest_first if self.rule == "one_se" else range(len(grid))

    def _winner_among(self, paths: list[Path]) -> Candidate:
        contenders = self.contenders(paths)
        return contenders[self.choose(contenders, np.array([candidate.error for candidate in contenders]))]


def _fit_as_scored(engine: type[Engine], model: Any, X: Any, targets: np.ndarray, weights: Weights) -> Any:
    """Return the model fitted so that it matches what its engine scored. The base `Engine` stands for none."""
    if engine is Engine or weights is not None or isinstance(model, Pipeline) or isinstance(X, pd.DataFrame):
        engine.as_scored(last_step(model))
        return fit(model, X, targets, weights)
    return engine.fit_winner(model, X, targets)


def _converged_options(candidate: Candidate) -> dict[str, Any]:
    """Return the parameters to set for a refit to reach the solution that the candidate's engine scored."""
    engine = ENGINES.get(candidate.engine)
    if engine is None or not engine.ships_converged:
        return {}
    return engine.converged_options(candidate.path.grid.innermost.settings[candidate.point])
