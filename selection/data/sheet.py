"""Cells under a header, before anything is known of what they mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError, did_you_mean, listing, notice
from selection.data.spec import DataSpec

HEAD_ROWS = 200  # how far down a header may be
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


@dataclass
class Sheet:
    label: str  # how messages name the file
    names: list[str]
    columns: list[Any]  # Arrow arrays, of text unless the format has types
    row_numbers: np.ndarray  # as an editor or a spreadsheet counts them
    facts: dict[str, str] = field(default_factory=dict)  # what was guessed
    categorical: Collection[str] = ()  # where the format says so
    unnamed_first: bool = False
    header_is_suspect: bool = False

    def find(self, name: str, key: str) -> str:
        """The column that a config key names, allowing another letter case where only one matches."""
        if matches := self.matches(name):
            if len(matches) == 1:
                return matches[0]
            raise SelectionError(f"{key}: {name!r} could be {listing(map(repr, matches))}. Use the exact case.")
        hint = did_you_mean(name, self.names)
        if self.header_is_suspect:
            hint += " The first row looks like data; data.header=false names the columns c0, c1, …"
        raise SelectionError(
            f"{key}: {self.label} has no column {name!r}.{hint} Its columns: {listing(map(repr, self.names), 20)}."
        )

    def matches(self, name: str) -> list[str]:
        if (name := tidy(name)) in self.names:
            return [name]
        return [own for own in self.names if own.casefold() == name.casefold()]


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def names_found(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({tidy(cell).casefold() for cell in row} & {tidy(name).casefold() for name in wanted})


def find_first_row(head: list[list[str]], spec: DataSpec, wanted: Collection[str], label: str) -> int:
    """The position of the header, or of the first data row if there is none. Titles and notes come before."""
    if spec.header_row:
        if spec.header_row > len(head) or not _filled(head[spec.header_row - 1]):
            raise SelectionError(f"data.header_row is {spec.header_row}, but that row of {label} is empty.")
        return spec.header_row - 1
    rows = {i: row for i, row in enumerate(head) if _filled(row) and i + 1 not in (spec.skip_rows or ())}
    if not rows:
        raise SelectionError(f"{label} is empty. Export the data again.")
    usual = sorted(map(_filled, rows.values()))[(len(rows) - 1) * 3 // 4 if len(rows) > 8 else -1]
    numbers = {i for i, row in rows.items() if any(_NUMBER.fullmatch(cell.strip()) for cell in row[:50])}
    if spec.header is False:
        shape = Counter(map(len, rows.values())).most_common(1)[0][0]
        starts = [i for i, row in rows.items() if len(row) == shape and (2 * _filled(row) > usual or i in numbers)]
    else:
        # A saved row index leaves its name empty, or leaves it out.
        full = [i for i, row in rows.items() if _filled(row) + (not row[0].strip() or usual > 2) >= usual]
        found = {i: names_found(row, wanted) for i, row in rows.items() if i in full or _filled(row) > 1}
        most = max(found.values(), default=0)
        named = [i for i in found if most and found[i] == most]
        complete = [i for i in named if _filled(rows[i]) + (not rows[i][0].strip()) >= usual and i not in numbers]
        starts = complete or [i for i in named if i in full] or named or full
    first = (starts or list(rows))[0]
    if above := [i + 1 for i in rows if i < first]:
        notice(f"{label}: skipped row {listing(above)} above the table (data.header_row says where it starts).")
    return first


def assemble(label: str, header: list[str] | None, columns: list[Any], numbers: np.ndarray, spec: DataSpec) -> Sheet:
    """Trim text cells, drop empty rows and columns, and name the rest."""
    columns = [pc.utf8_trim_whitespace(column) if column.type == pa.string() else column for column in columns]
    filled = [is_filled(column) for column in columns]
    keep = np.logical_or.reduce(filled) & ~np.isin(numbers, spec.skip_rows or [])
    if not keep.any():
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    given = [tidy(name) for name in header] if header else []
    given += [""] * (len(columns) - len(given))
    # Without a header, an empty column keeps its number.
    used = [i for i, name in enumerate(given) if name or header is None or filled[i][keep].any()]
    columns = [columns[i] if keep.all() else columns[i].filter(pa.array(keep)) for i in used]
    names = [given[i] or f"c{place}" for place, i in enumerate(used)]
    sheet = Sheet(label, names, columns, numbers[keep], unnamed_first=header is not None and not given[used[0]])
    sheet.header_is_suspect = header is not None and spec.header is None and _looks_like_data(names, columns)
    check_unique_names(sheet)
    return sheet


def is_filled(column: Any) -> np.ndarray:
    return np.asarray(pc.not_equal(column, "") if column.type == pa.string() else column.is_valid())


def check_unique_names(sheet: Sheet) -> None:
    if repeated := [name for name, count in Counter(sheet.names).items() if count > 1]:
        fix = "Give each its own name."
        if sheet.header_is_suspect:
            fix = "The first row looks like data; data.header=false names the columns c0, c1, …"
        raise SelectionError(f"{sheet.label} has more than one column named {listing(map(repr, repeated))}. {fix}")


def _looks_like_data(names: list[str], columns: list[Any]) -> bool:
    if names[:-1] == [str(place) for place in range(len(names) - 1)] and len(names) > 2:
        return False  # as pandas names an array's columns
    alike = sum(
        bool(_NUMBER.fullmatch(name)) or name in column[:HEAD_ROWS].to_pylist()
        for name, column in zip(names[:50], columns, strict=False)
    )
    return 2 * alike > len(names[:50])
