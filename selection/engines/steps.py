"""The engine for Pipelines: fit each step once for a fold and a setting, and pass its output on to the next.

A step's output depends only on its own settings and on those before it, since every part is seeded. So the
grid is a tree, with a leaf for each setting of the steps before the last. At each leaf, the last step's engine
(its shortcut to refitting) gets the transformed rows as a problem of one split. A "point" is an index into the grid.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from selection.base.workers import parallel_map
from selection.core import pipelines
from selection.core.folds import Folds
from selection.core.grid import Grid
from selection.core.problem import Problem
from selection.core.table import as_table
from selection.engines import refit
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.fitting import FoldRows, caught_warnings, prepared
from selection.engines.work import fit_seconds

_STEP_SECONDS = 2e-3  # of scikit-learn's checks


def has_steps(grid: Grid) -> bool:
    """Whether the estimator is a plain scikit-learn or imblearn Pipeline, and the grid sets only its named steps."""
    estimator, kind = grid.estimator, type(grid.estimator)
    if kind is not Pipeline and (kind.__module__, kind.__name__) != ("imblearn.pipeline", "Pipeline"):
        return False
    return all(key.partition("__")[0] in estimator.named_steps for point in grid.assignments for key in point)


def fit_step(step: Any, X: Any, targets: np.ndarray) -> tuple[Any, np.ndarray]:
    """Fit a transformer or resampler, and return the training rows and targets that it gives."""
    if pipelines.is_sampler(step):
        X, targets = step.fit_resample(X, targets)
        return X, np.asarray(targets)
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, targets), targets
    return step.fit(X, targets).transform(X), targets


@dataclass
class _Fitted(refit.Fitted):
    by_engine: list[tuple[int, int, int]] = field(default_factory=list)  # (subset, fold, point) that the engine served


class Stepped(Engine):
    """The engine for a Pipeline. Where the last step has no shortcut, it refits that step itself."""

    completes = True  # so the caller refits nothing afterwards
    uses_threads = False

    def __init__(self, problem: Problem, grid: Grid, last: Engine | None) -> None:
        super().__init__(problem, grid)
        self.last = last  # the last step's engine, made on the untransformed columns: enough to forecast its time

    def on(self, problem: Problem, grid: Grid) -> Engine:
        return Stepped(problem, grid, self.last)

    @property
    def reported_name(self) -> str:
        return self.last.reported_name if self.last else refit.NAME

    def decline(self) -> str | None:
        """Return None, since what the last step's engine declines is fitted plainly here."""
        return None

    def seconds(self, is_step: bool) -> float:
        """Return the forecast time for one subset. `is_step`, which is about a feature search, changes nothing here."""
        table, folds = self.problem.table, len(self.problem.folds)
        entries = table.values.nnz if table.is_sparse else table.values.size
        steps = folds * self._leaves * (len(self.grid.estimator) - 1) * (_STEP_SECONDS + 3e-8 * entries)
        if self.last is None:
            return float(steps + folds * sum(fit_seconds(self.problem, self.grid)))
        return float(steps + folds * self._leaves * self.last.seconds(False))

    def predict(self, batch: Batch, out: HeldOut) -> None:
        """Fill `out` with all predictions. A refitted fit stays marked in `out.pending`, to be counted as refitted."""
        fits = np.argwhere(out.pending.any(axis=1))  # (subset, fold) pairs
        tasks = [task.tolist() for task in np.array_split(fits, min(len(fits), refit.TASKS))]
        sizes = list(map(len, tasks))
        work = partial(self._fit, batch)
        outcomes = list(parallel_map(work, tasks, self.problem.n_jobs, self.grid.name, threads=False, sizes=sizes))
        refit.collect(self.problem, self.grid, list(outcomes), out)
        for subset, fold, point in (key for fitted in outcomes for key in fitted.by_engine):
            out.pending[subset, point, fold] = False

    @cached_property
    def _leaves(self) -> int:
        """The number of distinct settings of the steps before the last."""
        names = [name for name, _ in self.grid.estimator.steps[:-1]]
        return len(self._sharing(list(range(len(self.grid))), *names))

    @cached_property
    def _last_steps(self) -> Grid:
        """The grid of the last step alone. Where the grid swaps that step, it is a Pipeline of one step."""
        name = self.grid.estimator.steps[-1][0]
        if self.grid.last_step is not None:
            return self.grid.last_step
        alone = Pipeline(self.grid.estimator.steps[-1:])
        points = [_settings_of_steps(point, name) for point in self.grid.assignments]
        return replace(self.grid, estimator=alone, points=points)

    def _sharing(self, points: list[int], *names: str) -> list[list[int]]:
        """Group the points that set the named steps alike."""
        groups: dict[Any, list[int]] = {}
        for point in points:
            settings = _settings_of_steps(self.grid.assignments[point], *names)
            groups.setdefault(frozenset((key, id(value)) for key, value in settings.items()), []).append(point)
        return list(groups.values())

    def _fit(self, batch: Batch, task: list[list[int]]) -> _Fitted:
        """Return the predictions or failures of every grid point, for each (subset, fold) in `task`."""
        fitted = _Fitted()
        with caught_warnings(fitted.warned):
            for subset, fold in task:
                rows = prepared(self.problem, self.grid, batch.subsets[subset], fold)
                for points, outcome in self._through_steps(rows, list(range(len(self.grid))), depth=0):
                    if isinstance(outcome, FoldRows):
                        self._fit_last_step(outcome, subset, fold, points, fitted)
                        continue
                    for point in points:
                        fitted.fail((subset, fold, point), outcome)
        return fitted

    def _through_steps(
        self, rows: FoldRows, points: list[int], depth: int
    ) -> Iterator[tuple[list[int], FoldRows | Exception]]:
        """Fit the steps from `depth` on, but for the last. Yield each leaf's points, with its rows or its error."""
        steps = self.grid.estimator.steps
        if depth == len(steps) - 1:
            yield points, rows
            return
        for alike in self._sharing(points, steps[depth][0]):
            try:
                after = self._after(self.grid.build(alike[0], rows.places).steps[depth][1], rows)
            except Exception as error:  # any step may fail in any way, and the others must go on
                yield alike, error
            else:
                yield from self._through_steps(after, alike, depth + 1)

    def _after(self, step: Any, rows: FoldRows) -> FoldRows:
        """Fit one step, and return the fold's rows as it leaves them."""
        if not pipelines.is_estimator(step):  # it is "passthrough"
            return rows
        copied, classes = rows.copy(), self.problem.classes
        train, targets = fit_step(step, copied.train, self.problem.labelled(rows.y))
        if not pipelines.is_sampler(step):
            return replace(rows, train=train, test=step.transform(copied.test))
        return replace(rows, train=train, y=targets if classes is None else pd.Index(classes).get_indexer(targets))

    def _fit_last_step(self, rows: FoldRows, subset: int, fold: int, points: list[int], fitted: _Fitted) -> None:
        """Predict at one leaf's points: by the last step's engine where it can, and else by plain fits."""
        unserved, grid = points, self._last_steps
        if len(self.grid.estimator) > 1:  # else it is the first step too, and may pick columns itself
            rows = replace(rows, places=())  # transformed columns have no positions in the original table
        if self.last and (split := _as_one_split(self.problem, rows, grid)):
            engine = self.last.on(split, grid.only(points))
            out = HeldOut.blank(split, 1, len(points))
            if not engine.decline():
                with np.errstate(all="ignore"):
                    engine.predict(Batch([tuple(range(split.table.features))]), out)
            unserved = []
            for index, point in enumerate(points):
                if out.pending[0, index, 0] or (0, index) in out.failures:
                    unserved.append(point)
                else:
                    fitted.predictions[subset, fold, point] = out.predictions[0, index]
                    fitted.by_engine.append((subset, fold, point))
            fitted.outputs |= {(points[index], fold): outputs for (index, _), outputs in out.outputs.items()}
        for point in unserved:
            fitted.attempt(self.problem, grid, rows, (subset, fold, point))

    def __getstate__(self) -> dict[str, Any]:
        return {"problem": self.problem, "grid": self.grid, "last": self.last}


