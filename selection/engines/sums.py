"""Compute each fold's "sums": the Gram matrix XᵀX and the moment Xᵀy of its centred training rows.

Where a fold's encoding only shifts and scales the columns, its sums come from those of all rows by
downdating. Let Z = [X, y], let T be its held-out rows, and let the other m rows have the mean μ. Then

    μ = (Σ Z − Σ T) / m,    and their centred products are    ZᵀZ − TᵀT − m μμᵀ.

That costs time in proportion to the held-out rows. A fold that imputes another mean has the columns X + Mδ,
where M marks the missing values, so Z holds M too. Any other fold is encoded and summed directly.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from selection.base import limits
from selection.core.folds import Folds
from selection.core.problem import Problem
from selection.engines.base import Encoded, Engine, encode
from selection.models.centring import centred

# Downdating is trusted only while every column of the training rows passes both of these.
_LEAST_SHARE_LEFT = 0.05  # of its sum of squares: below this, the subtraction cancels too many digits
_LEAST_RELATIVE_VARIANCE = 1e-14  # over its squared mean: below this, it may be a constant plus rounding


@dataclass(frozen=True)
class FoldSums:
    """One fold's sums and held-out rows. A column that the fold lacks, or leaves out as redundant, is all zeros."""

    gram: np.ndarray  # (columns, columns)
    moment: np.ndarray  # (columns,)
    mean_y: float
    test: np.ndarray  # (columns + 1, held-out rows): centred, then ones for the intercept
    rows: int  # that it trains on
    spread_y: float  # the standard deviation

    def narrowed(self, chosen: np.ndarray) -> "FoldSums":
        """Return the sums of the columns in the mask `chosen`."""
        if chosen.all():
            return self
        gram, test = self.gram[np.ix_(chosen, chosen)], self.test[np.append(chosen, True)]
        return replace(self, gram=gram, moment=self.moment[chosen], test=test)

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the predictions, (models, held-out rows), for coefficients of shape (models, columns)."""
        return np.asarray(self.mean_y + coefficients @ self.test[:-1])


@dataclass(frozen=True)
class StackedSums:
    """The `FoldSums` of consecutive folds."""

    folds: slice
    gram: np.ndarray  # (folds, columns, columns)
    moment: np.ndarray  # (folds, columns)
    mean_y: np.ndarray  # (folds,)
    tests: list[np.ndarray]


@dataclass(frozen=True)
class FullRankForm:
    """The columns that a linear model needs beside its intercept, and the held-out rows to go with them."""

    live: np.ndarray  # (columns,) a mask of those that are needed
    test: np.ndarray  # (held-out rows, columns), adjusted to do without the others


def full_rank_form(encoded: Encoded, penalised: bool) -> FullRankForm:
    """Leave out the columns that the intercept makes redundant.

    A constant column gets no weight. Without a penalty, a category's indicators sum to the
    intercept, so one can go. The least-norm solution that refitting finds gives an unseen level
    the mean of the levels' effects, as if each indicator were 1/levels.
    """
    train, test = encoded.train, encoded.test
    live = (train != train[0]).any(axis=0)
    if penalised:
        return FullRankForm(live, test)
    ends = np.cumsum(encoded.widths)
    for feature in np.flatnonzero(encoded.widths > 1):
        width = encoded.widths[feature]
        block = slice(ends[feature] - width, ends[feature])
        every_row_has_a_level = train[:, block].any(axis=1).all()
        if not every_row_has_a_level:
            continue
        live[block.start] = False
        unseen = ~test[:, block].any(axis=1)
        if unseen.any():
            test = test.copy()
            test[unseen, block] = 1 / width
    return FullRankForm(live, test)


class SumsCache:
    """The source of each fold's sums. It keeps the latest stack of them for the next search step."""

    def __init__(self, engine: Engine, penalised: bool) -> None:
        self.engine = engine
        self.problem = engine.problem
        table = self.problem.table
        self.owners = np.repeat(np.arange(table.features), table.widths)  # the feature that each column encodes
        self.penalised = penalised
        self._latest: StackedSums | None = None

    def of(self, folds: slice) -> StackedSums:
        if self._latest is None or self._latest.folds != folds:
            each = [self.of_fold(fold) for fold in range(folds.start, folds.stop)]
            self._latest = StackedSums(
                folds,
                gram=np.array([sums.gram for sums in each]),
                moment=np.array([sums.moment for sums in each]),
                mean_y=np.array([sums.mean_y for sums in each]),
                tests=[np.ascontiguousarray(sums.test) for sums in each],
            )
        return self._latest

    def of_fold(self, fold: int) -> FoldSums:
        if self._totals is not None:
            downdated = self._totals.without(fold, self.engine.grid.scale)
            if downdated is not None:
                return downdated
        return _summed_directly(self.engine.encoded(fold, keep=False), self.owners, self.penalised)

    @cached_property
    def _totals(self) -> "_Totals | None":
        """The sums over all rows, if folds can be downdated from them."""
        table = self.problem.table
        if any(len(levels) > limits.LEVELS for levels in table.levels.values()):  # each fold picks its own
            return None
        if self.problem.folds.training:  # some fold does not train on all other rows
            return None
        if self.problem.weights is not None:  # a fold's means would be weighted, and its scaling not
            return None
        return _Totals(self.problem, self.owners, self.penalised)


