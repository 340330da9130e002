"""Score subsets of the features for one family, at every point of its grid.

A feature method hands subsets to an `Evaluator`, which gets their held-out predictions from an engine and computes
their errors. An engine is a shortcut for some estimators; the fits that it leaves "pending" go to plain `refit`.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from selection import engines
from selection.base.progress import with_progress
from selection.base.resources import affordable
from selection.base.workers import parallel_map
from selection.core.grid import Grid
from selection.core.losses.base import Loss
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.engines.base import Batch, HeldOut
from selection.engines.memory import worker_bytes
from selection.search.cv_error import PREDICTIONS_AT_ONCE, cv_errors, standard_errors
from selection.search.narrowing import largest_part, narrowed


@dataclass(frozen=True)
class Scores:
    """The errors of a batch of subsets at every grid point. A failed fit has the error NaN."""

    subsets: list[Subset]
    errors: np.ndarray  # (subsets, grid)
    fold_errors: np.ndarray  # (subsets, grid, folds)
    refitted: np.ndarray  # (subsets, grid) how many folds went to `refit`
    failures: dict[tuple[int, int], str]  # the cause, by subset and grid point


@dataclass
class Step:
    """One subset that a feature method chose on its way, with its errors at every grid point."""

    scores: Scores
    row: int  # the subset's index in `scores`
    se: np.ndarray  # (grid,) standard errors
    predictions: np.ndarray | None  # (grid, held-out rows, …), kept while they may be needed
    changed: int | None = None  # the feature that was added or removed
    fold_subsets: list[Subset] | None = None  # if each fold chose its own subset, as under a filter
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
        """The error at the best grid point; infinite if every point failed."""
        return float(np.fmin.reduce(self.errors, initial=np.inf))


@dataclass(frozen=True)
class Scoring:
    """How errors are measured and compared in one run."""

    loss: Loss
    baseline: float
    seed: int

    def rounding(self, error: float) -> float:
        """Return how far above `error` is still a tie. The second term ties fits that are both perfect."""
        return 1e-9 * abs(error) + self.loss.rounding * abs(np.nan_to_num(self.baseline))

    def first_best(self, errors: np.ndarray, allowance: float = 0.0) -> int:
        """Return the index of the first error within rounding and `allowance` of the least; 0 if all are NaN."""
        least = np.fmin.reduce(errors)
        return int(np.argmax(errors <= least + allowance + self.rounding(least)))


@dataclass
class Evaluator:
    """One family's engine and loss, to score subsets with. Every error that it computes is kept in `archive`."""

    problem: Problem
    grid: Grid
    scoring: Scoring
    mode: str  # the `engine` setting: "auto" or "refit"
    archive: list[Scores] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.choice = engines.choose_engine(self.problem, self.grid, self.mode)
        if self.problem.n_jobs != 1:
            n_jobs = affordable(self.problem.n_jobs, worker_bytes(self.problem, self.grid, self.choice.engine))
            if n_jobs != self.problem.n_jobs:
                self.problem = replace(self.problem, n_jobs=n_jobs)
                self.choice = engines.choose_engine(self.problem, self.grid, self.mode)
        self._engine = self.choice.engine  # for the whole table

    def predict(self, batch: Batch) -> HeldOut:
        """Return the batch's held-out predictions. On a wide table, the engine is chosen for the columns in use."""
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
                if len(errors) > 1:
                    kept = kept.copy()  # a view would keep every subset's predictions alive
                best, least = (scores, row, kept, first), errors[row]
        assert best
        scores, row, predictions, first = best
        step = self._step(scores, row, predictions, batch.changed[first + row] if batch.changed else None)
        return replace(step, outputs=held_out.outputs) if len(batch.subsets) == 1 else step

    def with_fold_subsets(self, fold_subsets: list[Subset], final: Subset, are_cheap: bool = False) -> Step:
        """Score a rule that gives each fold its own subset, and return it as a step with the `final` model's subset.

        If subsets `are_cheap` once an engine has seen the folds, each is predicted in all of them.
        """
        if self.choice.engine is None:  # a few columns may suit an engine that all of them did not
            narrow = replace(self.problem, table=self.problem.table.narrowed(final))
            self.choice = engines.choose_engine(narrow, self.grid, self.mode)
        together = self._picked_from_all_folds(fold_subsets) if are_cheap and self._engine else None
        step = self.scored(final, together or self.predict_with_fold_subsets(fold_subsets))
        return replace(step, fold_subsets=fold_subsets)

    def scored(self, subset: Subset, held_out: HeldOut) -> Step:
        """Return the step of held-out predictions that are made already."""
        step = self._step(self._score([subset], held_out), 0, held_out.predictions[0], None)
        return replace(step, outputs=held_out.outputs)

    def _picked_from_all_folds(self, fold_subsets: list[Subset]) -> HeldOut | None:
        """Predict every subset in all folds, and return each fold's for its own. None if any of those is pending."""
        assert self._engine
        distinct, folds = sorted(set(fold_subsets)), self.problem.folds
        every = HeldOut.blank(self.problem, len(distinct), len(self.grid))
        with np.errstate(all="ignore"):
            self._engine.predict(Batch(distinct), every)
        of_fold = np.array([distinct.index(subset) for subset in fold_subsets])
        pending = every.pending[of_fold, :, np.arange(len(folds))].T
        predictions = every.predictions[of_fold[folds.held_out_folds], :, np.arange(len(folds.held_out))].T
        return None if pending.any() else HeldOut(np.ascontiguousarray(predictions[None]), pending[None])

    def predict_with_fold_subsets(self, fold_subsets: list[Subset]) -> HeldOut:
        """Return the held-out predictions of each fold from its own subset. Folds that share one go together."""
        sharing: dict[Subset, list[int]] = {}
        for fold, subset in enumerate(fold_subsets):
            sharing.setdefault(subset, []).append(fold)
        problem, folds = self.problem, self.problem.folds
        whole = HeldOut.blank(problem, 1, len(self.grid))
        inner = replace(problem, n_jobs=1) if len(sharing) > 1 else problem
        work = partial(_predict_on_folds, inner, self.grid, self.mode)
        outcomes = parallel_map(work, list(sharing.items()), problem.n_jobs, self.grid.name, threads=False)
        for chosen, part in zip(sharing.values(), outcomes, strict=True):
            rows = np.concatenate([np.arange(folds.starts[fold], folds.starts[fold + 1]) for fold in chosen])
            whole.predictions[:, :, rows] = part.predictions
            whole.pending[:, :, chosen] = part.pending
            whole.failures = part.failures | whole.failures
            whole.outputs |= {(point, chosen[fold]): outputs for (point, fold), outputs in part.outputs.items()}
        return whole

    def _score(self, subsets: list[Subset], held_out: HeldOut) -> Scores:
        """Return the errors of these predictions, and add them to the archive."""
        shape, predictions = held_out.pending.shape, held_out.predictions
        with np.errstate(all="ignore"):
            errors, by_fold = cv_errors(
                self.problem, self.scoring.loss, predictions.reshape(-1, *predictions.shape[2:])
            )
        errors, by_fold = errors.reshape(shape[:2]), by_fold.reshape(shape)
        failures = held_out.failures
        if not np.isfinite(errors).all():
            for row, point in np.argwhere(~np.isfinite(errors)).tolist():
                failures.setdefault((row, point), f"its {self.scoring.loss.name} is undefined or not finite")
        for row, point in failures:
            errors[row, point] = by_fold[row, point] = np.nan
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