def _settings_of_steps(point: dict[str, Any], *names: str) -> dict[str, Any]:
    return {key: value for key, value in point.items() if key.partition("__")[0] in names}


def _as_one_split(problem: Problem, rows: FoldRows, grid: Grid) -> Problem | None:
    """Return the rows as a problem with one fold; None unless they are plain numbers, which need no preparation."""
    if sparse.issparse(rows.train):
        if not (grid.takes_sparse and sparse.issparse(rows.test)):
            return None
        matrix = sparse.vstack([rows.train, rows.test], format="csr")
        numbers = matrix.data
    else:
        if isinstance(rows.train, pd.DataFrame) and any(dtype.kind == "O" for dtype in rows.train.dtypes):
            return None
        matrix = numbers = np.concatenate([np.asarray(rows.train), np.asarray(rows.test)])
    is_plain = matrix.dtype == np.float64 or matrix.dtype.kind in "biu"
    if matrix.ndim != 2 or not matrix.shape[1] or not is_plain or not np.isfinite(numbers).all():
        return None
    held_out = rows.test.shape[0]
    y = np.concatenate([rows.y, np.resize(rows.y, held_out)])  # an engine has no use for the held-out targets
    weights = None if rows.weights is None else np.concatenate([rows.weights, np.ones(held_out)])
    folds = Folds.validation(len(rows.y), held_out)
    # Listed training rows keep an engine from downdating sums, which for one split would only lose digits.
    folds = replace(folds, training={0: np.arange(len(rows.y))})
    return replace(problem, table=as_table(matrix), y=y, weights=weights, folds=folds, groups=None, n_jobs=1)
