"""The error of the naive forecast, which repeats the last value seen: a second baseline for time-ordered rows."""

import numpy as np

from selection.assess.scored_model import ScoredModel
from selection.core.folds import Scheme
from selection.core.problem import Problem
from selection.search.cv_error import cv_errors


def on_folds(study: ScoredModel, problem: Problem) -> float | None:
    """Return the naive forecast's error on `problem`'s folds, the run's or the outer ones, if it applies."""
    if problem.folds.scheme != Scheme.ROLLING_ORIGIN or problem.output == "probability":
        return None
    gap = study.options.gap if problem is study.problem else study.options.outer_gap
    predicted = _last_seen(study, study.data.splits.used[problem.folds.held_out], gap)
    return float(cv_errors(problem, study.loss, predicted[None])[0][0])


def on_test_rows(study: ScoredModel) -> float | None:
    """Return the naive forecast's error on the test rows, if it applies."""
    test, data = study.test_predictions, study.data
    if not test or not study.options.time_ordered or study.problem.output == "probability":
        return None
    has_test_file = data.dataset.test is not None
    positions = len(data.dataset.rows) + np.arange(len(test.y)) if has_test_file else data.splits.test_rows
    return study.loss.error(test.y, _last_seen(study, positions, study.options.gap), test.weights)


def _last_seen(study: ScoredModel, positions: np.ndarray, gap: int) -> np.ndarray:
    """Return, for the row at each position, the latest target from an earlier time with `gap` rows or more between.

    A test file's rows are numbered on from the data file's.
    """
    dataset = study.data.dataset
    parts = [rows for rows in (dataset.rows, dataset.test) if rows is not None]
    y = np.concatenate([rows.y for rows in parts])
    times = np.concatenate([np.arange(len(rows)) if rows.times is None else rows.times for rows in parts])
    first_of_its_time = np.maximum.accumulate(np.arange(len(y)) * (np.diff(times, prepend=times[0]) != 0))
    seen = y[np.maximum(np.minimum(first_of_its_time[positions], positions - gap) - 1, 0)]
    return np.asarray(study.problem.coded(seen), dtype=float)
