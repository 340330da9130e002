"""The estimator for locally weighted linear regression. Its arithmetic is in `local_fit`."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data


def independent_columns(X: np.ndarray, tolerance: float = 1e-7) -> np.ndarray:
    """Return the indices of the columns that are not constant, nor an affine function of earlier ones."""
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
    """Linear regression that is fitted anew around each query.

    At each query x, it makes a linear fit with an intercept and the weights exp(−‖x − xᵢ‖² / 2τ²).

    There is no ridge term. Where the local system is numerically singular, as with a tiny τ or a
    far query, the prediction is the weighted mean. A column that repeats others, such as the last
    indicator of a category, counts in the distance and gets no slope.

    Parameters
    ----------
    tau : float, default=1.0
        τ, the bandwidth, in the units of the columns. It must be above 0. As it grows, the fit tends
        to ordinary least squares.

    Attributes
    ----------
    X_ : ndarray of shape (n_samples, n_features)
        A copy of the training rows.
    y_ : ndarray of shape (n_samples,)
        A copy of their targets.
    sloped_ : ndarray of int
        The columns that get a slope: those that are not constant, nor an affine function of earlier ones.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had names that are all strings.

    Examples
    --------
    A narrow bandwidth follows a bend that a wide one averages away:

    >>> from selection import LocallyWeightedRegression
    >>> X, y = [[-2], [-1], [0], [1], [2]], [2, 1, 0, 1, 2]
    >>> LocallyWeightedRegression(tau=0.3).fit(X, y).predict([[1.5]]).round(2).tolist()
    [1.5]
    >>> LocallyWeightedRegression(tau=100).fit(X, y).predict([[1.5]]).round(2).tolist()
    [1.2]
    """

    _parameter_constraints: ClassVar = {"tau": [Interval(Real, 0, None, closed="neither")]}

    def __init__(self, tau: float = 1.0) -> None:
        self.tau = tau

    def fit(self, X: Any, y: Any) -> "LocallyWeightedRegression":
        """Store the training rows, and find the columns that get a slope.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows: dense, and all finite numbers.
        y : array-like of shape (n_samples,)
            Their targets.

        Returns
        -------
        self : LocallyWeightedRegression
            The fitted estimator.

        Examples
        --------
        The second column is twice the first, and so gets no slope:

        >>> from selection import LocallyWeightedRegression
        >>> model = LocallyWeightedRegression().fit([[0, 0], [1, 2], [2, 4]], [1, 3, 5])
        >>> model.sloped_.tolist()
        [0]
        """
        self._validate_params()
        self.X_, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True, copy=True)
        self.y_ = np.array(y, dtype=float)
        self.sloped_ = independent_columns(self.X_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Make a weighted linear fit around each row, and evaluate it there.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_features)
            The rows to predict at.

        Returns
        -------
        ndarray of shape (n_queries,)
            The predictions.

        Examples
        --------
        >>> from selection import LocallyWeightedRegression
        >>> model = LocallyWeightedRegression().fit([[0], [1], [2]], [1, 3, 5])
        >>> model.predict([[0.5], [3]]).round(2).tolist()
        [2.0, 7.0]
        """
        from selection.models.local_fit import predict_locally  # numba is slow to import

        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return predict_locally(self.X_, self.y_, self.sloped_, X, [self.tau])[0][0]
