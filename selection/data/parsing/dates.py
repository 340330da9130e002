"""Guess the format of dates, and parse them. A pattern is a `strptime` format, or `ISO`."""

import datetime
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError

ISO = "ISO8601"
_YEARS = 1800, 2200  # the range in which a number may be a year
_SHORT_YEAR_FIRST = ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d")
_DAYS = [
    *(f"%Y{s}%m{s}%d" for s in "/."),
    *(f"{a}{s}{b}{s}{year}" for year in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))),
    *(
        day.replace("M", month).replace("Y", year)
        for day in ("%d M Y", "%d-M-Y", "%d. M Y", "%dMY", "M %d, Y", "M %d Y", "%a, %d M Y", "%A, M %d, Y")
        for month in ("%b", "%B")
        for year in ("%Y", "%y")
    ),
    *("%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%m/%Y", "%Y/%m"),
    *_SHORT_YEAR_FIRST,
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p"]


def may_be_years(numbers: Iterable[float]) -> bool:
    return all(number % 1 == 0 and _YEARS[0] <= number <= _YEARS[1] for number in numbers)


def fitting_formats(example: str) -> list[str]:
    if re.match(r"\d{4}-\d\d?($|-\d)", example):
        return [ISO]
    if len(example) > 45 or not re.search(r"\d.*\d", example):
        return []
    times = _TIMES[1:] if ":" in example else _TIMES[:1]
    return [day + time for day, time in itertools.product(_DAYS, times) if _fits(example, day + time)]


def plausible_readings(texts: Sequence[str], patterns: Iterable[str]) -> dict[str, pd.Series]:
    """Return the parsed texts under each pattern that fits the most of them, if that is more than half."""
    readings = {pattern: parse(texts, pattern) for pattern in patterns}
    most = max((parsed.count() for parsed in readings.values()), default=0)
    spans = {
        key: parsed.max() - parsed.min() for key, parsed in readings.items() if parsed.count() == most > len(texts) / 2
    }
    # Nearly any 25/12/23 could have its year first. Taking days for years spreads dates over decades, so that
    # reading is a rival only where it is the more compact.
    usual = [span for key, span in spans.items() if not key.startswith(_SHORT_YEAR_FIRST)]
    return {
        key: readings[key]
        for key, span in spans.items()
        if not key.startswith(_SHORT_YEAR_FIRST) or all(span < other for other in usual)
    }


def most_like(known: str, readings: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Return a further file's reading in the `known` pattern; else those with its order of day and month; else all."""
    if known in readings:
        return {known: readings[known]}
    return {key: each for key, each in readings.items() if _order(key) == _order(known)} or readings


def swaps_day_and_month(one: str, other: str) -> bool:
    return {_order(one), _order(other)} == {"dmy", "mdy"}


def _order(pattern: str) -> str:
    """Return the order of a pattern's day, month and year, such as "dmy". A month in words is left out."""
    return "".join(re.findall("%([dmyY])", pattern)).lower()


def disguised_date(numbers: list[str]) -> str | None:
    """Return a pattern under which numbers like 01.2000 or 18012020 are dates that sort differently, if any."""
    if not all(re.fullmatch(r"\d\d?\.\d{4}|\d{4}\.\d\d?|\d{7,8}", text) for text in numbers):
        return None
    as_numbers = pd.Series(map(float, numbers)).rank(method="dense")
    for pattern in ("%Y%m%d", "%m.%Y", "%Y.%m", "%d%m%Y", "%m%d%Y"):
        if (parsed := parse(numbers, pattern)).dt.year.between(*_YEARS).all():
            return None if parsed.rank(method="dense").equals(as_numbers) else pattern
    return None


def since_1960(counts: np.ndarray, period: str) -> pd.Series:
    """Return Stata's counts of a NumPy `period`, such as "D" or "3M", as UTC times."""
    return pd.Series(pd.to_datetime(np.datetime64("1960-01") + counts.astype(f"timedelta64[{period}]"), utc=True))


def _fits(text: str, pattern: str) -> bool:
    try:
        datetime.datetime.strptime(text, pattern)
    except ValueError:
        return False
    return True


def parse(texts: Sequence[str], pattern: str) -> pd.Series:
    """Return the texts as UTC times, with NaT for one that does not fit the pattern."""
    try:
        return pd.Series(
            pd.to_datetime([text.removesuffix(" UTC") for text in texts], format=pattern, errors="coerce", utc=True)
        )
    except (ValueError, re.error) as error:
        raise SelectionError(
            f"data.date_format={pattern!r} is not a format ({error}). Write it like %d/%m/%Y."
        ) from None
