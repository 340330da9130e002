"""All degrees from one QR factorisation.

With the centred design B = QR ordered by degree, the model on the first p columns has the
coefficients R[:p, :p]⁻¹ (Qᵀy)[:p]. The leading block of R⁻¹ is the inverse of R's leading block, so
a held-out row b is predicted by the first p terms of the sum Σₖ (bR⁻¹)ₖ (Qᵀy)ₖ.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from selection.engines.base import Batch, Encoded, FoldOutcome
from selection.models.polynomial import Basis

# LinearRegression drops singular values below 1e-6 of the largest; we must stay clear of that.
MOST_CONDITION = 3e5


@dataclass(frozen=True)
class Model:
    """What each grid point fits: a polynomial of a degree, or else a linear model with a penalty."""

    degrees: list[int] | None
    alphas: list[float]

    @property
    def penalised(self) -> bool:
        return self.alphas[0] > 0

    def designs(self, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Centred designs, and how many leading columns each grid point uses."""
        if self.degrees is None:
            sizes = [train.shape[1]] * len(self.alphas)
        else:
            basis = Basis(train, max(self.degrees))
            sizes = [basis.counts[degree] for degree in self.degrees]
            train, test = basis(train), basis(test) if len(test) else np.empty((0, len(basis.terms)))
        centre = train.mean(axis=0)
        return train - centre, test - centre, np.array(sizes)


def full_rank_form(encoded: Encoded, penalised: bool) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the columns that matter, and the held-out rows adjusted to do without the others.

    A constant column gets no weight. Without a penalty, a category's indicators sum to the
    intercept, so one can go. The least-norm solution that refitting finds gives an unseen level
    the mean of the levels' effects, as if each indicator were 1/levels.
    """
    train, test = encoded.train, encoded.test
    live = (train != train[0]).any(axis=0)
    ends = np.cumsum(encoded.widths)
    for feature in np.flatnonzero(encoded.widths > 1) if not penalised else ():
        block = slice(ends[feature] - encoded.widths[feature], ends[feature])
        if train[:, block].any(axis=1).all():
            live[block.start] = False
            if (unseen := ~test[:, block].any(axis=1)).any():
                test = test.copy()
                test[unseen, block] = 1 / encoded.widths[feature]
    return live, test


def factorise(design: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Q, R⁻¹ and condition numbers of the leading columns that are safely independent.

    `conditions[p]` bounds that of the first p columns from above; it is infinite past the safe ones.
    """
    rows, columns = design.shape
    conditions = np.full(columns + 1, np.inf)
    if not design.size or not np.isfinite(design).all():
        return design[:, :0], np.empty((0, 0)), conditions
    q, r = linalg.qr(design[:, : rows - 1], mode="economic", check_finite=False)
    pivots = np.abs(np.diag(r))
    lost = np.flatnonzero(pivots <= 1e-8 * np.maximum.accumulate(pivots))
    size = lost[0] if len(lost) else len(pivots)
    r = r[:size, :size]
    inverse = linalg.lapack.dtrtri(r)[0] if size else r
    conditions[1 : size + 1] = np.sqrt(np.square(r).sum(0).cumsum() * np.square(inverse).sum(0).cumsum())
    return q[:, :size], inverse, conditions


def predict_fold(model: Model, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
    predictions, safe = np.empty((*wanted.shape, len(encoded.test))), np.zeros(wanted.shape, bool)
    live, held_out = full_rank_form(encoded, penalised=False)
    level = encoded.y.mean()
    for s in np.flatnonzero(wanted.any(axis=1)):
        columns = encoded.columns(batch.subsets[s])
        if not len(columns := columns[live[columns]]):
            continue
        train, test, sizes = model.designs(encoded.train[:, columns], held_out[:, columns])
        q, inverse, conditions = factorise(train)
        used = np.arange(len(inverse)) < sizes[:, None]  # (grid, columns)
        predictions[s] = level + (used * ((encoded.y - level) @ q)) @ (test[:, : len(inverse)] @ inverse).T
        safe[s] = conditions[sizes] < MOST_CONDITION
    return predictions, safe
