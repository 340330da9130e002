"""Leave out one group at a time; or deal the groups to folds of even size."""

from dataclasses import dataclass

from sklearn.model_selection import GroupKFold

from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy, with_merged_folds
from selection.core.strategies.loo import LeaveOneOut


@dataclass(frozen=True)
class ByGroup(Strategy):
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
