"""Fit polynomials of every degree from one QR factorisation.

With the centred design B = QR ordered by degree, the model on the first p columns has the
coefficients R[:p, :p]⁻¹ (Qᵀy)[:p]. The leading block of R⁻¹ is the inverse of R's leading block, so
a held-out row b is predicted by the first p terms of the sum Σₖ (bR⁻¹)ₖ (Qᵀy)ₖ. Qᵀy is called the effects.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from selection.core.folds import Weights
from selection.engines.base import Batch, Encoded, FoldOutcome
from selection.engines.sums import full_rank_form
from selection.models.centring import centred
from selection.models.polynomial import Basis, distinct_counts

# LinearRegression drops singular values below 1e-6 of the largest; we must stay clear of that.
MOST_CONDITION = 3e5
_LEAST_PIVOT = 1e-8  # relative to the largest before it: below this, a column depends on the earlier ones


@dataclass(frozen=True)
class Design:
    """The columns that are fitted, centred on the training rows' mean. Those rows are scaled by √weight."""

    train: np.ndarray  # (training rows, columns)
    test: np.ndarray  # (held-out rows, columns)
    sizes: np.ndarray  # (grid,) how many leading columns each grid point uses


@dataclass(frozen=True)
class Model:
    """What each grid point fits: a polynomial of a degree, or else a linear model with a penalty."""

    degrees: list[int] | None
    alphas: list[float]

    @property
    def penalised(self) -> bool:
        return self.alphas[0] > 0

    def terms(self, X: np.ndarray) -> int:
        """Return the most columns that a design matrix of these rows has."""
        curved = int((distinct_counts(X) > 2).sum()) if self.degrees else 0
        return X.shape[1] + math.comb(curved + max(self.degrees or [1]), curved) - curved - 1

    def design(self, train: np.ndarray, test: np.ndarray, weights: Weights = None) -> Design:
        """Return the centred design matrix of the highest degree, for the training and the held-out rows."""
        if self.degrees is None:
            sizes = [train.shape[1]] * len(self.alphas)
        else:
            basis = Basis(train if weights is None else train[weights > 0], max(self.degrees))
            sizes = [basis.counts[degree] for degree in self.degrees]
            train = basis(train)
            test = basis(test) if len(test) else np.empty((0, len(basis.terms)))
        columns = centred(train, weights)
        return Design(columns.rows, test - columns.mean, np.array(sizes))


@dataclass(frozen=True)
class Factorisation:
    """B = QR, on the `rank` leading columns of B that are safely independent."""

    q: np.ndarray  # (rows, rank)
    r_inverse: np.ndarray  # (rank, rank)
    conditions: np.ndarray  # (columns + 1,) at p, a bound on the first p columns' condition number; ∞ past `rank`

    @property
    def rank(self) -> int:
        return len(self.r_inverse)


def factorise(design: np.ndarray) -> Factorisation:
    """Return the QR factorisation of a centred design matrix, up to its first dependent column."""
    rows, columns = design.shape
    conditions = np.full(columns + 1, np.inf)
    if not design.size or not np.isfinite(design).all():
        return Factorisation(design[:, :0], np.empty((0, 0)), conditions)
    most_rank = rows - 1  # centring takes one away
    q, r = linalg.qr(design[:, :most_rank], mode="economic", check_finite=False)
    rank = _leading_rank(r)
    r = r[:rank, :rank]
    r_inverse = linalg.lapack.dtrtri(r)[0] if rank else r
    conditions[1 : rank + 1] = np.sqrt(_leading_squared_norms(r) * _leading_squared_norms(r_inverse))
    return Factorisation(q[:, :rank], r_inverse, conditions)


def _leading_rank(r: np.ndarray) -> int:
    """Count the columns before the first that depends on earlier ones."""
    pivots = np.abs(np.diag(r))
    dependent = np.flatnonzero(pivots <= _LEAST_PIVOT * np.maximum.accumulate(pivots))
    return int(dependent[0]) if len(dependent) else len(pivots)


def _leading_squared_norms(triangle: np.ndarray) -> np.ndarray:
    """Return the squared Frobenius norm of each leading block of an upper triangular matrix."""
    return np.asarray(np.square(triangle).sum(axis=0).cumsum())


def leading_columns(sizes: np.ndarray, rank: int) -> np.ndarray:
    """Return a mask, (grid, rank), of the columns of Q that each grid point uses."""
    return np.arange(rank) < sizes[:, None]


def predict_fold(model: Model, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
    """Return one fold's predictions without a penalty, for the `wanted` subsets, and which are well conditioned."""
    predictions = np.empty((*wanted.shape, len(encoded.test)))  # (subsets, grid, held-out rows)
    safe = np.zeros(wanted.shape, bool)
    form = full_rank_form(encoded, penalised=False)
    y = centred(encoded.y, encoded.weights)
    for position in np.flatnonzero(wanted.any(axis=1)):
        columns = encoded.columns(batch.subsets[position])
        columns = columns[form.live[columns]]
        if not 0 < len(columns) < len(encoded.y):
            continue
        design = model.design(encoded.train[:, columns], form.test[:, columns], encoded.weights)
        qr = factorise(design.train)
        effects = leading_columns(design.sizes, qr.rank) * (y.rows @ qr.q)  # Qᵀy, (grid, rank)
        coordinates = design.test[:, : qr.rank] @ qr.r_inverse  # bR⁻¹, (held-out rows, rank)
        predictions[position] = y.mean + effects @ coordinates.T
        safe[position] = qr.conditions[design.sizes] < MOST_CONDITION
    return predictions, safe
