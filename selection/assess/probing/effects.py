"""Effect curves, or partial dependence (Friedman 2001): the mean prediction when all rows get one value of a feature.

A number's curve is taken at evenly spaced quantiles of the training rows, from the least value to the greatest.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.assess.probing import workload
from selection.assess.probing.altered_rows import column_of, outputs_with
from selection.core.outputs import model_output, reported_outputs
from selection.core.problem import Problem
from selection.core.result import Direction
from selection.core.table import FeatureTable

_MOST_LEVELS = 12
_MOST_CLASSES = 10
_TURN = 0.25  # of a smoothed curve's longest rise or fall: a move the other way that is as long makes it mixed


@dataclass(frozen=True)
class Effects:
    curves: pd.DataFrame | None  # of the leading features: feature, class, x or level, effect, output, rows
    directions: dict[str, Direction | None]


def effects_of(
    model: Pipeline, problem: Problem, positive: int | None, features: dict[int, str], curve_rows: int
) -> Effects:
    """Return the effects of the named `features`, which come the most important first."""
    table = problem.table.narrowed(tuple(model[0].subset)).taking(problem.folds.fit_rows)
    columns = {name: model[0].subset.index(feature) for feature, name in features.items()}
    output, shown = reported_outputs(model, problem.class_count)[-1], _classes_shown(problem, positive)
    ask = partial(_response, problem=problem, shown=shown)
    names = list(columns)
    sizes = [
        (names[: workload.DRAWN], curve_rows, workload.DRAWN_POINTS),
        (names[workload.DRAWN :], workload.ROUGH_ROWS, workload.ROUGH_POINTS),
    ]
    curves: list[pd.DataFrame] = []
    directions: dict[str, Direction | None] = {}
    for some, rows, points in sizes:
        grids = {name: _grid(table, columns[name], points) for name in some}
        changes = [(columns[name], value) for name, grid in grids.items() for value in pd.unique(grid)]
        if not changes:
            continue
        sample, counts = _spread_over_target(problem, rows)
        try:
            means = iter(np.average(outputs_with(model, table.taking(sample), changes, ask), axis=1, weights=counts))
        except Exception:  # a user's estimator may refuse rows that we made up, in any way
            return Effects(None, {})
        for name, grid in grids.items():
            place, x = pd.factorize(grid)
            effect, levels = np.array([next(means) for _ in x]), table.levels.get(columns[name])
            directions[name] = None if levels or len(shown) > 1 or not len(x) else direction(effect[place, 0])
            if len(directions) <= workload.DRAWN and len(x):
                at = {"x": np.nan, "level": [levels[int(code)] for code in x]} if levels else {"x": x, "level": None}
                for code, own in zip(shown, effect.T, strict=True):
                    label = None if problem.classes is None else str(problem.classes[code])
                    curves.append(pd.DataFrame({"feature": name, "class": label, **at, "effect": own}))
    if not curves:
        return Effects(None, directions)
    return Effects(
        pd.concat(curves, ignore_index=True).assign(output=output, rows=min(curve_rows, table.rows)), directions
    )


def direction(curve: np.ndarray) -> Direction | None:
    """Return which way a curve at even quantiles goes, once it is smoothed over a quarter of the rows. None if flat."""
    window = len(curve) // 4 | 1
    smooth = np.convolve(curve, np.ones(window) / window, "valid")
    rise, fall = (smooth - np.minimum.accumulate(smooth)).max(), (np.maximum.accumulate(smooth) - smooth).max()
    if not max(rise, fall) > 1e-12 * np.abs(curve).max():
        return None
    if min(rise, fall) >= _TURN * max(rise, fall):
        return "mixed"
    return "up" if rise > fall else "down"


def _grid(table: FeatureTable, column: int, points: int) -> np.ndarray:
    """Return a category's most frequent codes, or a number's quantiles, which may repeat."""
    values = column_of(table, column)
    if column in table.levels:
        return pd.Series(values).value_counts().index.to_numpy()[:_MOST_LEVELS]
    known = values[~np.isnan(values)]
    return np.quantile(known, np.linspace(0, 1, points), method="nearest") if len(known) else known


def _spread_over_target(problem: Problem, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return training rows and their weights: all, or so many at even quantiles of the target, which vary little."""
    weights = np.ones(len(problem.fit_y)) if problem.fit_weights is None else problem.fit_weights
    if count >= len(weights):
        return np.arange(len(weights)), weights
    order = np.argsort(problem.fit_y, kind="stable")
    places = np.searchsorted(weights[order].cumsum(), (np.arange(count) + 0.5) / count * weights.sum())
    rows, counts = np.unique(order[places], return_counts=True)
    return rows, counts


def _classes_shown(problem: Problem, positive: int | None) -> list[int]:
    """Return the code of the positive class, or else of the most frequent. A regression has one output."""
    if positive is not None or not problem.class_count:
        return [positive or 0]
    return sorted(np.argsort(-np.bincount(problem.fit_y), kind="stable")[:_MOST_CLASSES].tolist())


def _response(estimator: Any, X: Any, problem: Problem, shown: list[int]) -> np.ndarray:
    """Return (rows, shown): the predicted number; or each class's probability, or its score, or if it is predicted."""
    output = reported_outputs(estimator, problem.class_count)[-1]
    found = model_output(estimator, X, output, problem.classes)
    if output == "probability":
        return found[:, shown]
    if output == "label":
        return np.asarray(found[:, None] == shown, dtype=float)
    return -found[:, None] if output == "score" and shown == [0] else found[:, None]
