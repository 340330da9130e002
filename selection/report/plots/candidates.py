"""Plots of the candidates' cross-validation errors: along each family's grid, and fold by fold."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from selection.core.result import CandidateEntry, Result, ranked_places, winner_place
from selection.report.plots.canvas import (
    GREY,
    RED,
    Canvas,
    band,
    dots,
    error_axis,
    error_band,
    floats,
    label,
    labels,
    log_axis,
    mark_winner,
    measured,
    name_rows,
    plain_ticks,
    spans_decades,
)
from selection.report.stored_tables import StoredTables
from selection.report.wording.measure import Measure, loss_words
from selection.report.wording.models import model_words, settings_words

_MOST_LINES = 6
_MOST_SIDE_BY_SIDE = 8
_MOST_CANDIDATES = 15
_MOST_FOLDS = 300


def draw_grid(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    """Draw one panel for each family that has a grid, with the error against a parameter."""
    by_family: dict[str, list[CandidateEntry]] = {}
    for candidate in result["candidates"]:
        by_family.setdefault(candidate["family"], []).append(candidate)
    grids = {family: candidates for family, candidates in by_family.items() if len(candidates) > 1}
    if not grids:
        return
    stored = tables.read("training_errors")
    winner = result["candidates"][winner_place(result)]
    measure = Measure.of(result)
    across = 2 if len(grids) == 4 else min(len(grids), 3)
    width, height = (7, 3.8) if across == 1 else (8.4 / across, 3.2)
    with canvas.panels(len(grids), width, height, across, share_y=True) as panels:
        for index, (axes, (family, candidates)) in enumerate(zip(panels, grids.items(), strict=True)):
            training = None if stored is None else stored["error"][stored["family"] == family].to_numpy()
            _one_grid(axes, measure, candidates, training, winner)
            axes.axhline(measure.value(result["best"]["cv_error"]), color=GREY, linestyle=":", linewidth=1)
            axes.set_title(label(family, 28))
            axes.tick_params(labelleft=index % across == 0)
        is_cut = _one_scale(panels[::across], measure, result, [each for grid in grids.values() for each in grid])
        panels[0].figure.legend(handles=_grid_key(stored is not None), loc="lower center", ncols=4)
    canvas.caption = (
        f"Cross-validated {measure.name} along each grid, on one scale, with a band of one standard error. "
        "The star and the dotted line mark the winner. All of it is on the rows that chose the winner."
    )
    if any(map(_is_sparse, grids.values())):
        canvas.caption += " A sparse grid is shown as dots, along the parameter that goes most with the error."
    if stored is not None:
        canvas.caption += " Dashed lines are on the training rows."
    if is_cut:
        canvas.caption += " Candidates that are far worse than a constant guess lie off the scale."


def _grid_key(has_training: bool) -> list[Any]:
    """Return the legend's entries for what all panels share. A panel's own legend names its colours."""
    training = Line2D([], [], color="C0", linestyle="--", linewidth=1, label="on the training rows")
    return [
        Line2D([], [], color="C0", marker="o", markersize=3, label="cross-validated"),
        Patch(color="C0", alpha=0.15, label="± one standard error"),
        *([training] if has_training else []),
        Line2D([], [], color=GREY, linestyle=":", marker="*", markersize=11, mfc=RED, mec=RED, label="the winner"),
    ]


def _one_scale(left_panels: list[Any], measure: Measure, result: Result, shown: list[CandidateEntry]) -> bool:
    """Set the shared error axis, without huge errors that would flatten the rest. Return whether any is cut off."""
    errors, best = floats(shown, "cv_error"), result["best"]["cv_error"]
    cutoff = max(result["baseline"]["cv_error"] or best, best)
    cutoff += 0.5 * abs(cutoff)
    kept = [best, *errors[errors <= cutoff]]
    for axes in left_panels:
        error_axis(axes.yaxis, measure, kept)
    axes, is_cut = left_panels[0], bool((errors > cutoff).any())
    if axes.get_yscale() == "log":
        axes.set_ylim(measure.value(min(kept)) / 3, measure.value(max(kept)) * 1.5)
    elif is_cut:
        axes.set_ylim(sorted(measured(measure, [min(0, best - abs(best)), cutoff])))
    return is_cut


def _one_grid(
    axes: Any, measure: Measure, candidates: list[CandidateEntry], training: np.ndarray | None, winner: CandidateEntry
) -> None:
    """Draw one family: the parameter with the most values is the axis, and each setting of the others is a line."""
    if len({frozenset(each["params"]) for each in candidates}) > 1:  # a list of grids has no common axis
        _side_by_side(axes, measure, candidates, winner)
        return
    if _is_sparse(candidates):
        _scattered(axes, measure, candidates, winner)
        return
    texts = _as_texts(candidates)
    key = texts.nunique().idxmax()
    values = [each["params"][key] for each in candidates]
    numeric = all(isinstance(value, int | float) for value in values)
    x = np.array(values, dtype=float) if numeric else pd.factorize(texts[key])[0]
    lines = np.array([settings_words({k: v for k, v in each["params"].items() if k != key}) for each in candidates])
    best_lines = list(dict.fromkeys(lines[np.argsort(floats(candidates, "cv_error"))]))[:_MOST_LINES]
    for index, (line, name) in enumerate(zip(best_lines, labels(best_lines, 30), strict=True)):
        on = np.flatnonzero(lines == line)[np.argsort(x[lines == line])]  # its candidates, from left to right
        colour = f"C{index}"
        error_band(axes, x[on], measure, [candidates[at] for at in on], name or None, colour)
        if training is not None:
            axes.plot(x[on], measured(measure, training[on]), "--", color=colour, linewidth=1)
    for candidate, at in zip(candidates, x, strict=True):
        if candidate is winner:
            mark_winner(axes, at, measured(measure, winner["cv_error"])[0])
    if not numeric:
        axes.set_xticks(x, labels(values, 18), rotation=20, ha="right")
    elif spans_decades(values):
        log_axis(axes.xaxis)
    elif all(isinstance(value, int) for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set_xlabel(label(key))
    if axes.get_legend_handles_labels()[0]:
        axes.legend()


def _as_texts(candidates: list[CandidateEntry]) -> pd.DataFrame:
    return pd.DataFrame([{key: repr(value) for key, value in each["params"].items()} for each in candidates])


def _is_sparse(candidates: list[CandidateEntry]) -> bool:
    """Whether most combinations of their values are absent, as in a sampled grid, so that few share a line."""
    texts = _as_texts(candidates)
    return not texts.isna().any(axis=None) and 2 * len(texts) <= math.prod(map(int, texts.nunique()))


def _scattered(axes: Any, measure: Measure, candidates: list[CandidateEntry], winner: CandidateEntry) -> None:
    """Draw every candidate as a dot, against the numeric parameter that is most rank-correlated with the error."""
    numbers = pd.DataFrame([each["params"] for each in candidates]).select_dtypes("number").dropna(axis=1)
    numbers = numbers.loc[:, numbers.nunique() > 1]
    errors = pd.Series(floats(candidates, "cv_error"))
    if numbers.empty:
        _side_by_side(axes, measure, candidates, winner)
        return
    key = numbers.rank().corrwith(errors.rank()).abs().fillna(0).idxmax()
    dots(axes, numbers[key].to_numpy(), measured(measure, errors.to_numpy()), "a candidate")
    if any(each is winner for each in candidates):
        mark_winner(axes, winner["params"][key], measured(measure, winner["cv_error"])[0])
    if spans_decades(numbers[key].tolist()):
        log_axis(axes.xaxis)
    axes.set_xlabel(label(key))
    axes.legend()


def _side_by_side(axes: Any, measure: Measure, candidates: list[CandidateEntry], winner: CandidateEntry) -> None:
    """Draw the best few candidates next to each other, each labelled with its settings."""
    best = np.sort(np.argsort(floats(candidates, "cv_error"))[:_MOST_SIDE_BY_SIDE])
    shown = [candidates[index] for index in best]
    middle, low, high = band(measure, shown)
    axes.vlines(range(len(shown)), low, high)
    axes.plot(middle, "o")
    for index, candidate in enumerate(shown):
        if candidate is winner:
            mark_winner(axes, index, middle[index])
    names = labels((settings_words(each["params"]) for each in shown), 30)
    axes.set_xticks(range(len(shown)), names, rotation=30, ha="right", fontsize=7)


def draw_fold_errors(result: Result, tables: StoredTables, canvas: Canvas) -> None:
    ranked, winner = ranked_places(result), winner_place(result)
    indices = [index for rank, index in enumerate(ranked) if rank < _MOST_CANDIDATES or index == winner]
    shown = [result["candidates"][index] for index in indices]
    count = result["cv"]["folds"]
    errors = np.array(tables.fold_errors(shown, range(0, count, math.ceil(count / _MOST_FOLDS))))
    y, folds = np.arange(len(shown)), errors.shape[1]
    jitter = np.linspace(-0.25, 0.25, folds) if folds > 1 else np.zeros(1)
    with canvas.panels(height=1.6 + 0.24 * len(shown)) as (axes,):
        dots(axes, errors.ravel(), (y[:, None] + jitter).ravel(), "a fold")
        axes.plot(floats(shown, "cv_error"), y, "|", color="black", markersize=13, label="all folds")
        mark_winner(axes, result["best"]["cv_error"], indices.index(winner), "winner")
        name_rows(axes, [model_words(entry) for entry in shown])
        some = f", best {len(shown)} of {len(ranked)}" if len(ranked) > len(shown) else ""
        axes.set(title=f"Fold errors by candidate{some}", xlabel=label(loss_words(result), 60))
        axes.xaxis.set_major_locator(MaxNLocator(5))
        plain_ticks(axes.xaxis)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
