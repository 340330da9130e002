"""Base classes for engines that make one fit in each fold, and read a whole path of grid points from it.

A path is a list of grid points that differ only in the engine's `path_parameters`, such as a penalty. A result is
"safe" if it is what refitting would give; the others stay pending in `HeldOut`, and are refitted.
"""

from abc import abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np

from selection.base import limits
from selection.base.progress import with_progress
from selection.base.workers import parallel_map
from selection.core.outputs import Outputs
from selection.engines import refit
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.fitting import FoldRows, caught_warnings, prepared, report_warnings
from selection.engines.sums import FoldSums, SumsCache

PathOutcome = tuple[np.ndarray, np.ndarray]  # predictions (points, held-out rows, …) and safe (points,)
MOST_GRAM_COLUMNS = 3_000


class PathEngine(Engine):
    """An engine whose subclass gives `along_path`. This class prepares the folds and spreads them over workers."""

    encodes_as_refit = True
    uses_threads = False

    @abstractmethod
    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        """Fit once, and predict the held-out rows at each of `points`, which are one path in order."""

    def position_on_path(self, point: int) -> float:
        """Return the key by which the grid points of a path are sorted."""
        return point

    def failure(self, point: int) -> str | None:
        """Return why a safe prediction is NaN, if refitting would only fail again. With None, it is refitted."""
        return None

    def predict(self, batch: Batch, out: HeldOut) -> None:
        paths = self.paths(self.position_on_path)
        fits = [
            (subset, fold, path)
            for subset, fold in np.argwhere(out.pending.any(axis=1)).tolist()
            for path, points in enumerate(paths)
            if out.pending[subset, points, fold].any()
        ]
        if not fits:
            return
        tasks = [task.tolist() for task in np.array_split(np.array(fits), min(len(fits), refit.TASKS))]
        sizes = list(map(len, tasks))
        work = partial(self._fit, batch, paths)
        outcomes = parallel_map(work, tasks, self.problem.n_jobs, self.grid.name, threads=False, sizes=sizes)
        all_warned: dict[str, None] = {}
        for task, (found, outputs, warned) in zip(tasks, outcomes, strict=True):
            all_warned |= warned
            out.outputs |= outputs
            for (subset, fold, path), outcome in zip(task, found, strict=True):
                if outcome is not None:
                    self.write(out, subset, fold, paths[path], outcome)
        report_warnings(all_warned, self.grid)

    def write(self, out: HeldOut, subset: int, fold: int, points: list[int], outcome: PathOutcome) -> None:
        """Store a path's safe predictions in `out`, or the reason why they failed."""
        predictions, safe = outcome
        done = safe & out.pending[subset, points, fold]
        is_finite = np.isfinite(predictions).reshape(len(points), -1).all(axis=1)
        for index in np.flatnonzero(done & ~is_finite).tolist():
            if reason := self.failure(points[index]):
                out.failures.setdefault((subset, points[index]), f"fold {fold}: {reason}")
            else:
                done[index] = False
        written = np.array(points)[done]
        out.predictions[subset, written, self.problem.folds.span(fold)] = predictions[done]
        out.pending[subset, written, fold] = False

    def _fit(
        self, batch: Batch, paths: list[list[int]], task: list[list[int]]
    ) -> tuple[list[PathOutcome | None], dict[tuple[int, int], Outputs], dict[str, None]]:
        """Fit each (subset, fold, path) of a task. Return the outcomes, the kept outputs and the warnings."""
        prepared_for = None
        outputs: dict[tuple[int, int], Outputs] = {}
        found: list[PathOutcome | None] = []
        warned: dict[str, None] = {}
        with caught_warnings(warned), np.errstate(all="ignore"):
            for subset, fold, path in task:
                if prepared_for != (subset, fold):
                    prepared_for = subset, fold
                    rows = prepared(self.problem, self.grid, batch.subsets[subset], fold)
                try:
                    found.append(self.along_path(rows, paths[path]))
                except (ValueError, TypeError, ArithmeticError):  # refitting fails too, and records why
                    found.append(None)
                outputs |= {(point, fold): each for point, each in rows.outputs.items()}
        return found, outputs, warned

    def __getstate__(self) -> dict[str, Any]:
        """Leave the caches out of what is sent to a worker."""
        return {"problem": self.problem, "grid": self.grid}


class LinearPathEngine(PathEngine):
    """A path engine for linear regressors. With more rows than columns, it first tries each fold's XᵀX and Xᵀy."""

    @abstractmethod
    def from_sums(self, sums: FoldSums, points: list[int]) -> PathOutcome:
        """Do as `along_path` does, from the fold's sums. A column that the fold lacks is zero throughout."""

    @property
    def uses_sums(self) -> bool:
        table = self.problem.table
        return not table.is_sparse and table.widths.sum() < min(self.problem.training_rows, MOST_GRAM_COLUMNS)

    def predict(self, batch: Batch, out: HeldOut) -> None:
        if self.uses_sums:
            paths = self.paths(self.position_on_path)
            chosen = [np.isin(self._sums.owners, subset) for subset in batch.subsets]
            for fold in with_progress(range(len(self.problem.folds)), self.grid.name, len(self.problem.folds)):
                sums = self._sums_of(fold, keep=batch.base is not None)
                for subset, columns in enumerate(chosen):
                    for points in paths:
                        predictions, safe = self.from_sums(sums.narrowed(columns), points)
                        safe &= np.isfinite(predictions).all(axis=1)  # `along_path` gives the others a second try
                        self.write(out, subset, fold, points, (predictions, safe))
        super().predict(batch, out)

    @cached_property
    def _sums(self) -> SumsCache:
        return SumsCache(self, penalised=True)

    @cached_property
    def _kept(self) -> dict[int, FoldSums]:
        return {}

    def _sums_of(self, fold: int, keep: bool) -> FoldSums:
        sums = self._kept.get(fold) or self._sums.of_fold(fold)
        if keep and len(self.problem.folds) * (sums.gram.nbytes + sums.test.nbytes) < limits.CACHE_BYTES:
            self._kept[fold] = sums
        return sums
