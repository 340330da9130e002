"""A comparison as text, and as a plot."""

from pathlib import Path
from typing import Any

import numpy as np

from selection.base.errors import listing
from selection.report.ranking import bound_value, caveat, comparable_error, ranked_lines
from selection.report.text import for_terminal, number, settings_text

Result = dict[str, Any]
_MOST_PLOTTED = 40


def _name(entry: dict[str, Any]) -> str:
    short = {
        key: Path(value).name if key.endswith("path") and value else value for key, value in entry["settings"].items()
    }
    return settings_text(short).replace("'", "") or str(entry["name"])


def comparison_text(compared: dict[str, Any], results: list[Result]) -> str:
    entries = compared["runs"]
    places = {entry["run_id"]: f"#{place}" for place, entry in enumerate(entries, start=1)}
    lines = ranked_lines(
        [(f"{places[entry['run_id']]} {_name(entry)}", result) for entry, result in zip(entries, results, strict=True)]
    )
    lines.append(caveat(results, compared["ranked_by"]))
    if pairs := [(entry, entry["paired"]) for entry in entries if entry["paired"]]:
        lines += [
            "",
            f"Paired differences, with approximate {100 * (1 - compared['delta']):g}% intervals and Holm's p:",
        ]
        lines += [
            f"  {places[entry['run_id']]} − {places[pair['with']]}: {number(pair['difference'])} "
            f"({number(pair['low'])} to {number(pair['high'])}) on the {pair['folds']} folds, "
            f"p = {pair['p_holm']:.2g}: {'they differ' if pair['differs'] else 'they cannot be told apart'}"
            for entry, pair in pairs
        ]
        if any(pair["folds"] == "cv" for _, pair in pairs):
            lines.append(
                "On the cv folds, the run that chose among more candidates is flattered; cv@outer=kfold avoids that."
            )
    reasons: dict[str, list[str]] = {}
    for entry in entries:
        if entry["unpaired"]:
            reasons.setdefault(entry["unpaired"], []).append(places[entry["run_id"]])
    lines += [f"{listing(runs, 20)} cannot be paired with #1: {reason}." for reason, runs in reasons.items()]
    return for_terminal("\n".join(lines))


def draw_comparison(compared: dict[str, Any], results: list[Result], file: Path) -> None:
    """Curves where one numeric setting varies, such as data.rows; else one row per run."""
    varying = {key for entry in compared["runs"] for key in entry["settings"]}
    key = next(iter(others)) if len(others := varying - {"seed"}) == 1 else None
    values = [entry["settings"].get(key) for entry in compared["runs"]]
    values = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if key and all(type(value) in (int, float) for value in values):
        _curves(key, np.array(values, dtype=float), results, file)
    else:
        _rows(compared, results, file)


def _curves(key: str, x: np.ndarray, results: list[Result], file: Path) -> None:
    from selection.report.canvas import GREY, label, log_axis, panels, spans_decades

    series = {
        "training error": [result["best"]["training_error"] for result in results],
        "cv_error": [result["best"]["cv_error"] for result in results],
        "nested error": [result["nested"] and result["nested"]["error"] for result in results],
        "baseline": [result["baseline"]["cv_error"] for result in results],
    }
    errors = {
        bound["name"]
        for result in results
        for bound in result["bounds"]
        if (bound["of"] or "").startswith(result["loss"])
    }
    series |= {f"bound: {name}": [bound_value(result, name) for result in results] for name in sorted(errors)}
    steps = np.unique(x)
    with panels(file, width=8, height=4.5) as (axes,):
        for name, values in series.items():
            y = np.ma.masked_invalid(np.array(values, dtype=float))
            if y.count():
                style = (
                    {"color": GREY, "linestyle": ":"}
                    if name == "baseline"
                    else {"marker": ".", "linestyle": "--" if name.startswith("bound") else "-"}
                )
                axes.plot(
                    steps,
                    [y[x == step].mean() if y[x == step].count() else np.nan for step in steps],
                    label=name,
                    **style,
                )
        if spans_decades(steps.tolist()):
            log_axis(axes.xaxis)
        axes.set_ylim(0, min(axes.get_ylim()[1], 2 * max(*series["baseline"], *series["cv_error"])))
        axes.set(title=f"Errors and bounds against {label(key)}", xlabel=label(key), ylabel=results[0]["loss"])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _rows(compared: dict[str, Any], results: list[Result], file: Path) -> None:
    from selection.report.canvas import BLUE, GREY, RED, name_rows, panels

    entries, results, nested = (
        compared["runs"][:_MOST_PLOTTED],
        results[:_MOST_PLOTTED],
        compared["ranked_by"] != "cv_error",
    )
    pairs = {row: entry["paired"] for row, entry in enumerate(entries) if entry["paired"]}
    with panels(file, 1 + bool(pairs), 6, 1.4 + 0.3 * len(entries), across=2) as (axes, *right):
        se = np.array([result["nested" if nested else "best"]["se"] for result in results], dtype=float)
        axes.errorbar(
            [comparable_error(result, nested) for result in results], range(len(results)), xerr=se, fmt="o", color=BLUE
        )
        name_rows(axes, [f"#{row + 1} {_name(entry)}" for row, entry in enumerate(entries)], 44)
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
