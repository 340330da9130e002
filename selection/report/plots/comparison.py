"""A comparison of runs as a plot."""

from pathlib import Path
from typing import Any

import numpy as np

from selection.core.result import Comparison, Result
from selection.report.comparison import run_label
from selection.report.plots.canvas import BLUE, GREY, RED, label, log_axis, name_rows, panels, spans_decades
from selection.report.ranking import bound_value, comparable_error

_MOST_PLOTTED = 40


def draw_comparison(compared: Comparison, results: list[Result], file: Path) -> None:
    """Curves where one numeric setting varies, such as data.rows; else one row per run."""
    varying = {key for entry in compared["runs"] for key in entry["settings"]} - {"seed"}
    key = varying.pop() if len(varying) == 1 else ""
    values = [entry["settings"].get(key) for entry in compared["runs"]]
    values = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if key and all(type(value) in (int, float) for value in values):
        _curves(key, np.array(values, dtype=float), results, file)
    else:
        _rows(compared, results, file)


def _curves(key: str, x: np.ndarray, results: list[Result], file: Path) -> None:
    series: dict[str, list[Any]] = {
        "training error": [result["best"]["training_error"] for result in results],
        "cv_error": [result["best"]["cv_error"] for result in results],
        "nested error": [result["nested"]["error"] if result["nested"] else None for result in results],
        "baseline": [result["baseline"]["cv_error"] for result in results],
    }
    errors = {
        bound["name"]
        for result in results
        for bound in result["bounds"]
        if bound["of"] == result["loss"]  # a bound on another quantity has another baseline
    }
    series |= {f"bound: {name}": [bound_value(result, name) for result in results] for name in sorted(errors)}
    steps = np.unique(x)
    with panels(file, width=8, height=4.5) as (axes,):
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
        axes.set(title=f"Errors and bounds against {label(key)}", xlabel=label(key), ylabel=results[0]["loss"])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _rows(compared: Comparison, results: list[Result], file: Path) -> None:
    entries, results = compared["runs"][:_MOST_PLOTTED], results[:_MOST_PLOTTED]
    nested = compared["ranked_by"] != "cv_error"
    pairs = {row: entry["paired"] for row, entry in enumerate(entries) if entry["paired"]}
    with panels(file, 2 if pairs else 1, 6, 1.4 + 0.3 * len(entries), across=2) as (axes, *right):
        se = np.array(
            [each["nested"]["se"] if nested and each["nested"] else each["best"]["se"] for each in results], dtype=float
        )
        axes.errorbar(
            [comparable_error(result, nested) for result in results], range(len(results)), xerr=se, fmt="o", color=BLUE
        )
        name_rows(axes, [f"#{row + 1} {run_label(entry)}" for row, entry in enumerate(entries)], 44)
        axes.set(
            title=f"{compared['ranked_by']} ± se", xlabel=", ".join(dict.fromkeys(result["loss"] for result in results))
        )
        for panel in right:
            places = {entry["run_id"]: row + 1 for row, entry in enumerate(entries)}
            for row, pair in pairs.items():
                colour = RED if pair["differs"] else BLUE
                panel.plot([pair["low"], pair["high"]], [row, row], color=colour)
                panel.plot(pair["difference"], row, "o", color=colour)
            panel.axvline(0, color=GREY, linestyle=":")
            name_rows(
                panel,
                [f"#{row + 1} − #{places[pairs[row]['with']]}" if row in pairs else "" for row in range(len(entries))],
            )
            panel.set(title="Paired differences (red: they differ)", xlabel="difference in error")
