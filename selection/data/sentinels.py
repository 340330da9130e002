"""Numbers such as -999, which a file holds in place of a missing value."""

import re
from collections.abc import Mapping

import numpy as np

from selection.base.errors import listing, notice
from selection.core.table import level_name
from selection.data.bad_columns import override
from selection.data.cells import batches
from selection.data.spec import DataSpec

_LEAST_ROWS = 3
_LEAST_SHARE = 0.001
_MOST_CODES = 3  # beside each other, as -7, -8 and -9 give the reason for a gap
_FEW_VALUES = 10  # among so few, like doses, a far one is usual
_FAR_STEPS = 10
_LEAST_GAP = 3  # the year 99 follows 98
_NINES = re.compile(r"-?9([9.]*[6-9])?")


def notice_sentinels(numbers: Mapping[str, np.ndarray], label: str, spec: DataSpec) -> None:
    """`numbers` are the numeric columns, by name."""
    found: dict[float, list[str]] = {}
    rows = len(next(iter(numbers.values()), [0]))
    least = max(_LEAST_ROWS, _LEAST_SHARE * rows)
    for names in batches(list(numbers), rows):
        block = np.stack([numbers[name] for name in names])
        for place in np.flatnonzero(_may_hold_codes(block)).tolist():
            for code in _codes(block[place], least):
                found.setdefault(code, []).append(names[place])
    if found:
        places = (f"{level_name(code)} in {listing(map(repr, names), 4)}" for code, names in found.items())
        notice(
            f"{label}: a frequent value lies far from all others, and is used as a number: {listing(places)}. "
            f"If it marks a missing value, set {override('na_values', map(level_name, found), spec)}."
        )


def _may_hold_codes(block: np.ndarray) -> np.ndarray:
    """For each of (columns, rows), a quick test that nearly all columns without such a value fail."""
    low, high = np.fmin.reduce(block, axis=1)[:, None], np.fmax.reduce(block, axis=1)[:, None]
    lowest, highest = (block == low).sum(axis=1), (block == high).sum(axis=1)
    below_zero = (low[:, 0] < 0) & (lowest > 1) & (high[:, 0] > 0)
    may_be_far = ((low[:, 0] != 0) & (lowest > 1)) | ((high[:, 0] >= _FEW_VALUES - 1) & (highest > 1))
    if not may_be_far.any():
        return np.asarray(may_be_far)
    # A gap that is wider than all the other values holds the middle of the range.
    middle = low / 2 + high / 2
    gap = np.where(block > middle, block, high).min(axis=1) - np.where(block <= middle, block, low).max(axis=1)
    has_gap = gap / 2 >= (high / 4 - low / 4)[:, 0]
    return np.asarray((may_be_far & has_gap) | below_zero)


def _codes(column: np.ndarray, least_rows: float) -> list[float]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if min(counts[0], counts[-1]) >= least_rows:
        # With a code at each end, each makes the other seem near.
        low = _first_codes(values[:-1], counts[:-1], least_rows)
        if low and (high := _first_codes(values[:0:-1], counts[:0:-1], least_rows)):
            return low + high
    return _first_codes(values, counts, least_rows) + _first_codes(values[::-1], counts[::-1], least_rows)


def _first_codes(values: np.ndarray, counts: np.ndarray, least_rows: float) -> list[float]:
    """Those that the distinct `values` start with, whether they rise or fall."""
    for size in range(min(_MOST_CODES, len(values) - 2), 0, -1):
        if counts[:size].sum() >= max(least_rows, 2 * size) and _are_codes(values[:size], values[size:]):
            return list(values[:size].tolist())
    return []


def _are_codes(outer: np.ndarray, others: np.ndarray) -> bool:
    """Both go from the outside in. 0 is far too often a real value."""
    gap = abs(others[0] - outer[-1])
    if (outer == 0).any() or np.ptp(outer) >= gap:
        return False
    are_the_only_negatives = outer.max() < 0 <= others.min()
    if are_the_only_negatives and gap > _FAR_STEPS * np.median(np.diff(others)):
        return True
    if are_the_only_negatives or all(_NINES.fullmatch(level_name(value)) for value in outer):
        return bool(gap >= max(np.ptp(others), _LEAST_GAP))
    return bool(len(others) > _FEW_VALUES and gap > np.ptp(others))
