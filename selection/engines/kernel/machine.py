"""One two-class SVM on a kernel matrix that is held in memory.

It holds the state that `smo` improves: the signed dual coefficients `beta`, their bounds `low` and `high`, and the
gradient. `cost` is SVC's C. With `signs_only`, only labels are wanted, so a looser tolerance may do.
"""

import numpy as np

from selection.engines.kernel import DEFAULT_TOLERANCE, TIGHT_TOLERANCE, smo

_STEPS_PER_ROW = 5_000  # before the solver gives up
_STEPS_PER_CALL = 50_000  # Ctrl-C is only seen between calls
_SINGLE_PRECISION = 6e-8  # the relative rounding of a float32
_BLOCK_ROWS = 128  # of the kernel matrix, computed at once


class Machine:
    """One two-class problem, solved at rising C. Decisions are positive for the sign +1."""

    def __init__(self, X: np.ndarray, signs: np.ndarray, weights: np.ndarray, gamma: float | None) -> None:
        self.kernel = kernel_matrix(X, X, gamma, np.float32)
        self.diagonal = self.kernel.diagonal().copy()
        self.signs, self.weights, self.linear = signs, weights, gamma is None
        self.most_steps = _STEPS_PER_ROW * max(len(X), 100)
        # With no free coefficient (one strictly between its bounds), a range of intercepts is optimal.
        # Under unequal bounds, rounding decides which one libsvm takes.
        self.needs_free = bool(np.ptp(weights))
        self.beta, self.gradient = np.zeros(len(X)), signs.copy()
        self.cost, self.solved = 0.0, True

    def decide(self, cost: float, held_out: np.ndarray, signs_only: bool) -> np.ndarray:
        """Solve at `cost`, and return the decision values, or NaN if in doubt. `held_out` is the rows' kernel."""
        if self.cost:
            smo.raise_cost(self.signs, self.beta, self.gradient, cost / self.cost)
        self.cost = cost
        bound = cost * self.weights * self.signs
        self.low, self.high = np.minimum(bound, 0), np.maximum(bound, 0)
        np.copyto(self.beta, bound, where=np.abs(self.beta) > np.abs(bound) * (1 - 1e-13))
        # Past this much rounding in the kernel, the answer depends on how libsvm rounds.
        rounding = _SINGLE_PRECISION * float(self.diagonal.max())
        self.solved &= not (self.linear and rounding * cost > 100 * DEFAULT_TOLERANCE)
        tolerance = DEFAULT_TOLERANCE if signs_only else TIGHT_TOLERANCE
        while tolerance:
            self.solved = self.solved and self._solve(tolerance)
            self.solved &= rounding * float(np.linalg.norm(self.beta)) < DEFAULT_TOLERANCE
            if not self.solved:
                return np.full(len(held_out), np.nan)
            intercept, _, leeway = smo.intercept(self.low, self.high, self.beta, self.gradient, self.needs_free)
            decisions = held_out @ self.beta + intercept
            nearest = float(np.abs(decisions).min(initial=np.inf))
            tolerance = smo.next_tolerance(tolerance, nearest, TIGHT_TOLERANCE)
        if smo.is_in_doubt(leeway, nearest, signs_only):
            return np.full(len(held_out), np.nan)
        return np.asarray(decisions)

    def without_each(self, rows: np.ndarray, signs_only: bool) -> np.ndarray:
        """Return each of these training rows' leave-one-out decision value, at the cost last solved for."""
        if not self.solved:
            return np.full(len(rows), np.nan)
        state = self.kernel, self.diagonal, self.signs, self.low, self.high, self.beta, self.gradient
        first_tolerance = 10 * DEFAULT_TOLERANCE if signs_only else TIGHT_TOLERANCE
        effort = first_tolerance, TIGHT_TOLERANCE, self.most_steps
        parts = np.array_split(rows, 1 + len(rows) // 64)
        return np.concatenate([smo.without_each(*state, part, self.needs_free, signs_only, *effort) for part in parts])

    def _solve(self, tolerance: float) -> bool:
        state = self.kernel, self.diagonal, self.low, self.high, self.beta, self.gradient
        return any(smo.solve(*state, tolerance, _STEPS_PER_CALL) for _ in range(self.most_steps // _STEPS_PER_CALL))


def kernel_matrix(left: np.ndarray, right: np.ndarray, gamma: float | None, dtype: type) -> np.ndarray:
    """Return the RBF kernel between two sets of rows, or the linear kernel if `gamma` is None."""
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
