"""Parse delimited text with Arrow, if every line is one row of the same width. `careful.py` takes the other files."""

import re
from collections.abc import Iterable

import pyarrow as pa
from pyarrow import csv as arrow_csv

from selection.data.formats.assemble import filled_rows
from selection.data.formats.delimited.layout import Layout
from selection.data.formats.delimited.separator import COMMA, SPACE
from selection.data.formats.header import count_wanted
from selection.data.sheet import MISSING, Cells, default_name
from selection.data.spec import DataSpec

_BLOCK_BYTES = 2**22
_BLOCK_BYTES_PER_COLUMN = 2**13  # each block costs time for each column
_MOST_BLOCK_BYTES = 2**30
_TAIL_BYTES = 1000  # how far back blank lines at the end are looked for

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,11}\.?|\d*\.\d+)([eE][+-]?\d+)?")  # not a padded or very long code
_SURE_DECIMAL_POINT = re.compile(r"\.(\d\d?|\d{4,})$")  # three digits after it could be thousands
_NUMBER_WITH_COMMA = re.compile(r"[-+\d.]++(?<=\d),[\d.,]++")


def read_columns(text: bytes, layout: Layout, spec: DataSpec) -> list[Cells] | None:
    """Return the columns, as floats where that is safe and else as text; or None if the file is too irregular."""
    # Arrow neither merges runs of spaces, nor sees a quote that follows one.
    if layout.separator == SPACE or _has_space_before_quote(text, layout.separator):
        return None

    # Parsing numbers at once is several times faster; whatever is unusual is read again as text.
    numeric = _numeric_indices(layout, spec)
    if numeric:
        columns = _parse(text, layout, numeric)
        if columns is not None and filled_rows(columns).all():  # only text tells an empty row from a row of NA
            return columns
    return _parse(text, layout, numeric=set())


def shows_decimal_point(layout: Layout, columns: list[Cells]) -> bool:
    """Whether a column that was parsed as floats proves that the file's decimal mark is a point."""
    if layout.is_short:  # too few rows were looked at to judge by
        return False
    samples = zip(_sample_columns(layout), columns, strict=True)
    return _has_sure_point(sample for sample, cells in samples if cells.type == pa.float64())


def _has_sure_point(columns: Iterable[list[str]]) -> bool:
    return any(_SURE_DECIMAL_POINT.search(cell) for cells in columns for cell in cells)


def _has_space_before_quote(text: bytes, separator: str) -> bool:
    if b'"' not in text:  # far quicker than the search
        return False
    pattern = re.escape(separator) + ' +"'
    return re.search(pattern.encode(), text) is not None


def _numeric_indices(layout: Layout, spec: DataSpec) -> set[int]:
    """Return the columns to parse as floats: those that start with numbers which can be read in one way only."""
    if layout.is_short or spec.transpose or spec.decimal or not spec.default_na:
        return set()
    columns = _sample_columns(layout)
    if _has_number_with_comma(columns):
        return set()
    numeric = {index for index, cells in enumerate(columns) if cells and all(map(_PLAIN_NUMBER.fullmatch, cells))}
    if layout.separator != COMMA and not _has_sure_point(columns[index] for index in numeric):
        return set()
    return numeric - _indices_of_codes(layout, spec)


def _sample_columns(layout: Layout) -> list[list[str]]:
    """Return each column's first cells, without the missing ones."""
    rows = [row for row in layout.sample if len(row) == layout.width]
    return [[row[index] for row in rows if row[index] not in MISSING] for index in range(layout.width)]


def _has_number_with_comma(columns: list[list[str]]) -> bool:
    return any(_NUMBER_WITH_COMMA.fullmatch(cell) for cells in columns for cell in cells)


def _indices_of_codes(layout: Layout, spec: DataSpec) -> set[int]:
    """Return the columns whose spelling matters, since 1.1 and 1.10 may be different groups, times or levels."""
    codes = [name for name in (spec.group, *spec.time_columns, *(spec.categorical or ())) if name]
    names = layout.header or [default_name(index) for index in range(layout.width)]
    return {index for index, name in enumerate(names) if count_wanted([name], codes)}


def _parse(text: bytes, layout: Layout, numeric: set[int]) -> list[Cells] | None:
    """Return the `numeric` columns as floats and the others as text, or None if a row does not fit."""
    types = {str(index): pa.float64() if index in numeric else pa.string() for index in range(layout.width)}
    block_bytes = min(max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * layout.width), _MOST_BLOCK_BYTES)
    has_quotes = b'"' in text
    final_line_ends = _count_final_line_ends(text)
    content = pa.py_buffer(text)[: len(text) - final_line_ends]  # slicing the bytes would copy them
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=list(types), skip_rows=layout.lines_before, block_size=block_bytes),
            arrow_csv.ParseOptions(delimiter=layout.separator, ignore_empty_lines=False, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(column_types=types, null_values=MISSING),
        )
    except pa.ArrowInvalid:
        return None
    if has_quotes:
        lines = text.count(b"\n") - final_line_ends + 1
        if table.num_rows != lines - layout.lines_before:
            return None  # a cell spans lines, perhaps because its quote is never closed
    return list(table.columns)


def _count_final_line_ends(text: bytes) -> int:
    tail = text[-_TAIL_BYTES:]
    return len(tail) - len(tail.rstrip(b"\n"))
