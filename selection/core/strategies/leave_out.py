"""Strategies that leave out one row or one group at a time, or spread the groups over folds of even size."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy, with_merged_folds


@dataclass(frozen=True)
class LeaveOneOut(Strategy):
    """One fold for each row, or for each group if there are groups."""

    name = "loo"
    independent_rows = True

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        kind = "one" if unit == "row" else "one-group"
        return with_merged_folds(f"leave-{kind}-out cross-validation", units, folds)

    def make_folds(self, sample: Sample) -> Folds:
        if sample.groups is None:
            return Folds.leave_one_out(sample.rows)
        # The folds of scikit-learn's LeaveOneGroupOut, without its pass over all rows for each group.
        _, codes, sizes = np.unique(sample.groups, return_inverse=True, return_counts=True)
        held_out = np.argsort(codes, kind="stable")
        return Folds(sample.rows, held_out, np.cumsum([0, *sizes]), scheme=Scheme.LEAVE_ONE_OUT)


@dataclass(frozen=True)
class ByGroup(Strategy):
    """Folds of whole groups: GroupKFold, or without `folds`, one for each group."""

    name = "group"
    independent_rows = True
    needs_groups = True

    folds: int | None = config_key(FoldCount)

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        if self.folds is None:
            return LeaveOneOut().in_words(folds, unit, units)
        return with_merged_folds(f"{self.folds}-fold cross-validation", self.folds, folds)

    def make_folds(self, sample: Sample) -> Folds:
        if self.folds is None:
            return LeaveOneOut().make_folds(sample)
        sample.check_fold_count(self.folds, most=sample.units)
        splits = GroupKFold(self.folds).split(sample.blank, groups=sample.groups)
        return Folds.of(sample.rows, splits, scheme=Scheme.K_FOLD)
