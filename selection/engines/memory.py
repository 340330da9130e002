"""Estimate the memory that a search takes, from the sizes of the data and the estimators' settings."""

import math
from typing import Any

from selection.base import limits
from selection.base.resources import PROCESS_BYTES
from selection.core.grid import Grid
from selection.core.pipelines import last_step
from selection.core.problem import Problem
from selection.engines.base import Engine
from selection.engines.work import CUBIC

_TABLE_COPIES = 3  # as it was read, as numbers, and encoded for the final model
_FOLD_COPIES = 3  # a fold's rows: taken, encoded, and as the solver wants them
_ROW_BYTES = 250  # for each row: its target, folds, losses and stored predictions
_NODE_BYTES = 64  # of a tree, without its values


def held_bytes(problem: Problem, candidates: int) -> float:
    """Return what a run holds throughout: the libraries, the data, and every candidate's held-out predictions."""
    table = problem.table
    entries = 1.5 * table.values.nnz if table.is_sparse else table.rows * table.features
    outputs = problem.class_count if problem.output == "probability" else 1
    predictions = 2 * 8 * candidates * len(problem.folds.held_out) * outputs  # and their losses
    return PROCESS_BYTES + _TABLE_COPIES * 8 * entries + _ROW_BYTES * table.rows + predictions


def fold_bytes(problem: Problem, grid: Grid) -> float:
    """Return what fitting one fold adds, at the grid point that takes most."""
    table, rows = problem.table, problem.training_rows
    columns = float(table.widths.sum()) if grid.encode else table.features
    if table.is_sparse and grid.takes_sparse:
        columns = 1.5 * table.values.nnz / table.rows
    grid = grid.innermost
    kind, outputs = type(last_step(grid.estimator)).__name__, max(problem.class_count, 1)
    model = max(_model_bytes(kind, settings, rows, table.features, outputs) for settings in grid.settings)
    return 8 * rows * (_FOLD_COPIES * columns + 5 * outputs) + model


def worker_bytes(problem: Problem, grid: Grid, engine: Engine | None) -> float:
    """Return what each of several workers adds: its fold, and its process unless it is a thread."""
    return fold_bytes(problem, grid) + (0 if engine and engine.uses_threads else PROCESS_BYTES)


def _model_bytes(kind: str, settings: dict[str, Any], rows: int, features: int, outputs: int) -> float:
    if kind == "PolynomialRegression" and isinstance(degree := settings["degree"], int) and degree > 1:
        return 8 * rows * _FOLD_COPIES * min(math.comb(features + degree, degree), limits.POLYNOMIAL_TERMS)
    if kind in CUBIC:
        return 3 * 8 * rows**2
    if kind == "SVC":
        return min(4 * rows**2, limits.KERNEL_BYTES)
    if kind.startswith(("RandomForest", "ExtraTrees")) and isinstance(trees := settings["n_estimators"], int):
        depth = settings["max_depth"] if isinstance(settings["max_depth"], int) else 60
        return trees * min(rows, 2 ** (depth + 1)) * (_NODE_BYTES + 8 * outputs)
    return 0
