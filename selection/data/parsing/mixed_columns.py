"""Build the error for a column that mixes numbers with other text, with the overrides that would fix it."""

import itertools

import numpy as np

from selection.base import limits
from selection.base.errors import listing
from selection.data.parsing import dates, numerals
from selection.data.parsing.bad_columns import BadColumn, override
from selection.data.parsing.column import QUOTED_CHARACTERS, Column

_PLACEHOLDERS = {".", "-", "--", "–", "—"}  # often typed for a missing number
_FEW_NUMBERS = 5  # so few distinct numbers may be levels, like 1 to 5 beside "unsure"
_FEW_LEVELS = 10  # so few distinct texts may be meant as categories
_MOST_MARKERS = 5  # more distinct texts among numbers are not all markers of a missing value
_MOST_NOTE_ROWS = 3  # of units or notes, at the top or bottom of a table
_AMOUNT_SAMPLE_TEXTS = 200


def checked_numbers(column: Column, style: str) -> np.ndarray:
    """Return the cells as numbers in a decimal `style` ("point" or "comma"). Text or infinity is an error."""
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


def mixed_column_error(column: Column) -> BadColumn | None:
    """Return an error if the text is mostly numbers, or numbers with a unit, and so must not become categories."""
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
    """Whether the column has too many sums of money or percentages to be levels, whatever text is among them."""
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
    other_texts = list(itertools.compress(column.distinct.texts, non_numbers))
    markers = other_texts if len(other_texts) <= _MOST_MARKERS else other_texts[:1]
    example = override("na_values", [text[:QUOTED_CHARACTERS] for text in markers], column.spec)
    fix = f"count such text as missing with {example}"

    remedies: dict[str, list[str]] = {}
    rows = column.row_numbers[column.distinct.by_row(non_numbers, missing=False)]
    is_header = other_texts == [column.name]  # files were joined, each with its own
    if is_header or (len(rows) <= _MOST_NOTE_ROWS and _are_at_an_end(column, rows)):
        remedies["skip_rows"] = list(map(str, rows))
        what = "the repeated header" if is_header else "a row of units or notes"
        fix = f"leave out {what} with {override('skip_rows', map(str, rows), column.spec)}, {fix}"
    if len(column.distinct.texts) <= _FEW_LEVELS and not _PLACEHOLDERS.issuperset(other_texts):
        remedies["categorical"] = [column.name]
    if markers == other_texts and max(map(len, other_texts)) <= QUOTED_CHARACTERS:
        remedies["na_values"] = other_texts
    return BadColumn(
        f"{column} holds numbers, but also {column.quote(non_numbers)}.",
        f"Correct the cells, {fix}, or name the column in data.categorical.",
        remedies | {"drop": [column.name]},
    )


def _are_at_an_end(column: Column, rows: np.ndarray) -> bool:
    return any(np.array_equal(rows, end) for end in (column.row_numbers[: len(rows)], column.row_numbers[-len(rows) :]))
