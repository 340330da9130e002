"""A caution for a final model that shoots off just beyond the range of its data, which no held-out row can show.

Of n + 1 rows, each is as likely to be the most extreme in a feature. So one new row in n + 1 lies beyond
each end, by about as much as the outermost rows lie apart. The model is asked for such rows, and charged
for how much faster it moves there than a line through the whole range of the targets would.
"""

import warnings

import numpy as np

from selection.assess.study import Study
from selection.core.losses.base import RowLoss
from selection.core.table import FeatureTable

_TAIL_ROWS = 5  # the outermost rows, whose mean excess over the next row is the unit of `_STEPS`
_MOST_FEATURES = 50
_STEPS = np.array([0, 0.5, 1.5, 2.5, 3.5])  # in mean excesses of the tail, which is taken to be exponential
_CHANCES = -np.diff(np.exp([0, 0, -1, -2, -3, -np.inf]))  # of each step, for a row beyond the end
_MATERIAL = 0.1  # of the winner's error: less added error gets no caution
_NEARLY_EXACT = 0.05  # of the baseline's error


def steep_beyond_the_data(study: Study) -> str | None:
    """Return a warning if such rows would add much to a regression's error, naming the feature that adds most."""
    loss, y = study.loss, study.problem.fit_y
    table = study.training_table
    if study.problem.class_count or table.is_sparse or not isinstance(loss, RowLoss):
        return None
    numeric = [feature for feature in range(table.features) if feature not in table.levels]
    beyond = {feature: _beyond(table.values, feature) for feature in numeric[:_MOST_FEATURES]}
    probes = {feature: rows for feature, rows in beyond.items() if rows is not None}
    features = list(probes)
    if not features:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            outside = FeatureTable(np.vstack(list(probes.values())), table.levels)
            predicted = np.ravel(study.model[-1].predict(study.model[0].encode(outside))).astype(float)
    except Exception:  # a user's estimator may refuse such rows in any way, and then gives no extreme prediction
        return None
    predicted = predicted.reshape(len(features), 2, len(_STEPS))  # (features, ends, steps)
    moved = np.array([probes[feature][:, feature] for feature in features]).reshape(predicted.shape)
    spans = moved[:, 1, 0] - moved[:, 0, 0]
    allowed_change = np.ptp(y) * np.abs(moved - moved[:, :, :1]) / spans[:, None, None]
    nearest_allowed = np.clip(predicted, predicted[:, :, :1] - allowed_change, predicted[:, :, :1] + allowed_change)
    excess = loss.per_row(nearest_allowed.ravel(), predicted.ravel()).reshape(predicted.shape)
    added = np.nan_to_num(excess @ _CHANCES).sum(axis=1) / (len(y) + 1)  # to the true error, by each feature
    # A model that is nearly exact may well follow a steep trend.
    if added.sum() <= _MATERIAL * max(study.selection.winner.error, _NEARLY_EXACT * study.scoring.baseline):
        return None
    (name,) = study.data.names((study.selection.winner.subset[features[int(added.argmax())]],))
    return (
        f"The winner extrapolates wildly just beyond the range of {name!r}, and the interval does not cover such "
        "rows. Predict only within the range, or take a tamer model (rule=one_se, a lower degree)."
    )


def _beyond(values: np.ndarray, feature: int) -> np.ndarray | None:
    """Return the rows lowest and highest in a feature, each moved outwards by `_STEPS`. None if it has few values."""
    column = values[:, feature]
    known = np.flatnonzero(~np.isnan(column))
    if len(known) <= 2 * _TAIL_ROWS or np.ptp(column[known]) == 0:
        return None
    ends = []
    for sign in (-1, 1):
        outward = sign * column[known]
        tail = np.sort(np.partition(outward, -_TAIL_ROWS - 1)[-_TAIL_ROWS - 1 :])
        rows = np.tile(values[known[outward.argmax()]], (len(_STEPS), 1))
        rows[:, feature] += sign * (tail[1:] - tail[0]).mean() * _STEPS
        ends.append(rows)
    return np.vstack(ends)
