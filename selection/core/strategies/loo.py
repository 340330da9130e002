"""Leave out one row at a time, or one group."""

from dataclasses import dataclass

from sklearn.model_selection import LeaveOneGroupOut

from selection.core.folds import Folds, Scheme
from selection.core.strategies.base import Sample, Strategy


@dataclass(frozen=True)
class LeaveOneOut(Strategy):
    name = "loo"
    independent_rows = True

    def make_folds(self, sample: Sample) -> Folds:
        if sample.groups is None:
            return Folds.leave_one_out(sample.rows)
        splits = LeaveOneGroupOut().split(sample.blank, groups=sample.groups)
        return Folds.of(sample.rows, splits, scheme=Scheme.LEAVE_ONE_OUT)
