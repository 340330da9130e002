"""Decide whether a column of text is meant as numbers, and word the error for cells that keep it from being read so.

Each distinct text is a number, an amount (a number in a wrapping, or a time), or a word, which is anything else.
A few words among numbers are slips. Many different ones make the column text.
"""

import itertools
import re

import numpy as np

from selection.base import limits
from selection.base.errors import listing
from selection.data.parsing import times, units
from selection.data.parsing.bad_columns import BadColumn, override
from selection.data.parsing.column import QUOTED_CHARACTERS, Column
from selection.data.parsing.description_rows import MOST_NOTE_ROWS
from selection.data.sheet import FEW_LEVELS

_FEW = 5  # so few distinct words may be slips; so few numbers may be levels, like 1 to 5 beside "unsure"
_SLIP_SHARE = 0.15  # of the cells, or of the distinct texts. More words may be slips too, if they are so rare
_FEW_AMOUNTS = 3  # so few amounts are levels, like 5 mg and 10 mg
_MOST_UNITS = 3  # whole numbers in more wrappings are codes, like the seats 12A to 12F
_DECIMALS = re.compile(r"\W*?\d*+[.,]\d++(?![.,]\d)")
_PLACEHOLDERS = {".", "-", "--", "–", "—"}  # often typed for a missing number


def is_meant_as_numbers(column: Column) -> bool:
    """Whether a column that is not all plain numbers must still not become categories."""
    texts = column.distinct.texts
    if len(texts) > _FEW_AMOUNTS and _are_all_amounts(column):
        return True
    is_amount = ~words_among_numbers(column)
    if _are_many(column, ~is_amount) and not _have_decimals(texts, is_amount):
        return False
    return _are_mostly_numbers(column, column.is_number) or bool(is_amount.sum() > max(FEW_LEVELS, len(texts) / 2))


def is_text_among_numbers(column: Column) -> bool:
    """Whether most of a text column's cells are numbers, as with tickets, so that a user may not expect text."""
    if len(column.distinct.texts) <= FEW_LEVELS:  # which saves time in a wide table
        return False
    is_word = words_among_numbers(column)
    return (~is_word).sum() > FEW_LEVELS and _are_many(column, is_word) and _are_mostly_numbers(column, ~is_word)


def words_among_numbers(column: Column) -> np.ndarray:
    """Return, for each distinct text, whether it is neither a number nor an amount."""
    return np.asarray(~(column.is_number | _are_amounts(column)))


def _are_all_amounts(column: Column) -> bool:
    """Whether every text is a time, or a number in the one unit, or a sum of money or a percentage."""
    if column.holds_times:
        return not np.isnan(column.hours).any()
    return column.without_unit[0].is_numeric or all(units.is_sign(each or "") for each in column.wrappings)


def _are_amounts(column: Column) -> np.ndarray:
    """Return, for each distinct text, whether it is a time or a number in a wrapping."""
    texts = column.distinct.texts
    if column.holds_times:
        return ~np.isnan(column.hours)
    is_wrapped = np.array([each is not None for each in column.wrappings], bool)
    wrappings = set(itertools.compress(column.wrappings, is_wrapped & ~column.is_number))
    are_codes = len(wrappings) > _MOST_UNITS and not _have_decimals(texts, is_wrapped)
    return is_wrapped & (not are_codes)


def _are_many(column: Column, is_word: np.ndarray) -> bool:
    counts, words = column.distinct.counts, is_word.sum()
    share = min(is_word.mean(), counts[is_word].sum() / counts.sum())
    return bool(words > (_FEW if share > _SLIP_SHARE else limits.LEVELS))


def _have_decimals(texts: list[str], is_amount: np.ndarray) -> bool:
    """Whether most distinct texts are amounts that start with decimals, as 1.5 kg does and the code C34.1 does not."""
    return sum(bool(_DECIMALS.match(text)) for text in itertools.compress(texts, is_amount)) > len(texts) / 2


