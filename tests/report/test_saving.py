"""A figure's files are small, and show what Matplotlib's own would."""

import base64
import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from selection.report.html.document import Picture
from selection.report.plots.saving import new_figure, saved

TITLE = 'a style="b" <c> 0.123456'


def drawn(figure):
    axes = figure.add_subplot(title=TITLE, xlabel="x", xticks=[0, 0.5, 1], yticks=[0, 1])
    axes.plot(*np.random.default_rng(0).random((2, 300)), ".", alpha=0.4)
    return figure


@pytest.fixture(scope="module")
def files():
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        return saved(drawn(new_figure(5, 3)), ["svg", "png"])


def test_the_png_has_the_pixels_of_a_plain_savefig(files):
    drawn(Figure((5, 3), layout="tight")).savefig(plain := io.BytesIO(), dpi=100)
    ours, theirs = (np.array(Image.open(file).convert("RGB"), int) for file in (io.BytesIO(files["png"]), plain))
    assert np.abs(ours - theirs).mean() < 1 and np.abs(ours - theirs).max() < 64 and ours[0, 0].tolist() == [255] * 3
    assert len(files["png"]) < len(plain.getvalue()) / 2


def test_the_pages_svg_keeps_every_element_text_and_style(files):
    compact = base64.b64decode(Picture("", "", files).address.partition(",")[2]).decode()
    styles = dict(re.findall(r"\.(s\d+)\{(.*?)\}", compact))
    pairs = list(zip(ElementTree.fromstring(files["svg"]).iter(), ElementTree.fromstring(compact).iter(), strict=True))
    for plain, ours in pairs:
        assert styles.get(ours.get("class")) == plain.get("style")
        assert float(ours.get("x", 0)) == pytest.approx(float(plain.get("x", 0)), abs=0.01)
    assert TITLE in [ours.text for _, ours in pairs] and len(compact) < 0.6 * len(files["svg"])