class _Totals:
    """Sums over all rows of Z = [X, y, M], which is first shifted by its mean to lose fewer digits to cancellation."""

    def __init__(self, problem: Problem, owners: np.ndarray, penalised: bool) -> None:
        table, y = problem.table, problem.y
        X, self.size = table.values, len(owners)
        self.is_numeric = ~np.isin(owners, list(table.levels))
        if table.levels or table.is_sparse or table.has_missing.any():
            whole = encode(problem, False, slice(None), slice(0))
            live = full_rank_form(whole, penalised).live
            X = np.zeros((len(y), self.size))
            X[:, _common_columns(whole.owners, owners)[live]] = whole.train[:, live]
        imputed = np.flatnonzero(table.has_missing[owners])
        self.imputed = imputed[X[:, imputed].any(axis=0)]  # a column that was left out needs no imputing
        self.shifted = np.empty((len(y), self.size + 1 + len(self.imputed)))
        self.shift = np.append(X.mean(axis=0), y.mean())
        np.subtract(X, self.shift[:-1], out=self.shifted[:, : self.size])
        self.shifted[:, self.size] = y - self.shift[-1]
        if len(self.imputed):
            self.shifted[:, self.size + 1 :] = np.isnan(table.values[:, owners[self.imputed]])
        self.sums = self.shifted.sum(axis=0)
        self.folds = problem.folds
        self.blocks = _held_out_products(self.shifted, problem.folds)
        self.products = self.shifted.T @ self.shifted if self.blocks is None else self.blocks.sum(axis=0)
        self.is_zero = (self.products.diagonal()[: self.size + 1] == 0) & (self.shift == 0)

    def without(self, fold: int, scale: bool) -> FoldSums | None:
        """Return the sums of a fold's training rows, by taking its held-out rows away; None if that is not accurate."""
        removed = self.shifted[self.folds.test(fold)]
        rows, size = len(self.shifted) - len(removed), self.size
        mean = (self.sums - removed.sum(axis=0)) / rows
        products = self.products - (removed.T @ removed if self.blocks is None else self.blocks[fold])
        root = np.sqrt(rows) * mean
        products = blas.dger(-1.0, root, root, a=products.T, overwrite_a=True).T  # less m μμᵀ, in place
        test = np.subtract(removed, mean, out=removed).T
        if len(self.imputed):
            marks = slice(size + 1, None)
            if (rows * (1 - mean[marks]) < 0.5).any():  # the training rows hold no value of some column
                return None
            change = mean[self.imputed] / (1 - mean[marks])  # δ, from the mean of all rows to that of these
            products[self.imputed] += change[:, None] * products[marks]
            products[:, self.imputed] += products[:, marks] * change
            test[self.imputed] += change[:, None] * test[marks]
        squares = products.diagonal()[: size + 1].copy()
        if not self._accurate(squares, rows):
            return None

        test[size] = 1  # the intercept takes the place of y
        gram, moment = products[:size, :size], products[size, :size]
        if scale:
            is_scaled = self.is_numeric & ~self.is_zero[:size]
            scaling = np.sqrt(rows / np.where(is_scaled, squares[:size], rows))  # to unit variance
            test[:size] *= scaling[:, None]
            gram, moment = gram * np.outer(scaling, scaling), moment * scaling
        return FoldSums(gram, moment, self.shift[-1] + mean[size], test[: size + 1], rows, np.sqrt(squares[-1] / rows))

    def _accurate(self, squares: np.ndarray, rows: int) -> bool:
        cancelled = _LEAST_SHARE_LEFT * self.products.diagonal()[: self.size + 1]
        constant = _LEAST_RELATIVE_VARIANCE * rows * self.shift**2
        return bool(((squares > np.maximum(cancelled, constant)) | self.is_zero).all())


def _held_out_products(Z: np.ndarray, folds: Folds) -> np.ndarray | None:
    """Return each fold's TᵀT if every row is held out once, else None. They add up to ZᵀZ, which halves the work."""
    columns = Z.shape[1]
    if len(folds) * columns > 2 * len(Z) or not np.array_equal(np.sort(folds.held_out), np.arange(len(Z))):
        return None  # the first test keeps them within twice the memory of Z
    blocks = np.empty((len(folds), columns, columns))
    for fold, block in enumerate(blocks):
        removed = Z[folds.test(fold)]
        np.matmul(removed.T, removed, out=block)
    return blocks


def _summed_directly(encoded: Encoded, owners: np.ndarray, penalised: bool) -> FoldSums:
    form = full_rank_form(encoded, penalised)
    train, y = centred(encoded.train[:, form.live], encoded.weights), centred(encoded.y, encoded.weights)

    size = len(owners)
    columns = _common_columns(encoded.owners, owners)[form.live]
    gram = np.zeros((size, size))
    gram[np.ix_(columns, columns)] = train.rows.T @ train.rows
    moment = np.zeros(size)
    moment[columns] = y.rows @ train.rows
    test = np.zeros((size + 1, len(form.test)))
    test[columns] = (form.test[:, form.live] - train.mean).T
    test[-1] = 1
    return FoldSums(gram, moment, y.mean, test, len(y.rows), encoded.y.std())


def _common_columns(fold_owners: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return the indices of a fold's columns in the layout that all folds share, where a feature may be wider."""
    within_feature = np.arange(len(fold_owners)) - np.searchsorted(fold_owners, fold_owners)
    return np.searchsorted(owners, fold_owners) + within_feature
