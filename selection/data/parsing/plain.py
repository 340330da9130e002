"""Quickly parse the columns of plain numbers: those written as a program writes them, without thousands marks.

For speed, many columns are concatenated and cast in one call; `count` is then the number of columns in the array.
A style names the decimal mark: "point" or "comma".
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data.parsing import numerals
from selection.data.parsing.cells import MissingMarkers, batches, concatenated, is_number, is_readable
from selection.data.sheet import Cells

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_TRIAL_ROWS = 5  # a test that fails on the first cells need not look at the rest


@dataclass(frozen=True)
class PlainNumbers:
    """A column whose cells are all numbers or missing."""

    values: np.ndarray
    styles: tuple[str, ...] = ()  # those that its text fits, first the one used for `values`; empty if not text
    has_mark: bool = False  # some cell's text has a decimal mark

    @property
    def style(self) -> str:
        return self.styles[0] if self.styles else "point"


def read_plain(columns: list[Cells], markers: MissingMarkers) -> list[PlainNumbers | None]:
    """Return, for each column, its numbers, or None if it holds anything else."""
    found, texts = {}, {}
    for index, cells in enumerate(columns):
        kind = cells.type
        if kind == pa.string():
            texts[index] = cells
        elif is_number(kind):
            values = np.asarray(cells if kind == pa.float64() else cells.cast(pa.float64(), safe=False))
            found[index] = PlainNumbers(markers.in_numbers(values))
        elif is_readable(cells) and not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
            texts[index] = markers.in_text(cells)
    for indices in batches(list(texts), len(columns[0])):
        for style in _DECIMAL_MARKS:
            found |= _from_text({index: texts[index] for index in indices if index not in found}, style, markers)
    return [found.get(index) for index in range(len(columns))]


def _from_text(columns: Mapping[int, Cells], style: str, markers: MissingMarkers) -> dict[int, PlainNumbers]:
    """Parse the columns that start like numbers: all at once, and where that fails, each half by itself."""
    if not columns:
        return {}
    cells = concatenated(list(columns.values()))
    pattern = rf"(?i)^[+-]?([\d{re.escape(_DECIMAL_MARKS[style])}]+(e[+-]?\d+)?|inf|infinity|nan.*)$"
    first = markers.in_text(_first_rows(cells, len(columns)))
    start_like_numbers = _all_by_column(pc.match_substring_regex(first, pattern), len(columns))
    indices = [index for index, is_likely in zip(columns, start_like_numbers, strict=True) if is_likely]
    if len(indices) < len(columns):  # a cast that fails is slow
        return _from_text({index: columns[index] for index in indices}, style, markers)

    if parsed := _parse(markers.in_text(cells), len(indices), style, markers):
        return dict(zip(indices, parsed, strict=True))
    found: dict[int, PlainNumbers] = {}
    if middle := len(indices) // 2:
        for half in (indices[:middle], indices[middle:]):
            found |= _from_text({index: columns[index] for index in half}, style, markers)
    return found


def _parse(text: Cells, count: int, style: str, markers: MissingMarkers) -> list[PlainNumbers]:
    """Parse concatenated columns. Return an empty list if any cell is not a plain number."""
    with_points = text
    if style == "comma":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return []
        with_points = pc.replace_substring(text, ",", ".")
    try:
        values = markers.in_numbers(np.asarray(pc.cast(with_points, pa.float64()))).reshape(count, -1)
    except pa.ArrowInvalid:
        return []

    # In the other style, the same mark stands between thousands.
    other = "comma" if style == "point" else "point"
    has_mark = ~_all_by_column(pc.invert(pc.match_substring(with_points, ".")), count)
    fits_other = _all_by_column(numerals.matches_style(_first_rows(text, count), other), count)
    if (fits_other & has_mark).any():
        fits_other = _all_by_column(numerals.matches_style(text, other), count)
    styles = [(style, other) if fits else (style,) for fits in fits_other]
    return list(map(PlainNumbers, values, styles, has_mark.tolist()))


def _first_rows(cells: Cells, count: int) -> Cells:
    """Return the first few cells of each of the concatenated columns."""
    if count == 1:
        return cells[:_TRIAL_ROWS]
    rows = len(cells) // count
    return cells.take(np.add.outer(rows * np.arange(count), np.arange(min(rows, _TRIAL_ROWS))).ravel())


def _all_by_column(flags: Cells, count: int) -> np.ndarray:
    """Return, for each of the concatenated columns, whether every flag is true or missing."""
    return np.asarray(np.asarray(flags.fill_null(True)).reshape(count, -1).all(axis=1))
