"""Solve linear and ridge regression for many feature subsets from each fold's Gram matrix XᵀX.

`sums` reduces each fold to its Gram matrix, and `updates` turns those into coefficients. This module chooses what to
solve, and writes the predictions of the solutions that are safe, that is, well conditioned. In a search step, every
subset is the batch's `base` with one feature added or removed. `owners` is the feature that each column encodes.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from selection.base import limits
from selection.core.table import Subset
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import Model
from selection.engines.least_squares.updates import Added, NormalEquations, Solutions, blocks_by_width, is_safe
from selection.engines.sums import StackedSums, SumsCache

_FLOAT_BYTES = 8


class GramRoute:
    """The route of the least-squares engine that solves the normal equations, for a stack of folds at once."""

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

    def predict_together(self, batch: Batch, out: HeldOut) -> None:
        """Predict for a batch without a base, sharing work between consecutive subsets that begin alike."""
        from selection.engines.least_squares.lattice import predict_subsets

        columns, starts = _columns_of(batch.subsets, self.owners)
        folds, deepest = self.problem.folds, int(np.diff(starts).max())
        work_bytes = _FLOAT_BYTES * len(self.owners) * (deepest + 1) * (int(folds.sizes.max()) + deepest)
        if self.folds_at_once == 0 or work_bytes > limits.CACHE_BYTES:
            return
        predictions = out.predictions.reshape(len(batch.subsets), -1)  # a view, with each point's rows in turn
        traces = np.empty(len(batch.subsets))
        for sums in map(self.sums.of, self._fold_slices()):
            for point, alpha in enumerate(self.model.alphas):
                for f, fold in enumerate(range(sums.folds.start, sums.folds.stop)):
                    squares = sums.gram[f].diagonal() + alpha
                    scaling = np.where(squares > 0, squares, 1.0) ** -0.5  # to a unit diagonal
                    gram, moment = sums.gram[f] * np.outer(scaling, scaling), sums.moment[f] * scaling
                    test = sums.tests[f][:-1] * scaling[:, None]
                    first = point * len(folds.held_out) + folds.starts[fold]
                    predict_subsets(gram, moment, sums.mean_y[f], test, columns, starts, predictions, first, traces)
                    ratios = None if alpha else _scale_ratios(squares, columns, starts, traces)
                    out.pending[:, point, fold] = ~is_safe(traces, ratios)

    def _fold_slices(self) -> Iterator[slice]:
        count = len(self.problem.folds)
        for first in range(0, count, self.folds_at_once):
            yield slice(first, min(first + self.folds_at_once, count))

    def _predict_point(self, sums: StackedSums, batch: Batch, point: int, out: HeldOut) -> None:
        """Update the base's solution if there is a base, and solve afresh what is still pending."""
        alpha = self.model.alphas[point]
        predictions = out.predictions[:, point]  # (subsets, held-out rows)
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
        """Return the solved normal equations of a subset, or None if they are singular."""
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
            target = predictions[:, self.problem.folds.span(sums.folds.start + f)]
            in_place = fills_fold[f]  # the usual case, in which a copy would be much of the cost
            predicted = np.matmul(coefficients[f], test[base_and_ones], out=target if in_place else None)
            if solutions.added is not None:
                _add_terms(predicted, solutions.added, f, test)
            if not in_place:
                target[positions[done[f]]] = predicted[done[f]]
        pending[positions] &= ~done.T


def _columns_of(subsets: list[Subset], owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all the subsets' columns in one array, and the index at which each subset's begin."""
    features = np.fromiter(chain.from_iterable(subsets), np.int64)
    starts = np.cumsum([0, *map(len, subsets)])
    if len(owners) == owners[-1] + 1:
        return features, starts
    firsts = np.searchsorted(owners, np.arange(owners[-1] + 2))
    widths = np.diff(firsts)[features]
    offsets = np.concatenate([[0], np.cumsum(widths)])
    return np.repeat(firsts[features] - offsets[:-1], widths) + np.arange(offsets[-1]), offsets[starts]


def _scale_ratios(squares: np.ndarray, columns: np.ndarray, starts: np.ndarray, traces: np.ndarray) -> np.ndarray:
    """Return each subset's ratio for `is_safe`: its columns' total sum of squares over the least one."""
    of_all = np.array([squares.sum() / squares.min() if squares.all() else np.inf])
    if is_safe(traces, of_all).all():  # the ratio of all columns bounds every subset's
        return of_all
    total = np.add.reduceat(squares[columns], starts[:-1])
    least = np.minimum.reduceat(np.where(squares > 0, squares, np.inf)[columns], starts[:-1])
    return np.where(total > 0, total / least, np.inf)


def _with_intercept(coefficients: np.ndarray, mean_y: np.ndarray) -> np.ndarray:
    """Append the intercept to coefficients of shape (folds, subsets, base). On centred columns, it is y's mean."""
    folds, subsets, _ = coefficients.shape
    intercepts = np.broadcast_to(mean_y[:, None, None], (folds, subsets, 1))
    return np.concatenate([coefficients, intercepts], axis=2)


def _add_terms(predicted: np.ndarray, added: Added, f: int, test: np.ndarray) -> None:
    """Add to one fold's predictions, (subsets, held-out rows), what each subset's added columns contribute."""
    width = added.columns.shape[1]
    for k in range(width):
        term = test[added.columns[:, k]]
        term *= added.coefficients[f, :, k, None]
        predicted += term
