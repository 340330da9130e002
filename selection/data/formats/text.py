"""Convert bytes in any encoding to UTF-8 with Unix line ends, which the readers of text formats expect."""

import codecs
import io
import re
from collections.abc import Iterator

from selection.base.errors import SelectionError

_USUAL_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_SAMPLE_BYTES = 2000  # enough to tell text from a binary file
_MOST_NUL_SHARE = 0.05  # of those bytes, in text
_CONTROL_CHARACTER = re.compile(rb"[\x01-\x08]")


def as_utf8(content: bytes, label: str, given_encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8 with Unix line ends, and the encoding that it had."""
    text, encoding = _decode(content, label, given_encoding)
    if _looks_binary(text):
        raise SelectionError(
            f"{label} is not text, nor in a format that is read. Save it as CSV or Parquet, "
            "or set data.encoding (utf-16-le or utf-16-be?)."
        )
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(b"\0", b""), encoding


def lines_of(text: bytes) -> Iterator[str]:
    """Iterate over the lines, with their ends, decoding each only when it is asked for."""
    return map(bytes.decode, io.BytesIO(text))


def _decode(content: bytes, label: str, given: str | None) -> tuple[bytes, str]:
    if given:
        return _decode_as(content, label, given), codecs.lookup(given).name
    if content.isascii():
        return content, "utf-8"  # two more copies of a large file would be a third of its reading time

    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=_USUAL_ENCODINGS)
    return (decoded.unicode_markup or "").encode(), str(decoded.original_encoding)


def _decode_as(content: bytes, label: str, encoding: str) -> bytes:
    try:
        return content.removeprefix(codecs.BOM_UTF8).decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise SelectionError(f"data.encoding={encoding} is unknown. Use a name such as cp1251.") from None
    except UnicodeError:
        raise SelectionError(
            f"{label} is not written in data.encoding={encoding}. Correct or remove that key."
        ) from None


def _looks_binary(text: bytes) -> bool:
    sample = text[:_SAMPLE_BYTES]
    if _CONTROL_CHARACTER.search(sample):
        return True
    return sample.count(b"\0") > _MOST_NUL_SHARE * len(sample)
