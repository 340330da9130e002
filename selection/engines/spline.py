"""The engine for additive splines: ridge on a spline basis, so one decomposition in each fold serves every penalty."""

from numbers import Integral
from typing import ClassVar

import numpy as np

from selection.core.grid import is_positive
from selection.engines.fitting import FoldRows
from selection.engines.paths import PathEngine, PathOutcome
from selection.models.centring import centred
from selection.models.ridge_path import ridge_coefficients
from selection.models.spline import SplineBasis, SplineRegressor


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
