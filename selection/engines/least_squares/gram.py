"""Search steps and ridge from each fold's Gram matrix.

`sums` reduces each fold to its Gram matrix, and `updates` turns those into coefficients. This module
chooses what to solve, and writes the predictions of the solutions that are safe.
"""

from collections.abc import Iterator

import numpy as np

from selection.base import limits
from selection.core.table import Subset
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.blocks import blocks_by_width
from selection.engines.least_squares.factorise import Model
from selection.engines.least_squares.updates import Added, NormalEquations, Solutions
from selection.engines.sums import StackedSums, SumsCache

_FLOAT_BYTES = 8


class GramRoute:
    def __init__(self, engine: Engine, model: Model) -> None:
        self.problem = engine.problem
        self.model = model
        self.sums = SumsCache(engine, model.penalised)
        self.owners = self.sums.owners
        self.folds_at_once = limits.CACHE_BYTES // (_FLOAT_BYTES * len(self.owners) ** 2)

    def predict(self, batch: Batch, out: HeldOut) -> None:
        if self.folds_at_once == 0:  # even one Gram matrix is too large
            return
        for folds in self._fold_slices():
            if not out.pending[:, :, folds].any():
                continue
            for point in range(len(self.model.alphas)):
                self._predict_point(self.sums.of(folds), batch, point, out)

    def _fold_slices(self) -> Iterator[slice]:
        count = len(self.problem.folds)
        for first in range(0, count, self.folds_at_once):
            yield slice(first, min(first + self.folds_at_once, count))

    def _predict_point(self, sums: StackedSums, batch: Batch, point: int, out: HeldOut) -> None:
        """Update the base's solution if there is a base, and solve afresh what is still pending."""
        alpha = self.model.alphas[point]
        predictions = out.predictions[:, point]  # (subsets, cells)
        pending = out.pending[:, point, sums.folds]  # (subsets, folds)

        if batch.base is not None:
            if (equations := self._equations(sums, alpha, batch.base)) is not None:
                update = equations.adding if batch.adds else equations.removing
                for blocks in blocks_by_width(self.owners, batch.changed):
                    self._write(sums, update(blocks.columns), blocks.positions, predictions, pending)
            if not alpha:  # without a penalty, the QR route is the better second try
                return

        for position in np.flatnonzero(pending.any(axis=1)).tolist():
            if (equations := self._equations(sums, alpha, batch.subsets[position])) is not None:
                self._write(sums, equations.unchanged(), np.array([position]), predictions, pending)

    def _equations(self, sums: StackedSums, alpha: float, base: Subset) -> NormalEquations | None:
        """The solved equations, or None if they are singular."""
        chosen = np.zeros(self.problem.table.features, bool)
        chosen[list(base)] = True
        try:
            return NormalEquations(sums, alpha, np.flatnonzero(chosen[self.owners]))
        except np.linalg.LinAlgError:
            return None

    def _write(
        self,
        sums: StackedSums,
        solutions: Solutions,
        positions: np.ndarray,
        predictions: np.ndarray,
        pending: np.ndarray,
    ) -> None:
        """Predict for the subsets at these `positions` of the batch, where that is pending and safe."""
        done = solutions.safe & pending[positions].T  # (folds, subsets)
        fills_fold = done.all(axis=1) & (len(positions) == len(predictions))
        coefficients = _with_intercept(solutions.coefficients, sums.mean_y)
        base_and_ones = np.append(solutions.base, -1)

        for f in np.flatnonzero(done.any(axis=1)).tolist():  # f counts from the first fold in `sums`
            test = sums.tests[f]
            target = predictions[:, self.problem.folds.cells(sums.folds.start + f)]
            in_place = fills_fold[f]  # the usual case, in which a copy would be much of the cost
            predicted = np.matmul(coefficients[f], test[base_and_ones], out=target if in_place else None)
            if solutions.added is not None:
                _add_terms(predicted, solutions.added, f, test)
            if not in_place:
                target[positions[done[f]]] = predicted[done[f]]
        pending[positions] &= ~done.T


def _with_intercept(coefficients: np.ndarray, mean_y: np.ndarray) -> np.ndarray:
    """(folds, subsets, base) → (folds, subsets, base + 1). On centred columns, the intercept is the mean of y."""
    folds, subsets, _ = coefficients.shape
    intercepts = np.broadcast_to(mean_y[:, None, None], (folds, subsets, 1))
    return np.concatenate([coefficients, intercepts], axis=2)


def _add_terms(predicted: np.ndarray, added: Added, f: int, test: np.ndarray) -> None:
    """Add to one fold's predictions, (subsets, held-out rows), what each subset's own columns contribute."""
    width = added.columns.shape[1]
    for k in range(width):
        term = test[added.columns[:, k]]
        term *= added.coefficients[f, :, k, None]
        predicted += term
