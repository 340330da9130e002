"""Warn where a table's columns may have been read otherwise than the user meant.

Half of this file looks for sentinels: codes for a missing value, such as -999. A sentinel is frequent, lies at one
end of its column's range, and is far from the other values.
"""

import re
from collections.abc import Mapping

import numpy as np

from selection.base.errors import listing, notice
from selection.core.table import level_name
from selection.data.parsing.bad_columns import override
from selection.data.parsing.categories import (
    holds_text_codes,
    is_declared_categorical,
    is_free_text,
    with_leading_zeros,
)
from selection.data.parsing.cells import batches
from selection.data.parsing.mixed_columns import is_text_among_numbers, words_among_numbers
from selection.data.parsing.reader import Reader, Values
from selection.data.parsing.times import HOURS
from selection.data.roles.columns import DROPPED, Roles
from selection.data.roles.identifiers import may_be_an_id
from selection.data.roles.row_labels import follows_target_order
from selection.data.sheet import FEW_LEVELS
from selection.data.spec import DataSpec

_LEAST_ROWS = 3  # that hold a sentinel
_LEAST_SHARE = 0.001  # of all rows, likewise
_MOST_SENTINELS = 3  # beside each other, as -7, -8 and -9 say why a value is missing
_FAR_STEPS = 10  # "far", in median steps between the other values
_LEAST_DISTANCE = 3  # the year 99 follows 98
_NINES = re.compile(r"-?9([9.]*[6-9])?")  # like 9, 99, 998 or -999.9


def notice_reading(reader: Reader, roles: Roles, values: dict[str, Values]) -> None:
    """Give every notice about how the training file's columns were read."""
    guessed = [f"{name!r} ({reason})" for name, reason in roles.left_out.items() if reason != DROPPED]
    if guessed:
        notice(f"Left out: {listing(guessed)}. data.columns names the features to use.")
    unread = [*reader.schema.levels, *(name for name, reason in roles.left_out.items() if reason != DROPPED)]
    spoken_for = roles.target, roles.group, *roles.named
    if texts := [name for name in unread if name not in spoken_for and is_free_text(reader.columns[name])]:
        notice(
            f"{listing(map(repr, texts))} is free text, whose words no shipped family reads. "
            'To use them, declare a TF-IDF family: see "Free text" in docs/recipes.md.'
        )
    if units := [_in_unit(name, reader, values[name]) for name in reader.schema.units]:
        notice(
            f"{reader.sheet.label}: read as numbers, each in its own unit: {listing(units, 30)}. "
            "data.categorical keeps a column as text."
        )
    features = {name: values[name] for name in roles.features}
    _notice_numbers_read_as_text(reader, [name for name in features if name not in roles.categorical])
    _notice_labelled_numbers(reader, features | {roles.target: values[roles.target]})
    if reader.spec.columns is None:
        _notice_padded_numbers(reader, [name for name in features if reader.schema.kinds[name] == "number"])
    if reader.spec.columns is None and len(features) > 1:
        _notice_serial_features(features, values[roles.target], reader)
    notice_numbers(reader, features | {roles.target: values[roles.target]})


def notice_numbers(reader: Reader, values: dict[str, Values]) -> None:
    """Warn of sentinels in the numeric columns of any file."""
    numbers = {name: column for name, column in values.items() if isinstance(column, np.ndarray)}
    _notice_sentinels(numbers, reader.sheet.label, reader.spec)


def _in_unit(name: str, reader: Reader, values: Values) -> str:
    """Name a column's unit. Times get an example, since 3:45 may have been meant as minutes."""
    text, distinct = f"{name!r} in {reader.schema.units[name]}", reader.columns[name].distinct
    if reader.schema.kinds[name] != HOURS:
        return text
    row = np.nanargmax(values)
    return f"{text} ({distinct.texts[distinct.codes[row]]} is {values[row]:.4g})"


def _notice_numbers_read_as_text(reader: Reader, names: list[str]) -> None:
    columns = [reader.columns[name] for name in names if name in reader.schema.levels]
    columns = [each for each in columns if not is_declared_categorical(each)]
    codes = [each.name for each in columns if holds_text_codes(each)]
    for column in columns:
        if column.name not in codes and is_text_among_numbers(column):
            others = column.quote(words_among_numbers(column), 2)
            notice(
                f"{column} is read as text, since many cells are no numbers, such as {others}. "
                "data.categorical ends this notice."
            )
    if codes:
        notice(
            f"{reader.sheet.label}: the digits in {listing(map(repr, codes))} are stored as text, so they are "
            "categories. If they are amounts, store them as numbers. data.categorical ends this notice."
        )


def _notice_padded_numbers(reader: Reader, names: list[str]) -> None:
    if padded := with_leading_zeros([reader.columns[name] for name in names]):
        notice(
            f"{reader.sheet.label}: the digits in {listing(map(repr, padded))} have leading zeros, and are used as "
            f"numbers. If they are codes, set {override('categorical', padded, reader.spec)}."
        )


