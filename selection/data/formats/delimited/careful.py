"""Parse delimited text row by row, where `fast.py` cannot. This is slower, but can say which row is wrong."""

import itertools
import re
from collections.abc import Iterator

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.delimited.layout import Layout
from selection.data.formats.delimited.separator import SPACE, TAB, split_rows
from selection.data.formats.header import NUMBER, Row, is_blank
from selection.data.formats.text import lines_of
from selection.data.sheet import Cells
from selection.data.spec import DataSpec

_BATCH_CELLS = 400_000  # Python's strings take several times the memory of Arrow's
_LEAST_BATCH_ROWS = 200  # each batch costs time for each column
_QUOTED_CHARACTERS = 60
_LONE_QUOTE = re.compile(r'(?<!\S)"(?!\S)')  # a cell of its own, where spaces separate


def read_columns(text: bytes, layout: Layout, spec: DataSpec, label: str) -> list[Cells]:
    """Return the columns as text. Blank and skipped rows stay, as empty cells, so that each row keeps its number."""
    rows = _checked_rows(text, layout, spec, label)
    chunks: list[list[pa.Array]] = [[] for _ in range(layout.width)]
    while batch := list(itertools.islice(rows, max(_LEAST_BATCH_ROWS, _BATCH_CELLS // layout.width))):
        for column_chunks, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column_chunks.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column_chunks, pa.string()) for column_chunks in chunks]


def _checked_rows(text: bytes, layout: Layout, spec: DataSpec, label: str) -> Iterator[Row]:
    """Yield the data rows, each of the table's width, or raise an error at the first faulty one."""
    skipped = set(spec.skip_rows or ())
    lines, raw_lines = itertools.tee(lines_of(text))
    reader = split_rows(lines, layout.separator)
    lines_above = 0
    for number, row in enumerate(reader, start=1):
        row_lines = list(itertools.islice(raw_lines, reader.line_num - lines_above))
        lines_above = reader.line_num
        if number <= layout.rows_before:
            continue
        if number in skipped or is_blank(row):
            yield [""] * layout.width
            continue
        if len(row_lines) > 1 and _has_unclosed_quote(row_lines, layout):
            raise SelectionError(f"{label}, row {number}: a quote is opened and not closed. Close or remove it.")
        if spec.transpose and len(row) == 1:  # a name without values, such as the line that ends a GEO gene matrix
            row += [""] * (layout.width - 1)
        yield row if len(row) == layout.width else _cut_to_width(row, number, layout, spec, label)


def _has_unclosed_quote(lines: list[str], layout: Layout) -> bool:
    """Whether a row spans these lines because of an unclosed quote, and not because a cell has line breaks."""
    unquoted = [_LONE_QUOTE.sub("ditto", line).replace('"', "") for line in lines if line.strip()]
    rows = list(split_rows(unquoted, layout.separator))
    if not _is_well_quoted("".join(lines), layout.separator):
        return any(len(row) >= layout.width for row in rows[1:])
    # A second lone quote, such as a ditto mark, can close the first. Then every line is a full row, and the first
    # and last have numbers in the same columns.
    number_patterns = {tuple(bool(NUMBER.fullmatch(cell.strip())) for cell in row) for row in (rows[0], rows[-1])}
    are_rows = all(len(row) == layout.width > 1 for row in rows) and len(number_patterns) == 1
    return are_rows and (len(rows) > 2 or any(*number_patterns))


def _is_well_quoted(row: str, separator: str) -> bool:
    """Whether each quote that opens a cell is closed at the end of one."""
    if separator == SPACE:
        row = row.replace(TAB, SPACE)
    mark = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+"(?:(?!{mark}) )*+|(?!")[^{mark}\n]*+)'
    return re.fullmatch(rf"{cell}(?:{mark}{cell})*+\n?", row) is not None


def _cut_to_width(row: Row, number: int, layout: Layout, spec: DataSpec, label: str) -> Row:
    """Return the row without extra blank cells at its end. Any other difference in width is an error."""
    if len(row) < layout.width or not is_blank(row[layout.width :]):
        start = layout.separator.join(row)[:_QUOTED_CHARACTERS]
        last_resort = "delete it" if spec.transpose else f"leave it out with 'data.skip_rows=[{number}]'"
        raise SelectionError(
            f"{label}, row {number}: it has {len(row)} fields where the table has {layout.width} "
            f"({start!r}). Correct it, quote cells that hold {layout.separator!r}, "
            f"set data.separator, or {last_resort}."
        )
    return row[: layout.width]
