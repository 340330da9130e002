"""Each fold's Gram matrix XᵀX and moment Xᵀy, on its centred training rows.

Where a fold's encoding only shifts and scales the columns, its sums come from those of all rows by
downdating. Let Z = [X, y], let T be its held-out rows, and let the other m rows have the mean μ. Then

    μ = (Σ Z − Σ T) / m,    and their centred products are    ZᵀZ − TᵀT − m μμᵀ.

That costs time in proportion to the held-out rows. Any other fold is encoded and summed directly.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selection.engines.base import Encoded, Engine
from selection.engines.least_squares.factorise import full_rank_form

# Downdating is trusted only while every column of the training rows passes both of these.
_LEAST_SHARE_LEFT = 0.05  # of its sum of squares: below this, the subtraction cancels too many digits
_LEAST_RELATIVE_VARIANCE = 1e-14  # over its squared mean: below this, it may be a constant plus rounding


@dataclass(frozen=True)
class FoldSums:
    """One fold. Where it lacks a column, or does without one, it has zeros in that place."""

    gram: np.ndarray  # (columns, columns)
    moment: np.ndarray  # (columns,)
    mean_y: float
    test: np.ndarray  # (columns + 1, held-out rows): centred, then ones for the intercept


@dataclass(frozen=True)
class StackedSums:
    """The `FoldSums` of consecutive folds."""

    folds: slice
    gram: np.ndarray  # (folds, columns, columns)
    moment: np.ndarray  # (folds, columns)
    mean_y: np.ndarray  # (folds,)
    tests: list[np.ndarray]


class SumsCache:
    """Computes the sums of consecutive folds, and keeps the latest for the next search step."""

    def __init__(self, engine: Engine, owners: np.ndarray, penalised: bool) -> None:
        self.engine = engine
        self.problem = engine.problem
        self.owners = owners
        self.penalised = penalised
        self._latest: StackedSums | None = None

    def of(self, folds: slice) -> StackedSums:
        if self._latest is None or self._latest.folds != folds:
            each = [self._of_fold(fold) for fold in range(folds.start, folds.stop)]
            self._latest = StackedSums(
                folds,
                gram=np.array([sums.gram for sums in each]),
                moment=np.array([sums.moment for sums in each]),
                mean_y=np.array([sums.mean_y for sums in each]),
                tests=[sums.test for sums in each],
            )
        return self._latest

    def _of_fold(self, fold: int) -> FoldSums:
        if self._totals is not None:
            downdated = self._totals.without(self.problem.folds.test(fold), self.engine.grid.scale)
            if downdated is not None:
                return downdated
        return _summed_directly(self.engine.encoded(fold, keep=False), self.owners, self.penalised)

    @cached_property
    def _totals(self) -> "_Totals | None":
        """The sums over all rows, if folds can be downdated from them."""
        table = self.problem.table
        if table.levels or table.has_missing.any():  # each fold learns its own indicators and imputed values
            return None
        if self.problem.folds.training:  # some fold does not train on all other rows
            return None
        return _Totals(table.values, self.problem.y)


class _Totals:
    """Sums over all rows of Z = [X, y], which is first shifted by its mean so that less cancels."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.shift = np.append(X.mean(axis=0), y.mean())
        self.shifted = np.empty((len(y), len(self.shift)))  # (rows, columns + 1)
        np.subtract(X, self.shift[:-1], out=self.shifted[:, :-1])
        self.shifted[:, -1] = y - self.shift[-1]
        self.sums = self.shifted.sum(axis=0)
        self.products = self.shifted.T @ self.shifted

    def without(self, held_out: np.ndarray, scale: bool) -> FoldSums | None:
        """The sums of the fold that holds out these rows, or None if too much cancels."""
        removed = self.shifted[held_out]
        rows = len(self.shifted) - len(removed)
        mean = (self.sums - removed.sum(axis=0)) / rows
        products = self.products - removed.T @ removed - rows * np.outer(mean, mean)
        squares = products.diagonal()
        if not self._accurate(squares, rows):
            return None

        test = np.subtract(removed.T, mean[:, None], order="C")
        test[-1] = 1  # the intercept takes the place of y
        if scale:
            scaling = np.sqrt(rows / squares[:-1])  # to unit variance
            test[:-1] *= scaling[:, None]
        else:
            scaling = np.ones(len(mean) - 1)
        return FoldSums(
            gram=products[:-1, :-1] * np.outer(scaling, scaling),
            moment=products[-1, :-1] * scaling,
            mean_y=self.shift[-1] + mean[-1],
            test=test,
        )

    def _accurate(self, squares: np.ndarray, rows: int) -> bool:
        cancelled = _LEAST_SHARE_LEFT * self.products.diagonal()
        constant = _LEAST_RELATIVE_VARIANCE * rows * self.shift**2
        return bool((squares > np.maximum(cancelled, constant)).all())


def _summed_directly(encoded: Encoded, owners: np.ndarray, penalised: bool) -> FoldSums:
    form = full_rank_form(encoded, penalised)
    train = encoded.train[:, form.live]
    centre = train.mean(axis=0)
    train -= centre
    mean_y = encoded.y.mean()

    size = len(owners)
    columns = _common_columns(encoded.owners, owners)[form.live]
    gram = np.zeros((size, size))
    gram[np.ix_(columns, columns)] = train.T @ train
    moment = np.zeros(size)
    moment[columns] = (encoded.y - mean_y) @ train
    test = np.zeros((size + 1, len(form.test)))
    test[columns] = (form.test[:, form.live] - centre).T
    test[-1] = 1
    return FoldSums(gram, moment, mean_y, test)


def _common_columns(fold_owners: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Where a fold's columns go in the layout that all folds share, in which a feature may be wider."""
    within_feature = np.arange(len(fold_owners)) - np.searchsorted(fold_owners, fold_owners)
    return np.searchsorted(owners, fold_owners) + within_feature
