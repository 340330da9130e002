"""Plots of the winner's held-out predictions: ROC, precision-recall, calibration, confusion, residuals, forecast."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from scipy import special
from sklearn import metrics

from selection.base.numbers import confidence
from selection.core.result import Result, fitted_target
from selection.report.held_out import HeldOut
from selection.report.plots.canvas import BLUE, GREY, ORANGE, Canvas, dots, label, labels, plain_ticks
from selection.report.stored_tables import StoredTables
from selection.report.wording.metrics import metric_text

_MOST_CLASSES = 20
_MOST_POINTS = 2_000
_BINS = 10
_SQUARE: dict[str, Any] = {"width": 4.2, "height": 3.9}


def draw_roc(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    def curve(is_class: Any, score: Any, weights: Any) -> tuple[Any, Any]:
        false_positive_rate, true_positive_rate, _ = metrics.roc_curve(is_class, score, sample_weight=weights)
        return false_positive_rate, true_positive_rate

    if result["data"]["classes"]:
        held_out = HeldOut.of(result, tables)
        with canvas.panels(**_panel_size(held_out)) as (axes,):
            axes.plot([0, 1], [0, 1], ":", color=GREY)
            _curves(axes, held_out, curve, "auc", "AUC", "default")
            axes.set(xlabel="false alarms (1 − specificity)", ylabel="found (sensitivity)")
        canvas.caption = f"ROC curve {_curves_subject(held_out)}. The dotted line is chance."


def draw_precision_recall(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    def curve(is_class: Any, score: Any, weights: Any) -> tuple[Any, Any]:
        precision, recall, _ = metrics.precision_recall_curve(is_class, score, sample_weight=weights)
        return recall, precision

    if result["data"]["classes"]:
        held_out, positive = HeldOut.of(result, tables), result["data"]["positive"]
        with canvas.panels(**_panel_size(held_out)) as (axes,):
            if positive is not None:
                axes.axhline(np.average(held_out.rows["y"] == positive, weights=held_out.weights), ls=":", color=GREY)
            _curves(axes, held_out, curve, "average_precision", "average precision", "steps-post")
            axes.set(xlabel="found (recall)", ylabel="right when flagged (precision)")
        chance = "" if positive is None else " The dotted line is chance."
        canvas.caption = f"Precision-recall curve {_curves_subject(held_out)}.{chance}"


def _panel_size(held_out: HeldOut) -> dict[str, Any]:
    """Return the size of a square panel, with room for a legend if there are several curves."""
    return _SQUARE if len(held_out.scores()) == 1 else _SQUARE | {"width": 6}


def _curves_subject(held_out: HeldOut) -> str:
    data, scores = held_out.result["data"], held_out.scores()
    whose = "each class against the rest" if data["positive"] is None else f"{data['target']} = {data['positive']}"
    if data["positive"] is None and len(scores) < len(held_out.classes):
        whose += f" (the {len(scores)} most frequent)"
    return f"for {whose}, {held_out.where}"


def _curves(axes: Any, held_out: HeldOut, curve: Callable[..., Any], metric: str, name: str, style: str) -> None:
    """Draw `curve` for each scored class against the rest, with the run's `metric` as the title."""
    scores, lines = held_out.scores(), []
    for of_class, score in scores.items():
        x, y = curve(held_out.rows["y"] == of_class, score, held_out.weights)
        kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).round().astype(int))
        lines += axes.plot(x[kept], y[kept], drawstyle=style, color=BLUE if len(scores) == 1 else None)
    if len(scores) > 1:
        axes.legend(lines, labels(scores, 28), loc="upper left", bbox_to_anchor=(1, 1))
    if (value := (held_out.result["metrics"] or {}).get(metric)) is not None:
        axes.set_title(f"{'mean ' if len(scores) > 1 else ''}{name} {metric_text(metric, value)}")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def draw_calibration(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw the observed share of a class against its predicted probability, in bins of equal width."""
    if not result["data"]["classes"]:
        return
    held_out, positive, delta = HeldOut.of(result, tables), result["data"]["positive"], result["delta"]
    y, probabilities = held_out.rows["y"], held_out.probabilities
    if positive is None:
        probability = probabilities.max(axis=1)
        happened = probabilities.idxmax(axis=1) == y.map("probability_{}".format)
    else:
        probability, happened = probabilities[f"probability_{positive}"], y == positive
    weights = pd.Series(1.0, y.index) if held_out.weights is None else held_out.weights
    terms = pd.DataFrame(
        {"predicted": probability * weights, "happened": happened * weights, "all": weights, "squares": weights**2}
    )
    sums = terms.groupby(np.minimum(probability * _BINS, _BINS - 1).astype(int)).sum().query("all > 0")
    x, share = sums["predicted"] / sums["all"], sums["happened"] / sums["all"]
    trials = sums["all"] ** 2 / sums["squares"] / held_out.repeats  # Kish's effective number
    hits, misses = share * trials, (1 - share) * trials
    low = special.betaincinv(hits, misses + 1, delta / 2).fillna(0)  # Clopper and Pearson's limits
    high = special.betaincinv(hits + 1, misses, 1 - delta / 2).fillna(1)
    with canvas.panels(**_SQUARE) as (axes,):
        axes.plot([0, 1], [0, 1], ":", color=GREY)
        axes.plot(x, share, "o-", color=BLUE, markersize=4)
        axes.vlines(x, low, high, color=BLUE, alpha=0.4)
        axes.set(xlabel="predicted probability", ylabel="observed share", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    whose = "the likeliest class" if positive is None else f"{result['data']['target']} = {positive}"
    canvas.caption = (
        f"Calibration for {whose}, {held_out.where}. True probabilities lie on the dotted line. "
        f"The bars are {confidence(delta)} intervals, were the rows independent."
    )


def draw_decision_curve(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    data = result["data"]
    if len(data["classes"] or ()) != 2:
        return
    held_out = HeldOut.of(result, tables)
    highest = np.clip(held_out.probabilities[f"probability_{data['positive']}"].max() * 1.1, 0.05, 0.99)
    found = held_out.by_threshold(np.linspace(0, highest, 100))
    prevalence = found["net benefit"].iloc[0] or 1
    with canvas.panels(**_SQUARE) as (axes,):
        axes.plot(found.index, found["net benefit"], color=BLUE, label="the model")
        axes.plot(found.index, found["net benefit of flagging all"], "--", color=ORANGE, label="flag all")
        axes.axhline(0, color=GREY, linestyle=":", label="flag none")
        axes.set(
            xlabel="threshold", ylabel="net benefit", xlim=(0, highest), ylim=(-0.2 * prevalence, 1.1 * prevalence)
        )
        axes.legend(loc="upper right")
    canvas.caption = (
        f"Decision curve for {data['target']} = {data['positive']}, {held_out.where}. The model is of use at the "
        "thresholds where it lies above both other lines."
    )


def draw_confusion(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    if not (classes := result["data"]["classes"]):
        return
    held_out = HeldOut.of(result, tables)
    y, predicted = held_out.rows["y"], held_out.rows["prediction"]
    shown = classes if len(classes) <= _MOST_CLASSES else held_out.classes[:_MOST_CLASSES]
    counts = pd.crosstab(y, predicted).reindex(index=shown, columns=shown, fill_value=0).to_numpy()
    shares = counts / np.maximum(y.value_counts().reindex(shown, fill_value=0).to_numpy(), 1)[:, None]
    names = labels(shown, 22)
    side = max(3.9, 1.8 + 0.32 * len(shown)) + 0.06 * max(max(map(len, names)) - 10, 0)
    with canvas.panels(width=side + 0.3, height=side) as (axes,):
        axes.pcolormesh(*[np.arange(len(shown) + 1) - 0.5] * 2, shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            if count or len(shown) < 6:
                colour = "white" if shares[row, column] > 0.55 else "black"
                size = 10 if len(shown) < 6 else 7
                axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=size)
        slant = {"rotation": 40, "ha": "right"} if max(map(len, names)) * len(names) > 8 * side else {}
        axes.set_xticks(range(len(shown)), names, **slant)
        axes.set_yticks(range(len(shown)), names)
        axes.set(xlabel="predicted", ylabel="true", ylim=(len(shown) - 0.5, -0.5))
    canvas.caption = f"Confusion matrix {held_out.where}: counts of rows, shaded by their share of the true class."
    if len(shown) < len(classes):
        canvas.caption += f" Only the {len(shown)} most frequent classes are shown."
    if held_out.repeats > 1:
        canvas.caption += " A row counts each time that it was held out."


def draw_residuals(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    data = result["data"]
    if data["classes"]:
        return
    held_out = HeldOut.of(result, tables)
    rows, every = held_out.rows, math.ceil(len(held_out.rows) / _MOST_POINTS)
    misses = (rows["y"] - rows["prediction"]).abs()
    shown = rows.loc[rows.index[::every].union(misses.nlargest(20).index)]  # a sample must not hide the worst
    y, predicted = shown["y"], shown["prediction"]
    target = _target(result)
    with canvas.panels(2, across=2, width=4.2, height=3.6) as (left, right):
        dots(left, predicted, y)
        left.axline((y.mean(), y.mean()), slope=1, color=GREY, linestyle=":")
        left.set_ylabel(f"observed {target}")
        dots(right, predicted, y - predicted)
        right.axhline(0, color=GREY, linestyle=":")
        right.set_ylabel("observed − predicted")
        for axes in (left, right):
            axes.set_xlabel(f"predicted {target}")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(5))
                plain_ticks(axis)
    canvas.caption = (
        f"Predictions and residuals {held_out.where}. A curve in the residuals is a pattern that is missed."
    )
    if every > 1:
        canvas.caption += f" One row in {every} is shown, with the worst misses."


def draw_forecast(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    data = result["data"]
    if data["classes"] or result["baseline"]["last_value_error"] is None:  # only folds in time order have that
        return
    held_out = HeldOut.of(result, tables)
    rows = held_out.rows.tail(_MOST_POINTS)
    with canvas.panels(width=8.4, height=3) as (axes,):
        axes.plot(rows["y"].to_numpy(), color=GREY, linewidth=0.7, label="observed")
        axes.plot(rows["prediction"].to_numpy(), color=BLUE, linewidth=0.9, label="predicted")
        axes.set(xlabel="held-out rows, in time order", ylabel=_target(result))
        plain_ticks(axes.yaxis)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    canvas.caption = f"Predictions through time, {held_out.where}."
    if len(rows) < len(held_out.rows):
        canvas.caption += f" The latest {len(rows):,} rows are shown."


def _target(result: Result) -> str:
    return label(fitted_target(result["data"]), 28)
