"""The columns whose cells are all missing, or numbers as a program writes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data import numerals
from selection.data.cells import Markers, batches, is_number, is_readable, joined
from selection.data.sheet import Cells

_LIKE_PLAIN = r"(?i)^[+-]?([\d.]+(e[+-]?\d+)?|inf|infinity|nan.*)$"
_TRIAL_ROWS = 5  # a test that fails on the first cells need not look at the rest


@dataclass(frozen=True)
class Plain:
    values: np.ndarray
    has_point: bool = False  # in its text
    styles: tuple[str, ...] = ()  # that its text fits: a point may also stand between thousands


def read_plain(columns: Sequence[Cells], markers: Markers) -> list[Plain | None]:
    """For each column, its numbers, or None if it holds anything else."""
    found: dict[int, Plain | None] = {}
    texts = {}
    for place, cells in enumerate(columns):
        kind = cells.type
        if kind == pa.string():
            texts[place] = cells
        elif is_number(kind):
            found[place] = Plain(markers.in_numbers(np.asarray(cells.cast(pa.float64(), safe=False))))
        elif is_readable(cells) and not (pa.types.is_timestamp(kind) or pa.types.is_date(kind)):
            texts[place] = markers.in_text(cells)
    for places in batches(list(texts), len(columns[0])):
        found.update(zip(places, _from_text([texts[place] for place in places], markers), strict=True))
    return [found.get(place) for place in range(len(columns))]


def _from_text(columns: list[Cells], markers: Markers) -> list[Plain | None]:
    """All at once; and where that fails, each half by itself."""
    count, cells = len(columns), joined(columns)
    first = markers.in_text(_first_rows(cells, count))
    may_be_plain = _all(pc.match_substring_regex(first, _LIKE_PLAIN), count)
    if not may_be_plain.any():
        return [None] * count
    if may_be_plain.all():  # a cast that fails is slow
        try:
            return list(_all_plain(markers.in_text(cells), count, markers))
        except pa.ArrowInvalid:
            if count == 1:
                return [None]
    return _from_text(columns[: count // 2], markers) + _from_text(columns[count // 2 :], markers)


def _all_plain(text: Cells, count: int, markers: Markers) -> list[Plain]:
    values = markers.in_numbers(np.asarray(pc.cast(text, pa.float64()))).reshape(count, -1)
    has_point = ~_all(pc.invert(pc.match_substring(text, ".")), count)
    fits_comma = _all(numerals.fit(_first_rows(text, count), "comma"), count)
    if (fits_comma & has_point).any():
        fits_comma = _all(numerals.fit(text, "comma"), count)
    styles = [("point", "comma") if fits else ("point",) for fits in fits_comma]
    return list(map(Plain, values, has_point.tolist(), styles))


def _first_rows(cells: Cells, count: int) -> Cells:
    """Of each of so many columns, which are joined."""
    rows = len(cells) // count
    if count == 1:
        return cells[:_TRIAL_ROWS]
    return cells.take(np.add.outer(rows * np.arange(count), np.arange(min(rows, _TRIAL_ROWS))).ravel())


def _all(flags: Cells, count: int) -> np.ndarray:
    """For each of so many columns, which are joined, whether all its cells that are not missing are flagged."""
    return np.asarray(np.asarray(flags.fill_null(True)).reshape(count, -1).all(axis=1))
