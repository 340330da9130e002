"""Support vector classifiers: one kernel matrix per fold serves every C.

The dual is convex, so SMO reaches the same classifier from any feasible start. Along rising C, each
solve starts from the last; once no coefficient is at its bound, larger C cost nothing. Several
classes are pairs that vote, as in libsvm.

When the kernel does not depend on the row left out (no scaling, imputation, `gamma="scale"` or
balanced weights), leave-one-out starts from the solution on all rows: see `smo.without_each`.

A label needs only the sign of a decision value, which the last digits of a solve do not change. So
the tolerance is tightened until every held-out row is 50 tolerances from the boundary, or it is 1e-6.
A row that is then still within it goes to `refit`.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from selection.base import limits
from selection.core.family import is_positive
from selection.core.table import Subset
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut, is_class_weight
from selection.engines.kernel import smo

_DEFAULT_TOLERANCE = 1e-3  # libsvm's
_TIGHT = 1e-6  # near the kernel's own precision
_STEPS_PER_ROW = 5_000
_STEPS_PER_CALL = 50_000  # Ctrl-C is only seen between calls
_SINGLE_PRECISION = 6e-8
_BLOCK_ROWS = 128


class Kernel(Engine):
    name = "kernel"
    unsafe_because = "a fold with one class, a row on the boundary, or no well-determined solution"

    @property
    def _kernel_bytes(self) -> int:
        folds = self.problem.folds
        return 4 * int(folds.rows - (0 if folds.training else folds.sizes.min())) ** 2

    def decline(self) -> str | None:
        options = {
            "C": is_positive,
            "kernel": lambda kernel: kernel in ("rbf", "linear"),
            "gamma": lambda gamma: is_positive(gamma) or gamma in ("scale", "auto"),
            "class_weight": is_class_weight,
            "tol": lambda tol: is_positive(tol) and tol <= _DEFAULT_TOLERANCE,
        }
        inert = ("cache_size", "coef0", "degree", "decision_function_shape", "random_state", "shrinking", "verbose")
        if reason := self.unmodelled(options, inert):
            return reason
        if self._kernel_bytes > limits.KERNEL_BYTES:
            return f"the kernel matrix would pass the memory budget of {limits.KERNEL_BYTES / 2**30:g} GB"
        return super().decline()

    def predict(self, batch: Batch, out: HeldOut) -> None:
        problem = self.problem
        if problem.folds.leaves_one_out and not self.grid.scale and np.bincount(problem.y).min() > 1:
            for s, subset in enumerate(batch.subsets):
                if not problem.unsteady[list(subset)].any():
                    self._leave_one_out(subset, out.predictions[s], out.pending[s])
        at_once = min(effective_n_jobs(problem.n_jobs), limits.KERNEL_BYTES // self._kernel_bytes)
        self.by_fold(self._fold, batch, out, at_once)

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        predictions, safe = np.zeros((*wanted.shape, len(encoded.test))), np.zeros(wanted.shape, bool)
        present = np.unique(encoded.y)
        for s, points in itertools.product(range(len(wanted)), self.sharing("kernel", "gamma", "class_weight")):
            settings = self.grid.settings[points[0]]
            weights = self.class_weights(settings["class_weight"], encoded.y)
            if weights is None or len(present) < 2 or not wanted[s, points].any():
                continue
            train, test = encoded.narrowed(batch.subsets[s])
            gamma = _gamma(settings, train)
            decisions = []
            for rows, signs in _pairs(encoded.y, present):
                machine = _Machine(train[rows], signs, weights[rows], gamma)
                held_out = _kernel(test, train[rows], gamma, np.float64)
                decisions.append([machine.decide(cost, held_out, self._signs_only) for cost in map(self.cost, points)])
                del machine  # before the next pair's kernel is made
            predictions[s, points], clear = self._outputs(np.array(decisions), present)
            safe[s, points] = clear.all(axis=1)
        return predictions, safe

    def _leave_one_out(self, subset: Subset, predictions: np.ndarray, pending: np.ndarray) -> None:
        problem, X = self.problem, self.whole.narrowed(subset)[0]
        present, held_out = np.unique(problem.y), problem.folds.held_out
        for points in self.sharing("kernel", "gamma", "class_weight"):
            settings = self.grid.settings[points[0]]
            weights = self.class_weights(settings["class_weight"], problem.y)
            learned = settings["kernel"] == "rbf" and settings["gamma"] == "scale"
            if weights is None or learned or settings["class_weight"] == "balanced" or len(present) < 2:
                continue
            gamma, pairs = _gamma(settings, X), list(_pairs(problem.y, present))
            decisions = np.empty((len(pairs), len(points), len(held_out)))
            for of_pair, (rows, signs) in zip(decisions, pairs, strict=True):
                machine = _Machine(X[rows], signs, weights[rows], gamma)
                inside = np.isin(held_out, rows)  # the pair's other rows were never trained on
                others = _kernel(X[held_out[~inside]], X[rows], gamma, np.float64)
                for at_cost, cost in zip(of_pair, map(self.cost, points), strict=True):
                    at_cost[~inside] = machine.decide(cost, others, False)
                    at_cost[inside] = machine.without_each(np.searchsorted(rows, held_out[inside]), self._signs_only)
            predictions[points], clear = self._outputs(decisions, present)
            pending[points] = ~clear | problem.alone_in_a_level(subset)

    @property
    def _signs_only(self) -> bool:
        return self.problem.output == "label"

    def _outputs(self, decisions: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Decisions (pairs, points, rows) → what the loss needs, and where no row is on the boundary."""
        if self.problem.output == "score":
            return decisions[0], np.isfinite(decisions[0])
        votes = np.zeros((len(present), *decisions.shape[1:]), int)
        for (first, second), decision in zip(itertools.combinations(range(len(present)), 2), decisions, strict=True):
            votes[first] += decision < 0
            votes[second] += decision >= 0
        return present[votes.argmax(axis=0)], (np.abs(decisions) > _TIGHT).all(axis=0)


