"""The engine for support vector classifiers: one kernel matrix per fold serves every C.

The dual is convex, so sequential minimal optimisation (`smo`) reaches the same classifier from any feasible
start. Along rising C, each solve starts from the last; once no coefficient is at its bound, larger C cost
nothing. With several classes, one SVM for each pair of them votes, as in libsvm.

When the kernel does not depend on the row left out (no scaling, imputation, `gamma="scale"` or
balanced weights), leave-one-out starts from the solution on all rows: see `smo.without_each`.

A label needs only the sign of a decision value, which the last digits of a solve do not change. So
the tolerance is tightened until every held-out row is 50 tolerances from the boundary, or it is 1e-6.
A row that is then still within it goes to `refit`.
"""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.svm import SVC

from selection.base import limits
from selection.core.grid import is_positive
from selection.core.svm_scores import without_solver_noise
from selection.core.table import Subset
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut
from selection.engines.classifiers import is_class_weight, row_weights

DEFAULT_TOLERANCE = 1e-3  # libsvm's, for solving the dual
TIGHT_TOLERANCE = 1e-6  # near the kernel's own precision


class Kernel(Engine):
    name = "kernel"
    serves = (SVC,)
    unsafe_because = "a fold with one class, a row on the boundary, or no well-determined solution"
    options: ClassVar = {
        "C": is_positive,
        "kernel": lambda kernel: kernel in ("rbf", "linear"),
        "gamma": lambda gamma: is_positive(gamma) or gamma in ("scale", "auto"),
        "class_weight": is_class_weight,
        "tol": lambda tol: is_positive(tol) and tol <= DEFAULT_TOLERANCE,
    }
    ignored_options = (
        "cache_size",
        "coef0",
        "degree",
        "decision_function_shape",
        "random_state",
        "shrinking",
        "verbose",
    )
    path_parameters = ("C", "tol")  # it solves to convergence, whatever tol is
    audit_tolerance = 1e-5
    ships_converged = False  # tol moves only labels on the boundary, and libsvm can take minutes at a tight one

    @classmethod
    def converged_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"tol": TIGHT_TOLERANCE} if given.get("tol", DEFAULT_TOLERANCE) > TIGHT_TOLERANCE else {}

    @property
    def _kernel_bytes(self) -> int:
        """The size of the largest fold's kernel matrix, in single precision."""
        folds = self.problem.folds
        return 4 * int(folds.rows - (0 if folds.training else folds.sizes.min())) ** 2

    def seconds(self, is_step: bool) -> float:
        machines = math.comb(self.problem.class_count, 2) * len(self.grid) * len(self.problem.folds)
        return super().seconds(is_step) + (1.3e-4 * machines if self.problem.class_count > 2 else 0)

    def obstacle(self) -> str | None:
        if self._kernel_bytes > limits.KERNEL_BYTES:
            return f"the kernel matrix would pass the memory budget of {limits.KERNEL_BYTES / 2**30:g} GB"
        return None

    def predict(self, batch: Batch, out: HeldOut) -> None:
        problem = self.problem
        if problem.folds.leaves_one_out and not self.grid.scale and np.bincount(problem.y).min() > 1:
            for s, subset in enumerate(batch.subsets):
                if problem.has_stable_encoding(subset):
                    self._leave_one_out(subset, out.predictions[s], out.pending[s])
        at_once = min(effective_n_jobs(problem.n_jobs), limits.KERNEL_BYTES // self._kernel_bytes)
        self.by_fold(self._fold, batch, out, at_once)

    def _C(self, point: int) -> float:
        return float(self.grid.settings[point]["C"])

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        from selection.engines.kernel.machine import Machine, kernel_matrix

        predictions, safe = np.zeros((*wanted.shape, len(encoded.test))), np.zeros(wanted.shape, bool)
        present = np.unique(encoded.y)
        for s, points in itertools.product(range(len(wanted)), self.paths(order=self._C)):
            settings = self.grid.settings[points[0]]
            weights = row_weights(settings["class_weight"], encoded.y, self.problem.classes)
            if weights is None or len(present) < 2 or not wanted[s, points].any():
                continue
            train, test = encoded.narrowed(encoded.without_empty(batch.subsets[s]))
            gamma = _gamma(settings, train)
            decisions = []
            for rows, signs in _pairs(encoded.y, present):
                machine = Machine(train[rows], signs, weights[rows], gamma)
                held_out = kernel_matrix(test, train[rows], gamma, np.float64)
                decisions.append([machine.decide(cost, held_out, self._signs_only) for cost in map(self._C, points)])
                del machine  # before the next pair's kernel is made
            predictions[s, points], clear = self._outputs(np.array(decisions), present, settings["kernel"])
            safe[s, points] = clear.all(axis=1)
        return predictions, safe

    def _leave_one_out(self, subset: Subset, predictions: np.ndarray, pending: np.ndarray) -> None:
        """Fill one subset's `predictions` and `pending`, for the paths whose kernel is the same without any one row."""
        from selection.engines.kernel.machine import Machine, kernel_matrix

        problem, X = self.problem, self.whole.narrowed(subset)[0]
        present, held_out = np.unique(problem.y), problem.folds.held_out
        for points in self.paths(order=self._C):
            settings = self.grid.settings[points[0]]
            weights = row_weights(settings["class_weight"], problem.y, problem.classes)
            gamma_is_learned = settings["kernel"] == "rbf" and settings["gamma"] == "scale"
            if weights is None or gamma_is_learned or settings["class_weight"] == "balanced" or len(present) < 2:
                continue
            gamma, pairs = _gamma(settings, X), list(_pairs(problem.y, present))
            decisions = np.empty((len(pairs), len(points), len(held_out)))
            for of_pair, (rows, signs) in zip(decisions, pairs, strict=True):
                machine = Machine(X[rows], signs, weights[rows], gamma)
                inside = np.isin(held_out, rows)  # the pair's other rows were never trained on
                others = kernel_matrix(X[held_out[~inside]], X[rows], gamma, np.float64)
                for at_cost, cost in zip(of_pair, map(self._C, points), strict=True):
                    at_cost[~inside] = machine.decide(cost, others, False)
                    at_cost[inside] = machine.without_each(np.searchsorted(rows, held_out[inside]), self._signs_only)
            predictions[points], clear = self._outputs(decisions, present, settings["kernel"])
            pending[points] = ~clear | problem.alone_in_a_level(subset)

    @property
    def _signs_only(self) -> bool:
        return self.problem.output == "label"

    def _outputs(self, decisions: np.ndarray, present: np.ndarray, kernel: str) -> tuple[np.ndarray, np.ndarray]:
        """Turn decision values, (pairs, points, rows), into scores or labels. Also return which of them are safe."""
        if self.problem.output == "score":
            return np.array([without_solver_noise(each, kernel) for each in decisions[0]]), np.isfinite(decisions[0])
        votes = np.zeros((len(present), *decisions.shape[1:]), int)
        for (first, second), decision in zip(itertools.combinations(range(len(present)), 2), decisions, strict=True):
            votes[first] += decision < 0
            votes[second] += decision >= 0
        return present[votes.argmax(axis=0)], (np.abs(decisions) > TIGHT_TOLERANCE).all(axis=0)


def _pairs(y: np.ndarray, present: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield, for each pair of classes, its rows and their signs: +1 for the second class."""
    for first, second in itertools.combinations(present, 2):
        rows = np.flatnonzero((y == first) | (y == second))
        yield rows, np.where(y[rows] == second, 1.0, -1.0)


def _gamma(settings: dict[str, Any], train: np.ndarray) -> float | None:
    """Return the RBF kernel's γ as SVC sets it, or None for the linear kernel."""
    if settings["kernel"] == "linear":
        return None
    if settings["gamma"] == "scale":
        variance = train.var()
        return float(1 / (train.shape[1] * variance)) if variance else 1.0
    return 1 / train.shape[1] if settings["gamma"] == "auto" else float(settings["gamma"])
