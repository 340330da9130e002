"""Solve ridge at every penalty from one decomposition: of XᵀX, or of the linear kernel XXᵀ if that is smaller.

`RidgeRoute` does so in each fold. `fits_by_spectrum` does so once on all rows, for leave-one-out by leverages h.
"""

from functools import cached_property

import numpy as np

from selection.core.folds import Weights
from selection.core.table import Subset
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut
from selection.engines.sums import SumsCache
from selection.models.centring import along_intercept, centred, intercept_leverage
from selection.models.ridge_path import MOST_CONDITION, dual_solutions, penalised_solutions


class RidgeRoute:
    """The route of the least-squares engine that solves each pending subset afresh, fold by fold."""

    def __init__(self, engine: Engine, alphas: list[float], sums: SumsCache) -> None:
        self.engine, self.problem, self.alphas, self.sums = engine, engine.problem, np.array(alphas), sums

    def predict(self, batch: Batch, out: HeldOut) -> None:
        problem = self.problem
        if len(self.sums.owners) < problem.training_rows:
            self._from_sums(batch, out)
        elif self._shares_a_kernel:
            for position in np.flatnonzero(out.pending.any(axis=(1, 2))).tolist():
                self._from_one_kernel(batch.subsets[position], out.predictions[position], out.pending[position])
        else:
            self.engine.by_fold(self._from_rows, batch, out, problem.n_jobs)

    @cached_property
    def _shares_a_kernel(self) -> bool:
        """Whether every fold sees the same columns, but for their centre."""
        table = self.problem.table
        return self.problem.weights is None and not (self.engine.grid.scale or table.levels or table.has_missing.any())

    def _from_sums(self, batch: Batch, out: HeldOut) -> None:
        for fold in np.flatnonzero(out.pending.any(axis=(0, 1))).tolist():
            sums, span = self.sums.of_fold(fold), self.problem.folds.span(fold)
            for position in np.flatnonzero(out.pending[:, :, fold].any(axis=1)).tolist():
                of_subset = sums.narrowed(np.isin(self.sums.owners, batch.subsets[position]))
                points = np.flatnonzero(out.pending[position, :, fold])
                coefficients, safe = penalised_solutions(of_subset.gram, of_subset.moment, self.alphas[points])
                out.predictions[position, points, span] = of_subset.predict(coefficients)
                out.pending[position, points, fold] = ~safe

    def _from_one_kernel(self, subset: Subset, predictions: np.ndarray, pending: np.ndarray) -> None:
        """Fill one subset's `predictions` and `pending` from the kernel of all rows, centred anew for each fold."""
        folds, X = self.problem.folds, self.problem.table.narrowed(subset).values
        X = X - np.median(X[:9], axis=0)  # any centre will do, and this one no outlier moves
        kernel = X @ X.T
        for fold in np.flatnonzero(pending.any(axis=0)).tolist():
            train, test = folds.train(fold), folds.test(fold)
            columns = kernel[:, train]
            columns -= columns[train].mean(axis=0)
            columns -= columns.mean(axis=1, keepdims=True)
            predicted, safe = self._dual(columns[train], columns[test], self.problem.y[train])
            predictions[:, folds.span(fold)], pending[:, fold] = predicted, ~safe

    def _from_rows(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        predictions, safe = np.zeros((*wanted.shape, len(encoded.test))), np.zeros(wanted.shape, bool)
        for position in np.flatnonzero(wanted.any(axis=1)).tolist():
            train, test = encoded.narrowed(batch.subsets[position])
            columns = centred(train, encoded.weights)
            kernel, held_out = columns.rows @ columns.rows.T, (test - columns.mean) @ columns.rows.T
            predictions[position], safe[position] = self._dual(kernel, held_out, encoded.y, encoded.weights)
        return predictions, safe

    def _dual(
        self, kernel: np.ndarray, held_out: np.ndarray, y: np.ndarray, weights: Weights = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions, (alphas, held-out rows), from centred kernels; and which alphas are accurate."""
        targets = centred(y, weights)
        dual, safe = dual_solutions(kernel, targets.rows, self.alphas, weights)
        return targets.mean + dual @ held_out.T, safe


def fits_by_spectrum(
    X: np.ndarray, targets: np.ndarray, alphas: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the residuals, (alphas, targets, rows); each row's 1 − h, (alphas, rows); and where their ratio is safe.

    `X` and the `targets`, (targets, rows), are centred by these `weights`. With X = U S Vᵀ, the hat matrix is
    U diag(s² / (s² + α)) Uᵀ + 11ᵀ/m.
    """
    rows, columns = X.shape
    if not np.isfinite(X).all():
        shape = (len(alphas), rows)
        return np.zeros((len(alphas), *targets.shape)), np.ones(shape), np.zeros(shape, bool)

    def shrunk(factors: np.ndarray, basis: np.ndarray) -> np.ndarray:
        effects = factors[:, None] * (targets @ basis.T)
        return np.asarray(effects.reshape(-1, len(basis)) @ basis).reshape(len(alphas), *targets.shape)

    if columns < rows - 1:
        values, axes = np.linalg.eigh(X.T @ X)
        scores, inverse = (X @ axes).T, 1 / (values + alphas[:, None])  # US, transposed
        residuals = targets - shrunk(inverse, scores)
        slack = (1 - intercept_leverage(rows, weights)) - inverse @ np.square(scores, out=scores)
        amplification = 1 / slack
    else:  # U spans all but the constant, so 1 − h is a sum, and nothing cancels
        kernel = X @ X.T
        values, vectors = np.linalg.eigh(kernel + 2 * (kernel.trace() or 1.0) * along_intercept(rows, weights))
        values, vectors = values[:-1], vectors[:, :-1].T  # the constant was made the last
        inverse = 1 / (values + alphas[:, None])
        unfitted = alphas[:, None] * inverse
        residuals, slack = shrunk(unfitted, vectors), unfitted @ np.square(vectors)
        amplification = np.ones(slack.shape)
    condition = inverse[:, :1] / inverse[:, -1:]
    return residuals, slack, (slack > 0) & (inverse[:, :1] > 0) & (condition * amplification < MOST_CONDITION)
