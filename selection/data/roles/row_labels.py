"""Recognize columns that number the rows. In a file that is sorted by its target, they give the target away."""

import itertools
import re

import numpy as np
import pandas as pd

from selection.data.parsing.column import Column
from selection.data.parsing.dates import may_be_years
from selection.data.sheet import Sheet

INDEX_NAME = re.compile(r"(?i:unnamed: \d+|index|id|row|rownames|row\.names|level_0|__index_level_\d+__|\.\.\.1)")
_GENERATED_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|\.\.\.1")  # by pandas, Arrow and readr
_NAME_OF_A_LEVEL = re.compile(r"index|level_\d+|Unnamed: \d+")  # by pandas' reset_index and read_csv
_MOST_LEVELS = 3  # of a pandas MultiIndex
_R_INDEX_NAME = "X"  # as R's read.csv names one
_FEW_COLUMNS = 3  # among so few, X is more likely the feature
LEAST_ROWS = 8  # fewer whole numbers often rise by chance
_TRIAL_ROWS = 20  # the first rows rule out most columns quickly
_MOST_TRIAL_REPEATS = 2
NEARLY_ALL = 0.9  # of the rows have a value of their own in an id. Counts and ages repeat more
_MOST_MEAN_STEP = 5  # numbers that grow faster are amounts


def is_saved_index(column: Column, sheet: Sheet) -> bool:
    """Whether the column is a row index that pandas or R saved, going by the format or by its name and values."""
    name, values = column.name, column.plain_numbers
    if name in sheet.declared.index:
        return True
    if values is None:
        return False
    if name == _R_INDEX_NAME and len(sheet.names) > _FEW_COLUMNS:
        return np.array_equal(values, 1 + np.arange(len(values)))
    if is_unnamed_first(name, sheet) or _GENERATED_NAME.fullmatch(name):
        return are_whole(values)
    if name in _index_levels(sheet) and len(np.unique(values)) >= LEAST_ROWS:  # fewer may be grades or indicators
        return are_whole(values)
    return bool(INDEX_NAME.fullmatch(name)) and are_whole(values) and len(np.unique(values)) == len(values)


def _index_levels(sheet: Sheet) -> list[str]:
    """Return the first columns, as far as they are named like the levels of an index, whose values may repeat."""
    first = sheet.names[:_MOST_LEVELS]
    return [*first[: sheet.unnamed], *itertools.takewhile(_NAME_OF_A_LEVEL.fullmatch, first[sheet.unnamed :])]


def is_unnamed_first(name: str, sheet: Sheet) -> bool:
    return sheet.unnamed > 0 and name == sheet.names[0]


def is_row_number(column: Column, target: Column) -> bool:
    """Whether the column counts the rows from 0 or 1; or is otherwise serial, and sorts the classes into blocks."""
    if column.plain_numbers is None or not _is_serial(column.plain_numbers):
        return False
    known = ~np.isnan(column.plain_numbers)
    values = column.plain_numbers[known]
    steps = np.diff(values)
    # Rows that are empty or skipped may have had their numbers.
    if values[0] in (0, 1) and ((steps > 0) & (steps <= np.diff(column.row_numbers[known]))).all():
        return True
    if may_be_years(values):
        return False
    classes = target.distinct.codes if target.plain_numbers is None else pd.factorize(target.plain_numbers)[0]
    classes = classes[known][values.argsort()]
    classes = classes[classes >= 0]
    blocks = 1 + np.count_nonzero(np.diff(classes))
    return bool(1 < blocks == len(np.unique(classes)) <= len(classes) / 2)


def follows_target_order(values: np.ndarray, target: np.ndarray | pd.Categorical) -> bool:
    """Whether the values may be row numbers, and sorting by them also sorts the target."""
    if not _may_be_numbering(values):
        return False
    order = values.argsort(kind="stable")[: np.count_nonzero(~np.isnan(values))]
    in_order = pd.Series(target[order]).dropna()
    if isinstance(target, pd.Categorical):
        in_order = pd.Series(pd.factorize(in_order)[0])
    return bool(in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)


def _may_be_numbering(values: np.ndarray) -> bool:
    """Whether the values are whole numbers with few left out, which rise or hardly repeat.

    That is what remains of row numbers once rows are sampled, shuffled or repeated.
    """
    if float(values[0]) % 1 > 0:
        return False
    first = values[:_TRIAL_ROWS].tolist()
    if len(set(first)) < len(first) - _MOST_TRIAL_REPEATS and first != sorted(first):
        return False
    known = values[~np.isnan(values)]
    if len(known) < len(values) / 2 or np.ptp(known) > _MOST_MEAN_STEP * len(values) or not are_whole(known):
        return False
    distinct = len(np.unique(known))
    return distinct >= LEAST_ROWS and bool(distinct >= NEARLY_ALL * len(known) or (np.diff(known) >= 0).all())


def _is_serial(values: np.ndarray) -> bool:
    """Whether the values are distinct whole numbers that only rise or only fall, or fill a range in any order."""
    if float(values[0]) % 1 > 0:
        return False
    first = values[:_TRIAL_ROWS].tolist()
    if len(set(first)) < len(first):  # missing values do not count as repeats, since NaN != NaN
        return False
    known = values[~np.isnan(values)]
    if len(known) < max(LEAST_ROWS, len(values) / 2) or not are_whole(known):
        return False
    steps = np.diff(known)
    return bool((steps > 0).all() or (steps < 0).all() or (np.diff(np.sort(known)) == 1).all())


def are_whole(values: np.ndarray) -> bool:
    return bool((np.isfinite(values) & (values == values.round())).all())
