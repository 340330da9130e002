"""Plots of what each feature does in the winner: its importance, its effect curve, and its coefficient's path."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from selection.base.errors import counted
from selection.base.numbers import as_given, confidence
from selection.compat.stored_runs import NOT_KEPT, lacks_effects
from selection.core.estimates import best_rows
from selection.core.result import Result, fitted_target
from selection.report.plots.canvas import (
    BLUE,
    GREY,
    RED,
    Canvas,
    label,
    labels,
    log_axis,
    plain_ticks,
    spans_decades,
)
from selection.report.plots.features import bars, bars_height
from selection.report.stored_tables import NotStored, StoredTables
from selection.report.wording.measure import Measure, loss_words

_NAMED_TERMS = 10
_MOST_BARS = 15  # the table has all
_FEW_VALUES = 5
_TAIL = 0.3  # of the width that holds nine rows in ten: a curve's end that lies further out is not drawn
_OUTPUTS = {"probability": "probability", "score": "score", "label": "share predicted"}


def draw_importance(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    if (table := _explanation(result, tables, "importance")) is None:
        return
    shown, (rows, repeats) = table.head(_MOST_BARS), table.loc[0, ["rows", "repeats"]]
    has_interval = "high" in table  # since format 3
    spread = shown["high"] - shown["increase"] if has_interval else shown["sd"]
    with canvas.panels(height=bars_height(len(shown))) as (axes,):
        used = result["best"]["used_features"]
        bars(axes, shown["feature"].tolist(), shown["increase"].to_numpy(), used, spread.to_numpy())
        axes.set_xlabel(label(f"rise in {loss_words(result)}", 70))
        if Measure.of(result).reading.is_percentage:
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    whiskers = (
        f"{confidence(result['delta'])} intervals" if has_interval else f"the sd of {counted(repeats, 'shuffle')}"
    )
    canvas.caption = (
        "Permutation importance (Breiman 2001): how much worse the predictions get when one feature is shuffled, "
        f"on {rows:,} of {best_rows(result).words}, with {whiskers}."
    )
    if len(shown) < len(table):
        canvas.caption += f" These are the first {len(shown)} of {len(table):,}."
    if not set(shown["feature"]) <= set(used):
        canvas.caption += " Grey ones were used in some folds, but are not in the final model."


def draw_effects(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw each leading feature's effect curve, on one scale, so that their sizes can be compared."""
    if (table := _explanation(result, tables, "effects")) is None:
        return
    data, (output, rows) = result["data"], table.loc[0, ["output", "rows"]]
    by_feature, classes = table.groupby("feature", sort=False), table["class"].dropna().unique().tolist()
    across = 2 if len(by_feature) == 4 else 3
    with canvas.panels(len(by_feature), 2.8, 2.5, across=across, share_y=True) as all_axes:
        for place, (axes, (name, curves)) in enumerate(zip(all_axes, by_feature, strict=True)):
            lines = _one_effect(axes, str(name), curves)
            if place % across:
                axes.yaxis.set_visible(False)
            else:
                axes.set_ylabel(_OUTPUTS.get(output) or label(fitted_target(data), 24))
                axes.yaxis.set_major_locator(MaxNLocator(4))
                plain_ticks(axes.yaxis)
        if len(classes) > 1:
            axes.figure.legend(lines, labels(classes, 12), loc="lower center", ncols=len(classes))
    whose = "each class" if len(classes) > 1 else f"{data['target']} = {''.join(classes)}"
    what = f"{_OUTPUTS[output]} of {whose}" if classes else f"predicted {fitted_target(data)}"
    canvas.caption = (
        f"Effect curves of the leading features (partial dependence; Friedman 2001): the final model's mean {what} "
        f"when {rows:,} training rows are all given one value of the feature. The data's range is in brackets, and the "
        "marks along the axis cut the rows into twentieths. A curve shows what the model does, and not a cause."
    )


def _one_effect(axes: Any, name: str, curves: pd.DataFrame) -> list[Any]:
    """Draw one feature's curve for each class, or its levels' dots, and return the lines."""
    by_class = [own for _, own in curves.groupby("class", sort=False, dropna=False)]
    x, colour = by_class[0]["x"].to_numpy(), BLUE if len(by_class) == 1 else None
    if np.isnan(x).all():
        levels = labels([level or "(missing)" for level in by_class[0]["level"]], 12)
        slant = {"rotation": 40, "ha": "right"} if len(levels) * max(map(len, levels)) > 24 else {}
        axes.set_xticks(range(len(levels)), levels, **slant)
        axes.set(xlabel=label(name, 30), xlim=(-0.5, len(levels) - 0.5))
        return [axes.plot(own["effect"].to_numpy(), "o", color=colour)[0] for own in by_class]
    near = np.ones(len(x), bool)
    if len(x) > _FEW_VALUES:  # a long tail has no points, and would squeeze the rest
        near[[0, -1]] = np.diff(x)[[0, -1]] <= _TAIL * (x[-2] - x[1])
    style = "o-" if len(x) <= _FEW_VALUES else "-"
    lines = [axes.plot(x[near], own["effect"][near], style, color=colour, markersize=3)[0] for own in by_class]
    axes.plot(x[near], np.full(near.sum(), 0.02), "|", color=GREY, transform=axes.get_xaxis_transform())
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=bool((x == x.round()).all())))
    plain_ticks(axes.xaxis)
    axes.set_xlabel(f"{label(name, 30)}\n({as_given(x[0])} to {as_given(x[-1])})")
    return lines


def _explanation(result: Result, tables: StoredTables, name: str) -> pd.DataFrame | None:
    """Return the table `importance` or `effects`; None if the run has no choice of features to explain."""
    if len(result["data"]["features"]) < 2 or not result["best"]["used_features"]:
        return None
    if (table := tables.read(name)) is not None:
        return table
    is_old = lacks_effects(result) or result["evaluates"]
    raise NotStored(NOT_KEPT if is_old else "the loss is undefined on the rows, or the model refuses altered ones")


def draw_coefficient_path(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    best = result["best"]
    tried = sum(each["family"] == best["family"] for each in result["candidates"])
    if not result["coefficients"] or tried < 3 or len(result["data"]["classes"] or ()) > 2:
        return
    if (table := tables.read("coefficient_path")) is None:
        why = "it needs an estimator without steps, a numeric grid, and refits that are quick"
        raise NotStored(tables.absence(result) or why)
    key = table["parameter"][0]
    paths = table.groupby(["value", "term"])["coefficient"].first().unstack()  # (the parameter's values, terms)
    at_winner = paths.loc[best["params"][key]].abs().sort_values(ascending=False, kind="stable")
    named = at_winner.index[at_winner > 0][:_NAMED_TERMS]
    with canvas.panels(width=8) as (axes,):
        if len(others := paths.columns.difference(named)):
            axes.plot(paths.index, paths[others].to_numpy(), color="#cccccc", linewidth=0.8)
        lines = [axes.plot(paths.index, paths[term], color=f"C{index}")[0] for index, term in enumerate(named)]
        lines.append(axes.axvline(best["params"][key], color=RED, linestyle=":"))
        if spans_decades(np.asarray(paths.index).tolist()):
            log_axis(axes.xaxis)
        plain_ticks(axes.yaxis)
        axes.set(xlabel=label(key), ylabel="coefficient, per standard deviation")
        axes.legend(lines, [*labels(named, 32), "winner"], loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption = (
        f"The coefficients of {best['family']} along its grid, refitted on all selection rows, "
        "per standard deviation of each column. The winner's largest are named."
    )
