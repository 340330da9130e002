"""The base class that gives this package's linear regressors their `predict`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data


class LinearRegressor(RegressorMixin, BaseEstimator):
    """A regressor that predicts X · `coef_` + `intercept_`. A subclass's `fit` sets both."""

    coef_: np.ndarray
    intercept_: float

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        sparse_format = "csr" if get_tags(self).input_tags.sparse else False
        X = validate_data(self, X, dtype=np.float64, accept_sparse=sparse_format, reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)
