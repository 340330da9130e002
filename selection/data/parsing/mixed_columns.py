"""Numbers with other text among them, or around them, and what would settle each such column."""

import itertools

import numpy as np

from selection.base import limits
from selection.base.errors import listing
from selection.data.parsing import dates, numerals
from selection.data.parsing.bad_columns import BadColumn, override
from selection.data.parsing.column import QUOTED_CHARACTERS, Column

_PLACEHOLDERS = {".", "-", "--", "–", "—"}  # often typed for a missing number
_FEW_NUMBERS = 5  # so few distinct numbers may be levels, like 1 to 5 beside "unsure"
_FEW_LEVELS = 10
_MOST_MARKERS = 5  # more kinds of text among numbers are no marks for a gap
_MOST_NOTE_ROWS = 3
_AMOUNT_SAMPLE_TEXTS = 200


def checked_numbers(column: Column, style: str) -> np.ndarray:
    """The cells as finite numbers, or an error that quotes those that are not."""
    if column.plain and (style == column.plain.style or not column.plain.has_mark):
        values = column.plain.values
    else:
        non_numbers = column.non_numbers(style)
        if non_numbers.any():
            raise _non_numbers_error(column, non_numbers)
        values = column.markers.in_numbers(column.unchecked_numbers(style))
    infinite = np.isinf(values)
    if infinite.any():
        raise BadColumn(
            f"{column}: row {listing(column.row_numbers[infinite])} holds an infinite value.",
            "Correct it, or count it as missing with 'data.na_values=[inf,-inf]'.",
            {"na_values": ["inf", "-inf"]},
        )
    return values


def spoiled_numbers(column: Column) -> BadColumn | None:
    """Text that is mostly numbers, or numbers with a unit, must never become categories."""
    non_numbers = column.non_numbers(column.likeliest_style())
    if _is_meant_as_numbers(column, non_numbers):
        return _non_numbers_error(column, non_numbers)
    texts = column.distinct.texts[:_AMOUNT_SAMPLE_TEXTS]
    if not (numerals.are_amounts(texts) or _holds_many_amounts(column)):
        return None
    clock = " A time of day can follow the date in data.time=[DATE,TIME]." if dates.are_clock_times(texts) else ""
    return BadColumn(
        f"{column} holds numbers with a unit or other marks, such as {column.quote(non_numbers, 2)}.",
        f"Write plain numbers, or name the column in data.categorical or data.drop.{clock}",
        {"categorical" if len(column.distinct.texts) <= limits.LEVELS else "drop": [column.name]},
    )


def _holds_many_amounts(column: Column) -> bool:
    """Too many to be levels, whatever other text is among them."""
    bare, unit = column.without_unit
    if not unit:
        return False
    numbers = np.unique(bare.unchecked_numbers(bare.likeliest_style()))
    return bool(np.isfinite(numbers).sum() > max(_FEW_LEVELS, len(bare.distinct.texts) / 2))


def _is_meant_as_numbers(column: Column, non_numbers: np.ndarray) -> bool:
    """Whether numbers are most of the cells, or most of the distinct texts, or all but placeholders."""
    counts = column.distinct.counts
    if counts[~non_numbers].sum() >= counts[non_numbers].sum():
        return True
    others = set(itertools.compress(column.distinct.texts, non_numbers))
    distinct_numbers = len(column.distinct.texts) - len(others)
    if distinct_numbers > max(_FEW_NUMBERS, 2 * len(others)):
        return True
    return distinct_numbers > 0 and others <= _PLACEHOLDERS


def _non_numbers_error(column: Column, non_numbers: np.ndarray) -> BadColumn:
    strays = list(itertools.compress(column.distinct.texts, non_numbers))
    markers = strays if len(strays) <= _MOST_MARKERS else strays[:1]
    example = override("na_values", [text[:QUOTED_CHARACTERS] for text in markers], column.spec)
    fix = f"count such text as missing with {example}"

    remedies: dict[str, list[str]] = {}
    rows = column.row_numbers[column.distinct.by_row(non_numbers, missing=False)]
    is_header = strays == [column.name]  # files were joined, each with its own
    if is_header or (len(rows) <= _MOST_NOTE_ROWS and _are_at_an_end(column, rows)):
        remedies["skip_rows"] = list(map(str, rows))
        what = "the repeated header" if is_header else "a row of units or notes"
        fix = f"leave out {what} with {override('skip_rows', map(str, rows), column.spec)}, {fix}"
    if len(column.distinct.texts) <= _FEW_LEVELS and not _PLACEHOLDERS.issuperset(strays):
        remedies["categorical"] = [column.name]
    if markers == strays and max(map(len, strays)) <= QUOTED_CHARACTERS:
        remedies["na_values"] = strays
    return BadColumn(
        f"{column} holds numbers, but also {column.quote(non_numbers)}.",
        f"Correct the cells, {fix}, or name the column in data.categorical.",
        remedies | {"drop": [column.name]},
    )


def _are_at_an_end(column: Column, rows: np.ndarray) -> bool:
    return any(np.array_equal(rows, end) for end in (column.row_numbers[: len(rows)], column.row_numbers[-len(rows) :]))
