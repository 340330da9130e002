"""Polynomial regression: least squares on all monomials up to a degree, in a well-conditioned basis."""

import itertools
import math
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted, validate_data

from selection.base import limits
from selection.base.errors import SelectionError
from selection.core.table import check_dense_size
from selection.models.centring import centred, checked_weights


def check_size(rows: int, inputs: int, indicators: int, degree: int) -> None:
    """Refuse a polynomial that is too large. `inputs` columns enter with powers, and `indicators` only linearly."""
    terms = math.comb(inputs + degree, inputs) + indicators
    if terms > limits.POLYNOMIAL_TERMS:
        fitting = itertools.takewhile(
            lambda d: math.comb(inputs + d, d) + indicators <= limits.POLYNOMIAL_TERMS, itertools.count(1)
        )
        highest = max(fitting, default=0)
        lower = f"Keep grid.degree at {highest} or below, or use" if highest else "Use"
        raise SelectionError(
            f"A polynomial of degree {degree} in {inputs} columns has {terms:,} terms, past the limit of "
            f"{limits.POLYNOMIAL_TERMS:,}. {lower} fewer columns (data.columns, features.max_features)."
        )
    check_dense_size(rows, terms, f"A polynomial of degree {degree}")


def distinct_counts(X: np.ndarray) -> np.ndarray:
    """Return the number of distinct values in each column."""
    return np.asarray(1 + (np.diff(np.sort(X, axis=0), axis=0) > 0).sum(axis=0))


class Basis:
    """Products of Chebyshev polynomials on each column's range, by rising total degree.

    They span what raw monomials span, and stay well conditioned where those lose rank. A column
    with two values is an indicator and enters linearly; one with k values stops at the power
    k − 1, since higher powers add nothing. Stored models hold these attributes.
    """

    def __init__(self, X: np.ndarray, degree: int) -> None:
        low, high, distinct = X.min(axis=0), X.max(axis=0), distinct_counts(X)
        self.middle = (high + low) / 2
        self.radius = np.where(distinct > 1, (high - low) / 2, 1.0)
        curved = np.flatnonzero(distinct > 2).tolist()
        check_size(len(X), len(curved), int((distinct == 2).sum()), degree)
        # Each term is a list of [column, power].
        self.terms = [[[int(column), 1]] for column in np.flatnonzero(distinct > 1)] if degree else []
        self.counts = [0, len(self.terms)]  # how many terms each degree uses
        for total in range(2, degree + 1):
            for columns in itertools.combinations_with_replacement(curved, total):
                term = [[column, columns.count(column)] for column in dict.fromkeys(columns)]
                if all(power < distinct[column] for column, power in term):
                    self.terms.append(term)
            self.counts.append(len(self.terms))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        unit = np.ascontiguousarray(((X - self.middle) / self.radius).T)
        powers: list[list[Any]] = [[1.0, column] for column in unit]
        design = np.empty((len(self.terms), len(X)))
        for row, term in zip(design, self.terms, strict=True):
            for factor, (column, power) in enumerate(term):
                known = powers[column]
                if power == len(known):  # terms rise in degree, so powers are met in order
                    known.append(2 * known[1] * known[-1] - known[-2])
                row[:] = row * known[power] if factor else known[power]
        return design.T


class PolynomialRegression(RegressorMixin, BaseEstimator):
    """Least squares with an intercept on all monomials up to a degree.

    Columns with two distinct values enter linearly. Where the terms are linearly dependent,
    the solution of least norm is taken.

    Parameters
    ----------
    degree : int, default=2
        The highest total degree of a term. At 0, the prediction is the mean of the targets.

    Attributes
    ----------
    basis_ : Basis
        The terms: products of Chebyshev polynomials on each column's range, which span what the
        monomials span.
    coef_ : ndarray of shape (n_terms,)
        The coefficients of those terms, and not of the raw monomials.
    intercept_ : float
        The constant that is added to them.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` had names that are all strings.

    Examples
    --------
    >>> from selection import PolynomialRegression
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 4, 9]
    >>> PolynomialRegression(degree=1).fit(X, y).predict([[5]]).round(2).tolist()
    [14.0]
    >>> PolynomialRegression(degree=2).fit(X, y).predict([[5]]).round(2).tolist()
    [25.0]
    """

    _parameter_constraints: ClassVar = {"degree": [Interval(Integral, 0, None, closed="left")]}

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "PolynomialRegression":
        """Build the terms on the range of each column, and solve for their coefficients.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows: dense, and all finite numbers.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        self : PolynomialRegression
            The fitted estimator.

        Raises
        ------
        SelectionError
            If the polynomial has too many terms, or its design matrix would be too large.

        Examples
        --------
        A cubic in one column has three terms beside the intercept:

        >>> from selection import PolynomialRegression
        >>> model = PolynomialRegression(degree=3).fit([[0], [1], [2], [3], [4]], [0, 1, 8, 27, 64])
        >>> model.coef_.shape
        (3,)
        """
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = checked_weights(sample_weight, y)
        self.basis_ = Basis(X if weights is None else X[weights > 0], self.degree)
        design, targets = centred(self.basis_(X), weights), centred(y.astype(float), weights)
        self.coef_ = np.zeros(0)
        if design.rows.size:
            self.coef_ = linalg.lstsq(design.rows, targets.rows, cond=1e-12, overwrite_a=True, check_finite=False)[0]
        self.intercept_ = float(targets.mean - design.mean @ self.coef_)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Evaluate the fitted polynomial at each row.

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
        >>> from selection import PolynomialRegression
        >>> model = PolynomialRegression(degree=2).fit([[0], [1], [2], [3]], [0, 1, 4, 9])
        >>> model.predict([[1.5], [-2]]).round(2).tolist()
        [2.25, 4.0]
        """
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(self.basis_(X) @ self.coef_ + self.intercept_)
