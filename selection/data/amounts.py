"""Sums of money and percentages: numbers that all bear the same sign, like -$1,250 or 17,5 %."""

import unicodedata
from dataclasses import dataclass

import pyarrow.compute as pc

from selection.data import numerals

SHARES = ("%", "‰")

_UNIT = r"[A-Z]{0,3}\p{Sc}|[%‰]"  # the letters are those of R$ and US$
_AMOUNT = (
    rf"^(?P<outer>[-+(]?) ?(?P<prefix>{_UNIT})? ?(?P<inner>[-+(]?)(?P<number>[.,]?\d(?:[\d.,'’ ]*\d)?)"
    rf"(?P<closed>\)?) ?(?P<suffix>{_UNIT})?(?P<end>\)?)$"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}  # accountants put a negative amount in brackets


@dataclass(frozen=True)
class Amounts:
    unit: str
    texts: list[str]  # without the unit. One that is no amount stays as it was


def find_amounts(texts: list[str]) -> Amounts | None:
    """None unless there is just one unit. A bare 0.5 among percentages could mean 50%, so those must all bear it."""
    found = pc.extract_regex(numerals.normalized(texts), _AMOUNT).to_pylist()
    bare, units = list(texts), set()
    for place, parts in enumerate(found):
        sign = parts and _SIGNS.get(parts["outer"] + parts["inner"] + parts["closed"] + parts["end"])
        if sign is None or (parts["prefix"] and parts["suffix"]):
            continue
        bare[place] = sign + parts["number"]
        unit = parts["prefix"] + parts["suffix"]
        if unit or parts["number"].strip("0.,"):  # 0 is the same in any unit
            units.add(unit)
    named = units - {""}
    if len(named) != 1 or ("" in units and not named.isdisjoint(SHARES)):
        return None
    return Amounts(named.pop(), bare)


def may_be_amounts(texts: list[str]) -> bool:
    """A quick test, which nearly all other text fails."""
    return any(mark in SHARES or unicodedata.category(mark) == "Sc" for mark in set("".join(texts)))
