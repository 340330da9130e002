"""The curves of a winner that uses one numeric feature: its own, and those at the two ends of its grid."""

import math

import numpy as np
import pandas as pd

from selection.assess.study import Study
from selection.base.errors import SelectionError, without_notices
from selection.core.json_values import json_text, params_as_json
from selection.engines.work import fit_seconds

_MOST_ROWS = 2_000
_CURVE_POINTS = 300


def winners_curve(study: Study) -> pd.DataFrame | None:
    """Return `x` and `y` of some training rows and of the winner's curve, told apart by `part`. A class is its code."""
    if (x := _only_feature(study)) is None:
        return None
    line = _evenly_across(x)
    fitted = study.model.predict(line[:, None])
    if study.problem.classes is not None:
        fitted = pd.Index(study.problem.classes).get_indexer(fitted)
    every = math.ceil(len(x) / _MOST_ROWS)
    rows = pd.DataFrame({"part": "rows", "x": x[::every], "y": study.problem.fit_y[::every]})
    return pd.concat([rows, pd.DataFrame({"part": "curve", "x": line, "y": fitted})], ignore_index=True)


def curves_at_grid_ends(study: Study) -> pd.DataFrame | None:
    """Return the curves of the simplest and the most flexible setting of a regression winner's family.

    Beside the winner's, they show under- and overfitting. An end that won is left out.
    """
    winner, grid = study.selection.winner, study.selection.winner.path.grid
    if study.problem.class_count or grid.unordered_parameters or (x := _only_feature(study)) is None:
        return None
    ends = {"simplest": grid.simplest_first[0], "most flexible": grid.simplest_first[-1]}
    ends = {end: point for end, point in ends.items() if point != winner.point}
    if not ends or sum(fit_seconds(study.problem, grid.only(ends.values()))) > study.seconds_for_refits:
        return None
    line, curves = _evenly_across(x), []
    for end, point in ends.items():
        try:
            with without_notices():  # of a model that nobody will use
                fitted = study.selection.refit(point=point).predict(line[:, None])
        except (SelectionError, ValueError):  # the run already names a candidate that fails
            continue
        params = json_text(params_as_json(grid.points[point]))
        curves.append(pd.DataFrame({"end": end, "params": params, "x": line, "y": fitted}))
    return pd.concat(curves, ignore_index=True) if curves else None


def _only_feature(study: Study) -> np.ndarray | None:
    """Return the winner's one numeric feature on its training rows; None if it uses anything else."""
    chosen = study.problem.table.narrowed(study.selection.winner.subset)
    if chosen.features != 1 or chosen.levels or chosen.is_sparse or np.isnan(chosen.values).all():
        return None
    return chosen.values[study.problem.folds.fit_rows, 0]


def _evenly_across(x: np.ndarray) -> np.ndarray:
    return np.linspace(np.nanmin(x), np.nanmax(x), _CURVE_POINTS)
