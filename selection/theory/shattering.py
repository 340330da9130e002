"""Whether linear or polynomial classifiers give a set of points every labelling."""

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
    """`realised` of all `labellings` can be had; `witness` is one that cannot, in ±1, or None."""

    realised: int
    labellings: int
    witness: tuple[int, ...] | None

    @property
    def shattered(self) -> bool:
        return self.witness is None


def shatter(points: ArrayLike, degree: int = 1) -> Shattering:
    """Try every labelling of up to 12 points, one per row, with classifiers sign(p(x)) of a degree.

    A labelling y is realised when the linear programme yᵢ·p(xᵢ) ≥ 1 is feasible.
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
    for rest in itertools.product((1, -1), repeat=len(X) - 1):  # −p realises the mirror image
        labels = (1, *rest)
        signed = values * np.array(labels)[:, None]
        if optimize.linprog(np.zeros(values.shape[1]), -signed, -np.ones(len(X)), bounds=(-1e7, 1e7)).status:
            impossible.append(labels)
    return Shattering(2 ** len(X) - 2 * len(impossible), 2 ** len(X), next(iter(impossible), None))
