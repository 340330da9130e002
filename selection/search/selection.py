"""Walk each family's path of subsets, and choose the winner."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selection.base import limits
from selection.base.errors import SelectionError
from selection.base.workers import with_progress
from selection.core.family import Grid, check_gives
from selection.core.losses import Loss
from selection.core.table import Subset, check_dense_size
from selection.engines.base import Batch, Problem
from selection.models import polynomial
from selection.search import information
from selection.search.baseline import baseline_error
from selection.search.features import Reach
from selection.search.scoring import Evaluator, Scores, Scoring, Step


@dataclass(frozen=True)
class Path:
    """All that one family tried."""

    grid: Grid
    steps: list[Step]
    archive: list[Scores]
    engine: str
    reason: str  # why not a faster engine, or why cells may have gone to `refit`


@dataclass(frozen=True)
class Candidate:
    path: Path
    step: Step
    point: int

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
        return "refit" if refitted == len(self.fold_errors) else self.path.engine

    def same_as(self, other: "Candidate") -> bool:
        return self.step is other.step and self.point == other.point


@dataclass(frozen=True)
class Selection:
    problem: Problem
    scoring: Scoring
    reach: Reach
    rule: str
    paths: list[Path]
    bits: np.ndarray | None  # the filter's scores, on all rows that the winner is fitted on

    @cached_property
    def winner(self) -> Candidate:
        return self._choose(self.paths)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """One per family and grid point, with the subset that its family chose."""
        found: list[Candidate] = []
        for path in self.paths:
            step = (self.winner if path is self.winner.path else self._choose([path])).step
            found += [Candidate(path, step, point) for point in range(len(path.grid))]
        return found

    def contenders(self, paths: list[Path] | None = None) -> list[Candidate]:
        """All that may win, in the order that breaks ties: fewer features, then as declared."""
        most = max(self.reach.sizes)
        steps = [(path, step) for path in paths or self.paths for step in path.steps if len(step.subset) <= most]
        steps.sort(key=lambda pair: len(pair[1].subset))
        return [Candidate(path, step, point) for path, step in steps for point in range(len(path.grid))]

    def _choose(self, paths: list[Path]) -> Candidate:
        contenders = self.contenders(paths)
        errors = np.array([candidate.error for candidate in contenders])
        best = contenders[self.scoring.first_best(errors)]
        if self.rule == "one_se" and np.isfinite(best.se):
            return contenders[self.scoring.first_best(errors, allowance=best.se)]
        return best


def select(
    problem: Problem, grids: list[Grid], reach: Reach, loss: Loss, rule: str, mode: str, seed: int, groups: Any
) -> Selection:
    check_feasible(problem, grids, reach, loss)
    scoring = Scoring(loss, baseline_error(problem, loss), seed, groups)
    bits, rankings = _rank(problem, reach) if reach.method == "mutual_info" else (None, [])
    paths = []
    for grid in with_progress(grids, "families", len(grids)):
        evaluator = Evaluator(problem, grid, scoring, mode)
        if reach.adaptive:
            steps = _walk(evaluator, reach)
        elif rankings:
            steps = [_top(evaluator, rankings, size) for size in with_progress(reach.sizes, "sizes", len(reach.sizes))]
        else:
            steps = [evaluator.best_of(Batch([tuple(range(reach.features))]))]
        paths.append(Path(grid, steps, evaluator.archive, evaluator.choice.name, evaluator.choice.reason))
    selection = Selection(problem, scoring, reach, rule, paths, bits)
    winner = selection.winner
    if winner.failure:
        raise SelectionError(f"Every candidate failed. The first, of {winner.path.grid.name}: {winner.failure}")
    for chosen in selection.candidates:
        if chosen.step.predictions is None:
            again = Evaluator(problem, chosen.path.grid, scoring, mode).predict(Batch([chosen.step.subset]))
            chosen.step.predictions = again.predictions[0]
    return selection


def check_feasible(problem: Problem, grids: list[Grid], reach: Reach, loss: Loss) -> None:
    """Refuse, before any fit, what cannot work or is past a limit."""
    table, points = problem.table, sum(map(len, grids))
    if (cells := reach.evaluations * points * len(problem.folds)) > limits.FOLD_TABLE_CELLS:
        raise SelectionError(
            f"{reach.evaluations:,} subsets × {points:,} grid points × {len(problem.folds):,} folds is a table "
            f"of {cells:,} fold errors, past the limit of {limits.FOLD_TABLE_CELLS:,}. Use fewer folds "
            "(cv=kfold), a smaller grid, or features=forward with features.max_features."
        )
    columns = int(np.sort(table.widths)[::-1][: reach.widest].sum())
    for grid in grids:
        check_gives(grid, loss, problem.class_count)
        if not (table.is_sparse and grid.takes_sparse):
            check_dense_size(table.rows, columns, f"The family {grid.name}")
        if isinstance(grid.estimator, polynomial.PolynomialRegression):
            degree = max((s["degree"] for s in grid.settings if isinstance(s["degree"], int)), default=1)
            inputs = min(reach.widest, _curved_features(problem))
            polynomial.check_size(table.rows, inputs, columns - inputs, max(degree, 0))


def _curved_features(problem: Problem) -> int:
    """How many features a polynomial would raise to powers."""
    table = problem.table
    if table.is_sparse:
        values = table.values
        return len(np.unique(values.indices[values.data != 1]))
    low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
    curved = ((table.values != low) & (table.values != high)).any(axis=0)
    curved[list(table.levels)] = False
    return int(curved.sum())


def _walk(evaluator: Evaluator, reach: Reach) -> list[Step]:
    adds, most = reach.method == "forward", max(reach.sizes)
    current = reach.keep if adds else tuple(range(reach.features))
    steps = [evaluator.best_of(Batch([current]))] if current else []
    moves = most - len(current) if adds else len(current) - min(reach.sizes)
    for _ in with_progress(range(moves), f"{reach.method} search", moves):
        if adds:
            changed = sorted(set(range(reach.features)).difference(current))
            subsets = [tuple(sorted((*current, feature))) for feature in changed]
        else:
            places = [place for place, feature in enumerate(current) if feature not in reach.keep]
            changed = [current[place] for place in places]
            subsets = [current[:place] + current[place + 1 :] for place in places]
        steps.append(evaluator.best_of(Batch(subsets, current, changed)))
        current = steps[-1].subset
        _forget_losers(steps, most)
    return steps


def _forget_losers(steps: list[Step], most: int) -> None:
    """Keep one step's predictions: a long path's would not fit in memory."""
    holding = [step for step in steps if step.predictions is not None]
    holding.sort(
        key=lambda step: (len(step.subset) > most, np.fmin.reduce(step.errors, initial=np.inf), len(step.subset))
    )
    for step in holding[1:]:
        step.predictions = None


def _rank(problem: Problem, reach: Reach) -> tuple[np.ndarray, list[np.ndarray]]:
    """The scores on all fitted rows; and the rankings of each fold's training rows, then of all."""

    def scores(rows: np.ndarray | slice) -> np.ndarray:
        return information.bits(problem.table.taking(rows), problem.y[rows], problem.classes is None)

    def leaders(bits: np.ndarray) -> np.ndarray:
        forced = bits.copy()
        forced[list(reach.keep)] = np.inf
        return information.ranking(forced)[: reach.widest].copy()

    folds, bits = problem.folds, scores(problem.folds.fit_rows)
    rankings = [leaders(scores(folds.train(fold))) for fold in with_progress(range(len(folds)), "ranking", len(folds))]
    return bits, [*rankings, leaders(bits)]


def _top(evaluator: Evaluator, rankings: list[np.ndarray], size: int) -> Step:
    subsets: list[Subset] = [tuple(np.sort(ranking[:size]).tolist()) for ranking in rankings]
    return evaluator.with_own_subsets(subsets[:-1], subsets[-1])
