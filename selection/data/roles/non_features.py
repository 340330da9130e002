"""Recognize columns that should not be features: row indices, identifiers, constants and copies of the target."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from selection.data.parsing.categories import holds_text_codes
from selection.data.parsing.column import Column
from selection.data.parsing.reader import Values
from selection.data.roles.identifiers import NEARLY_UNIQUE, is_account_number, reason_for_text
from selection.data.roles.row_labels import is_row_number, is_saved_index

_ROW_NUMBER, _ACCOUNT_NUMBER = "a row number", "an account number or id"
DOUBTFUL = _ROW_NUMBER, _ACCOUNT_NUMBER, NEARLY_UNIQUE  # reasons that do not hold if no other feature is left

_TRIAL_ROWS = 200  # the first rows rule out nearly every column as a copy
_PERFECT_CORRELATION = 1 - 1e-12
_PROBED_ROWS = 5000  # more than there can be classes, so that one of them repeats
_NEAR_A_LINE = 0.01  # of a feature's range


def reason_to_leave_out(column: Column, target: Column) -> str | None:
    """Return why a column is not a feature by default, or None. An unreadable one is reported later."""
    if column.name in column.sheet.beside:
        return column.sheet.beside[column.name]
    if is_saved_index(column, column.sheet):
        return "a row index"
    if not column.is_readable:
        return None
    if column.plain_numbers is not None and np.isnan(column.plain_numbers).all():
        return "empty"
    if is_row_number(column, target):
        return _ROW_NUMBER
    if column.is_date:
        return "dates"
    if column.is_numeric and not holds_text_codes(column):
        return _ACCOUNT_NUMBER if is_account_number(column) else None
    if column.distinct.counts.tolist() == [len(column.row_numbers)]:
        return "the same in every row"
    return reason_for_text(column)


def target_copies(values: dict[str, Values], features: list[str], target: str) -> dict[str, bool]:
    """Return the features that repeat the target in some coding, each with whether its values are the very same."""
    y = values[target]
    known = np.flatnonzero(~np.asarray(pd.isna(y)))
    first_known = known[known < _TRIAL_ROWS]
    copies = {}
    distinct_rows = cache(lambda: _distinct_rows(values, [*features, target], known))
    may_be_a_copy = _quick_test(y, known[:_PROBED_ROWS])
    for name in features:
        x = values[name]
        numbers = x.codes if isinstance(x, pd.Categorical) else x
        if isinstance(numbers, np.ndarray) and not may_be_a_copy(numbers):
            continue
        if not (_are_one_to_one(x[first_known], y[first_known]) and _are_one_to_one(x[known], y[known])):
            continue
        # One-to-one proves little unless classes repeat, and in rows that are not simply duplicates.
        classes = len(pd.unique(y[known]))
        are_labels = classes <= max(2, len(known) / 2) and (
            len(features) == 1 or classes <= max(2, distinct_rows() / 2)
        )
        is_exact = np.array_equal(np.asarray(x[known], object), np.asarray(y[known], object))
        if are_labels or _lie_on_a_line(x[known], y[known]) or is_exact:
            copies[name] = is_exact
    return copies


def _quick_test(y: Values, known: np.ndarray) -> Callable[[np.ndarray], bool]:
    """Return a test of two or three rows that any copy of `y` passes. It saves time in a wide table.

    Two rows with the same target must agree in a copy. If no target repeats, three rows must lie on a line.
    """
    codes = pd.factorize(y[known])[0]
    if len(repeats := np.flatnonzero(codes != np.arange(len(codes)))):
        one, other = known[repeats[0]], known[codes[repeats[0]]]
        return lambda x: not (x[one] < x[other] or x[one] > x[other])
    if len(known) < 3 or not isinstance(y, np.ndarray):
        return lambda x: True
    low, middle, high = known[y[known].argsort()[[0, len(known) // 2, -1]]]
    share = (y[middle] - y[low]) / (y[high] - y[low])
    return lambda x: abs(x[middle] - x[low] - share * (x[high] - x[low])) <= _NEAR_A_LINE * abs(x[high] - x[low])


def _are_one_to_one(feature: Values, target: Values) -> bool:
    """Whether each value of one goes with just one value of the other."""
    return np.array_equal(pd.factorize(target)[0], pd.factorize(feature)[0])


def _distinct_rows(values: dict[str, Values], names: list[str], rows: np.ndarray) -> int:
    return len(pd.DataFrame({name: values[name][rows] for name in names}).drop_duplicates())


def _lie_on_a_line(feature: Values, target: Values) -> bool:
    """Whether a feature is the target in other units."""
    if not (isinstance(feature, np.ndarray) and isinstance(target, np.ndarray)):
        return False
    return bool(abs(np.corrcoef(feature, target)[0, 1]) > _PERFECT_CORRELATION)
