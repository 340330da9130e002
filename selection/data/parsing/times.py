"""Parse times of day, like 18:30, and lengths of time, like 2h 50m. Both become hours."""

import math
import re
from collections.abc import Sequence

import numpy as np

HOURS = "hours"
NANOSECONDS = {HOURS: 3600 * 10**9, "seconds": 10**9, "milliseconds": 10**6, "microseconds": 10**3, "nanoseconds": 1}

_CLOCK = re.compile(r"(\d\d?)(?:[:.h]([0-5]\d)(?:[:.]([0-5]\d(?:\.\d{1,9})?))?)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_N = r"\d{1,9}+(?:[.,]\d{1,9}+)?"
_THOUSANDS = re.compile(r",(?=\d{3} ?[dhm])", re.IGNORECASE)  # as in 8,784h 16m
# The days before a colon's form are as Python and pandas write them: "1 day, 2:30:00" and "-1 days +23:00:00".
_WITH_COLONS = re.compile(
    r"(?:(?P<d>-?\d{1,9}) days?,? \+?|(?P<minus>-))?(?P<h>\d{1,9}):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d++)?))?"
)
_LAP = re.compile(r"(?P<m>\d{1,9}):(?P<s>[0-5]\d[.,]\d++)")  # only seconds have decimals
_IN_WORDS = re.compile(
    rf"""(?:P(?=T|\d++D))?
    (?:(?P<d>{_N})\ ?d(?:ays?)?[\ ,]*+)?T?
    (?:(?P<h>{_N})\ ?h(?:rs?|ours?)?[\ ,]*+)?
    (?:(?P<m>{_N})\ ?(?:m(?:ins?|inutes?)?|(?(h)$|(?!)))[\ ,]*+)?  # after hours, "m" may be left out: 2h50
    (?:(?P<s>{_N})\ ?s(?:ecs?|econds?)?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
# What a lone number with a unit lacks. "5m" could as well be metres or months.
_SURELY_A_TIME = re.compile(r"\d:\d|\d ?[a-z]++[ ,]*+\d|\d ?(?:am|pm|[ap]\.m\.)$", re.IGNORECASE)


def hour_of_day(text: str) -> float:
    """Return the hours since midnight of a time like 18:30, 18.30.00 or 6:30 PM; NaN for anything else."""
    if not (match := _CLOCK.fullmatch(text)):
        return math.nan
    hours, minutes, seconds, am_or_pm = match.groups()
    if int(hours) > (12 if am_or_pm else 24):
        return math.nan
    hour = int(hours) % 12 + 12 * (am_or_pm.lower() == "p") if am_or_pm else int(hours)
    return hour + int(minutes or 0) / 60 + float(seconds or 0) / 3600


def are_clock_times(texts: Sequence[str]) -> bool:
    return not any(math.isnan(hour_of_day(text)) for text in texts)


def in_hours(texts: Sequence[str]) -> np.ndarray:
    """Return each time of day or length of time in hours, with NaN for any other text. A bare number has no unit."""
    return np.array([_hours(text) for text in texts], float)


def are_times(texts: Sequence[str]) -> bool:
    """Whether most texts are times, and one of those can be nothing else."""
    if not any(map(_SURELY_A_TIME.search, texts)):
        return False
    times = [text for text in texts if not math.isnan(_hours(text))]
    return len(times) > len(texts) / 2 and any(map(_SURELY_A_TIME.search, times))


def in_rival_forms(texts: Sequence[str]) -> list[str]:
    """Return a time like 59:30 and one that has seconds, if both occur. The first may then be minutes and seconds."""
    matches = filter(None, (_WITH_COLONS.fullmatch(text) or _LAP.fullmatch(text) for text in reversed(texts)))
    by_form = {match["s"] is None: match[0] for match in matches}
    return [by_form[True], by_form[False]] if len(by_form) > 1 else []


def _hours(text: str) -> float:
    if text == "0":  # the same in any unit
        return 0
    match = _WITH_COLONS.fullmatch(text) or _LAP.fullmatch(text) or _IN_WORDS.fullmatch(_THOUSANDS.sub("", text))
    if not match or not match.lastindex:
        return hour_of_day(text) if text[-1:] in "mM." else math.nan  # with am or pm
    parts = match.groupdict()
    seconds = sum(float(parts[key].replace(",", ".")) * size for key, size in _SECONDS.items() if parts.get(key))
    return (-seconds if parts.get("minus") else seconds) / 3600
