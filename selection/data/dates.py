"""Dates in their usual spellings."""

import datetime
import itertools
import re
from collections.abc import Sequence

import pandas as pd

from selection.errors import SelectionError

ISO = "ISO8601"
_DAYS = [
    *(f"%Y{s}%m{s}%d" for s in "/."),
    *(f"{a}{s}{b}{s}{year}" for year in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(
        day.replace("M", month).replace("Y", year)
        for day in ("%d M Y", "%d-M-Y", "%d. M Y", "%dMY", "M %d, Y", "M %d Y", "%a, %d M Y", "%A, M %d, Y")
        for month in ("%b", "%B")
        for year in ("%Y", "%y")
    ),
    *("%b %Y", "%B %Y", "%b-%Y", "%m/%Y", "%Y/%m"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def fitting_formats(example: str) -> list[str]:
    if re.match(r"\d{4}-\d\d?($|-\d)", example):
        return [ISO]
    if len(example) > 45 or not re.search(r"\d.*\d", example):
        return []
    times = _TIMES[1:] if ":" in example else _TIMES[:1]
    return [day + time for day, time in itertools.product(_DAYS, times) if _fits(example, day + time)]


def _fits(text: str, pattern: str) -> bool:
    try:
        datetime.datetime.strptime(text, pattern)
    except ValueError:
        return False
    return True


def parse(texts: Sequence[str], pattern: str) -> pd.Series:
    """UTC times, and NaT for a text that does not fit."""
    try:
        return pd.Series(pd.to_datetime(list(texts), format=pattern, errors="coerce", utc=True))
    except (ValueError, re.error) as error:
        raise SelectionError(
            f"data.date_format={pattern!r} is not a format ({error}). Write it like %d/%m/%Y."
        ) from None
