"""Leave out one row at a time, or one group."""

from dataclasses import dataclass

import numpy as np

from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import Sample, Strategy, with_merged_folds


@dataclass(frozen=True)
class LeaveOneOut(Strategy):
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
