"""Split numbers from their unit, as in $7,495, 17.7% or 998 CC; and tell such amounts from codes, like S12.

A wrapping is whatever stands before and after a number: a unit, or other marks such as < or brackets.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from selection.data.parsing.numerals import normalized

PERCENT_SIGNS = ("%", "‰")

_CURRENCY_SIGNS = "".join(sign for sign in map(chr, range(0x2100)) if unicodedata.category(sign) == "Sc")
_SIGN = rf"[A-Z]{{0,3}}[{_CURRENCY_SIGNS}]|[%‰]"  # the letters are those of R$ and US$
_CURRENCY = r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?"  # other letters before a number make it a code
_WORD = r"(?:[^\W\d_]|[°/\"])(?:[^\W\d_]|/\d++(?=[^\W\d_])|[°/·.]|(?:(?<=m)|(?<=ft))\^?[23])*+"
# A further word with a capital belongs to a name, as in 12 Main Street.
_UNIT_IN_WORDS = rf"(?:(?i:sq|cu)\.? )?{_WORD}(?: (?![A-Z][a-z]){_WORD}){{0,2}}"
_AMOUNT = re.compile(
    rf"(?P<outer>[-+(]?) ?(?P<prefix>{_SIGN}|{_CURRENCY})? ?(?P<inner>[-+(]?)"
    rf"(?P<number>[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d++)?)"
    rf"(?P<closed>\)?) ?(?P<suffix>{_SIGN}|{_UNIT_IN_WORDS})?(?P<end>\)?)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}  # accountants put a negative amount in brackets

# Text, one number, and text. The digits in NumPy's own spelling, np.float64(1.5), are part of the text.
_WRAPPED = re.compile(
    r"(?P<prefix>(?:np\.float64\(|\D)*+)"
    r"(?P<number>\d++(?:(?::[0-5]\d){1,2}|(?:[.,]\d{3}(?!\d))*+(?:[.,]\d++)?))(?P<suffix>\D*+)"
)
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(frozen=True)
class Amounts:
    """Texts that are split into their one unit and their bare numbers."""

    unit: str
    texts: list[str]  # without the unit. One that is no amount stays as it was


def find_amounts(texts: Sequence[str]) -> Amounts | None:
    """Split the unit from the texts that are amounts. Return None unless there is just one unit."""
    bare, has_bare_numbers = list(texts), False
    units: dict[str, str] = {}
    for index, text in enumerate(texts):
        if not (parts := _split(text)):
            continue
        bare[index], unit = parts
        if unit:
            units.setdefault(unit_key(unit), unit)
        elif bare[index].strip("-0.,"):  # 0 is the same in any unit
            has_bare_numbers = True
        if len(units) > 1:
            return None
    if not units:
        return None
    (unit,) = units.values()
    # People leave out a currency. But a bare 0.5 among percentages could mean 50%, and 3 beside 2k is not 3k.
    return None if has_bare_numbers and not is_money(unit) else Amounts(unit, bare)


def may_be_amounts(texts: Sequence[str], sample: int) -> bool:
    """Whether any text holds a sign such as $, or one of a `sample` has a unit: a quick test before `find_amounts`."""
    if any(mark in PERCENT_SIGNS or unicodedata.category(mark) == "Sc" for mark in set("".join(texts))):
        return True
    return any(parts and parts[1] for parts in map(_split, texts[:sample]))


def _split(text: str) -> tuple[str, str] | None:
    """Return a text's number and its unit, which may be empty; or None if it is no such pair."""
    if not (match := _AMOUNT.fullmatch(normalized(text))) or (match["prefix"] and match["suffix"]):
        return None
    sign = _SIGNS.get(match["outer"] + match["inner"] + match["closed"] + match["end"])
    unit = match["prefix"] or match["suffix"] or ""
    if sign is None or ("(" in text and unit and not is_sign(unit)):  # (5 kg) is no debt
        return None
    return sign + match["number"], unit


def unit_key(unit: str) -> str:
    """Return a unit without its plural, its final period and its letter case, except that of M and B near its start.

    Those tell mega and molar from milli and metre, and bytes from bits.
    """
    singular = re.sub(r"(?<=\w\w)[sS]$", "", unit.rstrip("."))
    return "".join(letter if letter in "MB" and at < 2 else letter.lower() for at, letter in enumerate(singular))


def is_sign(unit: str) -> bool:
    """Whether the unit is a currency or a percent sign, and no word."""
    return unit in PERCENT_SIGNS or is_money(unit)


def is_money(unit: str) -> bool:
    return re.fullmatch(rf"[A-Z]*[{_CURRENCY_SIGNS}]|{_CURRENCY}", unit) is not None


def wrapping(text: str) -> str | None:
    """Return what stands around a text's one number, without its sign. Return None for a code or any other text."""
    if (parts := _split(text)) and parts[1]:
        return parts[1]
    if not (match := _WRAPPED.fullmatch(text)):
        return None
    prefix, suffix = match["prefix"].replace("-", "").replace("+", "").strip(), match["suffix"].strip()
    is_word = _LETTER.search(prefix) or (_LETTER.search(suffix) and not re.fullmatch(_UNIT_IN_WORDS, suffix))
    if is_word and match["number"].isdigit() and not re.search(_SIGN, text):  # S12, 12.jpg or 12 Main Street
        return None
    return f"{prefix} {suffix}".strip()
