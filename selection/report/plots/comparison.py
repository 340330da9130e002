"""The plots that compare procedures."""

from typing import Any

import numpy as np

from selection.core.result import Result
from selection.report.compare.comparison import Compared
from selection.report.compare.names import value_of
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Ranking
from selection.report.compare.tables import estimate_kind
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    Canvas,
    label,
    log_axis,
    measured,
    name_rows,
    plain_ticks,
    spans_decades,
)
from selection.report.plots.critical_difference import Diagram
from selection.report.wording.measure import loss_words

_MOST_PROCEDURES, _MOST_RANKINGS = 40, 12


def draw_comparison(compared: Compared, canvas: Canvas, with_ranks: bool = False) -> None:
    """Draw curves if the procedures differ in one numeric setting, such as data.rows; else one row for each."""
    leaderboard = compared.leaderboard
    key, runs = leaderboard.numeric_key, leaderboard.runs
    if key and len(leaderboard.rankings) == 1 and all(key in run.settings for run in runs):
        _curves(key, np.array([value_of(run, key) for run in runs], dtype=float), [run.result for run in runs], canvas)
    else:
        _rows(compared, canvas, Diagram.of(compared) if with_ranks else None)


def _curves(key: str, x: np.ndarray, results: list[Result], canvas: Canvas) -> None:
    series: dict[str, list[Any]] = {
        "training error": [result["best"]["training_error"] for result in results],
        "cv_error": [result["best"]["cv_error"] for result in results],
        "bias-corrected error": [result["bootstrap"]["error"] if result["bootstrap"] else None for result in results],
        "nested error": [result["nested"]["error"] if result["nested"] else None for result in results],
        "baseline": [result["baseline"]["cv_error"] for result in results],
    }
    bound_names = {
        bound["name"]
        for result in results
        for bound in result["bounds"]
        if bound["of"] == result["loss"]  # a bound on another quantity has another baseline
    }
    series |= {f"bound: {name}": [_bound_value(result, name) for result in results] for name in sorted(bound_names)}
    steps = np.unique(x)
    with canvas.panels(width=8, height=4.5) as (axes,):
        for name, values in series.items():
            y = np.ma.masked_invalid(np.array(values, dtype=float))
            if not y.count():
                continue
            means = [y[x == step].mean() if y[x == step].count() else np.nan for step in steps]  # over seeds
            if name == "baseline":
                axes.plot(steps, means, label=name, color=GREY, linestyle=":")
            else:
                axes.plot(steps, means, label=name, marker=".", linestyle="--" if name.startswith("bound") else "-")
        if spans_decades(steps.tolist()):
            log_axis(axes.xaxis)
        axes.set_ylim(0, min(axes.get_ylim()[1], 2 * max(*series["baseline"], *series["cv_error"])))
        title = f"Errors and bounds against {label(key)}"
        axes.set(title=title, xlabel=label(key), ylabel=label(loss_words(results[0]), 50))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption = f"The winners' errors against {key}, averaged over seeds. Dashed lines are upper bounds."


def _bound_value(result: Result, name: str) -> float | None:
    return next((bound["value"] for bound in result["bounds"] if bound["name"] == name), None)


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
    axes.set_xlabel(label(ranking.measure.amount("").strip()))
