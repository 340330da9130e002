"""Logistic regression by warm-started Newton steps.

The penalised objective is strictly convex, so every solver that converges reaches the same
coefficients, from any start. Within one fold, each C starts from the C before it, and each subset
of a search step from the step's base, with a zero for a new column. That takes a few steps each.
"""

from typing import Any

import numpy as np
from scipy import special

from selection.core.family import is_positive
from selection.engines.base import Batch, Encoded, Engine, FoldOutcome, HeldOut, is_class_weight
from selection.engines.logistic.newton import solve_subsets

_MOST_COEFFICIENTS = 600  # a Newton step is cubic in these
_ON_THE_BOUNDARY = 1e-9


class Logistic(Engine):
    name = "logistic"
    unsafe_because = (
        f"over {_MOST_COEFFICIENTS} coefficients, a fold with one class, a row on the boundary, or no convergence"
    )

    def decline(self) -> str | None:
        options = {
            "C": lambda cost: is_positive(cost) or cost == "deprecated",
            "alpha": is_positive,  # 1/C, from scikit-learn 1.10
            "class_weight": is_class_weight,
            "solver": lambda solver: solver in ("auto", "lbfgs", "newton-cg", "newton-cholesky"),
            # Looser settings than the defaults ask for early stopping, which is another model.
            "tol": lambda tol: is_positive(tol) and tol <= 1e-4,
            "max_iter": lambda steps: isinstance(steps, int) and steps >= 100,
        }
        if any(each["C"] != "deprecated" and each.get("alpha", 1) != 1 for each in self.grid.settings):
            return "both C and alpha are set"
        return self.unmodelled(options, inert=("random_state", "verbose", "warm_start")) or super().decline()

    def predict(self, batch: Batch, out: HeldOut) -> None:
        classes = self.problem.class_count
        widest = self.problem.table.widths[list(batch.subsets[0])].sum()
        if (widest + 1) * (classes if classes > 2 else 1) <= _MOST_COEFFICIENTS:
            self.by_fold(self._fold, batch, out, self.problem.n_jobs)

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        problem = self.problem
        classes = (problem.class_count,) if problem.output == "probability" else ()
        predictions, safe = (np.zeros((*wanted.shape, len(encoded.test), *classes)), np.zeros(wanted.shape, bool))
        present = np.flatnonzero(np.bincount(encoded.y))
        if len(present) < 2:
            return predictions, safe
        targets = (encoded.y == (present[1:] if len(present) == 2 else present)[:, None]).astype(float)
        centre = encoded.train.mean(axis=0)  # the intercept is free, so centring only helps the solver
        train, test = (_with_ones(rows - centre) for rows in (encoded.train, encoded.test))
        chosen, base = _masks(encoded, batch)
        for points in self.sharing("class_weight"):
            weights = self.class_weights(self.grid.settings[points[0]]["class_weight"], encoded.y)
            if weights is None:
                continue
            costs = np.array([self.cost(point) for point in points])
            start = np.zeros((0, len(targets), len(train)))
            if base is not None:
                start = solve_subsets(train, test, targets, weights, costs, base, start)[1][0]
            margins, _, converged = solve_subsets(train, test, targets, weights, costs, chosen, start)
            predictions[:, points], clear = self._outputs(margins.swapaxes(2, 3), present)
            safe[:, points] = converged & clear
        return predictions, safe

    def _outputs(self, margins: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, Any]:
        """Margins (subsets, points, rows, outputs) → what the loss needs, and where no tie decides it."""
        if self.problem.output == "score":
            return margins[..., 0], True
        if len(present) == 2 and self.problem.output == "label":
            return present[(margins[..., 0] > 0).astype(int)], np.abs(margins[..., 0]).min(-1) > _ON_THE_BOUNDARY
        if self.problem.class_count == 2:
            return special.expit(margins * [-1, 1]), True
        if len(present) == 2:
            margins = np.concatenate([np.zeros_like(margins), margins], axis=-1)
        if self.problem.output == "label":
            ordered = np.sort(margins, axis=-1)
            return present[margins.argmax(axis=-1)], (ordered[..., -1] - ordered[..., -2] > _ON_THE_BOUNDARY).all(-1)
        probability = np.zeros((*margins.shape[:-1], self.problem.class_count))
        probability[..., present] = special.softmax(margins, axis=-1)
        return probability, True


def _with_ones(rows: np.ndarray) -> np.ndarray:
    columns = np.ones((rows.shape[1] + 1, len(rows)))
    columns[:-1] = rows.T
    return columns


def _masks(encoded: Encoded, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
    """The columns of each subset, and of the base; the last is the intercept."""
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
