"""Tell a file's format by its first bytes. A known format that we do not read gets an error that names it."""

import re

from selection.base.errors import SelectionError
from selection.data.formats.libsvm import is_libsvm
from selection.data.spec import Format

READABLE = "CSV, Excel, Parquet, Feather, JSON Lines, ARFF, Stata, SPSS, SAS or LIBSVM"

_START_BYTES = 2**20  # comments may come before a text format's first word

# No pattern may match a CSV file's header, so a signature of plain letters also needs the bytes that follow it.
_BINARY: dict[Format, bytes] = {
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",  # any other zip archive is unpacked by now
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "feather": rb"ARROW1\0|FEA1.{0,8}\0",
    "stata": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]@|.{40}ASCII SPSS PORT FILE",
    "sas": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
}
_BINARY_NOT_READ = {
    "an HDF5 file": rb"\x89HDF",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an R data file": rb"RD[AXB][23]\n[AXB]\n|[XB]\n\0\0\0[\x02\x03]",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Access database": rb"\0\x01\0\0Standard (Jet|ACE) DB",
    "an Avro file": rb"Obj\x01",
    "an ORC file": rb"ORC.{0,2}[\x00-\x08\x0e-\x1f]",
    "an Arrow stream": rb"\xff\xff\xff\xff",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*",
}
_PACKED_NOT_READ = {
    "a tar archive": rb".{257}ustar(\x0000|  \0)",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "compressed with Zstandard": rb"\x28\xb5\x2f\xfd",
    "compressed with LZ4": rb"\x04\x22\x4d\x18",
    "compressed with Unix compress": rb"\x1f\x9d",
}
_TEXT: dict[Format, bytes] = {
    "arff": rb"(\s|%[^\n]*+)*+(?i:@relation)\s",
    "jsonl": rb'(\s|(#|//|```)[^\n]*+)*+\{ *+"[^"\n]*+" *+:[^\n]*(\}[ \t]*\n|$)',
}
_TEXT_NOT_READ = {
    "a JSON document": rb'\s*+(\[\s*+[\[{]|\{\s*+"[^"]*+"\s*+:)',
    "an HTML page": rb"\s*+(?i:<!doctype html|<html|<table)",
    "an XML document": rb"\s*+<\?xml",
    "a Matrix Market file": rb"%%MatrixMarket",
}
_LFS_POINTER = rb"version https://git-lfs"


def binary_format(content: bytes, label: str) -> Format | None:
    """Return the binary format of the content, or None if it may be text."""
    _refuse(_PACKED_NOT_READ, content, label, "Unpack it first.")
    _refuse(_BINARY_NOT_READ, content, label, f"Save its table as {READABLE}.")
    return next((name for name, pattern in _BINARY.items() if _starts_with(pattern, content)), None)


def text_format(text: bytes, label: str) -> Format:
    """Return the format of decoded text, where "text" means a delimited table such as CSV."""
    for name, pattern in _TEXT.items():
        if _starts_with(pattern, text):
            return name
    fix = f"Save its table as {READABLE}. If it is delimited text, set data.format=text."
    _refuse(_TEXT_NOT_READ, text, label, fix)
    if _starts_with(_LFS_POINTER, text):
        raise SelectionError(f"{label} is a Git LFS pointer, and not the data. Fetch them with: git lfs pull")
    return "libsvm" if is_libsvm(text) else "text"


def _refuse(patterns: dict[str, bytes], content: bytes, label: str, fix: str) -> None:
    for name, pattern in patterns.items():
        if _starts_with(pattern, content):
            raise SelectionError(f"{label} is {name}, a format that is not read. {fix}")


def _starts_with(pattern: bytes, content: bytes) -> bool:
    return re.match(pattern, content[:_START_BYTES], re.DOTALL) is not None
