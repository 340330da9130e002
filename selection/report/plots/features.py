"""Plots of how the features were chosen: a search's path, a filter's ranking, and stability over the outer folds."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from selection.core.result import PathStep, Result
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    Canvas,
    band,
    error_axis,
    error_band,
    floats,
    label,
    labels,
    log_axis,
    mark_winner,
    name_rows,
    plain_ticks,
    spans_decades,
)
from selection.report.stored_tables import StoredTables
from selection.report.wording.measure import Measure
from selection.report.wording.models import filter_scores

_MOST_BARS = 30
_MOST_NAMED_STEPS = 45
_MOST_NAMED_CHANGES = 3


def draw_path(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw the error at each step of a feature search, with one panel for each family."""
    paths, measure = _by_family(result["path"]), Measure.of(result)
    if not paths or result["ranking"]:  # a filter's sizes are drawn beside its ranking
        return
    rows = min(max(map(len, paths.values())), _MOST_NAMED_STEPS)
    with canvas.panels(len(paths), 7 if len(paths) == 1 else 4.7, 1.3 + 0.19 * rows, across=2) as all_axes:
        for axes, (family, path) in zip(all_axes, paths.items(), strict=True):
            if axes is not all_axes[0]:
                axes.sharex(all_axes[0])
            _one_path(axes, measure, path, result)
            error_axis(axes.xaxis, measure, floats(result["path"], "cv_error"))
            axes.set_title(label(family, 24))
            axes.legend()
    what = "the feature that each step added or removed, how many were then in use"
    if not all(map(_is_of_single_moves, paths.values())):
        what = "how the best subset of each size differs from the one above, its size"
    canvas.caption = (
        f"The {result['features'].replace('_', '-')} search, from top to bottom: {what}, and the cross-validated "
        f"{measure.name} with a band of one standard error. The star is the winner."
    )


def _is_of_single_moves(path: list[PathStep]) -> bool:
    """Whether each step adds or removes one feature, as opposed to being the best subset of its size."""
    return any(step["changed"] for step in path if step["features"])


def _one_path(axes: Any, measure: Measure, path: list[PathStep], result: Result) -> None:
    best, y = result["best"], np.arange(len(path))
    middle, low, high = band(measure, path)
    axes.plot(middle, y, "o-" if len(path) <= _MOST_NAMED_STEPS else "-", color=BLUE, markersize=3.5)
    axes.fill_betweenx(y, low, high, color=BLUE, alpha=0.15, linewidth=0)
    winner = best["family"], best["features"]
    won = [at for at, step in enumerate(path) if (step["family"], step["features"]) == winner]
    if won:
        mark_winner(axes, measure.value(best["cv_error"]), won[0])
    every = math.ceil(len(path) / _MOST_NAMED_STEPS)  # a long path names some steps, always with the winner's
    named = y[(won[0] if won else 0) % every :: every]
    moves = _single_moves(path) if _is_of_single_moves(path) else _differences(path)
    axes.set_yticks(named, [f"{moves[at]}  ({len(path[at]['features'])})" for at in named])
    axes.set_ylim(len(path) - 0.4, -0.6)
    axes.axvline(measure.value(result["baseline"]["cv_error"]), color=GREY, linestyle=":", label="constant guess")


def _single_moves(path: list[PathStep]) -> list[str]:
    names = labels((step["changed"] or "" for step in path), 28)
    signs = ["+" if step["changed"] in step["features"] else "−" for step in path]
    return [f"{sign} {name}" if name else "" for sign, name in zip(signs, names, strict=True)]


def _differences(path: list[PathStep]) -> list[str]:
    """Return a label for each step: the features that came and went since the one before."""
    texts = [""]
    for before, after in pairwise(step["features"] for step in path):
        added = [f"+ {label(name, 16)}" for name in after if name not in before]
        removed = [f"− {label(name, 16)}" for name in before if name not in after]
        is_brief = len(added) + len(removed) <= _MOST_NAMED_CHANGES
        texts.append(" ".join(added + removed) if is_brief else f"{len(added)} in, {len(removed)} out")
    return texts


def draw_ranking(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw a filter's score for each feature, and beside it the error against the number of features kept."""
    ranking, best, measure = result["ranking"], result["best"], Measure.of(result)
    if not ranking:
        return
    with canvas.panels(2, 4.6, max(3.6, bars_height(len(ranking))), across=2) as (left, right):
        _, score_words, scores = filter_scores(result)
        bars(left, [each["feature"] for each in ranking], np.array(scores), best["features"])
        left.set_xlabel(score_words)
        for index, (family, steps) in enumerate(_by_family(result["path"]).items()):
            error_band(right, [len(step["features"]) for step in steps], measure, steps, label(family), f"C{index}")
        mark_winner(right, len(best["features"]), measure.value(best["cv_error"]))
        right.axhline(measure.value(result["baseline"]["cv_error"]), color=GREY, linestyle=":", label="constant guess")
        if spans_decades([len(step["features"]) for step in result["path"]]):
            log_axis(right.xaxis)
        else:
            right.xaxis.set_major_locator(MaxNLocator(integer=True))
        error_axis(right.yaxis, measure, floats(result["path"], "cv_error"))
        right.set_xlabel("features kept")
        right.legend()
    canvas.caption = (
        "Left: how much each feature says of the target, with the chosen ones in blue. "
        f"Right: the cross-validated {measure.name} by how many are kept, with a band of one standard error."
    )


def draw_stability(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    nested = result["nested"]
    if not nested or not (frequency := nested["frequency"]):
        return
    shares = floats(frequency, "share")
    if not result["path"] and len(frequency) == len(result["data"]["features"]) and (shares == 1).all():
        return  # no features were chosen
    with canvas.panels(height=bars_height(len(frequency))) as (axes,):
        bars(axes, [each["feature"] for each in frequency], shares, result["best"]["used_features"])
        axes.set(xlabel=f"share of the {len(nested['folds'])} outer folds whose winner used it", xlim=(0, 1))
    canvas.caption = "How often each feature was chosen when the whole search was repeated. The winner's are blue."
    if nested["stability"] is not None:
        canvas.caption += f" The stability is {nested['stability']:.2f}, where 1 is always the same and 0 is chance."


def _by_family(steps: list[PathStep]) -> dict[str, list[PathStep]]:
    paths: dict[str, list[PathStep]] = {}
    for step in steps:
        paths.setdefault(step["family"], []).append(step)
    return paths


def bars_height(count: int) -> float:
    return 1.1 + 0.19 * min(count, _MOST_BARS)


def bars(axes: Any, names: Sequence[str], values: np.ndarray, chosen: Collection[str], spread: Any = None) -> None:
    """Draw a horizontal bar for each of the first names, blue for the `chosen`, with whiskers of ± `spread`."""
    shown, in_winner = names[:_MOST_BARS], set(chosen)
    colours = [BLUE if name in in_winner else "#bbbbbb" for name in shown]
    whiskers = None if spread is None else spread[:_MOST_BARS]
    axes.barh(range(len(shown)), values[:_MOST_BARS], color=colours, xerr=whiskers, error_kw={"linewidth": 0.8})
    name_rows(axes, shown, 32)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    plain_ticks(axes.xaxis)
    if len(names) > len(shown):
        axes.set_title(f"first {len(shown)} of {len(names):,}")
