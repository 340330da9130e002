"""Test rows that a column of the file flags."""

from dataclasses import replace

import numpy as np

from selection.base.errors import SelectionError, listing, notice
from selection.data.column import Column
from selection.data.dataset import Dataset
from selection.data.levels import levels_meant


def with_flagged_test(dataset: Dataset, column: Column, value: str | None) -> Dataset:
    """From here on, they are like the rows of a test file. A row with a blank flag is not one of them."""
    levels, rows = column.levels(), dataset.rows
    known = listing(map(repr, levels.categories)) or "none"
    if value is None:
        raise SelectionError(f"test.value is not set. Name the one that flags a test row in {column}: {known}.")
    meant = levels_meant(value, list(levels.categories))
    is_test = np.isin(rows.numbers, column.row_numbers[levels.isin(meant)])
    if not is_test.any():
        raise SelectionError(f"test.value is {value!r}, which no usable row has in {column}. Its values: {known}.")
    if (~is_test).sum() < 2:
        raise SelectionError(f"test.value={value} leaves no rows to select on in {column}. Flag fewer.")
    rest, test = rows.take(np.flatnonzero(~is_test)), rows.take(np.flatnonzero(is_test))
    if rest.times is not None and test.times is not None and test.times[0] < rest.times[-1]:
        notice(
            f"Row {test.numbers[0]} is a test row, and earlier than row {rest.numbers[-1]}, which trains. "
            "So the test error is not that of a forecast. Flag the latest rows, or use test.fraction."
        )
    return replace(dataset, rows=rest, test=test, test_is_flagged=True)
