"""Each strategy's folds, held to scikit-learn's."""

import numpy as np
import pytest
from sklearn import model_selection as ms

from selection.core.strategies.base import Sample
from selection.core.strategies.leave_out import ByGroup, LeaveOneOut
from selection.core.strategies.shuffled import HoldOut, KFold
from selection.core.strategies.time import TimeOrder


@pytest.mark.parametrize(
    ("strategy", "classes", "grouped", "splitter"),
    [
        (HoldOut(), False, False, ms.ShuffleSplit(1, test_size=0.3, random_state=7)),
        (HoldOut(), True, False, ms.StratifiedShuffleSplit(1, test_size=0.3, random_state=7)),
        (HoldOut(), True, True, ms.GroupShuffleSplit(1, test_size=0.3, random_state=7)),
        (KFold(), False, False, ms.KFold(10, shuffle=True, random_state=7)),
        (KFold(stratify=False), True, False, ms.KFold(10, shuffle=True, random_state=7)),
        (KFold(3, 2), True, False, ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)),
        (KFold(3), False, True, ms.GroupKFold(3, shuffle=True, random_state=7)),
        (KFold(3), True, True, ms.StratifiedGroupKFold(3, shuffle=True, random_state=7)),
        (LeaveOneOut(), False, False, ms.LeaveOneOut()),
        (LeaveOneOut(), False, True, ms.LeaveOneGroupOut()),
        (ByGroup(), False, True, ms.LeaveOneGroupOut()),
        (ByGroup(4), False, True, ms.GroupKFold(4)),
        (TimeOrder(), False, False, ms.TimeSeriesSplit(5)),
    ],
)
def test_splits_are_scikit_learns(strategy, classes, grouped, splitter):
    y, groups = np.arange(50) % 2, np.arange(50) % 7 if grouped else None
    ours = strategy.split(Sample(50, y if classes else None, groups, seed=7))
    for own, theirs in zip(ours, splitter.split(y, y, groups), strict=True):
        assert [part.tolist() for part in own] == [part.tolist() for part in theirs]


def test_time_splits_keep_groups_whole_and_in_order():
    groups = np.repeat([5, 2, 9, 1, 7, 3], 4)
    for train, test in TimeOrder(2).split(Sample(24, groups=groups)):
        assert train.max() < test.min() and not set(groups[train]) & set(groups[test])
