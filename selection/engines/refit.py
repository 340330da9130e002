"""Make every fit (a subset of features, a grid point and a fold) that no engine, or shortcut, has supplied.

This defines the result that every engine must match.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from selection.base.errors import one_line
from selection.base.workers import parallel_map
from selection.core.grid import Grid
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.engines.base import Batch, HeldOut
from selection.engines.fitting import FoldRows, caught_warnings, held_out_predictions, prepared, report_warnings
from selection.engines.work import fit_seconds

NAME = "refit"
TASKS = 64  # enough to balance workers and move a progress bar; few enough to send the data with each


@dataclass
class Fitted:
    """The predictions, failures and warnings of one worker's task. A fit's key is (subset, fold, point)."""

    predictions: dict[tuple[int, int, int], np.ndarray] = field(default_factory=dict)  # by subset, fold and point
    outputs: dict[tuple[int, int], Outputs] = field(default_factory=dict)  # by point and fold
    failures: dict[tuple[int, int], str] = field(default_factory=dict)  # by subset and point
    warned: dict[str, None] = field(default_factory=dict)

    def attempt(self, problem: Problem, grid: Grid, rows: FoldRows, key: tuple[int, int, int]) -> None:
        """Make one fit and record its predictions or its error, unless the candidate has already failed."""
        subset, fold, point = key
        if (subset, point) in self.failures:
            return
        try:
            self.predictions[key] = held_out_predictions(problem, fold, grid.build(point, rows.places), rows, point)
        except Exception as error:  # any estimator may fail in any way, and the others must go on
            self.fail(key, error)
        if point in rows.outputs:
            self.outputs[point, fold] = rows.outputs[point]

    def fail(self, key: tuple[int, int, int], error: Exception) -> None:
        subset, fold, point = key
        self.failures.setdefault((subset, point), f"fold {fold}: {one_line(error)}")


def predict(problem: Problem, grid: Grid, batch: Batch, out: HeldOut) -> None:
    """Make every fit that is pending in `out`, in parallel, and fill in its predictions."""
    keys = np.argwhere(out.pending.transpose(0, 2, 1))  # subset, fold, point: neighbours share an encoding
    tasks = np.array_split(keys, min(len(keys), TASKS))
    seconds = np.array(fit_seconds(problem, grid))
    sizes = [seconds[task[:, 2]].sum() for task in tasks]
    work = partial(_fit_all, problem, grid, batch)
    collect(problem, grid, list(parallel_map(work, tasks, problem.n_jobs, grid.name, threads=False, sizes=sizes)), out)


def collect(problem: Problem, grid: Grid, outcomes: list[Fitted], out: HeldOut) -> None:
    """Merge the tasks' results into `out`. A candidate that failed on any fold is NaN on all."""
    warned: dict[str, None] = {}
    for fitted in outcomes:
        for (subset, fold, point), predicted in fitted.predictions.items():
            out.predictions[subset, point, problem.folds.span(fold)] = predicted
        out.outputs |= fitted.outputs
        out.failures = fitted.failures | out.failures
        warned |= fitted.warned
    for subset, point in out.failures:
        out.predictions[subset, point] = np.nan
    report_warnings(warned, grid)


def _fit_all(problem: Problem, grid: Grid, batch: Batch, keys: np.ndarray) -> Fitted:
    fitted, prepared_for = Fitted(), None
    with caught_warnings(fitted.warned):
        for subset, fold, point in keys.tolist():
            if prepared_for != (subset, fold) and (subset, point) not in fitted.failures:
                prepared_for = subset, fold
                rows = prepared(problem, grid, batch.subsets[subset], fold)
            fitted.attempt(problem, grid, rows, (subset, fold, point))
    return fitted
