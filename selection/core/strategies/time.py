"""Train on the past, and score on what follows."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import TimeSeriesSplit

from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.strategies.base import FoldCount, Sample, Strategy


@dataclass(frozen=True)
class TimeOrder(Strategy):
    name = "time"
    time_ordered = True

    folds: int = config_key(FoldCount, 5)

    def make_folds(self, sample: Sample) -> Folds:
        sample.check_fold_count(self.folds, most=sample.units - 1)  # the first block only trains
        place = np.arange(sample.rows) if sample.groups is None else groups_by_last_row(sample.groups)
        splits = (
            (np.flatnonzero(place <= past[-1]), np.flatnonzero(np.isin(place, block)))
            for past, block in TimeSeriesSplit(self.folds).split(np.empty(sample.units))
        )
        return Folds.of(sample.rows, splits, scheme=Scheme.ROLLING_ORIGIN)


def groups_by_last_row(groups: np.ndarray) -> np.ndarray:
    """For each row, its group's place when groups are ordered by their last row."""
    _, from_end, codes = np.unique(groups[::-1], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(-from_end))[codes][::-1]
