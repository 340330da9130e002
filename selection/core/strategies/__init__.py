"""The cross-validation strategies, each of which splits rows into `Folds`."""

from dataclasses import replace
from numbers import Integral
from typing import Any

from sklearn.model_selection import LeaveOneOut, check_cv

from selection.base.errors import SelectionError
from selection.base.registry import Registry
from selection.core.folds import Folds
from selection.core.strategies import leave_out, shuffled
from selection.core.strategies.base import Sample, Strategy

STRATEGIES = Registry[Strategy](
    __name__,
    [
        "shuffled.HoldOut",
        "shuffled.KFold",
        "leave_out.LeaveOneOut",
        "leave_out.ByGroup",
        "time.TimeOrder",
    ],
)


def make_folds(cv: Any, X: Any, y: Any, sample: Sample) -> Folds:
    """Return the folds for any value that `SelectionCV` takes as `cv`."""
    if isinstance(cv, Folds):
        return cv
    if isinstance(cv, Strategy):
        return cv.split(sample)
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise SelectionError(f"cv must be at least 2 folds, not {cv}.")
        return shuffled.KFold(folds=int(cv)).split(sample)
    if isinstance(cv, str):
        if cv not in STRATEGIES:
            raise SelectionError(f"cv={cv!r} is unknown. Use a number, a splitter or one of {tuple(STRATEGIES)}.")
        return STRATEGIES[cv]().split(sample)
    if type(cv) is LeaveOneOut:  # it ignores groups; and ours lists no training rows
        return leave_out.LeaveOneOut().split(replace(sample, groups=None))
    splitter = check_cv(cv, y, classifier=sample.labels is not None)
    splits = splitter.split(X, y, sample.groups)
    return sample.adapted_to_loss(Folds.of(sample.rows, splits, repeats=getattr(cv, "n_repeats", 1)))