def _are_mostly_numbers(column: Column, is_number: np.ndarray) -> bool:
    """Whether numbers are most of the cells, or most of the distinct texts, or all but placeholders."""
    counts = column.distinct.counts
    if counts[is_number].sum() >= counts[~is_number].sum() or is_number.sum() > max(_FEW, 2 * (~is_number).sum()):
        return True
    return bool(is_number.any()) and _PLACEHOLDERS.issuperset(itertools.compress(column.distinct.texts, ~is_number))


def checked_numbers(column: Column, style: str) -> np.ndarray:
    """Return the cells as numbers in a decimal `style` ("point" or "comma"). Text or infinity is an error."""
    if column.plain and (style == column.plain.style or not column.plain.has_mark):
        values = column.plain.values
    else:
        non_numbers = column.non_numbers(style)
        if non_numbers.any():
            raise _slips_error(column, non_numbers)
        values = column.markers.in_numbers(column.unchecked_numbers(style))
    infinite = np.isinf(values)
    if infinite.any():
        raise BadColumn(
            f"{column}: row {listing(column.row_numbers[infinite])} holds an infinite value.",
            "Correct it, or count it as missing with 'data.na_values=[inf,-inf]'.",
            {"na_values": ["inf", "-inf"]},
        )
    return values


def checked_hours(column: Column) -> np.ndarray:
    """Return times of day or lengths of time in hours. Any other cell is an error."""
    texts = column.distinct.texts
    if rivals := times.in_rival_forms(texts):
        raise BadColumn(
            f"{column} holds times in two forms, {column.quote(np.isin(texts, rivals))}, so {rivals[0]!r} could be "
            "hours or minutes.",
            "Write them all like 0:59:30, or name the column in data.drop.",
            {"drop": [column.name]},
        )
    if np.isnan(column.hours).any():
        raise _slips_error(column, np.isnan(column.hours), "times")
    return column.distinct.by_row(column.hours, missing=np.nan)


def mixed_column_error(column: Column) -> BadColumn:
    """Return the error for a column that is meant as numbers, and has no one unit."""
    is_number = column.is_number
    if _are_mostly_numbers(column, is_number):
        return _slips_error(column, ~is_number)
    # The first text of each wrapping shows what is mixed.
    firsts = {wrapping: code for code, wrapping in reversed(list(enumerate(column.wrappings))) if wrapping is not None}
    examples = column.quote(np.isin(np.arange(len(is_number)), list(firsts.values())))
    return BadColumn(
        f"{column} holds numbers with more than one unit or other marks, such as {examples}.",
        "Write them bare or in one unit, or name the column in data.categorical or data.drop.",
        {"categorical" if len(is_number) <= limits.LEVELS else "drop": [column.name]},
    )


def _slips_error(column: Column, is_slip: np.ndarray, meant: str = "numbers") -> BadColumn:
    slips = list(itertools.compress(column.distinct.texts, is_slip))
    markers = slips if len(slips) <= _FEW else slips[:1]
    example = override("na_values", [text[:QUOTED_CHARACTERS] for text in markers], column.spec)
    fix = f"count such text as missing with {example}"

    remedies: dict[str, list[str]] = {}
    rows = column.row_numbers[column.distinct.by_row(is_slip, missing=False)]
    is_header = slips == [column.name]  # files were joined, each with its own
    if is_header or (len(rows) <= MOST_NOTE_ROWS and _are_at_an_end(column, rows)):
        remedies["skip_rows"] = list(map(str, rows))
        what = "the repeated header" if is_header else "a row of units or notes"
        fix = f"leave out {what} with {override('skip_rows', map(str, rows), column.spec)}, {fix}"
    if len(column.distinct.texts) <= FEW_LEVELS and not _PLACEHOLDERS.issuperset(slips):
        remedies["categorical"] = [column.name]
    if markers == slips and max(map(len, slips)) <= QUOTED_CHARACTERS:
        remedies["na_values"] = slips
    return BadColumn(
        f"{column} holds {meant}, but also {column.quote(is_slip)}.",
        f"Correct the cells, {fix}, or name the column in data.categorical.",
        remedies | {"drop": [column.name]},
    )


def _are_at_an_end(column: Column, rows: np.ndarray) -> bool:
    return any(np.array_equal(rows, end) for end in (column.row_numbers[: len(rows)], column.row_numbers[-len(rows) :]))
