"""A weighted average of several models. Stored models hold these classes."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import Tags

from selection.core.pipelines import qualified


class _Blend(BaseEstimator):
    """Each of the `members` is a Pipeline that picks and prepares its own columns. The `weights` sum to 1.

    scikit-learn's voting estimators would pass no row weights to a Pipeline, and take no member without probabilities.
    """

    def __init__(self, members: list[Any], weights: list[float]) -> None:
        self.members = members
        self.weights = weights

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self.members_ = [clone(member) for member in self.members]
        for member in self.members_:
            member.fit(X, y, **({} if sample_weight is None else {qualified(member, "sample_weight"): sample_weight}))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class BlendRegressor(RegressorMixin, _Blend):
    def predict(self, X: Any) -> np.ndarray:
        return np.average([np.ravel(member.predict(X)) for member in self.members_], axis=0, weights=self.weights)


class BlendClassifier(ClassifierMixin, _Blend):
    """A member without probabilities gives all of its weight to the class that it predicts."""

    @property
    def classes_(self) -> np.ndarray:
        return np.asarray(self.members_[0].classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        each = [
            member.predict_proba(X) if hasattr(member, "predict_proba") else member.predict(X)[:, None] == self.classes_
            for member in self.members_
        ]
        return np.average(np.array(each, dtype=float), axis=0, weights=self.weights)

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
