"""Test whether linear or polynomial classifiers shatter a set of points: give them every possible labelling."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from selection.base import limits
from selection.base.errors import SelectionError
from selection.theory.bounds import polynomial_dimension

MOST_POINTS = 12


@dataclass(frozen=True)
class Shattering:
    """Which labellings of some points can be had: the result of `shatter`.

    Parameters
    ----------
    realised : int
        How many labellings some classifier gives.
    labellings : int
        How many there are in all: 2ᵐ for m points.
    witness : tuple of int or None
        A labelling that cannot be had, in ±1, or None if all can.

    Attributes
    ----------
    shattered : bool
        Whether every labelling can be had.

    Examples
    --------
    No threshold parts the middle one of three numbers from the two ends:

    >>> from selection.theory import shatter
    >>> shatter([0, 1, 2])
    Shattering(realised=6, labellings=8, witness=(1, -1, 1))
    """

    realised: int
    labellings: int
    witness: tuple[int, ...] | None

    @property
    def shattered(self) -> bool:
        """Whether every labelling can be had.

        Returns
        -------
        bool
            True if there is no `witness`.

        Examples
        --------
        >>> from selection.theory import shatter
        >>> shatter([[0, 0], [1, 0], [0, 1]]).shattered
        True
        """
        return self.witness is None


def shatter(points: ArrayLike, degree: int = 1) -> Shattering:
    """Try every labelling of some points with the classifiers sign(p(x)), for polynomials p of a degree.

    A labelling y is realised when the linear programme yᵢ·p(xᵢ) ≥ 1 is feasible.

    Parameters
    ----------
    points : array-like of shape (points, inputs) or (points,)
        Up to 12 points, one per row. A flat list gives points on a line.
    degree : int, default=1
        The highest total degree of p.

    Returns
    -------
    Shattering
        How many labellings are realised, and one that is not.

    Examples
    --------
    No line parts the diagonals of a square, but a conic does:

    >>> from selection.theory import shatter
    >>> square = [[0, 0], [1, 0], [0, 1], [1, 1]]
    >>> shatter(square)
    Shattering(realised=14, labellings=16, witness=(1, -1, -1, 1))
    >>> shatter(square, degree=2).shattered
    True
    """
    from scipy import linalg, optimize
    from sklearn.preprocessing import PolynomialFeatures

    try:
        X = np.array(points, dtype=float)
    except (TypeError, ValueError):
        X = np.empty(0)
    X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or not X.size or not np.isfinite(X).all():
        raise SelectionError("points must be rows of finite numbers, all of one length, like [[0,0],[1,0],[0,1]].")
    if len(X) > MOST_POINTS:
        raise SelectionError(f"{len(X)} points have too many labellings to try. Give at most {MOST_POINTS}.")
    if polynomial_dimension(X.shape[1], degree) > limits.POLYNOMIAL_TERMS:
        raise SelectionError(f"The polynomial has more than {limits.POLYNOMIAL_TERMS:,} terms. Lower the degree.")
    spans = np.ptp(X, axis=0)
    unit = 2 * (X - X.min(axis=0)) / np.where(spans > 0, spans, 1) - 1
    # The values that polynomials can take at the points, in an orthonormal basis: no scale is left to mislead.
    values = linalg.orth(PolynomialFeatures(degree).fit_transform(unit), rcond=1e-11)
    if values.shape[1] == len(X):  # any values at all
        return Shattering(2 ** len(X), 2 ** len(X), None)
    impossible = []
    for rest in itertools.product((1, -1), repeat=len(X) - 1):  # the first is +1: −p realises the opposite labels
        labels = (1, *rest)
        signed = values * np.array(labels)[:, None]
        if optimize.linprog(np.zeros(values.shape[1]), -signed, -np.ones(len(X)), bounds=(-1e7, 1e7)).status:
            impossible.append(labels)
    return Shattering(2 ** len(X) - 2 * len(impossible), 2 ** len(X), next(iter(impossible), None))
