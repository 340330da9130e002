"""Score subsets for one family, with an archive of every evaluation."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from selection import engines
from selection.base.progress import with_progress
from selection.base.workers import parallel_map
from selection.core.grid import Grid
from selection.core.losses.base import Loss
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.engines.base import Batch, HeldOut
from selection.search.cv_error import PREDICTIONS_AT_ONCE, cv_errors, standard_errors
from selection.search.narrowing import largest_part, narrowed


@dataclass(frozen=True)
class Scores:
    """A batch of subsets at every grid point. A failed fit has the error NaN."""

    subsets: list[Subset]
    errors: np.ndarray  # (subsets, grid)
    fold_errors: np.ndarray  # (subsets, grid, folds)
    refitted: np.ndarray  # (subsets, grid) how many folds went to `refit`
    failures: dict[tuple[int, int], str]


@dataclass
class Step:
    """One subset on a family's path."""

    scores: Scores
    row: int
    se: np.ndarray  # (grid,)
    predictions: np.ndarray | None  # (grid, cells, …), kept while they may be needed
    changed: int | None = None  # the feature that was added or removed
    fold_subsets: list[Subset] | None = None  # the filter's subset in each fold
    outputs: dict[tuple[int, int], Outputs] = field(default_factory=dict)  # by grid point and fold, if they were kept

    def subset_of(self, fold: int) -> Subset:
        return self.subset if self.fold_subsets is None else self.fold_subsets[fold]

    @property
    def subset(self) -> Subset:
        return self.scores.subsets[self.row]

    @property
    def errors(self) -> np.ndarray:
        return self.scores.errors[self.row]

    @property
    def least_error(self) -> float:
        """Infinite if every grid point failed."""
        return float(np.fmin.reduce(self.errors, initial=np.inf))


@dataclass(frozen=True)
class Scoring:
    """How errors are measured and compared in one run."""

    loss: Loss
    baseline: float
    seed: int

    def rounding(self, error: float) -> float:
        """How far above `error` is still a tie. The second term ties fits that are both perfect."""
        return 1e-9 * abs(error) + self.loss.rounding * abs(np.nan_to_num(self.baseline))

    def first_best(self, errors: np.ndarray, allowance: float = 0.0) -> int:
        """The first of those tied with the least; 0 if all failed."""
        least = np.fmin.reduce(errors)
        return int(np.argmax(errors <= least + allowance + self.rounding(least)))


