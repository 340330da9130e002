"""Wrappers around the estimator in a final model. Stored models hold these classes."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from selection.core.pipelines import first_steps, is_sampler


class WinnerPipeline(Pipeline):
    """The final model: a Pipeline from raw columns to predictions."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that the final estimator gets."""
        names = input_features
        for step in first_steps(self) if hasattr(self, "predict") else [step for _, step in self.steps]:
            if not is_sampler(step):
                names = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
        return np.asarray(names, dtype=object)


def _inner_has(method: str) -> Any:
    return available_if(lambda wrapper: hasattr(wrapper.estimator, method))


class CodedLabels(ClassifierMixin, BaseEstimator):
    """A wrapper that recodes labels as 0, 1, … for a classifier that needs it, as XGBoost's does. It fits in place."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def feature_importances_(self) -> np.ndarray:
        return np.asarray(self.estimator.feature_importances_)

    def fit(self, X: Any, y: Any, **sample_weight: Any) -> "CodedLabels":
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator.fit(X, codes, **sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.classes_[np.asarray(self.estimator.predict(X), dtype=int)])

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator.predict_proba(X))

    @_inner_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator.decision_function(X))


class FromLog(RegressorMixin, BaseEstimator):
    """A wrapper for a fitted regressor of the target's logarithm, which predicts in the target's own units."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> "FromLog":
        self.estimator.fit(X, np.log(y))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(np.exp(np.ravel(self.estimator.predict(X))))

    def __sklearn_is_fitted__(self) -> bool:
        return True
