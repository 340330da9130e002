"""The candidates' errors: along each grid, and fold by fold."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from selection.core.json_values import cell_text
from selection.core.result import CandidateEntry, Result, ranked_places, winner_place
from selection.report.plots.canvas import (
    BLUE,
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
from selection.report.text import model_text, settings_text

_MOST_LINES = 6
_MOST_CANDIDATES = 15
_MOST_FOLDS = 300


def draw_grid(result: Result, tables: StoredTables, file: Path) -> None:
    by_family: dict[str, list[CandidateEntry]] = {}
    for candidate in result["candidates"]:
        by_family.setdefault(candidate["family"], []).append(candidate)
    grids = {family: candidates for family, candidates in by_family.items() if len(candidates) > 1}
    if not grids:
        return
    stored, winner = tables.read("training_errors"), result["candidates"][winner_place(result)]
    with panels(file, len(grids), 5.5 if len(grids) > 1 else 7, 3.8, across=2) as all_axes:
        for axes, (family, candidates) in zip(all_axes, grids.items(), strict=True):
            training = None if stored is None else stored["error"][stored["family"] == family].to_numpy()
            _one_grid(axes, candidates, training, winner)
            axes.set(title=label(family), ylabel=result["loss"])
            axes.legend()


def _one_grid(axes: Any, candidates: list[CandidateEntry], training: np.ndarray | None, winner: CandidateEntry) -> None:
    """The parameter with the most values is the axis, and each setting of the others is a line."""
    if len({frozenset(each["params"]) for each in candidates}) > 1:  # a list of grids has no common axis
        _side_by_side(axes, candidates, winner)
        return
    texts = pd.DataFrame([{key: repr(value) for key, value in each["params"].items()} for each in candidates])
    key = texts.nunique().idxmax()
    values = [each["params"][key] for each in candidates]
    numeric = all(isinstance(value, int | float) for value in values)
    x = np.array(values, dtype=float) if numeric else pd.factorize(texts[key])[0]
    errors, se = floats(candidates, "cv_error"), floats(candidates, "se")
    lines = np.array([settings_text({k: v for k, v in each["params"].items() if k != key}) for each in candidates])
    best_lines = list(dict.fromkeys(lines[np.argsort(errors)]))[:_MOST_LINES]
    for place, line in enumerate(best_lines):
        on, colour = np.flatnonzero(lines == line)[np.argsort(x[lines == line])], f"C{place}"
        error_band(axes, x[on], errors[on], se[on], label(line or "cv_error ± se"), colour)
        if training is not None:
            axes.plot(x[on], training[on], "--", color=colour, linewidth=1, label=None if place else "training error")
    for candidate, at, error in zip(candidates, x, errors, strict=True):
        if candidate is winner:
            mark_winner(axes, at, error)
    if not numeric:
        axes.set_xticks(x, [label(value, 14) for value in values])
    elif spans_decades(values):
        log_axis(axes.xaxis)
    elif all(isinstance(value, int) for value in values):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if spans_decades(errors.tolist(), 100):
        log_axis(axes.yaxis)
        axes.set_ylim(bottom=np.nanmin(errors) / 10)
    else:
        axes.yaxis.set_major_formatter("{x:g}")  # a common factor would be printed over the title
    axes.set_xlabel(label(key))


def _side_by_side(axes: Any, candidates: list[CandidateEntry], winner: CandidateEntry) -> None:
    best = np.sort(np.argsort(floats(candidates, "cv_error"))[:_MOST_CANDIDATES])
    shown = [candidates[place] for place in best]
    errors = floats(shown, "cv_error")
    axes.errorbar(range(len(shown)), errors, floats(shown, "se"), fmt="o", label="cv_error ± se")
    for place, candidate in enumerate(shown):
        if candidate is winner:
            mark_winner(axes, place, errors[place])
    names = [label(settings_text(each["params"]), 36) for each in shown]
    axes.set_xticks(range(len(shown)), names, rotation=30, ha="right")


def draw_fold_errors(result: Result, tables: StoredTables, file: Path) -> None:
    ranked, winner = ranked_places(result), winner_place(result)
    places = [place for rank, place in enumerate(ranked) if rank < _MOST_CANDIDATES or place == winner]
    shown = [result["candidates"][place] for place in places]
    errors = _fold_errors(shown, tables, result["cv"]["folds"])
    y, folds = np.arange(len(shown)), errors.shape[1]
    jitter = np.linspace(-0.25, 0.25, folds) if folds > 1 else np.zeros(1)
    with panels(file, height=1.6 + 0.24 * len(shown)) as (axes,):
        axes.plot(errors.ravel(), (y[:, None] + jitter).ravel(), ".", color=BLUE, alpha=0.45, label="a fold")
        axes.plot(floats(shown, "cv_error"), y, "|", color="black", markersize=13, label="cv_error")
        mark_winner(axes, result["best"]["cv_error"], places.index(winner))
        name_rows(axes, [model_text(entry) for entry in shown])
        some = f", best {len(shown)} of {len(ranked)}" if len(ranked) > len(shown) else ""
        axes.set(title=f"Fold errors by candidate{some}", xlabel=result["loss"])
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _fold_errors(candidates: list[CandidateEntry], tables: StoredTables, folds: int) -> np.ndarray:
    """(candidates, some evenly spaced folds). The table can have millions of rows, so only these are read."""
    keys = [(each["family"], cell_text(each["params"]), cell_text(each["features"])) for each in candidates]
    some_folds = list(range(0, folds, math.ceil(folds / _MOST_FOLDS)))
    wanted = [("fold", "in", some_folds), ("features", "in", [features for _, _, features in keys])]
    table = tables.read("fold_errors", filters=wanted)
    assert table is not None  # every run stores it
    errors = table.groupby(["family", "params", "features"], observed=True)["error"]
    return np.array([errors.get_group(key)[: len(some_folds)] for key in keys])  # a grid may repeat a point
