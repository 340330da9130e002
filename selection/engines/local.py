"""The engine for locally weighted regression: one pass over the distances serves every bandwidth τ.

On ordinary folds this is the estimator's own arithmetic (see `models.local_fit`). Under
leave-one-out, each row is a query that gives itself no weight. A local linear fit does not depend on
the columns' scales, but its weights do, so each query measures distance with the variances of the
other rows: σ²₋ᵢ = (Σⱼ dⱼ² − dᵢ²·m/(m − 1)) / (m − 1), with d the deviations from the mean.
"""

from functools import partial
from typing import ClassVar

import numpy as np

from selection.base.workers import parallel_map
from selection.core.grid import is_positive
from selection.core.table import Subset
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut
from selection.models.local import LocallyWeightedRegression, independent_columns

_MOST_CONDITION = 1e6  # past it, the last digits of the inputs show in the eighth digit of the result
_LEAST_SCALED_TAU = 1e-3  # below it, rounding in the scaling decides the weights of equally distant rows
_QUERIES_PER_TASK = 500


class Local(Engine):
    name = "local"
    serves = (LocallyWeightedRegression,)
    unsafe_because = "a nearly singular local system"
    options: ClassVar = {"tau": is_positive}
    path_parameters = ("tau",)

    @property
    def taus(self) -> list[float]:
        return [settings["tau"] for settings in self.grid.settings]

    @property
    def _magnifies_rounding(self) -> np.ndarray:
        """A mask of the grid points whose τ is too small to trust on scaled columns."""
        return np.array([self.grid.scale and tau < _LEAST_SCALED_TAU for tau in self.taus])

    def seconds(self, is_step: bool) -> float:
        """The distances serve every τ, but each has its own local fits."""
        problem = self.problem
        pairs = problem.training_rows * len(problem.folds.held_out)
        slopes = min(problem.training_rows, problem.table.widths.sum())
        return super().seconds(is_step) + 1e-10 * (len(self.grid) - 1) * float(pairs) * float(slopes) ** 2

    def predict(self, batch: Batch, out: HeldOut) -> None:
        if self.problem.folds.leaves_one_out and self.problem.table.rows > 2:
            for s, subset in enumerate(batch.subsets):
                if self.problem.has_stable_encoding(subset):
                    out.predictions[s], out.pending[s] = self._leave_one_out(subset)
        self.by_fold(self._fold, batch, out, self.problem.n_jobs)

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        from selection.models.local_fit import predict_locally

        predictions = np.full((*wanted.shape, len(encoded.test)), np.nan)
        safe = wanted.copy()
        for s in np.flatnonzero(wanted.any(axis=1)):
            train, test = encoded.narrowed(batch.subsets[s])
            taus = np.array(self.taus)[wanted[s]].tolist()
            predicted, condition = predict_locally(train, encoded.y, independent_columns(train), test, taus)
            predictions[s, wanted[s]] = predicted
            # With all features, refitting sees these very numbers. In a subset, its column sums round differently.
            if len(batch.subsets[s]) < len(encoded.widths):
                safe[s, wanted[s]] = ~(_is_borderline(condition).any(axis=1) | self._magnifies_rounding[wanted[s]])
        return predictions, safe & np.isfinite(predictions).all(axis=2)

    def _leave_one_out(self, subset: Subset) -> tuple[np.ndarray, np.ndarray]:
        """Return the predictions, (grid, held-out rows), and a mask of those that are not safe."""
        problem, whole = self.problem, self.whole
        X = whole.narrowed(subset)[0]
        rows, count = problem.folds.held_out, len(X)
        sloped = independent_columns(X)  # the columns that get a slope
        deviation = X - X.mean(axis=0)
        # A row that alone keeps a column independent has leverage 1.
        leverage = np.square(np.linalg.qr(deviation[:, sloped])[0]).sum(axis=1) + 1 / count
        unsafe = (leverage[rows] > 0.99) | problem.alone_in_a_level(subset)
        # Whether a nearly dependent column gets a slope can turn on any one row.
        unsafe |= not np.array_equal(independent_columns(X, 1e-5), independent_columns(X, 1e-9))
        metric = np.ones((len(rows), X.shape[1]))  # each query's weight on each column's squared distance
        if self.grid.scale:
            numeric = ~np.isin(whole.owners[whole.columns(subset)], list(problem.table.levels))
            scaled = numeric & (np.ptp(X, axis=0) > 0)
            squares = np.square(deviation[:, scaled])
            remaining = squares.sum(axis=0) - squares[rows] * count / (count - 1)
            metric[:, scaled] = (count - 1) / np.maximum(remaining, 1e-12)
        tasks = [
            (rows[i : i + _QUERIES_PER_TASK], metric[i : i + _QUERIES_PER_TASK])
            for i in range(0, len(rows), _QUERIES_PER_TASK)
        ]
        work = partial(_predict_left_out, X, whole.y, sloped, self.taus)
        parts = list(parallel_map(work, tasks, problem.n_jobs, self.grid.name, threads=True))
        predicted, condition = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        unsafe = unsafe | self._magnifies_rounding[:, None] | _is_borderline(condition)
        return predicted, unsafe | ~np.isfinite(predicted)


def _predict_left_out(
    X: np.ndarray, y: np.ndarray, sloped: np.ndarray, taus: list[float], task: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    from selection.models.local_fit import predict_locally

    rows, metric = task
    return predict_locally(X, y, sloped, X[rows], taus, left_out=rows, metric=metric)


def _is_borderline(condition: np.ndarray) -> np.ndarray:
    """Return where a local system is neither well conditioned nor clearly singular."""
    from selection.models.local_fit import SINGULAR_CONDITION

    return (condition > _MOST_CONDITION) & (condition < 2 * SINGULAR_CONDITION)
