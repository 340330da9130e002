"""The plot that compares several runs. They come in rankings: one for each data set and loss, best run first."""

from typing import Any

import numpy as np

from selection.core.result import Result
from selection.report.compare.comparison import Compared
from selection.report.compare.ranking import Ranking, differing_settings
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    Canvas,
    band,
    label,
    log_axis,
    name_rows,
    plain_ticks,
    spans_decades,
)
from selection.report.wording.measure import Measure, loss_words

_MOST_RUNS, _MOST_RANKINGS = 40, 12


def draw_comparison(compared: Compared, canvas: Canvas) -> None:
    """Draw curves if the runs differ in one numeric setting, such as data.rows; else one row per run."""
    runs = compared.leaderboard.runs
    settings = differing_settings(runs)
    varying = {key for of_run in settings for key in of_run} - {"seed"}
    key = varying.pop() if len(varying) == 1 and len(compared.leaderboard.rankings) == 1 else ""
    values = [of_run.get(key) for of_run in settings]
    values = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if key and all(type(value) in (int, float) for value in values):
        _curves(key, np.array(values, dtype=float), [run.result for run in runs], canvas)
    else:
        _rows(compared, canvas)


def _curves(key: str, x: np.ndarray, results: list[Result], canvas: Canvas) -> None:
    series: dict[str, list[Any]] = {
        "training error": [result["best"]["training_error"] for result in results],
        "cv_error": [result["best"]["cv_error"] for result in results],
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


def _rows(compared: Compared, canvas: Canvas) -> None:
    """Draw each ranking on its own scale: the runs' errors, and beside them any paired differences."""
    rankings = compared.leaderboard.rankings[:_MOST_RANKINGS]
    across, width = (2, 9.6 / 2) if compared.differences else (1, 7)
    heights = [1.2 + 0.26 * min(len(ranking.runs), _MOST_RUNS) for ranking in rankings]
    with canvas.panels(across * len(rankings), width, sum(heights) / len(heights), across, heights) as panels:
        for index, ranking in enumerate(rankings):
            _errors(panels[across * index], ranking)
            if compared.differences:
                _differences(panels[across * index + 1], compared, ranking)
    canvas.caption = "The error that ranks each run, with one standard error to either side."
    if compared.differences:
        canvas.caption += " Beside it are the paired differences with their intervals, in red where the runs differ."
    if len(rankings) < len(compared.leaderboard.rankings):
        canvas.caption += f" Only the first {len(rankings)} data sets are shown."


def _errors(axes: Any, ranking: Ranking) -> None:
    runs = ranking.runs[:_MOST_RUNS]
    measure, rows = Measure.of(runs[0].result), range(len(runs))
    entries = [{"cv_error": ranking.error(each.result), "se": ranking.se(each.result)} for each in runs]
    middle, low, high = band(measure, entries)
    axes.hlines(rows, low, high, color=BLUE)
    axes.plot(middle, rows, "o", color=BLUE)
    name_rows(axes, [f"#{row + 1} {run.name}" for row, run in enumerate(runs)], 44)
    axes.locator_params("x", nbins=4)
    plain_ticks(axes.xaxis, measure.unit)
    axes.set(title=label(ranking.label, 30), xlabel=label(f"{ranking.error_kind} {measure.name}"))


def _differences(axes: Any, compared: Compared, ranking: Ranking) -> None:
    pairs = [each for each in compared.differences if each.ranking is ranking][:_MOST_RUNS]
    if not pairs:
        axes.set_visible(False)
        return
    for row, pair in enumerate(pairs):
        colour = RED if pair.differs else BLUE
        axes.plot([pair.low, pair.high], [row, row], color=colour)
        axes.plot(pair.value, row, "o", color=colour)
    axes.axvline(0, color=GREY, linestyle=":")
    name_rows(axes, [pair.ranks for pair in pairs])
    axes.locator_params("x", nbins=4)
    plain_ticks(axes.xaxis)
    axes.set_xlabel(label(f"difference in {ranking.runs[0].result['loss']}"))
