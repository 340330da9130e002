"""A caution for test rows that differ from the training rows, as another cohort or a later time does.

A column has shifted if one of its `ColumnShares` has, by more than chance and by enough to matter.
"""

import numpy as np
from scipy import special

from selection.assess.scored_model import ScoredModel
from selection.assess.stats.column_shares import ColumnShares
from selection.base.errors import listing
from selection.base.numbers import percent
from selection.core.table import as_table

_BY_CHANCE = 0.01  # in any column
_MATERIAL = 0.2  # Cohen's h: 10 points near a half, and from 2% to 6%
_MOST_NAMED = 3


def shift(study: ScoredModel) -> str | None:
    rows, test = study.data.test_rows, study.test_predictions
    is_random = study.data.dataset.test is None and not study.options.time_ordered  # then they differ only by chance
    if not test or not rows or is_random:
        return None
    target, *features = study.training_shares
    pairs = [(target, target.in_rows(test.y, target.levels, rows.units))]
    for then in features:
        table = as_table(rows.X[[then.name]], {0: then.levels} if then.levels else {})
        pairs.append((then, then.in_rows(table.values[:, 0], table.levels.get(0), rows.units)))
    shifts = [_largest_change(*pair) for pair in pairs]
    se = np.sqrt(1 / target.units + 1 / rows.units)
    least = max(_MATERIAL, -special.ndtri(_BY_CHANCE / 2 / sum(len(now.shares) for _, now in pairs)) * se)
    found = [text for size, text in [shifts[0], *sorted(shifts[1:], reverse=True)] if size > least]
    if not found:
        return None
    return (
        f"The test rows differ from the training rows in {listing(found, _MOST_NAMED)}. The test error is that on rows "
        "like them, where the cross-validated errors and their bounds do not hold. Say so when you report it."
    )


def _largest_change(before: ColumnShares, after: ColumnShares) -> tuple[float, str]:
    """Return the largest change in a column's shares: as Cohen's h, and in words."""
    now = np.array(after.shares)
    then = np.pad(before.shares, (0, len(now) - len(before.shares)))  # for new levels
    sizes = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
    at = len(sizes) - 1 - int(sizes[::-1].round(9).argmax())  # of two classes, the second is the one that people name
    return sizes[at], f"{after.name!r} ({after.events[at]} in {percent(now[at])} of them, against {percent(then[at])})"
