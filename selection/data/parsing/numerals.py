"""Parse numbers as people write them: with a decimal point or comma, and with thousands marks.

A style is "point" (1,234.5) or "comma" (1.234,5).
"""

import re
import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data.sheet import Cells


class _Marks(NamedTuple):
    decimal: str
    thousands: str


_STYLES = {"point": _Marks(decimal=".", thousands=","), "comma": _Marks(decimal=",", thousands=".")}
_OTHER_THOUSANDS_MARKS = " '’"  # in either style
_DIGIT_OR_INFINITY = re.compile(r"\d|inf", re.IGNORECASE)
_EXACT_INTEGER_LIMIT = 1e15  # Excel keeps 15 digits
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def parse_in_each_style(texts: list[str]) -> dict[str, np.ndarray]:
    """Return the texts as numbers in each style, with NaN where a text is no such number."""
    if not any(map(may_be_number, texts)):
        return {style: np.full(len(texts), np.nan) for style in _STYLES}
    cells = pa.array(map(normalized, texts), pa.string())
    return {style: _parse(cells, marks) for style, marks in _STYLES.items()}


def may_be_number(text: str) -> bool:
    """Whether a text could be a number. This is far quicker than parsing, which matters in a wide table."""
    return not text.isascii() or _DIGIT_OR_INFINITY.search(text) is not None


def normalized(text: str) -> str:
    """Return the text with Unicode's variants of digits, spaces and the minus sign replaced by the usual ones."""
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def matches_style(cells: Cells, style: str) -> Cells:
    """Return, for each cell, whether it is a number in this style."""
    return pc.match_substring_regex(cells, _pattern(_STYLES[style]))


def number_text(number: float) -> str:
    """Return a stored number as text that can be read in one way only."""
    if number.is_integer() and abs(number) < _EXACT_INTEGER_LIMIT:
        return str(int(number))
    text = repr(number)
    if _LIKE_THOUSANDS.fullmatch(text):
        return text + "0"  # 1.234 could be read as 1234, and 1.2340 cannot
    return text


def _parse(cells: Cells, marks: _Marks) -> np.ndarray:
    fits = pc.match_substring_regex(cells, _pattern(marks))
    numbers = pc.if_else(fits, cells, None)
    plus_or_thousands_mark = rf"^\+|[{marks.thousands}{_OTHER_THOUSANDS_MARKS}]"
    numbers = pc.replace_substring_regex(numbers, plus_or_thousands_mark, "")
    numbers = pc.replace_substring(numbers, marks.decimal, ".")
    return np.asarray(pc.cast(numbers, pa.float64()))


def _pattern(marks: _Marks) -> str:
    decimal = rf"\{marks.decimal}"
    thousands = rf"(\{marks.thousands}\d{{3}})+|([{_OTHER_THOUSANDS_MARKS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if marks.thousands == "," else ""  # 1,50,000, as in India
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}){lakhs})"
    finite = rf"({whole}({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?"
    return rf"^[+-]?({finite}|(?i:inf|infinity))$"
