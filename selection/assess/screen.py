"""A quick screen of all features for how much each, by itself, tells of the target."""

import numpy as np
from scipy import stats

from selection.core.problem import Problem
from selection.core.table import densified

_MOST_ROWS, _MOST_ENTRIES = 5_000, 1_000_000  # that are sorted
_FEWEST_ROWS = 100  # that are kept of a wide table
_MOST_FEATURES = 50_000


def ranked_target(problem: Problem) -> np.ndarray:
    """Return the class codes, or the numbers' ranks, on which a few extreme rows cannot decide a test."""
    return problem.y if problem.class_count else stats.rankdata(problem.y)


def sampled_rows(problem: Problem, seed: int, most: int = _MOST_ROWS) -> np.ndarray:
    """Return at most so many rows, in a random order, so that a sorted file shows no pattern."""
    return np.random.default_rng(seed).choice(len(problem.y), min(most, len(problem.y)), replace=False)


def telling_first(problem: Problem, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the features by how little of the target's variation each leaves, and those shares.

    The share is von Neumann's ratio: how far the targets of rows that are neighbours in the feature differ, over how
    far any two do. It is near 0 if the feature determines the target in any way, and near 1 if it says nothing.
    """
    features = min(problem.table.features, _MOST_FEATURES)
    most = int(np.clip(_MOST_ENTRIES // features, _FEWEST_ROWS, _MOST_ROWS))
    rows = sampled_rows(problem, seed, most)
    y = ranked_target(problem)[rows]
    columns = densified(problem.table.values[rows][:, :features]).T
    steps = np.diff(y[np.argsort(columns, kind="stable")])  # (features, rows − 1); missing values come last
    if problem.class_count:
        near, anywhere = (steps != 0).mean(axis=1), 1 - np.square(np.bincount(y) / len(y)).sum()
    else:
        near, anywhere = np.square(steps).mean(axis=1), 2 * y.var()
    order = np.argsort(near, kind="stable")
    return order, near[order] / (anywhere or np.nan)
