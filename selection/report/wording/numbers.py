"""Numbers, with the digits that they support."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    """A number as it is shown. CSV gets its whole `value`."""

    value: float | None
    text: str


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2f}" if 1e5 <= abs(value) < 1e9 else f"{value:.6g}"


def rounded(value: float | None, width: float | None = None) -> str:
    """To the second significant digit of an interval's `width`, within 2 to 6 of its own. Without one, to 3."""
    if value is None:
        return "–"
    if value == 0 or not math.isfinite(value):
        return f"{abs(value) if value == 0 else value:g}"
    magnitude = _magnitude(value)
    place = min(max(_place(value, width), magnitude - 5), magnitude - 1)
    if not -5 < magnitude < 9:
        return f"{value:.{magnitude - place}e}"
    return f"{round(value, -place):,.{max(0, -place)}f}"


def rounded_up(value: float) -> str:
    """To 3 digits, so that an upper bound stays one."""
    if value == 0:
        return "0"
    step = 10.0 ** _place(value, None)
    return rounded(math.ceil(round(value / step, 9)) * step)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _place(value: float, width: float | None) -> int:
    """The power of ten of the last digit worth giving."""
    return _magnitude(width) - 1 if width and math.isfinite(width) else _magnitude(value) - 2


def percent(share: float) -> str:
    """A whole number, unless that would turn a few into none, or most into all."""
    decimals = 0 if share in (0, 1) or 0.095 <= share < 0.995 else 1 if 0.0005 <= share < 0.9995 else 3
    return f"{share:.{decimals}%}"


def confidence(delta: float) -> str:
    return f"{100 * (1 - delta):g}%"