class _Machine:
    """One two-class problem, solved at rising C. Decisions are positive for the sign +1."""

    def __init__(self, X: np.ndarray, signs: np.ndarray, weights: np.ndarray, gamma: float | None) -> None:
        self.kernel = _kernel(X, X, gamma, np.float32)
        self.diagonal = self.kernel.diagonal().copy()
        self.signs, self.weights, self.linear = signs, weights, gamma is None
        self.most_steps = _STEPS_PER_ROW * max(len(X), 100)
        # With no free coefficient, a range of intercepts is optimal. Under unequal bounds, rounding
        # decides which one libsvm takes.
        self.needs_free = bool(np.ptp(weights))
        self.beta, self.gradient = np.zeros(len(X)), signs.copy()
        self.cost, self.solved = 0.0, True

    def decide(self, cost: float, held_out: np.ndarray, signs_only: bool) -> np.ndarray:
        """Decision values at `cost`; NaN if they cannot be trusted."""
        if self.cost:
            smo.raise_cost(self.signs, self.beta, self.gradient, cost / self.cost)
        self.cost, reach = cost, cost * self.weights * self.signs
        self.low, self.high = np.minimum(reach, 0), np.maximum(reach, 0)
        np.copyto(self.beta, reach, where=np.abs(self.beta) > np.abs(reach) * (1 - 1e-13))
        # Past this much rounding in the kernel, the answer depends on how libsvm rounds.
        rounding = _SINGLE_PRECISION * float(self.diagonal.max())
        self.solved &= not (self.linear and rounding * cost > 100 * _DEFAULT_TOLERANCE)
        tolerance = _DEFAULT_TOLERANCE if signs_only else _TIGHT
        while tolerance:
            self.solved = self.solved and self._solve(tolerance)
            self.solved &= rounding * float(np.linalg.norm(self.beta)) < _DEFAULT_TOLERANCE
            if not self.solved:
                return np.full(len(held_out), np.nan)
            level = smo.intercept(self.low, self.high, self.beta, self.gradient, self.needs_free)[0]
            decisions = held_out @ self.beta + level
            tolerance = smo.next_tolerance(tolerance, float(np.abs(decisions).min(initial=np.inf)), _TIGHT)
        return np.asarray(decisions)

    def without_each(self, rows: np.ndarray, signs_only: bool) -> np.ndarray:
        if not self.solved:
            return np.full(len(rows), np.nan)
        state = self.kernel, self.diagonal, self.signs, self.low, self.high, self.beta, self.gradient
        effort = 10 * _DEFAULT_TOLERANCE if signs_only else _TIGHT, _TIGHT, self.most_steps
        parts = np.array_split(rows, 1 + len(rows) // 64)
        return np.concatenate([smo.without_each(*state, part, self.needs_free, *effort) for part in parts])

    def _solve(self, tolerance: float) -> bool:
        state = self.kernel, self.diagonal, self.low, self.high, self.beta, self.gradient
        return any(smo.solve(*state, tolerance, _STEPS_PER_CALL) for _ in range(self.most_steps // _STEPS_PER_CALL))


def _pairs(y: np.ndarray, present: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for first, second in itertools.combinations(present, 2):
        rows = np.flatnonzero((y == first) | (y == second))
        yield rows, np.where(y[rows] == second, 1.0, -1.0)


def _gamma(settings: dict[str, Any], train: np.ndarray) -> float | None:
    """The RBF width as SVC sets it; None for the linear kernel."""
    if settings["kernel"] == "linear":
        return None
    if settings["gamma"] == "scale":
        return float(1 / (train.shape[1] * variance)) if (variance := train.var()) else 1.0
    return 1 / train.shape[1] if settings["gamma"] == "auto" else float(settings["gamma"])


def _kernel(left: np.ndarray, right: np.ndarray, gamma: float | None, dtype: type) -> np.ndarray:
    out: np.ndarray = np.empty((len(left), len(right)), dtype)
    symmetric = left is right
    if gamma is not None:  # distances ignore a shift, and lose fewer digits after one
        centre = right.mean(axis=0)
        left, right = left - centre, right - centre
    left_norms, right_norms = np.square(left).sum(axis=1), np.square(right).sum(axis=1)
    for top in range(0, len(left), _BLOCK_ROWS):
        rows = slice(top, top + _BLOCK_ROWS)
        columns = slice(rows.stop if symmetric else None)
        products = left[rows] @ right[columns].T
        if gamma is None:
            out[rows, columns] = products
        else:
            smo.rbf_block(products, left_norms[rows], right_norms[columns], gamma, out[rows])
    if symmetric:
        smo.mirror_lower(out)
    return out
