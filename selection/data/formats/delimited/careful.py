"""Parse row by row, which takes any delimited file and can say which row is wrong."""

import itertools
from collections.abc import Iterator

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.delimited.layout import Layout
from selection.data.formats.delimited.separator import SPACE, split_rows
from selection.data.formats.header import Row, is_blank
from selection.data.formats.text import lines_of
from selection.data.sheet import Cells
from selection.data.spec import DataSpec

_BATCH_ROWS = 20_000  # Python's strings take several times the memory of Arrow's
_QUOTED_CHARACTERS = 60


def read_columns(text: bytes, layout: Layout, spec: DataSpec, label: str) -> list[Cells]:
    """Columns of text. Blank and skipped rows stay, as empty cells, so that each row keeps its number."""
    skipped = set(spec.skip_rows or ())
    empty_row = [""] * layout.width
    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    for batch in _numbered_batches(text, layout):
        rows = []
        for number, row in batch:
            joined = "".join(row)  # one string is quicker to search than each cell
            if number in skipped or not joined.strip():
                rows.append(empty_row)
                continue
            if "\n" in joined:
                _check_quotes_closed(row, number, layout, label)
            if len(row) != layout.width:
                row = _cut_to_width(row, number, layout, label)
            rows.append(row)
        for column_chunks, cells in zip(chunks, zip(*rows, strict=True), strict=True):
            column_chunks.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column_chunks, pa.string()) for column_chunks in chunks]


def _numbered_batches(text: bytes, layout: Layout) -> Iterator[list[tuple[int, Row]]]:
    numbered = enumerate(split_rows(lines_of(text), layout.separator), start=1)
    data = itertools.islice(numbered, layout.rows_before, None)
    while batch := list(itertools.islice(data, _BATCH_ROWS)):
        yield batch


def _check_quotes_closed(row: Row, number: int, layout: Layout, label: str) -> None:
    """An unclosed quote takes the rows below into its cell, so a cell's inner lines must not look like rows."""
    if layout.width == 1 or layout.separator == SPACE:
        return  # any line of prose would look like a row
    for cell in row:
        inner_lines = cell.split("\n")[1:-1]
        if any(line.count(layout.separator) == layout.width - 1 for line in inner_lines):
            raise SelectionError(f"{label}, row {number}: a quote is opened and not closed. Close or remove it.")


def _cut_to_width(row: Row, number: int, layout: Layout, label: str) -> Row:
    """Only blank cells at the end may be cut, and none may be lacking."""
    if len(row) < layout.width or not is_blank(row[layout.width :]):
        start = layout.separator.join(row)[:_QUOTED_CHARACTERS]
        raise SelectionError(
            f"{label}, row {number}: it has {len(row)} fields where the table has {layout.width} "
            f"({start!r}). Mend it, quote cells that hold {layout.separator!r}, "
            f"set data.separator, or leave it out with 'data.skip_rows=[{number}]'."
        )
    return row[: layout.width]
