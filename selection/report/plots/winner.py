"""The winner: its estimates and bounds, its curve, and its margins."""

from pathlib import Path

import numpy as np

from selection.core.losses import LOSSES
from selection.core.result import Result, estimated_errors
from selection.report.plots.canvas import BLUE, GREEN, GREY, ORANGE, RED, label, name_rows, panels
from selection.report.tables import StoredTables
from selection.report.text import model_text
from selection.theory.surrogates import surrogate_losses


def draw_bounds(result: Result, tables: StoredTables, file: Path) -> None:
    names, values, colours = zip(*_errors_and_bounds(result), strict=True)
    baseline = result["baseline"]["cv_error"]
    edge = min(max(*values, baseline), 3 * max(baseline, values[0])) or 1.0  # a vacuous bound would dwarf the rest
    with panels(file, height=1.4 + 0.3 * len(names)) as (axes,):
        bars = axes.barh(range(len(names)), np.minimum(values, edge), color=colours, height=0.6)
        axes.bar_label(bars, [f"→ {value:.4g}" if value > edge else f"{value:.4g}" for value in values], padding=3)
        axes.axvline(baseline, color=RED, linestyle=":", label=f"baseline {baseline:.4g}")
        name_rows(axes, names, 44)
        axes.set(title=f"Errors and upper bounds (δ = {result['delta']})", xlabel=result["loss"], xlim=(0, edge * 1.22))
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.98))


def _errors_and_bounds(result: Result) -> list[tuple[str, float, str]]:
    """Each bar's name, value and colour."""
    bars = [("cv_error (optimistic)", result["best"]["cv_error"], GREY)]
    bars += [(f"{kind} error", error or 0.0, GREY) for kind, error in estimated_errors(result).items()]
    for bound in result["bounds"]:
        of, _, clipped = (bound["of"] or "").partition(" ")
        if bound["value"] is None or of not in LOSSES:  # a dimension or a residual is no error
            continue
        remark = ""
        if clipped:
            remark = ", clipped loss"
        elif of != result["loss"]:
            remark = f", of {of}"
        colour = GREEN if bound["kind"] == "guarantee" else ORANGE
        bars.append((f"{bound['name']} ({bound['kind']}{remark})", bound["value"], colour))
    return bars


def draw_fit(result: Result, tables: StoredTables, file: Path) -> None:
    fit, best, classes = tables.read("fit"), result["best"], result["data"]["classes"]
    if fit is None:
        return
    rows, curve = fit[fit["part"] == "rows"], fit[fit["part"] == "curve"]
    with panels(file) as (axes,):
        if classes:
            axes.set_yticks(range(len(classes)), [label(name, 20) for name in classes])
        axes.plot(rows["x"], rows["y"], ".", color=BLUE, alpha=0.45)
        axes.plot(curve["x"], curve["y"], color=RED)
        axes.set(
            title=label(model_text(best), 70),
            xlabel=label(best["features"][0], 70),
            ylabel=label(result["data"]["target"], 45),
        )


def draw_surrogates(result: Result, tables: StoredTables, file: Path) -> None:
    stored, risks = tables.read("margins"), result["surrogates"]
    if stored is None or risks is None:
        return
    margins = stored["margin"].to_numpy()
    line = np.linspace(min(margins.min(), -1.5), max(np.quantile(margins, 0.95), 2.5), 400)
    with panels(file) as (axes,):
        counts = axes.twinx()
        counts.hist(margins, bins=40, range=(line[0], line[-1]), color=GREY, alpha=0.25, histtype="stepfilled")
        counts.set(ylabel="training rows", ylim=(0, counts.get_ylim()[1] * 1.25))  # room for the legend
        for (name, losses), colour in zip(surrogate_losses(line).items(), (RED, BLUE, GREEN), strict=True):
            axes.plot(line, losses, color=colour, label=f"{name}: training risk {risks[name]:.4g}")
        axes.set(title="Losses over the observed margins", xlabel="margin y·f(x)", ylabel="loss", ylim=(0, None))
        axes.legend(loc="upper right")
