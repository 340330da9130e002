"""The plot of procedures that differ in one numeric setting, such as a learning curve."""

from collections.abc import Callable
from typing import Any

import numpy as np

from selection.core.result import Result
from selection.report.compare.names import procedure_name, value_of
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Leaderboard
from selection.report.compare.tables import estimate_kind
from selection.report.plots.canvas import GREY, Canvas, label, log_axis, measured, plain_ticks, spans_decades


def draw_curves(key: str, leaderboard: Leaderboard, canvas: Canvas) -> None:
    """Draw a curve of the estimates for each value of the other settings. A lone one gets its other errors too."""
    [ranking], other_keys = leaderboard.rankings, [each for each in leaderboard.keys if each != key]
    procedures, measure = leaderboard.in_reading_order(ranking.procedures), ranking.measure
    curves: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        curves.setdefault(procedure_name(procedure.first, other_keys) if other_keys else "estimate", []).append(
            procedure
        )
    with canvas.panels(width=8, height=4.5) as (axes,):

        def line(among: list[Procedure], errors: list[Any], name: str, **style: Any) -> Any:
            x, y = [value_of(each.first, key) for each in among], measured(measure, np.array(errors, dtype=float))
            return axes.plot(x, y, label=label(name), **style)[0] if np.isfinite(y).any() else None

        for name, among in curves.items():
            if drawn := line(among, [each.error for each in among], name, marker="o"):
                ends = (measured(measure, end) for end in np.array([each.interval for each in among], dtype=float).T)
                axes.fill_between(drawn.get_xdata(), *ends, color=drawn.get_color(), alpha=0.15, linewidth=0)
        if len(curves) == 1:
            for name, error_of in _other_errors(procedures).items():
                means = [np.array(list(map(error_of, each.results)), dtype=float).mean() for each in procedures]
                line(procedures, means, name, marker=".", linestyle="--" if name.startswith("bound") else "-")
        line(procedures, [each.baseline for each in procedures], "constant guess", color=GREY, linestyle=":")
        if spans_decades([value_of(each.first, key) for each in procedures]):
            log_axis(axes.xaxis)
        # A vacuous bound would squeeze the rest.
        worst = measure.value(2 * max(max(each.baseline, each.first.result["best"]["cv_error"]) for each in procedures))
        bottom, top = axes.get_ylim()
        axes.set_ylim((bottom, min(top, worst)) if measure.reading.rises_with_error else (max(bottom, worst), top))
        plain_ticks(axes.yaxis, measure.unit)
        axes.set(title=label(ranking.label), xlabel=label(key.rpartition(".")[2]), ylabel=label(measure.name, 50))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption = f"The winners' {measure.name} against {key}, averaged over any seeds. Dashed lines are bounds."
    if ranking.ranked:
        canvas.caption += f" A line within a band is {estimate_kind(ranking.ranked)}, with its interval."


def _other_errors(procedures: list[Procedure]) -> dict[str, Callable[[Result], float | None]]:
    def bound(name: str) -> Callable[[Result], float | None]:
        return lambda result: next((each["value"] for each in result["bounds"] if each["name"] == name), None)

    results = [result for procedure in procedures for result in procedure.results]
    # A bound on another quantity has another baseline.
    names = {each["name"] for result in results for each in result["bounds"] if each["of"] == result["loss"]}
    return {
        "on the training rows": lambda result: result["best"]["training_error"],
        "cross-validated": lambda result: result["best"]["cv_error"],
        **{f"bound: {name}": bound(name) for name in sorted(names)},
    }
