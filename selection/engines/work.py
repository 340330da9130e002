"""Estimate how long a fit or a prediction takes, from the sizes of the data and the estimator's settings.

No clock is read. The constants are seconds for each unit of work, on one core of a recent server.
"""

import math
from typing import Any

from selection.core.grid import Grid
from selection.core.pipelines import last_step
from selection.core.problem import Problem

_OVERHEAD = 1.5e-3  # seconds, for scikit-learn's checks
# Estimators by how their time grows with the rows.
_QUADRATIC = ("SVC", "SVR", "NuSVC", "NuSVR", "LocallyWeightedRegression")
CUBIC = ("KernelRidge", "GaussianProcessRegressor", "GaussianProcessClassifier")


def fit_seconds(problem: Problem, grid: Grid) -> list[float]:
    """Return, for each grid point, the seconds to fit one fold's training rows and predict its held-out rows."""
    rows, columns = problem.training_rows, _columns(problem, grid)
    held_out = float(problem.folds.sizes.mean())
    outputs = problem.class_count if problem.class_count > 2 else 1
    grid = grid.innermost
    kind = type(last_step(grid.estimator)).__name__
    return [_OVERHEAD + _seconds(kind, settings, rows, columns, held_out, outputs) for settings in grid.settings]


def prediction_seconds(problem: Problem, grid: Grid, kept_rows: int) -> float:
    """Return the seconds for the first grid point's model to predict one row, if it may keep so many training rows."""
    columns = _columns(problem, grid)
    grid = grid.innermost
    kind, settings = type(last_step(grid.estimator)).__name__, grid.settings[0]
    each = 1e-6 + 5e-8 * columns
    if kind.startswith("HistGradientBoosting") or "n_estimators" in settings:
        trees = settings.get("n_estimators") or settings.get("max_iter") or 100
        return each + 6e-8 * trees * (problem.class_count if problem.class_count > 2 else 1)
    if kind in (*_QUADRATIC, *CUBIC) or "Neighbors" in kind:
        return each + kept_rows * (2e-8 + 1e-9 * columns) * (columns if kind.startswith("Locally") else 1)
    return each


def _columns(problem: Problem, grid: Grid) -> float:
    """Return the encoded columns; or, for sparse data, as many as would take as long."""
    table = problem.table
    if table.is_sparse and grid.takes_sparse:
        return float(3 * table.values.nnz / table.rows)
    return float(table.widths.sum()) if grid.encode else table.features


def _seconds(kind: str, settings: dict[str, Any], rows: int, columns: float, held_out: float, outputs: int) -> float:
    def count(key: str, otherwise: float) -> float:
        value = settings.get(key)
        return value if isinstance(value, int) else otherwise

    entries, depth = rows * columns, math.log2(rows + 1)
    if kind.startswith("HistGradientBoosting"):
        leaves = min(count("max_leaf_nodes", rows), 2 ** min(count("max_depth", 30), 30))
        leaves = max(1, min(leaves, rows / count("min_samples_leaf", 20) / 1.5))
        tree = 3e-4 + leaves * (5e-5 + 1.7e-6 * columns) + (1e-8 * rows + 5.4e-10 * entries) * math.log2(2 * leaves)
        if settings.get("loss") in ("absolute_error", "quantile"):  # each leaf takes a median
            tree += leaves * 1e-4 + 5e-8 * rows
        return count("max_iter", 100) * outputs * tree + 3e-4 * columns + 1.5e-7 * entries
    if kind.startswith(("XGB", "LGBM")):
        return count("n_estimators", 100) * outputs * (3e-4 + 5e-9 * entries)
    if "n_estimators" in settings or "DecisionTree" in kind:
        tried = math.sqrt(columns) if settings.get("max_features") == "sqrt" else columns
        tree = 7e-4 + 6e-9 * rows * tried * depth * min(depth, count("max_depth", depth)) / 1.5
        return count("n_estimators", 1) * (outputs if "Boosting" in kind else 1) * tree
    if kind in _QUADRATIC:
        return rows * (held_out if kind.startswith("Locally") else rows) * (1e-8 + 4e-10 * columns)
    if kind in CUBIC:
        return rows**2 * (2e-8 + 1e-10 * columns + 2e-11 * rows)
    if kind.startswith(("KNeighbors", "RadiusNeighbors")):
        return rows * held_out * (3e-9 + 1e-10 * columns)
    if kind.startswith("MLP"):
        return count("max_iter", 200) * rows * (3e-6 + 3e-8 * columns)
    passes = 2.5 if kind == "LogisticRegression" and outputs > 1 else 1  # many classes converge slowly
    return passes * outputs * entries * (5e-8 + 1e-10 * min(rows, columns))
