"""An additive model: one penalised cubic spline for each column (after Eilers and Marx 1996)."""

from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from scipy.interpolate import BSpline
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from selection.core.table import check_dense_size
from selection.models.centring import centred, checked_weights
from selection.models.ridge_path import ridge_coefficients

_DEGREE = 3
_SLOPE_PENALTY = 0.1  # beside that on curvature, so that a useless column flattens


class SplineBasis:
    """Each column's spline terms, on which a ridge penalty is a penalty on roughness. Stored models hold `knots`."""

    def __init__(self, X: np.ndarray, n_knots: int) -> None:
        self.knots = [_knots(column, n_knots) for column in np.sort(X, axis=0).T]
        check_dense_size(len(X), sum(len(knots) + 1 for knots in self.knots), "The splines")

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([_expanded(column, knots) for column, knots in zip(X.T, self.knots, strict=True)])


def _knots(ordered: np.ndarray, count: int) -> np.ndarray:
    """Return knots at quantiles of the distinct values, so that neither a long tail nor a common value takes all."""
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    return np.asarray(distinct[np.linspace(0, len(distinct) - 1, min(count, len(distinct))).round().astype(int)])


def _expanded(column: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Return one column's terms, (rows, terms). With two knots or fewer, the only term is a line."""
    inside = np.clip(column, knots[0], knots[-1])
    if len(knots) <= 2:
        return np.asarray((inside[:, None] - knots[0]) / (np.ptp(knots) or 1.0))
    padded = np.r_[[knots[0]] * _DEGREE, knots, [knots[-1]] * _DEGREE]
    return np.asarray(BSpline.construct_fast(padded, _whitening(len(knots) + _DEGREE - 1), _DEGREE)(inside))


@cache
def _whitening(size: int) -> np.ndarray:
    """Return a basis of B-spline coefficients in which the roughness penalty is the identity, without the constant."""
    slopes, curves = (np.diff(np.eye(size), order, axis=0) for order in (1, 2))
    values, vectors = np.linalg.eigh(curves.T @ curves + _SLOPE_PENALTY * slopes.T @ slopes)
    return np.ascontiguousarray(vectors[:, 1:] / np.sqrt(values[1:]))


class SplineRegressor(RegressorMixin, BaseEstimator):
    """A sum of smooth curves, one for each column. Beyond a column's range, its curve stays level.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty on roughness. It does not depend on the units of the columns or of the target.
    n_knots : int, default=8
        For each column, with its two ends. A column with two values enters as a line.

    Attributes
    ----------
    basis_ : SplineBasis
    weights_ : ndarray of shape (n_terms,)
    intercept_ : float

    Examples
    --------
    >>> from selection.models.spline import SplineRegressor
    >>> model = SplineRegressor(alpha=1e-6).fit([[x] for x in range(10)], [x * x for x in range(10)])
    >>> model.predict([[2.5], [9], [1000]]).round(2).tolist()
    [6.25, 81.0, 81.0]
    """

    _parameter_constraints: ClassVar = {
        "alpha": [Interval(Real, 0, None, closed="neither")],
        "n_knots": [Interval(Integral, 2, None, closed="left")],
    }

    def __init__(self, alpha: float = 1.0, n_knots: int = 8) -> None:
        self.alpha = alpha
        self.n_knots = n_knots

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SplineRegressor":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = checked_weights(sample_weight, y)
        self.basis_ = SplineBasis(X if weights is None else X[weights > 0], self.n_knots)
        design, targets = centred(self.basis_(X), weights), centred(y.astype(float), weights)
        alphas = np.array([float(self.alpha)])
        (self.weights_,), (is_accurate,) = ridge_coefficients(design.rows, targets.rows, alphas, weights)
        if not is_accurate:
            left, values, right = np.linalg.svd(design.rows, full_matrices=False)
            self.weights_ = (targets.rows @ left * values / (values**2 + self.alpha)) @ right
        self.intercept_ = float(targets.mean - design.mean @ self.weights_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.basis_(X) @ self.weights_ + self.intercept_)


class SplineClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on a sum of smooth curves, one for each column. It is multinomial for many classes.

    Parameters
    ----------
    alpha : float, default=1.0
        The penalty on roughness, as 1 / C.
    n_knots : int, default=8
        For each column, with its two ends. A column with two values enters as a line.

    Examples
    --------
    >>> from selection.models.spline import SplineClassifier
    >>> model = SplineClassifier(alpha=0.01).fit([[x] for x in range(12)], [0] * 4 + [1] * 4 + [0] * 4)
    >>> model.predict([[1], [5.5], [10]]).tolist()
    [0, 1, 0]
    """

    _parameter_constraints: ClassVar = SplineRegressor._parameter_constraints  # noqa: SLF001

    def __init__(self, alpha: float = 1.0, n_knots: int = 8) -> None:
        self.alpha = alpha
        self.n_knots = n_knots

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SplineClassifier":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64)
        weights = checked_weights(sample_weight, y)
        self.basis_ = SplineBasis(X if weights is None else X[weights > 0], self.n_knots)
        logistic = LogisticRegression(solver="newton-cg", tol=1e-10, max_iter=1000)
        penalty = {"alpha": self.alpha} if hasattr(logistic, "alpha") else {"C": 1 / self.alpha}  # from 1.10, alpha
        self.logistic_ = logistic.set_params(**penalty).fit(self.basis_(X), y, weights)
        self.classes_ = self.logistic_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        terms = self._terms(X)
        return np.asarray(self.logistic_.predict(terms))

    def predict_proba(self, X: Any) -> np.ndarray:
        terms = self._terms(X)
        return np.asarray(self.logistic_.predict_proba(terms))

    def decision_function(self, X: Any) -> np.ndarray:
        terms = self._terms(X)
        return np.asarray(self.logistic_.decision_function(terms))

    def _terms(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.basis_(validate_data(self, X, dtype=np.float64, reset=False))