@dataclass
class Evaluator:
    """Scores subsets for one family, through its engine."""

    problem: Problem
    grid: Grid
    scoring: Scoring
    mode: str
    archive: list[Scores] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.choice = engines.choose_engine(self.problem, self.grid, self.mode)
        self._engine = self.choice.engine  # for the whole table

    def predict(self, batch: Batch) -> HeldOut:
        if (narrow := narrowed(self.problem, batch)) is None:
            return engines.predict(self.problem, self.grid, self._engine, batch)
        problem, part = narrow
        choice = engines.choose_engine(problem, self.grid, self.mode)
        if self.choice.engine is None:
            self.choice = choice
        return engines.predict(problem, self.grid, choice.engine, part)

    def best_of(self, batch: Batch) -> Step:
        """Score every subset, and return the first whose best grid point has the least error."""
        per_subset = len(self.grid) * len(self.problem.folds.held_out) * max(1, self.problem.class_count)
        size = max(1, min(PREDICTIONS_AT_ONCE // per_subset, largest_part(self.problem, batch)))
        best, least = None, np.inf
        firsts = range(0, len(batch.subsets), size)
        for first in with_progress(firsts, self.grid.name, len(firsts)):
            part = batch.part(first, first + size)
            held_out = self.predict(part)
            scores = self._score(part.subsets, held_out)
            errors = np.nan_to_num(np.fmin.reduce(scores.errors, axis=1), nan=np.inf, posinf=np.inf)
            row = self.scoring.first_best(errors)
            if best is None or errors[row] + self.scoring.rounding(errors[row]) < least:
                kept = held_out.predictions[row]
                best, least = (scores, row, kept.copy() if len(errors) > 1 else kept, first), errors[row]
        assert best
        scores, row, predictions, first = best
        step = self._step(scores, row, predictions, batch.changed[first + row] if batch.changed else None)
        return replace(step, outputs=held_out.outputs) if len(batch.subsets) == 1 else step

    def with_own_subsets(self, fold_subsets: list[Subset], final: Subset, are_cheap: bool = False) -> Step:
        """Score a rule that gives each fold its own subset, and file it under the `final` one.

        If subsets `are_cheap` once an engine has seen the folds, each is predicted in all of them.
        """
        if self.choice.engine is None:  # a few columns may suit an engine that all of them did not
            narrow = replace(self.problem, table=self.problem.table.narrowed(final))
            self.choice = engines.choose_engine(narrow, self.grid, self.mode)
        together = self._picked_from_all_folds(fold_subsets) if are_cheap and self._engine else None
        whole = together or self.predict_with_own_subsets(fold_subsets)
        step = self._step(self._score([final], whole), 0, whole.predictions[0], None)
        return replace(step, fold_subsets=fold_subsets, outputs=whole.outputs)

    def _picked_from_all_folds(self, fold_subsets: list[Subset]) -> HeldOut | None:
        """None if the engine leaves any that are needed to `refit`."""
        assert self._engine
        distinct, folds = sorted(set(fold_subsets)), self.problem.folds
        every = HeldOut.blank(self.problem, len(distinct), len(self.grid))
        with np.errstate(all="ignore"):
            self._engine.predict(Batch(distinct), every)
        own = np.array([distinct.index(subset) for subset in fold_subsets])
        pending = every.pending[own, :, np.arange(len(folds))].T
        predictions = every.predictions[own[folds.held_out_folds], :, np.arange(len(folds.held_out))].T
        return None if pending.any() else HeldOut(np.ascontiguousarray(predictions[None]), pending[None])

    def predict_with_own_subsets(self, fold_subsets: list[Subset]) -> HeldOut:
        sharing: dict[Subset, list[int]] = {}
        for fold, subset in enumerate(fold_subsets):
            sharing.setdefault(subset, []).append(fold)
        problem, folds = self.problem, self.problem.folds
        whole = HeldOut.blank(problem, 1, len(self.grid))
        inner = replace(problem, n_jobs=1) if len(sharing) > 1 else problem
        work = partial(_predict_on_folds, inner, self.grid, self.mode)
        outcomes = parallel_map(work, list(sharing.items()), problem.n_jobs, self.grid.name, threads=False)
        for chosen, part in zip(sharing.values(), outcomes, strict=True):
            cells = np.concatenate([np.arange(folds.starts[fold], folds.starts[fold + 1]) for fold in chosen])
            whole.predictions[:, :, cells], whole.pending[:, :, chosen] = part.predictions, part.pending
            whole.failures = part.failures | whole.failures
            whole.outputs |= {(point, chosen[fold]): outputs for (point, fold), outputs in part.outputs.items()}
        return whole

    def _score(self, subsets: list[Subset], held_out: HeldOut) -> Scores:
        shape, predictions = held_out.pending.shape, held_out.predictions
        with np.errstate(all="ignore"):
            errors, by_fold = cv_errors(
                self.problem, self.scoring.loss, predictions.reshape(-1, *predictions.shape[2:])
            )
        errors, by_fold, failures = errors.reshape(shape[:2]), by_fold.reshape(shape), held_out.failures
        if not np.isfinite(errors).all():
            for s, point in np.argwhere(~np.isfinite(errors)).tolist():
                failures.setdefault((s, point), f"its {self.scoring.loss.name} is undefined or not finite")
        for s, point in failures:
            errors[s, point] = by_fold[s, point] = np.nan
        self.archive.append(Scores(subsets, errors, by_fold, held_out.pending.sum(axis=2), failures))
        return self.archive[-1]

    def _step(self, scores: Scores, row: int, predictions: np.ndarray, changed: int | None) -> Step:
        with np.errstate(all="ignore"):
            se = standard_errors(
                self.problem, self.scoring.loss, predictions, scores.fold_errors[row], self.scoring.seed
            )
        return Step(scores, row, np.where(np.isnan(scores.errors[row]), np.nan, se), predictions, changed)


def _predict_on_folds(problem: Problem, grid: Grid, mode: str, task: tuple[Subset, list[int]]) -> HeldOut:
    subset, folds = task
    narrow = replace(problem, table=problem.table.narrowed(subset), folds=problem.folds.only(folds))
    engine = engines.choose_engine(narrow, grid, mode).engine
    return engines.predict(narrow, grid, engine, Batch([tuple(range(len(subset)))]))
