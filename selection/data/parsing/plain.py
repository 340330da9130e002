"""The columns whose cells are all missing, or numbers as a program writes them: without marks for thousands."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data.parsing import numerals
from selection.data.parsing.cells import Markers, batches, is_number, is_readable, joined
from selection.data.sheet import Cells

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_TRIAL_ROWS = 5  # a test that fails on the first cells need not look at the rest


@dataclass(frozen=True)
class Plain:
    values: np.ndarray
    styles: tuple[str, ...] = ()  # that its text fits, with that of the `values` first. Empty, if it is no text
    has_mark: bool = False

    @property
    def style(self) -> str:
        return self.styles[0] if self.styles else "point"


def read_plain(columns: list[Cells], markers: Markers) -> list[Plain | None]:
    """For each column, its numbers, or None if it holds anything else."""
    found, texts = {}, {}
    for place, cells in enumerate(columns):
        kind = cells.type
        if kind == pa.string():
            texts[place] = cells
        elif is_number(kind):
            values = np.asarray(cells if kind == pa.float64() else cells.cast(pa.float64(), safe=False))
            found[place] = Plain(markers.in_numbers(values))
        elif is_readable(cells) and not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
            texts[place] = markers.in_text(cells)
    for places in batches(list(texts), len(columns[0])):
        for style in _DECIMAL_MARKS:
            found |= _from_text({place: texts[place] for place in places if place not in found}, style, markers)
    return [found.get(place) for place in range(len(columns))]


def _from_text(columns: Mapping[int, Cells], style: str, markers: Markers) -> dict[int, Plain]:
    """Those that start like numbers, all at once; and where that fails, each half by itself."""
    if not columns:
        return {}
    cells = joined(list(columns.values()))
    pattern = rf"(?i)^[+-]?([\d{re.escape(_DECIMAL_MARKS[style])}]+(e[+-]?\d+)?|inf|infinity|nan.*)$"
    first = markers.in_text(_first_rows(cells, len(columns)))
    start_well = _all(pc.match_substring_regex(first, pattern), len(columns))
    places = [place for place, is_likely in zip(columns, start_well, strict=True) if is_likely]
    if len(places) < len(columns):  # a cast that fails is slow
        return _from_text({place: columns[place] for place in places}, style, markers)

    if parsed := _parse(markers.in_text(cells), len(places), style, markers):
        return dict(zip(places, parsed, strict=True))
    found: dict[int, Plain] = {}
    if middle := len(places) // 2:
        for half in (places[:middle], places[middle:]):
            found |= _from_text({place: columns[place] for place in half}, style, markers)
    return found


def _parse(text: Cells, count: int, style: str, markers: Markers) -> list[Plain]:
    """So many joined columns; or none, if any cell is no plain number."""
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
    has_mark = ~_all(pc.invert(pc.match_substring(with_points, ".")), count)
    fits_other = _all(numerals.fit(_first_rows(text, count), other), count)
    if (fits_other & has_mark).any():
        fits_other = _all(numerals.fit(text, other), count)
    styles = [(style, other) if fits else (style,) for fits in fits_other]
    return list(map(Plain, values, styles, has_mark.tolist()))


def _first_rows(cells: Cells, count: int) -> Cells:
    """Of each of so many joined columns."""
    if count == 1:
        return cells[:_TRIAL_ROWS]
    rows = len(cells) // count
    return cells.take(np.add.outer(rows * np.arange(count), np.arange(min(rows, _TRIAL_ROWS))).ravel())


def _all(flags: Cells, count: int) -> np.ndarray:
    """For each of so many joined columns, whether every cell is flagged or missing."""
    return np.asarray(np.asarray(flags.fill_null(True)).reshape(count, -1).all(axis=1))
