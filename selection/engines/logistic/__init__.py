"""The engine for L2-penalised logistic regression, by warm-started Newton steps.

The penalised objective is strictly convex, so every solver that converges reaches the same
coefficients, from any start. Within one fold, each C starts from the C before it, and each subset
of a search step from the step's base, with a zero for a new column. That takes a few steps each.

The coefficients lie in the span of the training rows, and the penalty does not notice a rotation. So a
subset with more columns than rows is "rotated": solved in an orthonormal basis of that span.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from selection.core.grid import is_positive
from selection.core.table import Subset
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut
from selection.engines.classifiers import is_class_weight, outputs_of, row_weights
from selection.engines.work import fit_seconds

_MOST_COEFFICIENTS = 600  # a Newton step is cubic in these
_FEW_COLUMNS = 100  # up to these, a change of basis costs more than it saves
_ON_THE_BOUNDARY = 1e-9  # a margin this near a tie could give either label
_CONVERGED: dict[str, Any] = {"tol": 1e-10, "max_iter": 1000, "solver": "newton-cg"}


class Logistic(Engine):
    name = "logistic"
    serves = (LogisticRegression,)
    unsafe_because = (
        f"over {_MOST_COEFFICIENTS} coefficients, a fold with one class, a row on the boundary, or no convergence"
    )
    options: ClassVar = {
        "C": lambda C: is_positive(C) or C == "deprecated",
        "alpha": is_positive,  # 1/C, from scikit-learn 1.10
        "class_weight": is_class_weight,
        "solver": lambda solver: solver in ("auto", "lbfgs", "newton-cg", "newton-cholesky"),
        # Looser settings than the defaults ask for early stopping, which is another model.
        "tol": lambda tol: is_positive(tol) and tol <= 1e-4,
        "max_iter": lambda steps: isinstance(steps, int) and steps >= 100,
    }
    ignored_options = ("random_state", "verbose", "warm_start")
    # It solves to convergence, whatever the last three are.
    path_parameters: ClassVar[tuple[str, ...]] = ("C", "alpha", "solver", "tol", "max_iter")
    audit_tolerance = 1e-5
    takes_weights = True

    @classmethod
    def converged_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        # lbfgs stops short of the solution, whatever tol is.
        if given.get("tol", 1) > _CONVERGED["tol"] or given.get("solver", "lbfgs") == "lbfgs":
            return dict(_CONVERGED)
        return {}

    def obstacle(self) -> str | None:
        if any(each["C"] != "deprecated" and each.get("alpha", 1) != 1 for each in self.grid.settings):
            return "both C and alpha are set"
        return None

    def seconds(self, is_step: bool) -> float:
        problem, subset = self.problem, tuple(range(self.problem.table.features))
        if not self.can_solve(subset):
            return len(problem.folds) * sum(fit_seconds(problem, self.grid))
        rows, columns = problem.training_rows, self._columns(subset)
        solving = self._rotated_seconds(columns) if self._rotates(columns) else self._newton_seconds(columns)
        return len(problem.folds) * (solving + (0 if is_step else 3e-4 + 2e-8 * rows * (columns + 1)))

    def can_solve(self, subset: Subset) -> bool:
        columns = self._columns(subset)
        solved = self.problem.training_rows if self._rotates(columns) else columns
        return (solved + 1) * self._outputs <= _MOST_COEFFICIENTS

    @property
    def _outputs(self) -> int:
        """The number of margins for each row: one for two classes, else one for each class."""
        return self.problem.class_count if self.problem.class_count > 2 else 1

    def _columns(self, subset: Subset) -> int:
        return int(self.problem.table.widths[list(subset)].sum())

    def _rotates(self, columns: int) -> bool:
        """Whether so many columns are solved in the span of the training rows, as that is faster than refitting."""
        rows = self.problem.training_rows
        if columns <= max(rows, _FEW_COLUMNS) or not self.grid.takes_new_shortcuts:
            return False
        refitting = len(self.grid) * self._outputs * rows * columns * 5e-8
        return self._rotated_seconds(columns) < refitting

    def _rotated_seconds(self, columns: int) -> float:
        rows = self.problem.training_rows
        return 2e-10 * columns * rows**2 + self._newton_seconds(rows)

    def _newton_seconds(self, columns: int) -> float:
        """Estimate the time to solve the whole grid in one fold."""
        rows, size = self.problem.training_rows, self._outputs * (columns + 1)
        step = 2e-6 + rows * (5e-9 * self._outputs + 1e-9 * size + 5e-11 * size**2) + 1e-10 * size**3
        return len(self.grid) * (4 if self._outputs == 1 else 7) * step

    def predict(self, batch: Batch, out: HeldOut) -> None:
        if self.can_solve(batch.subsets[0]):
            work = self._rotated_fold if self._rotates(self._columns(batch.subsets[0])) else self._fold
            self.by_fold(work, batch, out, self.problem.n_jobs)

    def _C(self, point: int) -> float:
        settings = self.grid.settings[point]
        return 1 / float(settings["alpha"]) if settings["C"] == "deprecated" else float(settings["C"])

    def _rotated_fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        outcomes = []
        for subset, points in zip(batch.subsets, wanted, strict=True):
            train, test = encoded.narrowed(subset)
            centre = train.mean(axis=0)
            test, triangle = linalg.qr_multiply((train - centre).T, test - centre, overwrite_a=True)
            rotated = Encoded(triangle.T, test, encoded.y, np.array([len(triangle)]), None, encoded.weights)
            outcomes.append(self._fold(fold, rotated, Batch([(0,)]), points[None]))
        predictions, safe = map(np.concatenate, zip(*outcomes, strict=True))
        return predictions, safe

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        from selection.engines.logistic.newton import solve_subsets

        problem = self.problem
        classes = (problem.class_count,) if problem.output == "probability" else ()
        predictions = np.zeros((*wanted.shape, len(encoded.test), *classes))
        safe = np.zeros(wanted.shape, bool)
        present = np.flatnonzero(np.bincount(encoded.y))
        if len(present) < 2:
            return predictions, safe
        targets = (encoded.y == (present[1:] if len(present) == 2 else present)[:, None]).astype(float)
        centre = encoded.train.mean(axis=0)  # the intercept is not penalised, so centring only helps the solver
        train, test = (_centred_with_ones(rows, centre) for rows in (encoded.train, encoded.test))
        chosen, base = _masks(encoded, batch)
        for points in self.paths(order=self._C):
            class_weight = self.grid.settings[points[0]].get("class_weight")
            weights = row_weights(class_weight, encoded.y, problem.classes, encoded.weights)
            if weights is None:
                continue
            costs = np.array([self._C(point) for point in points])
            start = np.zeros((0, len(targets), len(train)))
            if base is not None:
                start = solve_subsets(train, test, targets, weights, costs, base, start)[1][0]
            margins, _, converged = solve_subsets(train, test, targets, weights, costs, chosen, start)
            predictions[:, points], clear = outputs_of(problem, margins.swapaxes(2, 3), present, _ON_THE_BOUNDARY)
            safe[:, points] = converged & clear
        return predictions, safe


def _centred_with_ones(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return the rows centred and transposed, (columns + 1, rows), with ones for the intercept last."""
    columns = np.ones((rows.shape[1] + 1, len(rows)))
    np.subtract(rows.T, centre[:, None], out=columns[:-1])
    return columns


def _masks(encoded: Encoded, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
    """Return masks of the columns of each subset, and of the base if there is one. The last column is the intercept."""
    features = np.zeros((len(batch.subsets) + 1, len(encoded.widths) + 1), bool)
    features[:, -1] = True
    if batch.base is None:
        for row, subset in zip(features, batch.subsets, strict=False):
            row[list(subset)] = True
    else:
        features[:, list(batch.base)] = True
        features[np.arange(len(batch.subsets)), batch.changed] = batch.adds
    columns = features.take(np.append(encoded.owners, -1), axis=1)
    return columns[:-1], None if batch.base is None else columns[-1:]
