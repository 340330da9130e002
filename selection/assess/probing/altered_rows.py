"""Ask a fitted model about rows in which one feature has been given other values."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from selection.core.table import FeatureTable, densified

_ENTRIES_PER_CALL = 1_000_000  # few large calls, since for boosting a call costs as much as thousands of rows

Change = tuple[int, Any]  # a column of the table, and its new value: one for all rows, or one for each


def outputs_with(
    model: Pipeline, table: FeatureTable, changes: Sequence[Change], output: Callable[[Any, Any], np.ndarray]
) -> np.ndarray:
    """Return `output(estimator, X)` for the rows under each change, as (changes, rows, …).

    `table` has the columns that the model's first step chooses.
    """
    prepare, stack = model[0], sparse.vstack if table.is_sparse else np.vstack
    entries = table.values.nnz if prepare.sparse_ else table.rows * table.widths.sum()
    at_once, found = 1 + _ENTRIES_PER_CALL // max(entries, 1), []
    for first in range(0, len(changes), at_once):
        values = stack([_with_column(table.values, *change) for change in changes[first : first + at_once]])
        found.append(output(model[-1], prepare.encode(replace(table, values=values))))
    joined = np.concatenate(found)
    return joined.reshape(len(changes), table.rows, *joined.shape[1:])


def column_of(table: FeatureTable, column: int) -> np.ndarray:
    return densified(table.values[:, [column]])[:, 0]


def _with_column(values: Any, column: int, new: Any) -> Any:
    if sparse.issparse(values):
        rows = np.arange(values.shape[0])
        step = new - values[:, [column]].toarray()[:, 0]
        return values + sparse.csr_matrix((step, (rows, np.full_like(rows, column))), values.shape)
    values = values.copy()
    values[:, column] = new
    return values
