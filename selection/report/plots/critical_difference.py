"""Demšar's (2006) diagram: mean ranks, with a bar across each set of procedures that cannot be told apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from selection.report.compare.comparison import Compared
from selection.report.plots.canvas import BLUE, GREY, RED, Canvas, name_rows

_MOST_PROCEDURES = 40


@dataclass(frozen=True)
class Diagram:
    names: list[str]  # best first
    ranks: np.ndarray
    critical: float
    bars: list[tuple[int, int]]  # the first and last procedure of each
    caption: str

    @classmethod
    def of(cls, compared: Compared) -> "Diagram | None":
        if not (compared.mean_ranks and (test := compared.rank_test) and (critical := test.critical_difference)):
            return None
        means = compared.mean_ranks.means[:_MOST_PROCEDURES]
        ranks = means.to_numpy()
        # Where Friedman's test finds no difference, Nemenyi's is not asked.
        reach = np.searchsorted(ranks, ranks + (critical if test.p <= compared.delta else np.inf), side="right") - 1
        bars = [(first, last) for first, last in enumerate(reach.tolist()) if last > max([first, *reach[:first]])]
        caption = (
            f"Mean ranks over {len(compared.mean_ranks.by_data)} data sets (Friedman test: p = {test.p:.3g}). "
            "A black bar joins procedures that cannot be told apart."
        )
        return cls(list(means.index), ranks, critical, bars, caption)

    @property
    def height(self) -> float:
        return 1.2 + 0.26 * len(self.names) + 0.13 * len(self.bars)

    def draw(self, axes: Any) -> None:
        rows, top, bottom = range(len(self.names)), -0.5 * len(self.bars) - 1, len(self.names) + 0.3
        axes.hlines(rows, 1, self.ranks, color=GREY, linewidth=0.6, linestyle=":")
        axes.vlines(self.ranks, top, rows, color=BLUE, linewidth=0.8)
        axes.plot(self.ranks, rows, "o", color=BLUE)
        for number, ends in enumerate(self.bars, start=1):
            axes.plot(self.ranks[list(ends)], [top + 0.5 * number] * 2, color="black", linewidth=3)
        axes.plot([1, 1 + self.critical], [bottom, bottom], "|-", color=RED)
        axes.text(1, bottom - 0.2, f"  critical difference, {self.critical:.2f}", color=RED)
        name_rows(axes, self.names, 44)
        axes.set_ylim(bottom + 0.4, top)
        axes.spines[["bottom", "left"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.xaxis.set(ticks_position="top", label_position="top", label_text="mean rank")


def draw_critical_difference(compared: Compared, canvas: Canvas) -> None:
    if diagram := Diagram.of(compared):
        with canvas.panels(height=diagram.height) as (axes,):
            diagram.draw(axes)
        canvas.caption = diagram.caption
