"""Refuse, before any fit, what cannot work or is past a limit."""

import numpy as np

from selection.base import limits
from selection.base.errors import SelectionError
from selection.core.family import check_class_names, check_gives, check_takes_weights
from selection.core.grid import Grid
from selection.core.losses.base import Loss
from selection.core.problem import Problem
from selection.core.table import check_dense_size
from selection.models import polynomial


def check_feasible(problem: Problem, grids: list[Grid], loss: Loss, subsets: int, widest: int) -> None:
    """Raise an error unless each family can score that many `subsets`, of up to `widest` features."""
    table, points = problem.table, sum(map(len, grids))
    if (entries := subsets * points * len(problem.folds)) > limits.FOLD_ERRORS:
        raise SelectionError(
            f"{subsets:,} subsets × {points:,} grid points × {len(problem.folds):,} folds is a table "
            f"of {entries:,} fold errors, past the limit of {limits.FOLD_ERRORS:,}. Use fewer folds "
            "(cv=kfold), a smaller grid, or features=forward with features.max_features."
        )
    columns = int(np.sort(table.widths)[::-1][:widest].sum())
    loss.check_targets(problem.y, problem.weights)
    for grid in grids:
        check_gives(grid, loss, problem.class_count)
        if problem.classes is not None:
            check_class_names(grid, problem.classes.tolist())
        if problem.weights is not None:
            check_takes_weights(grid)
        if not (table.is_sparse and grid.takes_sparse):
            check_dense_size(table.rows, columns, f"The family {grid.name}")
        if isinstance(grid.estimator, polynomial.PolynomialRegression):
            degree = max((s["degree"] for s in grid.settings if isinstance(s["degree"], int)), default=1)
            inputs = min(widest, _curved_features(problem))
            polynomial.check_size(table.rows, inputs, columns - inputs, max(degree, 0))


def _curved_features(problem: Problem) -> int:
    """Return how many features a polynomial would raise to powers: the numeric ones, except those with two values."""
    table = problem.table
    if table.is_sparse:
        values = table.values
        return len(np.unique(values.indices[values.data != 1]))
    low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
    curved = ((table.values != low) & (table.values != high)).any(axis=0)
    curved[list(table.levels)] = False
    return int(curved.sum())
