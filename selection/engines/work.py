"""Estimate how long a fit or a prediction takes, from the sizes of the data and the estimator's settings.

No clock is read. The constants are seconds for each unit of work, on one core of a recent server.
"""

import math
from typing import Any, NamedTuple

from selection.core.grid import Grid, is_positive
from selection.core.pipelines import last_step
from selection.core.problem import Problem

_OVERHEAD = 1.5e-3  # seconds, for scikit-learn's checks
_TREE_COLUMNS = 15  # up to which scikit-learn seeks neighbours in a tree
# Estimators by how their time grows with the rows.
_QUADRATIC = ("SVC", "SVR", "ScaledSVR", "NuSVC", "NuSVR", "LocallyWeightedRegression")
CUBIC = ("KernelRidge", "GaussianProcessRegressor", "GaussianProcessClassifier")


class _Shape(NamedTuple):
    rows: int
    columns: float
    held_out: float
    outputs: int
    sparse_columns: int  # all of a sparse matrix's; or 0
    indicators: float  # the columns that encoding adds


def fit_seconds(problem: Problem, grid: Grid) -> list[float]:
    """Return, for each grid point, the seconds to fit one fold's training rows and predict its held-out rows."""
    if grid.fitted_together:
        return [sum(fit_seconds(problem, member)[0] for member in grid.fitted_together)]
    rows, columns = problem.training_rows, _columns(problem, grid)
    held_out = float(problem.folds.sizes.mean())
    outputs = problem.class_count if problem.class_count > 2 else 1
    is_sparse, grid = problem.table.is_sparse and grid.takes_sparse, grid.innermost
    kind = type(last_step(grid.estimator)).__name__
    features = problem.table.features
    shape = _Shape(rows, columns, held_out, outputs, *((features, 0) if is_sparse else (0, columns - features)))
    return [_OVERHEAD + _seconds(kind, settings, shape) for settings in grid.settings]


def prediction_seconds(problem: Problem, grid: Grid, kept_rows: int) -> float:
    """Return the seconds for the first grid point's model to predict one row, if it may keep so many training rows."""
    if grid.fitted_together:
        return sum(prediction_seconds(problem, member, kept_rows) for member in grid.fitted_together)
    columns = _columns(problem, grid)
    grid = grid.innermost
    kind, settings = type(last_step(grid.estimator)).__name__, grid.settings[0]
    each = 1e-6 + 1e-8 * columns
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


def _seconds(kind: str, settings: dict[str, Any], shape: _Shape) -> float:
    rows, columns, held_out, outputs, sparse_columns, indicators = shape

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
        tree = 7e-4 + 2.2e-8 * rows * _tried(settings, sparse_columns)  # each node visits its sparse columns
        sorting = 4.5 if kind.startswith("ExtraTree") else depth  # they draw their cuts, and sort nothing
        leaves = min(rows / count("min_samples_leaf", 1), count("max_leaf_nodes", rows))
        levels = min(math.log2(leaves + 1), count("max_depth", depth))
        drawn = rows * math.sqrt(settings["subsample"]) if is_positive(settings.get("subsample")) else rows
        tree += 4e-9 * drawn * _tried(settings, columns - 0.8 * indicators) * sorting * levels  # which sort quickly
        if kind == "GradientBoostingClassifier":  # each leaf takes a Newton step
            tree += 3e-5 * min(leaves, 2**levels)
        return count("n_estimators", 1) * (outputs if "Boosting" in kind else 1) * tree
    if kind.startswith("Locally"):
        return rows * held_out * (1e-8 + 4e-10 * columns + 1e-10 * min(rows, columns) ** 2)
    if kind in _QUADRATIC:
        cost = settings.get("C", 1)
        passes = math.sqrt(cost) if kind.endswith("SVR") and is_positive(cost) and cost > 1 else 1
        return passes * rows**2 * (1e-8 + 4e-10 * columns * (6 if sparse_columns else 1))
    if kind in CUBIC:
        return rows**2 * (2e-8 + 1e-10 * columns + 2e-11 * rows)
    if kind.startswith(("KNeighbors", "RadiusNeighbors")):
        if columns <= _TREE_COLUMNS and not sparse_columns:  # a tree visits more rows with each column
            return held_out * (3e-6 + 2.5e-8 * min(rows, count("n_neighbors", 5) * 2 ** (0.7 * columns)))
        return rows * held_out * (3e-9 + 1e-10 * columns) + 1e-8 * entries
    if kind.startswith("MLP"):
        return count("max_iter", 200) * rows * (3e-6 + 3e-8 * columns)
    terms = columns * (count("n_knots", 0) + 1 if kind.startswith("Spline") else 1)
    passes = 1.0
    if kind in ("LogisticRegression", "SplineClassifier"):
        passes = 2.5 if outputs > 1 else 1.5  # many classes converge slowly
    return passes * outputs * rows * terms * (5e-8 + 1e-10 * min(rows, terms))


def _tried(settings: dict[str, Any], columns: float) -> float:
    """Return how many columns a tree tries at each split."""
    most = settings.get("max_features")
    return math.sqrt(columns) if most == "sqrt" else columns * (most if isinstance(most, float) else 1)
