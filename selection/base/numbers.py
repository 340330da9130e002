"""Numbers as text, rounded to the digits that their uncertainty supports."""

import math
from dataclasses import dataclass

_LEAST_PERCENTAGE = 0.0001


@dataclass(frozen=True)
class Number:
    """A number in a table: its rounded `text`, and its exact `value` for CSV."""

    value: float | None
    text: str
    interval: tuple[float | None, float | None] | None = None  # which the text shows too


def number(value: float | None) -> str:
    """Return a number to about 6 significant digits, for verbose output."""
    if value is None:
        return "–"
    return f"{value:.2f}" if 1e5 <= abs(value) < 1e9 else f"{value:.6g}"


def rounded(value: float | None, width: float | None = None) -> str:
    """Return a number to the second digit of its interval's `width`, with 2 to 6 digits. Without a width, to 3."""
    if value is None:
        return "–"
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    magnitude = _magnitude(value)
    last_digit = min(max(_last_digit(value, width), magnitude - 5), magnitude - 1)
    if not -5 < magnitude < 9:
        return f"{value:.{magnitude - last_digit}e}"
    return f"{round(value, -last_digit):,.{max(0, -last_digit)}f}"


def as_given(value: float) -> str:
    """Return a value from the data: a whole number as it is, and any other to 3 digits."""
    return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e9 else rounded(value)


def rounded_up(value: float) -> str:
    """Return a number rounded up to 3 digits, so that an upper bound stays one."""
    if value == 0:
        return "0"
    step = 10.0 ** _last_digit(value, None)
    return rounded(math.ceil(round(value / step, 9)) * step)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _last_digit(value: float, width: float | None) -> int:
    """Return the power of ten of the last digit worth giving."""
    return _magnitude(width) - 1 if width and math.isfinite(width) else _magnitude(value) - 2


def percentage(value: float, width: float | None = None) -> str:
    """Return a percentage as `rounded` does, with its sign. One that would need an exponent is "<0.0001%"."""
    return f"<{_LEAST_PERCENTAGE}%" if 0 < value < _LEAST_PERCENTAGE else f"{rounded(value, width)}%"


def percentage_up(value: float) -> str:
    """Return an upper bound in percent as `rounded_up` does, with its sign, and never with an exponent."""
    return f"{_LEAST_PERCENTAGE if 0 < value < _LEAST_PERCENTAGE else rounded_up(value)}%"


def percent(share: float) -> str:
    """Return a share as a percentage, with decimals where it is small, or would round to 100%."""
    if share in (0, 1) or 0.095 <= share < 0.995:
        return f"{share:.0%}"
    if share < 0.0005:
        return percentage(100 * share, 100 * share)
    decimals = 1 if share < 0.9995 else 3
    return f"{share:.{decimals}%}"


def short_percent(share: float) -> str:
    """Return a share as a percentage of at most two digits."""
    return percent(share) if 100 * share < _LEAST_PERCENTAGE else f"{100 * share:.2g}%"


def confidence(delta: float) -> str:
    return f"{100 * (1 - delta):g}%"
