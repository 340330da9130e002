"""How the features were chosen: a search's path, a filter's ranking, and their stability."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from selection.core.result import Frequency, PathStep, RankedFeature, Result
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    band_floor,
    error_band,
    floats,
    label,
    log_axis,
    mark_winner,
    name_rows,
    panels,
    spans_decades,
)
from selection.report.tables import StoredTables

_MOST_BARS = 30
_MOST_NAMED_STEPS = 45


def draw_path(result: Result, tables: StoredTables, file: Path) -> None:
    paths = _by_family(result["path"])
    if not paths or result["ranking"]:  # a filter's sizes are drawn beside its ranking
        return
    rows = min(max(map(len, paths.values())), _MOST_NAMED_STEPS)
    with panels(file, len(paths), 7, 1.3 + 0.19 * rows, across=2) as all_axes:
        for axes, (family, path) in zip(all_axes, paths.items(), strict=True):
            _one_path(axes, path, result)
            title = f"{label(family, 24)}: {result['features']} search"
            axes.set(title=title, xlabel=result["loss"], ylabel="step (features)")
            axes.legend()


def _one_path(axes: Any, path: list[PathStep], result: Result) -> None:
    best, errors, se, y = result["best"], floats(path, "cv_error"), floats(path, "se"), np.arange(len(path))
    style = "o-" if len(path) <= _MOST_NAMED_STEPS else "-"
    axes.plot(errors, y, style, color=BLUE, markersize=3.5, label="cv_error ± se")
    axes.fill_betweenx(y, band_floor(errors, se), errors + se, color=BLUE, alpha=0.15, linewidth=0)
    won = [
        at for at, step in enumerate(path) if (step["family"], step["features"]) == (best["family"], best["features"])
    ]
    if won:
        mark_winner(axes, best["cv_error"], won[0])
    every = math.ceil(len(path) / _MOST_NAMED_STEPS)  # a long path names some steps, always with the winner's
    named = y[(won[0] if won else 0) % every :: every]
    axes.set_yticks(named, [_step_text(path[at]) for at in named])
    axes.set_ylim(len(path) - 0.4, -0.6)
    axes.axvline(result["baseline"]["cv_error"], color=GREY, linestyle=":", label="baseline")
    if spans_decades(errors.tolist(), 100):
        log_axis(axes.xaxis)


def _step_text(step: PathStep) -> str:
    move = ""
    if step["changed"]:
        sign = "+" if step["changed"] in step["features"] else "−"
        move = f"{sign} {label(step['changed'], 32)}"
    return f"{move}  ({len(step['features'])})"


def draw_ranking(result: Result, tables: StoredTables, file: Path) -> None:
    ranking, best = result["ranking"], result["best"]
    if not ranking:
        return
    height = max(3.8, 1.3 + 0.19 * min(len(ranking), _MOST_BARS))
    with panels(file, 2, 5.8, height, across=2) as (left, right):
        _bars(left, ranking, "bits", best["features"], "Mutual information (blue: chosen)")
        left.set_xlabel("bits")
        for place, (family, steps) in enumerate(_by_family(result["path"]).items()):
            sizes = [len(step["features"]) for step in steps]
            errors, se = floats(steps, "cv_error"), floats(steps, "se")
            error_band(right, sizes, errors, se, f"{label(family)} ± se", f"C{place}")
        mark_winner(right, len(best["features"]), best["cv_error"])
        right.axhline(result["baseline"]["cv_error"], color=GREY, linestyle=":", label="baseline")
        if spans_decades([len(step["features"]) for step in result["path"]]):
            log_axis(right.xaxis)
        else:
            right.xaxis.set_major_locator(MaxNLocator(integer=True))
        right.set(title="cv_error against k", xlabel="k", ylabel=result["loss"])
        right.legend()


def draw_stability(result: Result, tables: StoredTables, file: Path) -> None:
    nested = result["nested"]
    if not nested or not result["path"]:  # without a path, no features were chosen
        return
    index = "" if nested["stability"] is None else f": {nested['stability']:.2f}"
    title = f"Feature stability{index} (blue: in the winner)"
    with panels(file, height=1.5 + 0.19 * min(len(nested["frequency"]), _MOST_BARS)) as (axes,):
        _bars(axes, nested["frequency"], "share", result["best"]["features"], title)
        axes.set(xlabel=f"share of the {len(nested['folds'])} outer folds that chose it", xlim=(0, 1))


def _by_family(steps: list[PathStep]) -> dict[str, list[PathStep]]:
    paths: dict[str, list[PathStep]] = {}
    for step in steps:
        paths.setdefault(step["family"], []).append(step)
    return paths


def _bars(axes: Any, entries: Sequence[RankedFeature | Frequency], key: str, chosen: list[str], title: str) -> None:
    shown, in_winner = entries[:_MOST_BARS], set(chosen)
    colours = [BLUE if entry["feature"] in in_winner else "#bbbbbb" for entry in shown]
    axes.barh(range(len(shown)), floats(shown, key), color=colours)
    name_rows(axes, [entry["feature"] for entry in shown])
    if len(entries) > len(shown):
        title += f"\nfirst {len(shown)} of {len(entries):,}"
    axes.set_title(title)
