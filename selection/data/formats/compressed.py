"""Unpack gzip, bzip2, xz and zip files, and refuse any file that would unpack to more than the size limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from selection.base import limits
from selection.base.errors import SelectionError
from selection.data.sheet import list_names

_STREAMS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
_ZIP = b"PK\x03\x04", b"PK\x05\x06"  # the second starts an empty archive
_WORKBOOK_MEMBER = re.compile(r"xl[/\\]workbook\.(xml|bin)|content\.xml", re.IGNORECASE)
_NOT_DATA = re.compile(r"(^|/)(__MACOSX/|\.|readme|licen[cs]e|index$)|\.(md|names|pdf)$", re.IGNORECASE)
_MOST_LAYERS = 2  # a download service zips what was already compressed
_PIECE_BYTES = 2**24
_HELD_BYTES = 2**28  # more is only counted at first, so that a file past the limit never fills the memory
_BYTES_PER_CELL = 8
_USUAL_RATIO = 100  # real tables shrink less


def unpacked(content: bytes, label: str) -> bytes:
    """Return the decompressed bytes. Uncompressed content comes back as it is, and so does a workbook (a zip too)."""
    for _ in range(_MOST_LAYERS + 1):
        inner = _from_zip(content, label) if content.startswith(_ZIP) else _from_stream(content, label)
        if inner is None:
            return content
        content = inner
    raise SelectionError(f"{label} is compressed more than {_MOST_LAYERS} times over. Unpack it first.")


def check_table_size(cells: int, content: bytes, label: str, declared_bytes: int = 0) -> None:
    """Refuse a table, as in Parquet, whose `cells` would pass the limit and take far more memory than its file.

    Such a format cannot be unpacked by hand, so a file that is merely large must pass.
    """
    size = max(cells * _BYTES_PER_CELL, declared_bytes)
    if size > max(limits.UNPACKED_BYTES, _USUAL_RATIO * len(content)):
        raise SelectionError(
            f"{label} unpacks to {size / 2**30:,.1f} GiB, past the limit of {limits.UNPACKED_BYTES / 2**30:g} GiB "
            f"and {_USUAL_RATIO} times its own size. Save fewer rows or columns."
        )


def _from_stream(content: bytes, label: str) -> bytes | None:
    for name, (signature, opener) in _STREAMS.items():
        if re.match(signature, content):
            try:
                return _read_within_limit(opener(io.BytesIO(content)), label)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise SelectionError(f"{label} is a damaged {name} file ({error}). Copy it again.") from None
    return None


def _from_zip(content: bytes, label: str) -> bytes | None:
    """Return the bytes of the archive's one data file, or None if the archive is a workbook."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if any(map(_WORKBOOK_MEMBER.fullmatch, archive.namelist())):
            _check_size(sum(member.file_size for member in archive.infolist()), label, "Save its table as CSV.")
            return None
        member = _data_member(archive, label)
        _check_size(member.file_size, label)
        return _read_within_limit(archive.open(member.filename), label)
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise SelectionError(f"{label} cannot be unpacked ({error}). Unpack it first.") from None
    except (zipfile.BadZipFile, OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError) as error:
        raise SelectionError(f"{label} is a damaged zip archive or workbook ({error}). Copy it again.") from None


def _data_member(archive: zipfile.ZipFile, label: str) -> zipfile.ZipInfo:
    files = [member for member in archive.infolist() if not member.is_dir()]
    data = [member for member in files if not _NOT_DATA.search(member.filename)] or files
    if len(data) != 1:
        held = list_names(member.filename for member in data) or "no file"
        raise SelectionError(f"{label} is a zip archive that holds {held}. Unpack it, and name one table.")
    return data[0]


def _read_within_limit(stream: Any, label: str) -> bytes:
    with stream:
        start = stream.read(_HELD_BYTES)
        size = len(start)
        while piece := stream.read(_PIECE_BYTES):
            size += len(piece)
            _check_size(size, label)
        _check_size(size, label)
        if size == len(start):
            return bytes(start)
        stream.seek(0)
        return bytes(stream.read(size))


def _check_size(size: int, label: str, fix: str = "Unpack it first: a plain file has no such limit.") -> None:
    if size > limits.UNPACKED_BYTES:
        raise SelectionError(f"{label} unpacks to more than the limit of {limits.UNPACKED_BYTES / 2**30:g} GiB. {fix}")
