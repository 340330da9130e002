"""One fresh fit per subset, grid point and fold: the meaning that every other engine must match."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from selection.base.errors import notice, one_line
from selection.base.progress import Pace
from selection.base.workers import parallel_map
from selection.core.family import Grid
from selection.core.losses.base import Output
from selection.core.problem import Problem
from selection.core.scores import final_svm, without_solver_noise
from selection.core.table import Subset, densified
from selection.encoding import learn_encoding
from selection.engines.base import Batch, HeldOut
from selection.engines.work import fit_seconds

NAME = "refit"
TASKS = 64  # enough to balance workers and move a progress bar; few enough to send the data with each


@dataclass
class _Fitted:
    predictions: list[np.ndarray | None] = field(default_factory=list)
    failures: dict[tuple[int, int], str] = field(default_factory=dict)
    warned: dict[str, None] = field(default_factory=dict)


def predict(problem: Problem, grid: Grid, batch: Batch, out: HeldOut) -> None:
    cells = np.argwhere(out.pending.transpose(0, 2, 1))  # subset, fold, point: neighbours share an encoding
    tasks = np.array_split(cells, min(len(cells), TASKS))
    seconds = np.array(fit_seconds(problem, grid))
    pace = Pace([seconds[task[:, 2]].sum() for task in tasks], is_steady=True)
    work = partial(_fit_cells, problem, grid, batch)
    outcomes = parallel_map(work, tasks, problem.n_jobs, grid.name, threads=False, pace=pace)
    warned: dict[str, None] = {}
    for task, fitted in zip(tasks, outcomes, strict=True):
        for (subset, fold, point), predicted in zip(task, fitted.predictions, strict=True):
            out.predictions[subset, point, problem.folds.cells(fold)] = np.nan if predicted is None else predicted
        out.failures = fitted.failures | out.failures
        warned |= fitted.warned
    report_warnings(warned, grid)


@contextmanager
def caught_warnings(warned: dict[str, None]) -> Iterator[None]:
    """An estimator repeats its warning at every fit, and with a source line."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("once", UserWarning)
        yield
    for warning in caught:
        warned[f"{warning.category.__name__}: {str(warning.message).strip().partition(chr(10))[0]}"] = None


def report_warnings(warned: dict[str, None], grid: Grid) -> None:
    for message in list(warned)[:3]:
        notice(f"{grid.name}: {message}")


def prepared(problem: Problem, grid: Grid, subset: Subset, fold: int) -> tuple[Any, Any]:
    """A fold's training and held-out rows, as the estimator gets them."""
    table = problem.table.narrowed(subset)
    training = table.taking(problem.folds.train(fold))
    encoding = learn_encoding(training, grid.scale, grid.impute, grid.encode, grid.most_levels)
    train, test = map(encoding.for_estimator, (training.values, table.values[problem.folds.test(fold)]))
    if table.is_sparse and not grid.takes_sparse:
        return densified(train), densified(test)
    return train, test


def _fit_cells(problem: Problem, grid: Grid, batch: Batch, cells: np.ndarray) -> _Fitted:
    fitted, encoded_for = _Fitted(), None
    with caught_warnings(fitted.warned):
        for subset, fold, point in cells.tolist():
            if (subset, point) in fitted.failures:
                fitted.predictions.append(None)
                continue
            if encoded_for != (subset, fold):
                encoded_for, rows = (subset, fold), problem.folds.train(fold)
                train, test = prepared(problem, grid, batch.subsets[subset], fold)
            try:
                # Copies, since an estimator may be set to overwrite its input.
                model = grid.build(point).fit(train.copy(), problem.targets(rows))
                predicted = model_output(model, test.copy(), problem.output, problem.classes)
                if not np.isfinite(predicted).all():
                    raise ValueError("the model predicted a value that is not finite")
                if problem.output == "score" and (svm := final_svm(model)) is not None:
                    predicted = without_solver_noise(predicted, svm.kernel)
                fitted.predictions.append(predicted)
            except Exception as error:  # any estimator may fail in any way, and the others must go on
                fitted.failures[subset, point] = f"fold {fold}: {one_line(error)}"
                fitted.predictions.append(None)
    return fitted


def model_output(model: Any, X: Any, output: Output, classes: np.ndarray | None) -> np.ndarray:
    """A fitted model's predictions in the form that a loss needs."""
    if classes is None:
        return np.asarray(model.predict(X), dtype=float).reshape(X.shape[0])
    if output == "label":
        return np.asarray(pd.Index(classes).get_indexer(np.ravel(model.predict(X))), dtype=float)
    if output == "score" and hasattr(model, "decision_function"):
        return np.asarray(model.decision_function(X), dtype=float).reshape(X.shape[0])
    probability = np.zeros((X.shape[0], len(classes)))  # a class absent from training gets 0
    probability[:, pd.Index(classes).get_indexer(model.classes_)] = model.predict_proba(X)
    return probability[:, 1] if output == "score" else probability
