"""The feature methods, which decide the subsets of the features that compete."""

from typing import Any

from selection.base.errors import SelectionError
from selection.base.registry import Registry
from selection.search.methods.all_features import AllFeatures
from selection.search.methods.base import FeatureMethod

METHODS = Registry[FeatureMethod](
    __name__,
    [
        "all_features.AllFeatures",
        "forward.Forward",
        "backward.Backward",
        "exhaustive.Exhaustive",
        "best_subset.BestSubset",
        "mutual_info.MutualInfo",
        "f_test.FTest",
    ],
)


def as_method(features: Any) -> FeatureMethod:
    """Return the method for any value that `SelectionCV` takes as `features`."""
    if features is None:
        return AllFeatures()
    if isinstance(features, FeatureMethod):
        return features
    if isinstance(features, str) and features in METHODS:
        return METHODS[features]()
    *others, last = (f"{method.__name__}()" for method in METHODS.values() if method is not AllFeatures)
    raise SelectionError(f"features must be None, {', '.join(others)} or {last}, not {features!r}.")
