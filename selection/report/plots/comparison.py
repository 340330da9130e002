"""The plots that compare procedures."""

from typing import Any

import numpy as np

from selection.report.compare.comparison import Compared
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Ranking
from selection.report.compare.tables import estimate_kind
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    Canvas,
    label,
    measured,
    name_rows,
    plain_ticks,
)
from selection.report.plots.critical_difference import Diagram
from selection.report.plots.curves import draw_curves

_MOST_PROCEDURES, _MOST_RANKINGS = 40, 12


def draw_comparison(compared: Compared, canvas: Canvas, with_ranks: bool = False) -> None:
    """Draw curves if the procedures differ in one numeric setting, such as data.rows; else one row for each."""
    leaderboard = compared.leaderboard
    key, (first, *others) = leaderboard.numeric_key, leaderboard.rankings
    has_lines = first.ranked or leaderboard.keys == [key]
    if key and not others and has_lines and all(key in run.settings for run in first.runs):
        draw_curves(key, leaderboard, canvas)
    else:
        _rows(compared, canvas, Diagram.of(compared) if with_ranks else None)


def _rows(compared: Compared, canvas: Canvas, diagram: Diagram | None) -> None:
    """Draw each ranking on its own scale: the procedures' estimates, and beside them any paired differences."""
    ranked = [ranking for ranking in compared.leaderboard.rankings if ranking.ranked]
    if not (rankings := ranked[:_MOST_RANKINGS]):
        return
    across, width = (2, 9.6 / 2) if compared.differences else (1, 7)
    heights = [1.0 + 0.26 * min(len(ranking.ranked), _MOST_PROCEDURES) for ranking in rankings]
    heights = [diagram.height, *heights] if diagram else heights
    with canvas.panels(across * len(heights), width, sum(heights) / len(heights), across, heights) as panels:
        if diagram:
            top, *beside = panels[:across]
            top.set_subplotspec(top.get_gridspec()[0, :])
            for axes in beside:
                axes.remove()
            diagram.draw(top)
            panels = panels[across:]
        for index, ranking in enumerate(rankings):
            _estimates(panels[across * index], compared, ranking)
            if compared.differences:
                _differences(panels[across * index + 1], compared, ranking)
    kind = estimate_kind([procedure for ranking in rankings for procedure in ranking.ranked])
    canvas.caption = f"For each procedure, {kind}, with its interval."
    if any(ranking.has_repeats for ranking in rankings):
        canvas.caption += " The dot is the mean over the seeds, and each grey tick is one seed."
    if compared.differences:
        canvas.caption += (
            " Beside it is how far each is behind the best, in red where the paired test tells them apart."
        )
    if len(rankings) < len(ranked):
        canvas.caption += f" Only the first {len(rankings)} data sets are shown."


def _shown(compared: Compared, ranking: Ranking) -> list[Procedure]:
    return compared.leaderboard.in_reading_order(ranking.ranked[:_MOST_PROCEDURES])


def _estimates(axes: Any, compared: Compared, ranking: Ranking) -> None:
    procedures, measure = _shown(compared, ranking), ranking.measure
    for row, procedure in enumerate(procedures):
        if None not in procedure.interval:
            axes.plot(measured(measure, procedure.interval), [row, row], color=BLUE)
        if ranking.has_repeats:
            seeds = measured(measure, list(procedure.errors.values()))
            axes.plot(seeds, np.full(len(seeds), row), "|", color=GREY, markersize=11)
        axes.plot(measured(measure, procedure.error), row, "o", color=BLUE)
    name_rows(axes, [procedure.name for procedure in procedures], 44)
    axes.locator_params("x", nbins=4)
    plain_ticks(axes.xaxis, measure.unit)
    axes.set(title=label(ranking.label, 30), xlabel=label(measure.name))


def _differences(axes: Any, compared: Compared, ranking: Ranking) -> None:
    pairs = [compared.differences.get(procedure) for procedure in _shown(compared, ranking)]
    axes.set_visible(any(pairs))
    for row, pair in enumerate(pairs):
        if pair:
            (value, low, high), colour = pair.in_figures, RED if pair.differs else BLUE
            axes.plot([low, high], [row, row], color=colour)
            axes.plot(value, row, "o", color=colour)
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set_yticks(range(len(pairs)), [f"behind {label(pair.leader.name, 20)}" if pair else "" for pair in pairs])
    axes.set_ylim(len(pairs) - 0.4, -0.6)
    axes.locator_params("x", nbins=4)
    plain_ticks(axes.xaxis)
    axes.set_xlabel(label(ranking.measure.amount("behind, in"), 44))