def _notice_labelled_numbers(reader: Reader, values: dict[str, Values]) -> None:
    """Warn of numbers that have a value label, as in SPSS. Among unlabelled ones, they often mean "no answer"."""
    found = []
    for name, labels in reader.sheet.declared.value_labels.items():
        if isinstance(values.get(name), np.ndarray):
            codes = [code for code in map(level_name, np.unique(values[name])) if code in labels]
            found += [f"{code} ({labels[code]!r}) in {name!r}" for code in codes]
    if found:
        notice(
            f"{reader.sheet.label}: these have labels, and are used as numbers: {listing(found)}. "
            "data.na_values counts a number as missing, and data.categorical takes a column by its labels."
        )


def _notice_serial_features(features: dict[str, Values], target: Values, reader: Reader) -> None:
    """Warn of features like ids. Years and amounts look alike, so it takes the target's order or a name as well."""
    serial = [name for name, x in features.items() if isinstance(x, np.ndarray) and follows_target_order(x, target)]
    if serial:
        notice(
            f"{listing(map(repr, serial))} is like a row number, and in the target's own order. If it was given to "
            f"sorted rows, leave it out with {override('drop', serial, reader.spec)}."
        )
    numbers = [name for name in features if reader.schema.kinds[name] == "number" and name not in serial]
    if ids := [name for name in numbers if may_be_an_id(reader.columns[name])]:
        notice(
            f"{listing(map(repr, ids))} may be an id, by its name and its whole numbers that hardly repeat, and is "
            f"used as a number. Unless it measures something, leave it out with {override('drop', ids, reader.spec)}."
        )


def _notice_sentinels(numbers: Mapping[str, np.ndarray], label: str, spec: DataSpec) -> None:
    found: dict[float, list[str]] = {}
    rows = len(next(iter(numbers.values()), [0]))
    least = max(_LEAST_ROWS, _LEAST_SHARE * rows)
    for names in batches(list(numbers), rows):
        block = np.stack([numbers[name] for name in names])
        for index in np.flatnonzero(_may_hold_sentinels(block)).tolist():
            for code in _sentinels(block[index], least):
                found.setdefault(code, []).append(names[index])
    if found:
        where = (f"{level_name(code)} in {listing(map(repr, names), 4)}" for code, names in found.items())
        notice(
            f"{label}: a frequent value lies far from all others, and is used as a number: {listing(where)}. "
            f"If it marks a missing value, set {override('na_values', map(level_name, found), spec)}."
        )


def _may_hold_sentinels(block: np.ndarray) -> np.ndarray:
    """Screen a (columns, rows) block quickly: return False for nearly every column that has no sentinel."""
    low, high = np.fmin.reduce(block, axis=1)[:, None], np.fmax.reduce(block, axis=1)[:, None]
    low_count, high_count = (block == low).sum(axis=1), (block == high).sum(axis=1)
    below_zero = (low[:, 0] < 0) & (low_count > 1) & (high[:, 0] > 0)
    may_be_far = ((low[:, 0] != 0) & (low_count > 1)) | ((high[:, 0] >= FEW_LEVELS - 1) & (high_count > 1))
    if not may_be_far.any():
        return np.asarray(may_be_far)
    # If the other values span less than their distance to a sentinel, the middle of the range lies between the two.
    middle = low / 2 + high / 2
    distance = np.where(block > middle, block, high).min(axis=1) - np.where(block <= middle, block, low).max(axis=1)
    is_split = distance / 2 >= (high / 4 - low / 4)[:, 0]  # at least half the range; dividing first avoids overflow
    return np.asarray((may_be_far & is_split) | below_zero)


def _sentinels(column: np.ndarray, least_rows: float) -> list[float]:
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if min(counts[0], counts[-1]) >= least_rows:
        # With a sentinel at each end, each makes the other seem near.
        low = _leading_sentinels(values[:-1], counts[:-1], least_rows)
        if low and (high := _leading_sentinels(values[:0:-1], counts[:0:-1], least_rows)):
            return low + high
    return _leading_sentinels(values, counts, least_rows) + _leading_sentinels(values[::-1], counts[::-1], least_rows)


def _leading_sentinels(values: np.ndarray, counts: np.ndarray, least_rows: float) -> list[float]:
    """Return the sentinels at the start of the distinct `values`, which are sorted either up or down."""
    for size in range(min(_MOST_SENTINELS, len(values) - 2), 0, -1):
        if counts[:size].sum() >= max(least_rows, 2 * size) and _are_sentinels(values[:size], values[size:]):
            return list(values[:size].tolist())
    return []


def _are_sentinels(outer: np.ndarray, others: np.ndarray) -> bool:
    """Whether the `outer` values lie far enough from the `others`. Both are sorted from the outside in."""
    distance = abs(others[0] - outer[-1])
    if (outer == 0).any() or np.ptp(outer) >= distance:  # 0 is far too often a real value
        return False
    are_the_only_negatives = outer.max() < 0 <= others.min()
    if are_the_only_negatives and distance > _FAR_STEPS * np.median(np.diff(others)):
        return True
    if are_the_only_negatives or all(_NINES.fullmatch(level_name(value)) for value in outer):
        return bool(distance >= max(np.ptp(others), _LEAST_DISTANCE))
    # Among a few values, like doses, a far one is usual.
    return bool(len(others) > FEW_LEVELS and distance > np.ptp(others))
