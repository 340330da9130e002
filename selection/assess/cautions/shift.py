"""A caution for test rows that differ from the training rows, as another cohort or a later time does.

Each column is cut into shares: those of its levels, or those that are missing, or beyond a quartile. A column has
shifted if one of its shares has, by more than chance and by enough to matter.
"""

import numpy as np
import pandas as pd
from scipy import special

from selection.assess.study import Study
from selection.base.errors import listing
from selection.base.numbers import percent, rounded
from selection.core.table import as_table
from selection.data.dataset import Rows

_BY_CHANCE = 0.01  # in any column
_MATERIAL = 0.2  # Cohen's h: 10 points near a half, and from 2% to 6%
_MOST_FEATURES, _MOST_ROWS = 200, 20_000
_MOST_NAMED = 3


def shift(study: Study) -> str | None:
    data, test, problem = study.data, study.test_predictions, study.problem
    is_random = data.dataset.test is None and not study.options.time_ordered  # then they differ only by chance
    if not test or not data.test_rows or is_random:
        return None
    labels = None if problem.classes is None else list(map(str, problem.classes))
    target = f"log({data.dataset.target})" if data.dataset.transform else data.dataset.target
    columns = [(target, problem.fit_y, test.y, labels)]
    if not problem.table.is_sparse:
        before, after = problem.table, as_table(data.test_rows.X, problem.table.levels)
        for at in study.screen[0][:_MOST_FEATURES].tolist():
            pair = before.values[problem.folds.fit_rows, at], after.values[:, at]
            columns.append((data.dataset.features[at], *pair, after.levels.get(at)))
    shifts = [_shift_in(*column) for column in columns]
    se = np.sqrt(1 / _units(data.used) + 1 / _units(data.test_rows))
    least = max(_MATERIAL, -special.ndtri(_BY_CHANCE / 2 / sum(shares for _, shares, _ in shifts)) * se)
    found = [text for size, _, text in [shifts[0], *sorted(shifts[1:], reverse=True)] if size > least]
    if not found:
        return None
    return (
        f"The test rows differ from the training rows in {listing(found, _MOST_NAMED)}. The test error is that on rows "
        "like them, where the cross-validated errors and their bounds do not hold. Say so when you report it."
    )


def _units(rows: Rows) -> int:
    return len(rows) if rows.groups is None else len(pd.unique(rows.groups))


def _shift_in(name: str, before: np.ndarray, after: np.ndarray, levels: list[str] | None) -> tuple[float, int, str]:
    """Return the largest change in a column's shares, as Cohen's h; their number; and that change in words."""
    samples = [values[:: 1 + len(values) // _MOST_ROWS] for values in (before, after)]
    if levels is None:
        known = samples[0][~np.isnan(samples[0])]
        cuts = np.quantile(known, [0.25, 0.5, 0.75], method="lower") if len(known) else np.array([])
        events = ["missing", *(f"{side} {rounded(cut)}" for side in ("below", "above") for cut in cuts)]
        cuts = cuts[:, None]
        then, now = (np.mean([np.isnan(values), *(values < cuts), *(values > cuts)], axis=1) for values in samples)
    else:
        events = [repr(level) if level else "missing" for level in levels]
        then, now = (np.bincount(values.astype(int), minlength=len(levels)) / len(values) for values in samples)
    sizes = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
    at = len(sizes) - 1 - int(sizes[::-1].round(9).argmax())  # of two classes, the second is the one that people name
    return sizes[at], len(sizes), f"{name!r} ({events[at]} in {percent(now[at])} of them, against {percent(then[at])})"
