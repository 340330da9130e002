"""The strategy for rows in time order: train on the past, and score on what follows."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from selection.base.errors import SelectionError, counted, notice
from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy


@dataclass(frozen=True)
class TimeOrder(Strategy):
    """Rolling-origin folds: TimeSeriesSplit's, of the distinct times.

    Training skips the last `gap` rows, and takes at most `window`.
    """

    name = "time"
    time_ordered = True

    folds: int = config_key(FoldCount, 5)
    gap: int = config_key(Annotated[int, Field(ge=0)], 0)
    window: int | None = config_key(Annotated[int, Field(ge=2)])

    @property
    def rows_left_out(self) -> int:
        return self.gap

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        details = [f"{counted(folds['folds'], 'consecutive block')}, each predicted from earlier rows"]
        if unit == "group":
            blocks = counted(folds["folds"], "block")
            details = [f"{blocks} of whole groups, each predicted from the groups that ended before them"]
        if self.window:
            details.append(f"on at most the latest {self.window:,} rows")
        if self.gap:
            details.append(f"with a gap of {counted(self.gap, 'row')}")
        return f"rolling-origin cross-validation ({', '.join(details)}; Tashman 2000)"

    def make_folds(self, sample: Sample) -> Folds:
        sample.check_fold_count(self.folds, most=sample.units - 1)  # the first block only trains
        moment = moments(sample.rows, sample.times, sample.groups)
        count = int(moment.max()) + 1
        folds = self._folds_for(count, sample.section)
        size = count // (folds + 1)  # as in TimeSeriesSplit, which refuses a single fold
        splits = (
            (self._training(np.flatnonzero(moment < first), sample), (moment >= first) & (moment < first + size))
            for first in range(count - folds * size, count, size)
        )
        return Folds.of(sample.rows, splits, scheme=Scheme.ROLLING_ORIGIN, window=self.window)

    def _folds_for(self, times: int, section: str) -> int:
        if times < 2:
            raise SelectionError(
                f"{section}=time needs two times, but these rows share one. Give data.time a finer column too, "
                "or set fewer rows aside (test.fraction, outer.folds)."
            )
        most = max(times - (2 if section == "outer" else 1), 1)  # an outer fold's training rows are split again
        if most < self.folds:
            notice(f"{section}.folds is {self.folds}, but rows of one time stay together, so there are fewer folds.")
        return min(self.folds, most)

    def _training(self, past: np.ndarray, sample: Sample) -> np.ndarray:
        end = len(past) - self.gap
        if end < 1:
            raise SelectionError(
                f"{sample.section}.gap={self.gap} leaves the first fold none of its {len(past):,} training rows. "
                f"Lower it, or {sample.section}.folds."
            )
        return past[max(0, end - (self.window or end)) : end]


def moments(rows: int, times: np.ndarray | None, groups: np.ndarray | None) -> np.ndarray:
    """Return the rank of each row's time, which no split may divide. A group's rows all have the time of its last."""
    time = np.arange(rows) if times is None else times
    if groups is not None:
        time = pd.Series(time).groupby(groups).transform("max").to_numpy()
    return np.unique(time, return_inverse=True)[1]
