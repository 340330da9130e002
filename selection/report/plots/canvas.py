"""What all plots share: the canvas, the style, labels and axes. No pyplot, so a notebook's figures are left alone.

A plot is a function that draws on a `Canvas` and sets its caption. It draws nothing if it does not suit the run.
"""

import math
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker

from selection.base.errors import listing, notice
from selection.report.html.document import Picture
from selection.report.plots.fonts import Fonts
from selection.report.plots.saving import new_figure, saved
from selection.report.text import on_one_line, told_apart
from selection.report.wording.measure import Measure

BLUE, ORANGE, GREEN, RED, GREY = "#2166ac", "#e08214", "#1b7837", "#b2182b", "#666666"
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.use_mathtext": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",  # text stays text, which a browser sets in whatever font has its letters
    "svg.hashsalt": "selection",  # the same picture is the same file
}
_MOST_DOTS = 600  # past this, a vector picture holds them as pixels
_undrawable: ContextVar[frozenset[str]] = ContextVar("undrawable", default=frozenset())  # letters without a font


@dataclass
class Canvas:
    """What one plot is drawn on. It collects the caption, and the saved figure in each format."""

    formats: Sequence[str]
    fonts: Fonts
    caption: str = ""
    files: dict[str, bytes] = field(default_factory=dict)

    @contextmanager
    def panels(
        self,
        count: int = 1,
        width: float = 7,
        height: float = 4,
        across: int = 1,
        height_ratios: Sequence[float] | None = None,
        share_y: bool = False,
    ) -> Iterator[list[Any]]:
        """Yield `count` axes, each of this size in inches, in rows of `across`. Save the figure on leaving."""
        across = min(across, count)
        down = math.ceil(count / across)
        # Journals ask for TrueType, which a font with PostScript outlines cannot be embedded as.
        lettering = {
            "font.family": [*self.fonts.families, "sans-serif"],
            "pdf.fonttype": 42 if self.fonts.are_true_type else 3,
        }
        with matplotlib.rc_context(_STYLE | lettering), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = new_figure(width * across, height * down)
            grid = figure.add_gridspec(down, across, height_ratios=height_ratios)
            all_axes: list[Any] = []
            for index in range(count):
                all_axes.append(figure.add_subplot(grid[index], sharey=all_axes[0] if share_y and index else None))
            yield all_axes
            self.files |= saved(figure, self.formats)


def picture(name: str, draw: Callable[[Canvas], None], formats: Sequence[str], fonts: Fonts) -> Picture | None:
    """Return what `draw` draws, if anything. A letter without a font is spelled in Latin ones, except in SVG."""
    as_it_is = [each for each in formats if each == "svg" or not fonts.lacking]
    canvas = Canvas(as_it_is, fonts)
    if as_it_is:
        draw(canvas)
    if others := [each for each in formats if each not in as_it_is]:
        canvas.formats = others
        token = _undrawable.set(fonts.lacking)
        try:
            draw(canvas)
        finally:
            _undrawable.reset(token)
    return Picture(name, canvas.caption, canvas.files) if canvas.files else None


def label(text: object, most: int = 36) -> str:
    return labels([text], most)[0]


def labels(texts: Iterable[object], most: int = 36) -> list[str]:
    """Return the texts as distinct, drawable labels of about `most` characters. All users' text goes through this."""
    return [
        _with_direction_marks(text) for text in told_apart([_drawable(on_one_line(str(text))) for text in texts], most)
    ]


def _drawable(plain: str) -> str:
    undrawable = _undrawable.get()
    if undrawable.intersection(plain):
        from anyascii import anyascii

        notice(
            f"No installed font has {listing(sorted(undrawable), 3)}, so PNG and PDF plots spell such names in Latin "
            "letters. Install one that has them, such as Noto Sans."
        )
        plain = "".join(anyascii(letter) if letter in undrawable else letter for letter in plain)
    return plain


def _with_direction_marks(text: str) -> str:
    """Return a right-to-left name between marks that keep a sign or a count beside it from moving into it."""
    is_right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"\u200e{text}\u200e" if is_right_to_left else text


def dots(axes: Any, x: Any, y: Any, name: str | None = None) -> None:
    many = len(x) > _MOST_DOTS
    axes.plot(
        x, y, ".", color=BLUE, alpha=0.3 if many else 0.45, markersize=4 if many else 6, label=name, rasterized=many
    )


def plain_ticks(axis: Any, unit: str = "") -> None:
    """Write each tick's number in full, since a common factor would be printed over the title."""
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:g}{unit}")


def log_axis(axis: Any, unit: str = "") -> None:
    """Set a log scale with plain numbers, since its default labels are mathtext."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = sorted(axis.get_data_interval())
    axis.set_major_locator(ticker.LogLocator(subs=(1,) if low <= 0 or high / low > 100 else (1, 2, 5)))
    plain_ticks(axis, unit)
    axis.set_minor_locator(ticker.NullLocator())


def spans_decades(values: Sequence[Any], ratio: float = 30) -> bool:
    known = [value for value in values if value is not None and value == value]  # nor NaN
    return bool(known) and min(known) > 0 and max(known) / min(known) >= ratio


def name_rows(axes: Any, names: Sequence[str], most: int = 36) -> None:
    axes.set_yticks(range(len(names)), labels(names, most))
    axes.set_ylim(len(names) - 0.4, -0.6)


def mark_winner(axes: Any, x: float, y: float, name: str | None = None) -> None:
    """Draw the winner's star. Name it only for a legend outside the axes, or it would look like a second winner."""
    axes.plot([x], [y], "*", color=RED, markersize=14, label=name, zorder=5)


def floats(entries: Sequence[Any], key: str) -> np.ndarray:
    """Return one field of a result's entries, with NaN for None."""
    return np.array([entry[key] for entry in entries], dtype=float)


def measured(measure: Measure, errors: Any) -> np.ndarray:
    """Return the errors as the figure that is quoted, such as the RMSE."""
    return np.array([measure.value(error) for error in np.ravel(errors)])


def band(measure: Measure, entries: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the entries' `measured` cv_error, and one standard error below and above it."""
    error, se = floats(entries, "cv_error"), floats(entries, "se")
    low = np.where(error >= 0, np.maximum(error - se, error / 10), error - se)  # keeps its sign, for a log scale
    return measured(measure, error), measured(measure, low), measured(measure, error + se)


def error_band(axes: Any, x: Any, measure: Measure, entries: Sequence[Any], name: str | None, colour: str) -> None:
    middle, low, high = band(measure, entries)
    axes.plot(x, middle, "o-" if len(x) <= 60 else "-", color=colour, markersize=3, label=name)
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def error_axis(axis: Any, measure: Measure, errors: Any) -> None:
    """Label an axis with the measure's name, and give it a log scale if these errors need one."""
    axis.set_label_text(label(measure.name, 44))
    if measure.reading.rises_with_error and spans_decades(measured(measure, errors).tolist()):
        log_axis(axis, measure.unit)
    else:
        plain_ticks(axis, measure.unit)
