"""The engines for additive splines: ridge or logistic regression on a basis that each fold makes once."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from selection.core.grid import is_positive
from selection.core.table import Subset, densified
from selection.engines.base import Batch, Encoded, FoldOutcome
from selection.engines.fitting import FoldRows
from selection.engines.logistic import Logistic
from selection.engines.paths import PathEngine, PathOutcome
from selection.models.centring import centred
from selection.models.ridge_path import ridge_coefficients
from selection.models.spline import SplineBasis, SplineClassifier, SplineRegressor

_SAMPLED_ROWS = 500


class Spline(PathEngine):
    name = "spline"
    serves = (SplineRegressor,)
    unsafe_because = "a penalty too weak for a well-conditioned system"
    options: ClassVar = {"alpha": is_positive, "n_knots": lambda count: isinstance(count, Integral) and int(count) > 1}
    path_parameters = ("alpha",)
    takes_weights = True

    def seconds(self, is_step: bool) -> float:
        table, rows = self.problem.table, self.problem.training_rows
        curved = table.features - len(table.levels)  # the numeric features
        knots = max(each["n_knots"] for each in self.grid.settings)
        terms = float(table.widths.sum()) + curved * knots
        least = min(rows, terms)
        basis = curved * (2e-4 + 3e-7 * rows)
        return self.cost() * (1e-3 + basis + rows * terms * (3e-8 + 3e-11 * least) + 3e-10 * least**3)

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        settings = [self.grid.settings[point] for point in points]
        counted = rows.train if rows.weights is None else rows.train[rows.weights > 0]
        basis = SplineBasis(counted, settings[0]["n_knots"])
        alphas = np.array([float(each["alpha"]) for each in settings])
        design, y = centred(basis(rows.train), rows.weights), centred(rows.y, rows.weights)
        coefficients, safe = ridge_coefficients(design.rows, y.rows, alphas, rows.weights)
        return y.mean + coefficients @ (basis(rows.test) - design.mean).T, safe


class LogisticSpline(Logistic):
    """The logistic engine's Newton steps on the basis, with each penalty starting from the one before."""

    name = "logistic_spline"
    serves = (SplineClassifier,)
    options: ClassVar = Spline.options
    path_parameters = ("alpha",)

    @classmethod
    def converged_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {}  # its own fit converges

    def obstacle(self) -> str | None:
        return "the grid has several numbers of knots" if len(self.paths()) > 1 else None

    def _C(self, point: int) -> float:
        return 1 / float(self.grid.settings[point]["alpha"])

    def _columns(self, subset: Subset) -> int:
        """Return about how many terms the basis has."""
        values = densified(self.problem.table.values[:_SAMPLED_ROWS, list(subset)])
        knots = np.minimum(1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0), self._knots)
        is_curved = (knots > 2) & ~np.isin(subset, list(self.problem.table.levels))
        return super()._columns(subset) + int(knots[is_curved].sum())

    def _rotates(self, columns: int) -> bool:
        return False

    @property
    def _knots(self) -> int:
        return int(self.grid.settings[0]["n_knots"])

    def _fold(self, fold: int, encoded: Encoded, batch: Batch, wanted: np.ndarray) -> FoldOutcome:
        outcomes = []
        for subset, points in zip(batch.subsets, wanted, strict=True):
            train, test = encoded.narrowed(subset)
            basis = SplineBasis(train if encoded.weights is None else train[encoded.weights > 0], self._knots)
            terms = basis(train)
            expanded = Encoded(terms, basis(test), encoded.y, np.array([terms.shape[1]]), None, encoded.weights)
            outcomes.append(super()._fold(fold, expanded, Batch([(0,)]), points[None]))
        predictions, safe = map(np.concatenate, zip(*outcomes, strict=True))
        return predictions, safe
