"""Lay a figure out once, and save it in each format. For a quick job of a sweep, this is most of the time."""

import io
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

_PNG_DPI = 100
_VECTOR: dict[str, dict[str, Any]] = {
    "svg": {"dpi": 150, "metadata": dict.fromkeys(["Date", "Creator", "Format", "Type"])},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
}
_LEGEND_INCHES = 0.25  # of a legend below all panels

_renderer = lru_cache(maxsize=16)(RendererAgg)


class _Pixels(FigureCanvasAgg):
    """A canvas whose renderer serves all figures of its size, since Matplotlib measures a text once for each."""

    def get_renderer(self) -> Any:
        return _renderer(*self.get_width_height(physical=True), self.figure.dpi)


def new_figure(width: float, height: float) -> Figure:
    return _Pixels(Figure(figsize=(width, height), dpi=_PNG_DPI)).figure


def saved(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """Return the finished figure's file in each format."""
    _keep_ticks_and_texts(figure)
    below = _LEGEND_INCHES / figure.get_figheight() if figure.legends else 0  # the layout ignores such a legend
    figure.tight_layout(rect=(0, below, 1, 1))
    figure.set_layout_engine(None)  # or saving would lay it out, and draw it, twice
    return {file_format: _file(figure, file_format) for file_format in formats}


def _keep_ticks_and_texts(figure: Figure) -> None:
    """Have the ticks placed once, and each text measured once for each format. Matplotlib would do so at every use.

    It has no setting for this, so two of its own methods are cached. Without them, a figure is only slower.
    """
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if place_ticks := getattr(axis, "_update_ticks", None):
            vars(axis)["_update_ticks"] = place_ticks = cache(place_ticks)
            place_ticks()
    for text in figure.findobj(Text):
        if measure := getattr(text, "_get_layout", None):
            vars(text)["_get_layout"] = cache(measure)


def _file(figure: Figure, file_format: str) -> bytes:
    file = io.BytesIO()
    if file_format == "png":  # a plot has few colours, and a palette makes its file a third as large
        figure.canvas.draw()
        pixels = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
        _with_palette(pixels).save(file, "png", dpi=(_PNG_DPI, _PNG_DPI))
    else:
        figure.savefig(file, format=file_format, **_VECTOR[file_format])
    return file.getvalue()


def _with_palette(pixels: Image.Image) -> Image.Image:
    """Return the picture in 256 colours. The background keeps its own, where it would be averaged with its like."""
    reduced: Any = pixels.quantize(method=Image.Quantize.FASTOCTREE)
    palette, background = np.reshape(reduced.getpalette(), (-1, 3)), reduced.getpixel((0, 0))
    palette[background] = pixels.getpixel((0, 0))
    reduced.putpalette(palette.ravel().tolist())
    return reduced
