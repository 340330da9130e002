"""Delimited text, as UTF-8 with Unix line ends → a `Sheet`."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from selection.base.errors import SelectionError
from selection.data.column import MISSING
from selection.data.sheet import HEAD_ROWS, Sheet, assemble, find_first_row, is_filled, names_found
from selection.data.spec import DataSpec

# In the order that settles ties: commas and spaces also occur inside cells.
_SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
_PLAIN = re.compile(r"-?(0|[1-9]\d{0,11}\.?|\d*\.\d+)([eE][+-]?\d+)?")  # not a padded or very long code


def lines_of(text: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(text))


def read_delimited(text: bytes, label: str, spec: DataSpec, wanted: Collection[str]) -> Sheet:
    try:
        return _read(text, label, spec, wanted)
    except csv.Error as error:
        raise SelectionError(f"{label} cannot be read as a table ({error}). Look for an unclosed quote.") from None


def _read(text: bytes, label: str, spec: DataSpec, wanted: Collection[str]) -> Sheet:
    top = list(itertools.islice(lines_of(text), HEAD_ROWS + (spec.header_row or 0)))
    separator = _given_separator(spec.separator) if spec.separator else _guess_separator(top, wanted)
    reader = _records(top, separator)
    head, last_lines = [], []
    for row in reader:
        head.append(row)
        last_lines.append(reader.line_num)  # type: ignore[attr-defined]
    first = find_first_row(head, spec, wanted, label)
    header = None if spec.header is False else head[first]
    start = first + (header is not None)
    body = [row for row in head[start:] if any(map(str.strip, row))]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(head[first])
    if header is not None:
        if header[0] == "#" and width == len(header) - 1:  # as NumPy's savetxt writes one
            header = header[1:]
        header = [header[0].removeprefix("# ") if not names_found(header[:1], wanted) else header[0], *header[1:]]
        if width == len(header) + 1 and any(row[-1].strip() for row in body) and _has_row_names(body):
            header = ["", *header]  # as R's write.table saves row names
        width = len(header)
    columns = None
    if separator != " " and not (b'"' in text and re.search(f'{re.escape(separator)} +"'.encode(), text)):
        numeric = _plainly_numeric(body, width, separator, spec) if len(head) >= HEAD_ROWS else []
        coded = [name for name in (spec.group, spec.time, *(spec.categorical or ())) if name]
        names = header or [f"c{place}" for place in range(width)]
        numeric = [place for place in numeric if not names_found([names[place]], coded)]
        before = last_lines[start - 1] if start else 0
        # Parsing numbers at once is several times faster; whatever is unusual is read again as text.
        for typed in dict.fromkeys([tuple(numeric), ()]):
            columns = columns or _regular_columns(text, separator, width, before, typed)
    if columns is None:
        columns = _any_columns(text, separator, width, start, label, spec)
    sheet = assemble(label, header, columns, start + 1 + np.arange(len(columns[0])), spec)
    sheet.facts["separator"] = next((name for name, s in _SEPARATORS.items() if s == separator), separator)
    return sheet


def _has_row_names(body: list[list[str]]) -> bool:
    """Else the extra field is something else, such as a decimal comma, and each row is reported as too long."""
    names = [row[0].strip() for row in body]
    if all(name.isdigit() for name in names):
        return all(int(a) < int(b) for a, b in itertools.pairwise(names))
    return len(set(names)) == len(names) and not any(re.fullmatch(r"[-+\d.]+", name) for name in names)


def _given_separator(given: str) -> str:
    separator = _SEPARATORS.get(given, "\t" if given == "\\t" else given)
    if len(separator.encode()) != 1 or separator in '"\n\r':
        raise SelectionError(f"data.separator must be one character, or one of: {', '.join(_SEPARATORS)}.")
    return separator


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _guess_separator(top: list[str], wanted: Collection[str]) -> str:
    """The one that shows the wanted names, and then cuts the most rows to the same width."""
    lines = [line for line in top if line.strip()]

    def merit(separator: str) -> tuple[int, float]:
        rows = list(_records(lines, separator))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        share = max(widths.values(), default=0) / max(len(rows), 1)
        if share < 0.3:
            return -1, 0.0
        # Spaces split titles, dates and names too, so they must do clearly better.
        return max(names_found(row, wanted) for row in rows), share - (0.02 if separator == " " else 0)

    merits = {separator: merit(separator) for separator in _SEPARATORS.values()}
    best = max(merits, key=merits.__getitem__)
    if best == " " and any(found == 0 and share >= merits[" "][1] for found, share in merits.values() if share):
        best = max(list(merits)[:-1], key=merits.__getitem__)  # the name was only a word of a longer one
    if merits[best][0] <= 0 and any(names_found([line.strip().strip('"')], wanted) for line in lines[:1]):
        return "\t"  # a single column, whose cells may hold commas or spaces
    return best if merits[best][0] >= 0 else ","


def _plainly_numeric(body: list[list[str]], width: int, separator: str, spec: DataSpec) -> list[int]:
    """Columns that start with numbers which can be read in one way only."""
    cells = [[row[place] for row in body if len(row) == width and row[place] not in MISSING] for place in range(width)]
    numeric = [place for place in range(width) if cells[place] and all(map(_PLAIN.fullmatch, cells[place]))]
    decided = any(re.search(r"\.(\d\d?|\d{4,})$", cell) for place in numeric for cell in cells[place])
    commas = spec.decimal or any(re.fullmatch(r"[-+\d.]*\d,[\d.,]+", cell) for column in cells for cell in column)
    return numeric if (decided or separator == ",") and spec.default_na and not commas else []


def _regular_columns(
    text: bytes, separator: str, width: int, lines_before: int, numeric: Collection[int]
) -> list[pa.Array] | None:
    """The quick way, where every line is one row of the same width."""
    types = {str(place): pa.float64() if place in numeric else pa.string() for place in range(width)}
    quoted, end = b'"' in text, len(text[-1000:]) - len(text[-1000:].rstrip(b"\n"))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[: len(text) - end]),
            arrow_csv.ReadOptions(column_names=list(types), skip_rows=lines_before, block_size=2**22),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, newlines_in_values=quoted),
            arrow_csv.ConvertOptions(column_types=types, null_values=MISSING),
        )
    except pa.ArrowInvalid:
        return None
    if quoted and table.num_rows != text.count(b"\n") + 1 - end - lines_before:
        return None
    if numeric and not np.logical_or.reduce([is_filled(column) for column in table.columns]).all():
        return None  # only text tells an empty row from a row of NA
    return list(table.columns)


def _any_columns(text: bytes, separator: str, width: int, start: int, label: str, spec: DataSpec) -> list[pa.Array]:
    skipped, blank = set(spec.skip_rows or ()), [""] * width
    records = itertools.islice(enumerate(_records(lines_of(text), separator), start=1), start, None)
    chunks: list[list[pa.Array]] = [[] for _ in blank]
    while batch := list(itertools.islice(records, 20_000)):
        rows = []
        for number, row in batch:
            joined = "".join(row)
            if number in skipped or not joined.strip():
                row = blank
            elif "\n" in joined and any(_swallowed_rows(cell, separator, width) for cell in row):
                raise SelectionError(f"{label}, row {number}: a quote is opened and not closed. Close or remove it.")
            elif len(row) < width or any(map(str.strip, row[width:])):
                raise SelectionError(
                    f"{label}, row {number}: it has {len(row)} fields where the table has {width} "
                    f"({separator.join(row)[:60]!r}). Mend it, quote cells that hold {separator!r}, "
                    f"set data.separator, or leave it out with 'data.skip_rows=[{number}]'."
                )
            rows.append(row[:width])
        for chunk, cells in zip(chunks, zip(*rows, strict=True), strict=True):
            chunk.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(chunk, pa.string()) for chunk in chunks]


def _swallowed_rows(cell: str, separator: str, width: int) -> bool:
    later = cell.split("\n")[1:]
    return width > 1 and separator != " " and any(line.count(separator) == width - 1 > 0 for line in later[:-1])
