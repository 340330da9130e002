"""Plots of the winner: its estimates and bounds, its curve, its margins, and what chance would give."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from selection.base.errors import counted
from selection.core.estimates import estimates_in
from selection.core.losses import LOSSES
from selection.core.result import Result, fitted_target
from selection.report.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Canvas,
    dots,
    label,
    labels,
    measured,
    name_rows,
    plain_ticks,
)
from selection.report.stored_tables import NotStored, StoredTables
from selection.report.wording.finding import p_text, shuffle_words
from selection.report.wording.measure import Measure
from selection.report.wording.models import model_words, settings_words
from selection.theory.surrogates import surrogate_losses


@dataclass(frozen=True)
class _Bar:
    name: str
    value: float
    colour: str
    baseline: float | None  # of the same quantity, on the same rows
    remark: str = ""  # why it is of no use


def draw_bounds(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw errors and bounds as bars. Each quantity has a panel, so no bar is beside a baseline in other units."""
    quantities = _bars_by_quantity(result)
    heights = [1.1 + 0.3 * len(bars) for bars in quantities.values()]
    with canvas.panels(len(quantities), height=sum(heights) / len(heights), height_ratios=heights) as all_axes:
        for axes, (quantity, bars) in zip(all_axes, quantities.items(), strict=True):
            _draw_bars(axes, bars)
            axes.set_xlabel(label(quantity, 70))
        all_axes[0].set_title(f"Errors and upper bounds (δ = {result['delta']})")
        all_axes[0].legend(loc="lower right", bbox_to_anchor=(1, 0.98))


def _draw_bars(axes: Any, bars: list[_Bar]) -> None:
    values, rows = [bar.value for bar in bars], range(len(bars))
    baselines = np.array([bar.baseline for bar in bars], dtype=float)
    reference = np.fmax.reduce([*baselines, min(values)])
    edge = min(max(*values, reference), 3 * reference) or 1.0  # a vacuous bound would dwarf the rest
    drawn = axes.barh(rows, np.minimum(values, edge), color=[bar.colour for bar in bars], height=0.6)
    for patch in (patch for patch, bar in zip(drawn, bars, strict=True) if bar.remark):
        patch.set(facecolor="none", edgecolor=GREY, hatch="///")
    axes.bar_label(drawn, [f"→ {value:.4g}" if value > edge else f"{value:.4g}" for value in values], padding=3)
    axes.plot(baselines, rows, "|", color=RED, markersize=20, markeredgewidth=2, label="baseline")
    name_rows(axes, [f"{bar.name}: {bar.remark}" if bar.remark else bar.name for bar in bars], 60)
    axes.set_xlim(min(0, *values) * 1.22, max(edge, 0) * 1.22)


def _bars_by_quantity(result: Result) -> dict[str, list[_Bar]]:
    """Return the bars, grouped by what they measure, such as the loss or the clipped loss."""
    on_folds = result["baseline"]["cv_error"]
    errors = [_Bar("cv_error (optimistic)", result["best"]["cv_error"], GREY, on_folds)]
    for kind, part in reversed(estimates_in(result).items()):
        errors.append(_Bar(f"{kind} error", part["error"] or 0.0, GREY, part.get("baseline_error", on_folds)))
    quantities = {result["loss"]: errors}
    for bound in result["bounds"]:
        of = bound["of"] or ""
        if bound["value"] is not None and of.partition(" ")[0] in LOSSES:  # a dimension or a residual is no error
            colour = GREEN if bound["kind"] == "guarantee" else ORANGE
            remark = "not to be relied on" if "warning" in bound else "says nothing" if bound["vacuous"] else ""
            bar = _Bar(f"{bound['name']} ({bound['kind']})", bound["value"], colour, bound["baseline"], remark)
            quantities.setdefault(of, []).append(bar)
    return quantities


def draw_fit(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw the curve of a winner that uses one numeric feature, over its training rows."""
    fit, ends = tables.read("fit"), tables.read("fit_ends")
    best, classes = result["best"], result["data"]["classes"]
    if fit is None:
        is_a_curve = len(best["features"]) == 1 and best["features"][0] not in result["data"]["categorical"]
        if is_a_curve and (reason := tables.absence(result)):
            raise NotStored(reason)
        return
    rows, curve = fit[fit["part"] == "rows"], fit[fit["part"] == "curve"]
    with canvas.panels() as (axes,):
        if classes:
            axes.set_yticks(range(len(classes)), labels(classes, 20))
        dots(axes, rows["x"], rows["y"])
        axes.plot(curve["x"], curve["y"], color=RED, label="winner", zorder=3)
        if ends is not None:
            _draw_grid_ends(axes, ends)
        axes.set(
            title=label(model_words(best), 70),
            xlabel=label(best["features"][0], 70),
            ylabel=label(fitted_target(result["data"]), 45),
        )
    canvas.caption = "The winner's curve, over the rows that it was fitted on."
    if ends is not None:
        canvas.caption += " Dashed curves are of the ends of its family's grid."


def _draw_grid_ends(axes: Any, ends: pd.DataFrame) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(low - (high - low) / 5, high + (high - low) / 5)  # fixed now, as an overfitted curve can go anywhere
    for (end, params), curve in ends.groupby(["end", "params"], sort=False):
        name = label(f"{end}: {settings_words(json.loads(params))}", 40)
        axes.plot(curve["x"], curve["y"], "--", color=GREY if end == "simplest" else ORANGE, label=name)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)


def draw_surrogates(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw the 0-1, hinge and logistic losses over a histogram of the training rows' margins."""
    stored, risks = tables.read("margins"), result["surrogates"]
    if stored is None or risks is None:
        return
    margins = stored["margin"].to_numpy()
    line = np.linspace(min(margins.min(), -1.5), max(np.quantile(margins, 0.95), 2.5), 400)
    with canvas.panels() as (axes,):
        counts = axes.twinx()
        counts.hist(margins, bins=40, range=(line[0], line[-1]), color=GREY, alpha=0.25, histtype="stepfilled")
        counts.set(ylabel="training rows", ylim=(0, counts.get_ylim()[1] * 1.25))  # room for the legend
        for (name, losses), colour in zip(surrogate_losses(line).items(), (RED, BLUE, GREEN), strict=True):
            axes.plot(line, losses, color=colour, label=f"{name}: training risk {risks[name]:.4g}")
        axes.set(title="Losses over the observed margins", xlabel="margin y·f(x)", ylabel="loss", ylim=(0, None))
        axes.legend(loc="upper right")


def draw_permutation(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw a histogram of the errors on shuffled targets, with a line at the true target's."""
    if not (test := result["permutation"]) or (stored := tables.read("permutations")) is None:
        return
    measure = Measure.of(result)
    errors = measured(measure, stored["cv_error"].dropna())
    with canvas.panels(height=3.2) as (axes,):
        bins = min(40, 2 + len(errors) // 4)
        axes.hist(errors, bins, color=GREY, alpha=0.6, label=counted(test["count"], "shuffle"))
        axes.axvline(measure.value(result["best"]["cv_error"]), color=BLUE, label=f"the true target, {p_text(test)}")
        axes.set(xlabel=label(f"the winner's cross-validated {measure.name}", 60), ylabel="shuffles")
        plain_ticks(axes.xaxis, measure.unit)
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.margins(y=0.3)  # room for the legend
        axes.legend(loc="upper center", ncols=2)
    canvas.caption = f"What the whole selection reaches by chance, with {shuffle_words(test)}."
