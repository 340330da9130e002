"""Recognize columns that should not be features: row indices, identifiers, constants and copies of the target."""

import re
from functools import cache

import numpy as np
import pandas as pd

from selection.data.column import Column
from selection.data.meaning import Values
from selection.data.sheet import Sheet

_INDEX_NAME = re.compile(r"(?i:unnamed: \d+|index|id|row|rownames|row\.names|level_0|__index_level_\d+__|\.\.\.1)")
_R_INDEX_NAME = "X"  # as R's read.csv names one
_FEW_COLUMNS = 3  # among so few, X is more likely the feature
_LEAST_IDENTIFIERS = 3
_TRIAL_ROWS = 200  # the first rows rule out nearly every column as a copy
_PERFECT_CORRELATION = 1 - 1e-12


def reason_to_leave_out(column: Column, sheet: Sheet) -> str | None:
    """Why a column that nobody asked for is no feature."""
    if column.plain_numbers is not None:
        if np.isnan(column.plain_numbers).all():
            return "empty"
        if _is_row_index(column.name, column.plain_numbers, sheet):
            return "a row index"
        return None
    if column.is_date:
        return "dates"
    if column.is_numeric:
        return None

    counts = column.distinct.counts
    rows = len(column.row_numbers)
    if len(counts) == 1 and counts[0] == rows:
        return "the same in every row"
    if counts.max() == 1 and len(counts) >= max(_LEAST_IDENTIFIERS, rows / 2):
        if not (_is_unnamed_first(column.name, sheet) or _INDEX_NAME.fullmatch(column.name)):
            column.check_not_spoiled_numbers()  # measurements differ in every row too
        return "different in every row"
    return None


def target_copies(values: dict[str, Values], features: list[str], target: str) -> dict[str, bool]:
    """The features that repeat the target in some coding, each with whether its values are the very same."""
    y = values[target]
    known = np.flatnonzero(~np.asarray(pd.isna(y)))
    first_known = known[known < _TRIAL_ROWS]
    copies = {}
    distinct_rows = cache(lambda: _distinct_rows(values, [*features, target], known))
    for name in features:
        x = values[name]
        if not (_match_up(x[first_known], y[first_known]) and _match_up(x[known], y[known])):
            continue
        # Any two columns match up if their values repeat only where whole rows do.
        rows = distinct_rows() if len(features) > 1 else len(known)
        is_exact = np.array_equal(np.asarray(x[known], object), np.asarray(y[known], object))
        are_labels = len(pd.unique(y[known])) <= max(2, rows / 2)
        if are_labels or _lie_on_a_line(x[known], y[known]) or is_exact:
            copies[name] = is_exact
    return copies


def _is_row_index(name: str, values: np.ndarray, sheet: Sheet) -> bool:
    if name == _R_INDEX_NAME and len(sheet.names) > _FEW_COLUMNS:
        return np.array_equal(values, 1 + np.arange(len(values)))
    if _is_unnamed_first(name, sheet):
        return _are_whole(values)
    if _INDEX_NAME.fullmatch(name):
        return _are_whole(values) and len(np.unique(values)) == len(values)
    return False


def _is_unnamed_first(name: str, sheet: Sheet) -> bool:
    return sheet.unnamed_first and name == sheet.names[0]


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def _match_up(feature: Values, target: Values) -> bool:
    """Whether each value of one goes with just one value of the other."""
    return np.array_equal(pd.factorize(target)[0], pd.factorize(feature)[0])


def _distinct_rows(values: dict[str, Values], names: list[str], rows: np.ndarray) -> int:
    return len(pd.DataFrame({name: values[name][rows] for name in names}).drop_duplicates())


def _lie_on_a_line(feature: Values, target: Values) -> bool:
    """Whether a feature is the target in other units."""
    if not (isinstance(feature, np.ndarray) and isinstance(target, np.ndarray)):
        return False
    return bool(abs(np.corrcoef(feature, target)[0, 1]) > _PERFECT_CORRELATION)
