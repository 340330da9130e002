"""One two-class SVM on a kernel matrix that is held in memory."""

import numpy as np

from selection.engines.kernel import smo
from selection.engines.kernel.tolerances import DEFAULT_TOLERANCE, TIGHT

_STEPS_PER_ROW = 5_000
_STEPS_PER_CALL = 50_000  # Ctrl-C is only seen between calls
_SINGLE_PRECISION = 6e-8
_BLOCK_ROWS = 128


class Machine:
    """One two-class problem, solved at rising C. Decisions are positive for the sign +1."""

    def __init__(self, X: np.ndarray, signs: np.ndarray, weights: np.ndarray, gamma: float | None) -> None:
        self.kernel = kernel_matrix(X, X, gamma, np.float32)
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
        self.solved &= not (self.linear and rounding * cost > 100 * DEFAULT_TOLERANCE)
        tolerance = DEFAULT_TOLERANCE if signs_only else TIGHT
        while tolerance:
            self.solved = self.solved and self._solve(tolerance)
            self.solved &= rounding * float(np.linalg.norm(self.beta)) < DEFAULT_TOLERANCE
            if not self.solved:
                return np.full(len(held_out), np.nan)
            level, _, leeway = smo.intercept(self.low, self.high, self.beta, self.gradient, self.needs_free)
            decisions = held_out @ self.beta + level
            nearest = float(np.abs(decisions).min(initial=np.inf))
            tolerance = smo.next_tolerance(tolerance, nearest, TIGHT)
        if smo.is_in_doubt(leeway, nearest, signs_only):
            return np.full(len(held_out), np.nan)
        return np.asarray(decisions)

    def without_each(self, rows: np.ndarray, signs_only: bool) -> np.ndarray:
        if not self.solved:
            return np.full(len(rows), np.nan)
        state = self.kernel, self.diagonal, self.signs, self.low, self.high, self.beta, self.gradient
        effort = 10 * DEFAULT_TOLERANCE if signs_only else TIGHT, TIGHT, self.most_steps
        parts = np.array_split(rows, 1 + len(rows) // 64)
        return np.concatenate([smo.without_each(*state, part, self.needs_free, signs_only, *effort) for part in parts])

    def _solve(self, tolerance: float) -> bool:
        state = self.kernel, self.diagonal, self.low, self.high, self.beta, self.gradient
        return any(smo.solve(*state, tolerance, _STEPS_PER_CALL) for _ in range(self.most_steps // _STEPS_PER_CALL))


def kernel_matrix(left: np.ndarray, right: np.ndarray, gamma: float | None, dtype: type) -> np.ndarray:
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
