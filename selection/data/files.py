"""Open a user's file, whatever its format and extension."""

import codecs
import datetime
import gzip
import hashlib
import io
import itertools
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError, did_you_mean, listing, notice, one_line
from selection.data.delimited import lines_of, read_delimited
from selection.data.sheet import HEAD_ROWS, Sheet, assemble, check_unique_names, find_first_row, names_found, tidy
from selection.data.spec import DataSpec

_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_LIBSVM_LINE = re.compile(r"[-+\d.eE]+(\s+(qid|\d+):[-+\w.]+)*\s*(#.*)?")
_MOST_SPARSE_COLUMNS = 5_000_000


@dataclass(frozen=True)
class SparseFile:
    label: str
    X: Any  # column j holds the file's index j, so column 0 is usually empty
    y: np.ndarray


def _opened(path: str, key: str) -> io.BufferedReader:
    file = Path(path).expanduser()
    try:
        return file.open("rb")
    except FileNotFoundError:
        hint = did_you_mean(file.name, [other.name for other in file.parent.glob("*")])
        raise SelectionError(f"{key}: there is no file {str(file.absolute())!r}.{hint}") from None
    except OSError as error:
        raise SelectionError(f"{key}: {path!r} cannot be read ({error.strerror}). Name a data file.") from None


def file_hash(path: str, key: str) -> str:
    with _opened(path, key) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_file(path: str, key: str, spec: DataSpec, wanted: Collection[str]) -> Sheet | SparseFile:
    """`wanted` are column names that help to find the header."""
    label = Path(path).name
    with _opened(path, key) as file:
        content = file.read()
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise SelectionError(f"{label} is a damaged gzip file ({error}). Copy it again.") from None
    kind = spec.format or _SIGNATURES.get(content[:4])
    if kind == "parquet":
        return _read_parquet(content, label)
    if kind == "excel":
        return _read_excel(content, label, spec, wanted)
    text, encoding = _as_utf8(content, label, spec)
    del content
    if kind == "libsvm" or (kind is None and _is_libsvm(text)):
        return _read_libsvm(text, label)
    sheet = read_delimited(text, label, spec, wanted)
    sheet.facts["encoding"] = encoding
    return sheet


def _as_utf8(content: bytes, label: str, spec: DataSpec) -> tuple[bytes, str]:
    """The text with Unix line ends, and the encoding that it had."""
    from bs4 import UnicodeDammit

    try:
        named = [codecs.lookup(spec.encoding).name] if spec.encoding else []
    except LookupError:
        raise SelectionError(f"data.encoding={spec.encoding} is unknown. Use a name such as cp1251.") from None
    encoding = "utf-8"
    if named or not content.isascii():  # two more copies of a large file would be a third of its reading time
        decoded = UnicodeDammit(content, known_definite_encodings=named, user_encodings=["utf-8", "cp1252", "latin-1"])
        content, encoding = (decoded.unicode_markup or "").encode(), str(decoded.original_encoding)
    if named and encoding != named[0]:
        raise SelectionError(f"{label} is not written in data.encoding={spec.encoding}. Correct or remove that key.")
    if (top := content[:2000]).count(b"\0") > len(top) / 20 or re.search(b"[\1-\10]", top):
        raise SelectionError(
            f"{label} is not text, Excel or Parquet. Save it as one of those, or set data.encoding (utf-16-le?)."
        )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.replace(b"\0", b""), encoding


def _is_libsvm(text: bytes) -> bool:
    top = [line.strip() for line in itertools.islice(lines_of(text), 20)]
    lines = [line for line in top if line and not line.startswith("#")]
    return any(":" in line for line in lines) and all(map(_LIBSVM_LINE.fullmatch, lines[:3]))


def _read_libsvm(text: bytes, label: str) -> SparseFile:
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise SelectionError(
            f"{label} is not valid LIBSVM ({error}). Each line is a label, then index:value by rising index."
        ) from None
    if X.shape[1] > _MOST_SPARSE_COLUMNS:
        raise SelectionError(f"{label} has indices past {_MOST_SPARSE_COLUMNS:,}. Number its features from 1.")
    bad = np.union1d(np.flatnonzero(~np.isfinite(y)), X.tocoo().row[~np.isfinite(X.data)])
    if len(bad):
        raise SelectionError(f"{label}, row {listing(bad + 1)}: a value is infinite or NaN. Correct it.")
    return SparseFile(label, X, y)


def _read_parquet(content: bytes, label: str) -> Sheet:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise SelectionError(f"{label} is a damaged Parquet file ({one_line(error)}). Copy it again.") from None
    if not table.num_rows:
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    sheet = Sheet(label, [tidy(name) for name in table.column_names], table.columns, 1 + np.arange(table.num_rows))
    described = (table.schema.pandas_metadata or {}).get("columns", ())
    sheet.categorical = {tidy(str(each["name"])) for each in described if each["pandas_type"] == "categorical"}
    check_unique_names(sheet)
    return sheet


def _read_excel(content: bytes, label: str, spec: DataSpec, wanted: Collection[str]) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [_sheet_named(book.sheet_names, spec.sheet, label)] if spec.sheet else book.sheet_names
        sheets = {name: _cells(book.get_sheet_by_name(name)) for name in names}
    except CalamineError as error:
        raise SelectionError(f"{label} cannot be opened as a workbook ({error}). Save it as .xlsx or CSV.") from None
    heads = {name: [list(map(_cell_text, row)) for row in rows[:HEAD_ROWS]] for name, rows in sheets.items()}
    found = {name: max((names_found(row, wanted) for row in head), default=-1) for name, head in heads.items()}
    name = max(found, key=found.__getitem__)
    if len(sheets) > 1:
        notice(f"{label}: read the sheet {name!r} of {listing(map(repr, sheets))} (data.sheet names another).")
    rows = [list(map(_cell_text, row)) for row in sheets[name]]
    first = find_first_row(rows[: HEAD_ROWS + (spec.header_row or 0)], spec, wanted, label)
    start = first + (spec.header is not False)
    columns = [pa.array([row[place] for row in rows[start:]], pa.string()) for place in range(len(rows[first]))]
    numbers = np.arange(start, len(rows)) + 1
    sheet = assemble(label, None if spec.header is False else rows[first], columns, numbers, spec)
    sheet.facts["sheet"] = name
    return sheet


def _cells(sheet: Any) -> list[list[Any]]:
    """A cell that is merged down a column holds for each of its rows."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return list(rows)


def _sheet_named(names: list[str], given: str, label: str) -> str:
    for name in names:
        if tidy(name).casefold() == tidy(given).casefold():
            return name
    if given.isdigit() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    raise SelectionError(f"data.sheet: {label} has no sheet {given!r}. Its sheets: {listing(map(repr, names), 20)}.")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
        return text + "0" if re.fullmatch(r"-?\d{1,3}\.\d{3}", text) else text  # so that it cannot be 1,234
    return cell.isoformat() if isinstance(cell, datetime.date | datetime.time) else str(cell)
