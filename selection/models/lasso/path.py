"""Minimise a loss + l1 ‖β‖₁ + ½ l2 ‖β‖², with unpenalised intercepts, at falling penalties.

Each penalty starts from the solution before it. Only a working set of columns is solved for: those whose
gradient has come near the penalty (Tibshirani et al. 2012). A solution is accepted once no other's passes it.
A loss that is not quadratic takes proximal Newton steps, and keeps its Hessian while they shrink fast.

A "variable" is one coefficient: a column in one output (a class's margin). The first `free` are the intercepts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from selection.base import limits
from selection.models.lasso.active_set import ActiveSet
from selection.models.lasso.likelihoods import Likelihood, Multinomial
from selection.models.lasso.penalty import Penalty

_LEAST_RATIO = 0.5  # of one penalty to the last: a longer jump is slower than its parts
_SINGLE_ROUNDING = 1e-5  # the relative error allowed for in a screened gradient
_LEAST_JOINING = 30  # variables that may join the working set at once; more if many are non-zero
_LEAST_GUESSED = 8  # variables that may join it before a penalty is solved; more if many just became non-zero
_MOST_STEPS = 300  # of Newton's method
_SETTLED = 2e-7  # a change in the margins, which leaves an error of a tenth of it
_SLOW = 0.1  # a step's size over the last one's, past which the Hessian is recomputed
_SAFE_STEP = 0.2  # in the margins: a shorter step needs no line search


@dataclass(frozen=True)
class Solution:
    """The coefficients at one penalty, in the units of the columns as given."""

    columns: np.ndarray  # those that may be non-zero
    coefficients: np.ndarray  # (outputs, columns)
    intercepts: np.ndarray  # (outputs,)
    is_unique: bool

    def margins(self, X: Any) -> np.ndarray:
        """Return the linear predictors, (rows, outputs)."""
        return np.asarray(X[:, self.columns] @ self.coefficients.T + self.intercepts)

    def dense(self, columns: int) -> np.ndarray:
        coefficients = np.zeros((len(self.intercepts), columns))
        coefficients[:, self.columns] = self.coefficients
        return coefficients


def gram_path(gram: np.ndarray, moment: np.ndarray, penalties: Sequence[Penalty]) -> tuple[np.ndarray, np.ndarray]:
    """Solve least squares from centred XᵀX and Xᵀy. Return coefficients, (penalties, columns), and which are unique."""
    coefficients, unique = np.zeros((len(penalties), len(moment))), np.zeros(len(penalties), bool)
    solver, squares = ActiveSet(gram), gram.diagonal()
    last = Penalty(np.abs(moment).max(), -1.0, 0.0)  # no l2 is negative, so the first penalty sets `ridge`
    for index, penalty in enumerate(penalties):
        if penalty.l2 != last.l2:
            ridge = penalty.ridge(squares)
        if not all(solver.minimise(moment, l1, ridge) for l1 in _steps_down(last.l1, penalty.l1)):
            break
        coefficients[index] = solver.beta
        unique[index] = penalty.is_strictly_convex or solver.is_unique(penalty.l1)
        last = penalty
    return coefficients, unique


def _steps_down(start: float, end: float) -> Iterator[float]:
    """Yield falling penalties after `start`, down to `end`, with none less than `_LEAST_RATIO` of the last."""
    while (start := start * _LEAST_RATIO) > end:
        yield start
    yield end


class Path:
    """The solver for one matrix `X`, dense or sparse, and one loss. Each penalty goes on from the last."""

    def __init__(self, X: Any, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self.centre = np.asarray(X.mean(axis=0)).ravel()
        self.by_column = X.T.tocsr() if sparse.issparse(X) else np.subtract(X.T, self.centre[:, None], order="C")
        self.is_sparse = sparse.issparse(X)
        if self.is_sparse:
            self.screen, self.slack = self.by_column, np.zeros(X.shape[1])
        else:  # single precision halves the memory that each screening reads
            norms = np.sqrt(np.einsum("ij,ij->i", self.by_column, self.by_column))
            self.scale = float(norms.max()) or 1.0
            self.screen = np.empty(self.by_column.shape, np.float32)
            np.multiply(self.by_column, 1 / self.scale, out=self.screen, casting="same_kind")
            self.slack = _SINGLE_ROUNDING * norms

        intercepts = likelihood.null_margins()
        self.free = len(intercepts) - isinstance(likelihood, Multinomial)
        self.margins = np.repeat(intercepts[:, None], X.shape[0], axis=1)
        self.mean = self.hessian_mean = likelihood.mean(self.margins)
        # The working set: each variable's output, column, centred values and their sum of squares.
        self.outputs, self.columns = np.arange(self.free), np.full(self.free, -1)
        self._design, self.squares = np.ones((self.free, X.shape[0])), np.zeros(self.free)
        self.solver = ActiveSet(likelihood.hessian(self.mean, self.design, self.outputs, 0), self.free)
        self.solver.beta[:] = intercepts[: self.free]
        self.gradient_size = np.abs(self.by_column @ likelihood.residual(self.mean).T).T  # (outputs, columns)
        self.top = self.l1 = float(self.gradient_size.max())  # the least penalty at which every coefficient is zero
        self.active = 0  # the non-zero coefficients before the last penalty

    @property
    def design(self) -> np.ndarray:
        return self._design[: len(self.outputs)]

    def solutions(self, penalties: Sequence[Penalty]) -> Iterator[Solution]:
        """Yield each penalty's solution. Stop early where none is found, or the working set would pass its limit."""
        for penalty in penalties:
            for l1 in _steps_down(self.l1, penalty.l1):
                if l1 < self.top and not self._solve(l1, penalty):
                    return
            yield self._solution(penalty)

    def _solve(self, l1: float, penalty: Penalty) -> bool:
        """Solve at one L1 penalty, growing the working set until no other variable could enter. False if it fails."""
        # On a wide table, far more come near the penalty than ever pass it. So guess at the pace of the last step.
        active = int(np.count_nonzero(self.solver.beta))
        joining = self._outside(min(l1, 2 * l1 - self.l1))[: _LEAST_GUESSED + 2 * max(0, active - self.active)]
        self.l1, self.active = l1, active
        while True:
            if not (self._join(joining) and self._newton(l1, penalty.ridge(self.squares, self.free))):
                return False
            self._screen()
            joining = self._outside(l1)
            if not len(joining):
                return True

    def _screen(self) -> None:
        """Set `gradient_size` to an upper bound on the size of each variable's gradient."""
        residual = self.likelihood.residual(self.mean)
        if self.is_sparse:
            residual -= residual.mean(axis=1, keepdims=True)  # in place of centring the columns
            self.gradient_size = np.abs(self.screen @ residual.T).T * (1 + _SINGLE_ROUNDING)
        elif len(self.outputs) - self.free < self.gradient_size.size:
            norm = float(np.linalg.norm(residual)) or 1.0
            products = (residual / norm).astype(np.float32) @ self.screen.T
            self.gradient_size = (np.abs(products, dtype=float) * self.scale + self.slack) * norm

    def _outside(self, threshold: float) -> np.ndarray:
        """Return the variables outside the working set whose gradient reaches the threshold, the largest first."""
        self.gradient_size[self.outputs[self.free :], self.columns[self.free :]] = -np.inf
        gradient_size = self.gradient_size.ravel()
        found = np.flatnonzero(gradient_size >= threshold)
        most = max(_LEAST_JOINING, np.count_nonzero(self.solver.beta) // 4)
        return found[np.argsort(-gradient_size[found], kind="stable")[:most]]

    def _join(self, variables: np.ndarray) -> bool:
        """Add variables to the working set. Return False if it would be too large."""
        old, new = len(self.outputs), len(self.outputs) + len(variables)
        if new == old:
            return True
        if new > limits.LASSO_COEFFICIENTS or new * self._design.shape[1] > limits.DENSE_ENTRIES:
            return False
        outputs, columns = np.divmod(variables, len(self.centre))
        values = self.by_column[columns]
        if self.is_sparse:
            values = values.toarray() - self.centre[columns, None]
        if new > len(self._design):
            self._design = np.concatenate([self.design, np.empty((2 * new - old, values.shape[1]))])
        self._design[old:new] = values
        self.outputs, self.columns = np.concatenate([self.outputs, outputs]), np.concatenate([self.columns, columns])
        self.squares = np.concatenate([self.squares, np.einsum("ij,ij->i", values, values)])
        self.solver.extend(self.likelihood.hessian(self.hessian_mean, self.design, self.outputs, old))
        return True

    def _newton(self, l1: float, ridge: np.ndarray) -> bool:
        """Minimise over the working set by proximal Newton steps, and return whether they converged."""
        solver, likelihood, design, last_change = self.solver, self.likelihood, self.design, np.inf
        in_output = self.outputs == np.arange(len(self.margins))[:, None]  # (outputs, variables)
        for _ in range(_MOST_STEPS):
            before = solver.beta.copy()
            descent = ((likelihood.residual(self.mean) @ design.T) * in_output).sum(axis=0)
            if not solver.minimise(solver.gram @ before + descent, l1, ridge):
                return False
            change = (in_output * (solver.beta - before)) @ design
            largest_change = float(np.abs(change).max())
            if largest_change > _SAFE_STEP and not likelihood.is_quadratic:
                change *= self._shorten(before, change, l1, ridge)
            self.margins = self.margins + change
            self.mean = likelihood.mean(self.margins)
            if likelihood.is_quadratic or largest_change < _SETTLED:
                return True
            if largest_change > _SLOW * last_change:
                self.hessian_mean, largest_change = self.mean, np.inf
                solver.replace_gram(likelihood.hessian(self.mean, design, self.outputs, 0))
            last_change = largest_change
        return False

    def _shorten(self, before: np.ndarray, change: np.ndarray, l1: float, ridge: np.ndarray) -> float:
        """Halve the step until the objective falls, and return the share that is left."""
        step = self.solver.beta - before

        def objective(share: float) -> float:
            beta = before + share * step
            penalty = l1 * np.abs(beta[self.free :]).sum() + ridge @ np.square(beta) / 2
            return float(self.likelihood.value(self.margins + share * change) + penalty)

        share, start = 1.0, objective(0.0)
        while share > 1e-6 and not objective(share) <= start:
            share /= 2
        if share < 1:
            self.solver.restart_at(before + share * step)
        return share

    def _solution(self, penalty: Penalty) -> Solution:
        beta = self.solver.beta
        used = self.free + np.flatnonzero(beta[self.free :])
        columns, positions = np.unique(self.columns[used], return_inverse=True)
        coefficients, intercepts = np.zeros((len(self.margins), len(columns))), np.zeros(len(self.margins))
        coefficients[self.outputs[used], positions] = beta[used]
        intercepts[: self.free] = beta[: self.free]
        intercepts -= coefficients @ self.centre[columns]
        is_unique = penalty.is_strictly_convex or self.solver.is_unique(penalty.l1)
        return Solution(columns, coefficients, intercepts, is_unique)
