"""Regression on a few components of the columns: partial least squares, and principal components.

Each estimator's `path` gives the coefficients for many numbers of components at once, which its engine uses too.
"""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import validate_data

from selection.models.linear import LinearRegressor

_LEAST_SINGULAR_VALUE = 1e-9  # of the largest: below it, a direction is rounding
_EXPLAINED = 1e-13  # a share of ‖Xᵀy‖: with less left, the fit is least squares already


@dataclass(frozen=True)
class Spectrum:
    """Centred rows in the coordinates of their principal axes, where XᵀX is diagonal."""

    axes: np.ndarray  # (rank, columns)
    variances: np.ndarray  # (rank,) the diagonal, falling
    moment: np.ndarray  # (rank,) Xᵀy

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray) -> "Spectrum":
        left, values, axes = np.linalg.svd(X, full_matrices=False)
        kept = values > _LEAST_SINGULAR_VALUE * values[0]
        return cls(axes[kept], values[kept] ** 2, (y @ left * values)[kept])


def pls_path(gram: np.ndarray, moment: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the PLS coefficients with 0 to `most` components, and each component's variance per unit of length.

    This is the kernel algorithm of Dayal and MacGregor (1997), on XᵀX (`gram`, or its diagonal) and Xᵀy (`moment`).
    """
    coefficients, variances = np.zeros((most + 1, len(moment))), np.full(most + 1, np.inf)
    rotations, loadings = np.zeros((2, most, len(moment)))
    unexplained, least = moment.copy(), _EXPLAINED * np.linalg.norm(moment)
    for k in range(min(most, len(moment))):
        if not (norm := math.sqrt(unexplained @ unexplained)) > least:
            break
        rotation, earlier_loadings, earlier_rotations = unexplained / norm, loadings[:k], rotations[:k]
        for _ in range(2):  # the second pass restores what rounding took from the components' orthogonality
            rotation -= earlier_loadings.dot(rotation).dot(earlier_rotations)
        image = gram @ rotation if gram.ndim == 2 else gram * rotation
        if not (variance := rotation @ image) > 0:
            variances[k + 1] = 0
            break
        slope = (rotation @ unexplained) / variance
        unexplained -= slope * image
        rotations[k], loadings[k] = rotation, image / variance
        coefficients[k + 1], variances[k + 1] = slope * rotation, variance / (rotation @ rotation)
    return coefficients.cumsum(axis=0), variances


class ComponentRegressor(LinearRegressor):
    """The base of both estimators. A subclass gives `path`."""

    _parameter_constraints: ClassVar = {"n_components": [Interval(Integral, 1, None, closed="left")]}

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    @staticmethod
    def path(spectrum: Spectrum, counts: np.ndarray) -> np.ndarray:
        """Return the coefficients for each count of components, (counts, columns)."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> "ComponentRegressor":
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        centre, mean_y = X.mean(axis=0), y.mean(dtype=float)
        (self.coef_,) = self.path(Spectrum.of(X - centre, y - mean_y), np.array([self.n_components]))
        self.intercept_ = float(mean_y - centre @ self.coef_)
        return self


class PLSRegressor(ComponentRegressor):
    """Partial least squares: regression on the components that vary most with the target.

    Parameters
    ----------
    n_components : int, default=2
        With more than the columns hold, it is least squares.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float

    Examples
    --------
    >>> from selection.models.components import PLSRegressor
    >>> PLSRegressor(n_components=5).fit([[0, 0], [1, 0], [0, 1]], [1, 3, 0]).coef_.round(2).tolist()
    [2.0, -1.0]
    """

    @staticmethod
    def path(spectrum: Spectrum, counts: np.ndarray) -> np.ndarray:
        counts = np.minimum(counts, len(spectrum.moment))
        return np.asarray(pls_path(spectrum.variances, spectrum.moment, counts.max())[0][counts] @ spectrum.axes)


class PCRRegressor(ComponentRegressor):
    """Least squares on the leading principal components.

    Parameters
    ----------
    n_components : int, default=2
        With more than the columns hold, it is least squares.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float

    Examples
    --------
    >>> from selection.models.components import PCRRegressor
    >>> PCRRegressor(n_components=1).fit([[0, 0], [1, 1], [2, 2]], [0, 2, 4]).coef_.round(2).tolist()
    [1.0, 1.0]
    """

    @staticmethod
    def path(spectrum: Spectrum, counts: np.ndarray) -> np.ndarray:
        used = np.arange(len(spectrum.moment)) < counts[:, None]
        return np.asarray((used * spectrum.moment / spectrum.variances) @ spectrum.axes)
