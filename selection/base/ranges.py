"""Expand a grid's values as users write them, with ranges such as 1..10 and log:0.01..100:5, into a plain list."""

import math
import re
from typing import Any

from selection.base import limits
from selection.base.errors import SelectionError

FORMS = "A grid is a list, one value, whole numbers 1..10 or 2..20:2, or log-spaced log:0.01..100:5."
_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_WHOLE = re.compile(r"(-?\d+)\.\.(-?\d+)(?::([1-9]\d*))?")  # first..last:step
_LOG = re.compile(rf"log:({_NUMBER})\.\.({_NUMBER})(?::(\d+))?")  # log:first..last:count


def grid_values(written: Any) -> list[Any]:
    values = []
    for item in written if isinstance(written, list) else [written]:
        values += _from_text(item) if isinstance(item, str) else [item]
    return values


def _from_text(text: str) -> list[Any]:
    """Return the values that a text stands for: a range, a number, None, or else the text itself."""
    bare = text.replace(" ", "")
    if match := _WHOLE.fullmatch(bare):
        first, last, step = int(match[1]), int(match[2]), int(match[3] or 1)
        _check_size(text, abs(last - first) // step + 1)
        return list(range(first, last + 1, step) if first <= last else range(first, last - 1, -step))
    if (match := _LOG.fullmatch(bare)) and all(0 < float(end) < math.inf for end in match.group(1, 2)):
        low, high = math.log10(float(match[1])), math.log10(float(match[2]))
        count = int(match[3]) if match[3] else max(2, round(abs(high - low)) + 1)  # one per decade
        _check_size(text, count)
        values = [float(f"{10 ** (low + (high - low) * i / max(count - 1, 1)):.12g}") for i in range(count)]
        whole = match[1].isdigit() and all(value.is_integer() for value in values)
        return list(map(int, values)) if whole else values
    if re.search(r"\d\.\.|^log:|^(range|logspace|linspace)\(", bare):
        raise SelectionError(f"{text!r} is not a range. {FORMS}")
    if re.fullmatch(_NUMBER, bare):
        return [int(bare) if bare.lstrip("+-").isdigit() else float(bare)]
    return [None if text == "None" else text]


def _check_size(text: str, count: int) -> None:
    if count > limits.GRID_POINTS:
        raise SelectionError(f"{text} has {count:,} values, past the limit of {limits.GRID_POINTS:,}. Use fewer.")
