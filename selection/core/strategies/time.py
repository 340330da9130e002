"""The strategy for rows in time order: train on the past, and score on what follows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.model_selection import TimeSeriesSplit

from selection.base.errors import SelectionError, counted
from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy


@dataclass(frozen=True)
class TimeOrder(Strategy):
    """Rolling-origin folds, as TimeSeriesSplit's. Training skips the last `gap` rows, and takes at most `window`."""

    name = "time"
    time_ordered = True

    folds: int = config_key(FoldCount, 5)
    gap: int = config_key(Annotated[int, Field(ge=0)], 0)
    window: int | None = config_key(Annotated[int, Field(ge=2)])

    @property
    def rows_left_out(self) -> int:
        return self.gap

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        details = [f"{self.folds} consecutive blocks, each predicted from earlier rows"]
        if unit == "group":
            details = [f"{self.folds} blocks of whole groups, each predicted from the groups that ended before them"]
        if self.window:
            details.append(f"on at most the latest {self.window:,} rows")
        if self.gap:
            details.append(f"with a gap of {counted(self.gap, 'row')}")
        return f"rolling-origin cross-validation ({', '.join(details)}; Tashman 2000)"

    def make_folds(self, sample: Sample) -> Folds:
        sample.check_fold_count(self.folds, most=sample.units - 1)  # the first block only trains
        time = np.arange(sample.rows) if sample.groups is None else groups_by_last_row(sample.groups)
        splits = (
            (self._training(np.flatnonzero(time <= past[-1]), sample), np.flatnonzero(np.isin(time, block)))
            for past, block in TimeSeriesSplit(self.folds).split(np.empty(sample.units))
        )
        return Folds.of(sample.rows, splits, scheme=Scheme.ROLLING_ORIGIN, window=self.window)

    def _training(self, past: np.ndarray, sample: Sample) -> np.ndarray:
        end = len(past) - self.gap
        if end < 1:
            raise SelectionError(
                f"{sample.section}.gap={self.gap} leaves the first fold none of its {len(past):,} training rows. "
                f"Lower it, or {sample.section}.folds."
            )
        return past[max(0, end - (self.window or end)) : end]


def groups_by_last_row(groups: np.ndarray) -> np.ndarray:
    """Return, for each row, its group's rank when groups are ordered by their last row."""
    _, from_end, codes = np.unique(groups[::-1], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(-from_end))[codes][::-1]
