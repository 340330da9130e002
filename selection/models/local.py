"""Locally weighted linear regression."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data


def independent_columns(X: np.ndarray, tolerance: float = 1e-7) -> np.ndarray:
    """The columns that are not constant, nor an affine function of earlier ones."""
    basis, kept = np.empty((0, len(X))), []
    for position in np.flatnonzero(np.ptp(X, axis=0) > 1e-14 * np.abs(X).max(axis=0)):
        column = X[:, position] - X[:, position].mean()
        rest = column / np.linalg.norm(column)
        for _ in range(2):  # Gram-Schmidt needs a second pass to stay orthogonal
            rest = rest - (basis @ rest) @ basis
        if (length := np.linalg.norm(rest)) > tolerance:
            basis = np.vstack([basis, rest / length])
            kept.append(position)
    return np.array(kept, dtype=np.int64)


class LocallyWeightedRegression(RegressorMixin, BaseEstimator):
    """At each query x, a linear fit with an intercept and weights exp(−‖x − xᵢ‖² / 2τ²).

    There is no ridge term. Where the local system is numerically singular, as with a tiny τ or a
    far query, the prediction is the weighted mean. A column that repeats others, such as the last
    indicator of a category, counts in the distance and gets no slope.
    """

    _parameter_constraints: ClassVar = {"tau": [Interval(Real, 0, None, closed="neither")]}

    def __init__(self, tau: float = 1.0) -> None:
        self.tau = tau

    def fit(self, X: Any, y: Any) -> "LocallyWeightedRegression":
        self._validate_params()
        self.X_, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, copy=True)
        self.y_ = np.array(y, dtype=float)
        self.sloped_ = independent_columns(self.X_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        from selection.models.local_fit import predict_locally  # numba is slow to import

        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return predict_locally(self.X_, self.y_, self.sloped_, X, [self.tau])[0][0]
