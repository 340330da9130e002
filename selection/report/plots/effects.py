"""Plots of what each feature does in the winner: its permutation importance, and its coefficient along the grid."""

import numpy as np
import pandas as pd

from selection.base.errors import counted
from selection.core.estimates import OWN_FOLDS, best_rows
from selection.core.result import Result
from selection.report.plots.canvas import RED, Canvas, NotStored, label, labels, log_axis, plain_ticks, spans_decades
from selection.report.plots.features import bars, bars_height
from selection.report.stored_tables import StoredTables
from selection.report.wording.measure import Measure, loss_words

_NAMED_TERMS = 10


def draw_importance(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    source = best_rows(result)
    if source is OWN_FOLDS:
        raise NotStored("it needs rows that had no say in the choice, from test.fraction=0.2 or cv@outer=kfold")
    if not result["best"]["used_features"]:
        return
    if result["estimate"] and result["estimate"]["error"] is None:
        raise NotStored(f"the loss is undefined on {source.words}")
    table = _stored(result, tables, "importance", "it would have taken long, or the model refuses shuffled rows")
    with canvas.panels(height=bars_height(len(table))) as (axes,):
        names, increase, sd = table["feature"].tolist(), table["increase"].to_numpy(), table["sd"].to_numpy()
        bars(axes, names, increase, result["best"]["used_features"], sd)
        axes.set_xlabel(label(f"rise in {loss_words(result)}", 70))
        if Measure.of(result).reading.is_percentage:
            axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    rows, repeats = table.loc[0, ["rows", "repeats"]]
    shuffles = f"the mean and sd of {repeats} shuffles" if repeats > 1 else "one shuffle"
    canvas.caption = (
        f"Permutation importance (Breiman 2001): how much worse the predictions get when one feature is shuffled; "
        f"{shuffles}, on {counted(rows, 'row')} of {source.words}. "
        "Features that stand in for each other can all look unimportant."
    )
    if not set(names) <= set(result["best"]["used_features"]):
        canvas.caption += " Grey ones were used in some folds, but are not in the final model."


def draw_coefficient_path(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    best = result["best"]
    tried = sum(each["family"] == best["family"] for each in result["candidates"])
    if not result["coefficients"] or tried < 3 or len(result["data"]["classes"] or ()) > 2:
        return
    why = "it needs an estimator without steps, a numeric grid, and refits that are quick"
    table = _stored(result, tables, "coefficient_path", why)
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


def _stored(result: Result, tables: StoredTables, name: str, why_not: str) -> pd.DataFrame:
    """Return a table that the run stored, or raise `NotStored` with the reason that it did not."""
    table = tables.read(name)
    if table is None:
        raise NotStored(tables.absence(result) or why_not)
    return table
