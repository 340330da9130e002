"""What all plots share. No pyplot, so a notebook's own figures and style are left alone."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from selection.report.text import for_terminal, shortened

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
}


@contextmanager
def panels(
    file: Path,
    count: int = 1,
    width: float = 7,
    height: float = 4,
    across: int = 1,
    height_ratios: Sequence[float] | None = None,
) -> Iterator[list[Any]]:
    """Axes of the given size each, saved to `file`."""
    across = min(across, count)
    down = math.ceil(count / across)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width * across, height * down), layout="tight")
        grid = figure.add_gridspec(down, across, height_ratios=height_ratios)
        yield [figure.add_subplot(grid[place]) for place in range(count)]
        figure.tight_layout()
        figure.set_layout_engine(None)  # or saving would lay it out, and draw it, twice
        figure.savefig(file, dpi=100)


def label(text: object, most: int = 36) -> str:
    return shortened(for_terminal(str(text)), most)


def log_axis(axis: Any) -> None:
    """A log scale with plain numbers: its default labels are mathtext."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = sorted(axis.get_data_interval())
    axis.set_major_locator(ticker.LogLocator(subs=(1,) if low <= 0 or high / low > 100 else (1, 2, 5)))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def spans_decades(values: Sequence[Any], ratio: float = 30) -> bool:
    known = [value for value in values if value is not None and value == value]
    return bool(known) and min(known) > 0 and max(known) / min(known) >= ratio


def name_rows(axes: Any, names: Sequence[str], most: int = 36) -> None:
    axes.set_yticks(range(len(names)), [label(name, most) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)


def mark_winner(axes: Any, x: float, y: float) -> None:
    axes.plot([x], [y], "*", color=RED, markersize=14, label="winner", zorder=5)


def floats(entries: Sequence[Any], key: str) -> np.ndarray:
    """One field of a result's entries, with NaN for None."""
    return np.array([entry[key] for entry in entries], dtype=float)


def error_band(axes: Any, x: Any, error: np.ndarray, se: np.ndarray, name: str, colour: str) -> None:
    axes.plot(x, error, "o-" if len(x) <= 60 else "-", color=colour, markersize=3.5, label=name)
    axes.fill_between(x, band_floor(error, se), error + se, color=colour, alpha=0.15, linewidth=0)


def band_floor(error: np.ndarray, se: np.ndarray) -> np.ndarray:
    """error − se, kept above 0 for a log scale."""
    return np.asarray(np.maximum(error - se, error / 10))
