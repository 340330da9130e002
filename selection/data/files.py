"""Open a user's file, and hand it to the reader of its format. Its content decides, not its extension."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Collection
from pathlib import Path

from selection.base.errors import SelectionError, did_you_mean
from selection.base.hashing import digest
from selection.data.formats.delimited import read_delimited
from selection.data.formats.excel import read_excel
from selection.data.formats.libsvm import SparseFile, is_libsvm, read_libsvm
from selection.data.formats.parquet import read_parquet
from selection.data.formats.text import as_utf8
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec

_GZIP_SIGNATURE = b"\x1f\x8b"
_SIGNATURES = {  # a file's first four bytes
    b"PAR1": "parquet",
    b"PK\x03\x04": "excel",  # a zip archive, as .xlsx is
    b"\xd0\xcf\x11\xe0": "excel",  # .xls
}


def file_hash(path: str, key: str) -> str:
    with _open(path, key) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def part_hash(of_file: str, part: str) -> str:
    """The hash of one table in a file that holds several. The first goes by the file's own."""
    return digest(of_file, part)


def read_file(path: str, key: str, spec: DataSpec, wanted: Collection[str]) -> Sheet | SparseFile:
    """`wanted` are column names that help to find the header."""
    label = Path(path).name
    with _open(path, key) as file:
        content = file.read()
    if content.startswith(_GZIP_SIGNATURE):
        content = _decompress(content, label)

    file_format = spec.format or _SIGNATURES.get(content[:4])
    if file_format == "parquet":
        return read_parquet(content, label)
    if file_format == "excel":
        return read_excel(content, label, spec, wanted)

    text, encoding = as_utf8(content, label, spec.encoding)
    del content  # or a large file would be held twice while it is parsed
    if file_format == "libsvm" or (file_format is None and is_libsvm(text)):
        return read_libsvm(text, label)
    sheet = read_delimited(text, label, spec, wanted)
    sheet.facts["encoding"] = encoding
    return sheet


def _open(path: str, key: str) -> io.BufferedReader:
    file = Path(path).expanduser()
    try:
        return file.open("rb")
    except FileNotFoundError:
        hint = did_you_mean(file.name, [other.name for other in file.parent.glob("*")])
        raise SelectionError(f"{key}: there is no file {str(file.absolute())!r}.{hint}") from None
    except OSError as error:
        raise SelectionError(f"{key}: {path!r} cannot be read ({error.strerror}). Name a data file.") from None


def _decompress(content: bytes, label: str) -> bytes:
    try:
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise SelectionError(f"{label} is a damaged gzip file ({error}). Copy it again.") from None
