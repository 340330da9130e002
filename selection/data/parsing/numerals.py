"""Parse numbers as people write them: with a decimal point or comma, thousands marks, a currency or a percent sign.

A style is "point" (1,234.5) or "comma" (1.234,5). An amount is a number with a unit or other text around it.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data.sheet import Cells

PERCENT_SIGNS = ("%", "‰")

_UNIT = r"[A-Z]{0,3}\p{Sc}|[%‰]"  # the letters are those of R$ and US$
_MONEY_OR_PERCENT = (
    rf"^(?P<outer>[-+(]?) ?(?P<prefix>{_UNIT})? ?(?P<inner>[-+(]?)(?P<number>[.,]?\d(?:[\d.,'’ ]*\d)?)"
    rf"(?P<closed>\)?) ?(?P<suffix>{_UNIT})?(?P<end>\)?)$"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}  # accountants put a negative amount in brackets


class _Marks(NamedTuple):
    decimal: str
    thousands: str


class _Affixes(NamedTuple):
    """The text before and after a number, without its sign."""

    prefix: str
    suffix: str


_STYLES = {"point": _Marks(decimal=".", thousands=","), "comma": _Marks(decimal=",", thousands=".")}
_OTHER_THOUSANDS_MARKS = " '’"  # in either style
_DIGIT_OR_INFINITY = re.compile(r"\d|inf", re.IGNORECASE)
_EXACT_INTEGER_LIMIT = 1e15  # Excel keeps 15 digits
_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")

# Text, one number, and text. The digits in NumPy's own spelling, np.float64(1.5), are part of the text.
_AMOUNT = re.compile(r"(?P<prefix>(?:np\.float64\(|\D)*+)(?P<number>\d++(?:[.,:]\d++)*+)(?P<suffix>\D*+)")
_CURRENCY_OR_PERCENT = re.compile("[$€£¥%]")
_LEAST_AMOUNTS = 4
_LEAST_AMOUNT_SHARE = 0.9
_MOST_UNITS = 3
_FEW_LEVELS = 10  # so few texts, like 5 mg and 10 mg, may well be meant as levels


def parse_in_each_style(texts: list[str]) -> dict[str, np.ndarray]:
    """Return the texts as numbers in each style, with NaN where a text is no such number."""
    if not any(map(may_be_number, texts)):
        return {style: np.full(len(texts), np.nan) for style in _STYLES}
    cells = normalized(texts)
    return {style: _parse(cells, marks) for style, marks in _STYLES.items()}


def may_be_number(text: str) -> bool:
    """Whether a text could be a number. This is far quicker than parsing, which matters in a wide table."""
    return not text.isascii() or _DIGIT_OR_INFINITY.search(text) is not None


def normalized(texts: list[str]) -> pa.Array:
    """Return the texts with Unicode's variants of digits, spaces and the minus sign replaced by the usual ones."""
    return pa.array([unicodedata.normalize("NFKC", text).replace("−", "-") for text in texts], pa.string())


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


def are_amounts(texts: list[str]) -> bool:
    """Whether texts are each one number in the same wrapping, like -$1.50 or 4:15; and not codes, like S12."""
    amounts = [match for match in map(_AMOUNT.fullmatch, texts) if match]
    if len(amounts) < max(_LEAST_AMOUNTS, _LEAST_AMOUNT_SHARE * len(texts)):
        return False
    units = {_affixes(amount) for amount in amounts}
    if len(units) > _MOST_UNITS:
        return False
    if all(_CURRENCY_OR_PERCENT.search(unit.prefix + unit.suffix) for unit in units):
        return True
    if len(texts) <= _FEW_LEVELS:
        return False
    are_whole = all(amount["number"].isdigit() for amount in amounts)
    are_codes = are_whole and all(_suits_a_code(unit) for unit in units)
    return not are_codes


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
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}))"
    finite = rf"({whole}({decimal}\d*)?|{decimal}\d+)([eE][+-]?\d+)?"
    return rf"^[+-]?({finite}|(?i:inf|infinity))$"


def _affixes(amount: re.Match[str]) -> _Affixes:
    unsigned = amount["prefix"].replace("-", "").replace("+", "")
    return _Affixes(unsigned.strip(), amount["suffix"].strip())


def _suits_a_code(affixes: _Affixes) -> bool:
    """Whether there are letters before the number, as in S12, or a file's extension after it, as in 12.jpg."""
    return bool(re.search(r"\w", affixes.prefix)) or affixes.suffix.startswith(".")


@dataclass(frozen=True)
class Amounts:
    """Sums of money or percentages, split into their one unit and their bare numbers."""

    unit: str
    texts: list[str]  # without the unit. One that is no amount stays as it was


def find_amounts(texts: list[str]) -> Amounts | None:
    """Split the unit from sums of money or percentages. Return None unless there is just one unit."""
    found = pc.extract_regex(normalized(texts), _MONEY_OR_PERCENT).to_pylist()
    bare, units = list(texts), set()
    for index, parts in enumerate(found):
        sign = parts and _SIGNS.get(parts["outer"] + parts["inner"] + parts["closed"] + parts["end"])
        if sign is None or (parts["prefix"] and parts["suffix"]):
            continue
        bare[index] = sign + parts["number"]
        unit = parts["prefix"] + parts["suffix"]
        if unit or parts["number"].strip("0.,"):  # 0 is the same in any unit
            units.add(unit)
    named = units - {""}
    # A bare 0.5 among percentages could mean 50%, so those must all bear their sign.
    if len(named) != 1 or ("" in units and not named.isdisjoint(PERCENT_SIGNS)):
        return None
    return Amounts(named.pop(), bare)


def may_be_amounts(texts: list[str]) -> bool:
    """Whether any text holds a currency or percent sign: a quick test before `find_amounts`."""
    return any(mark in PERCENT_SIGNS or unicodedata.category(mark) == "Sc" for mark in set("".join(texts)))
