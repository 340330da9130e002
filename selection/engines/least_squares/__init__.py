"""The engine for linear, polynomial and ridge regression, without refitting.

It tries several routes, each a module here. Each fills in the fits that it can do exactly, and leaves the rest pending:

| route             | serves                                             |
|-------------------|----------------------------------------------------|
| `leverage`        | leave-one-out, and its search steps                |
| `imputed_rows`    | the same with a few imputed rows, at any degree    |
| `imputed_columns` | the same with a few imputed columns, if linear     |
| `gram`            | linear and ridge models, and their search steps    |
| `lattice`         | the same, for many subsets that begin alike        |
| `ridge`           | all penalties of one subset, also with few rows    |
| `factorise`       | all degrees of one subset and fold, from one QR    |
"""

from collections.abc import Callable
from functools import cached_property, partial
from numbers import Integral
from typing import ClassVar

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from selection.core.grid import is_positive
from selection.core.table import densified
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import Model, predict_fold
from selection.engines.least_squares.gram import GramRoute
from selection.engines.least_squares.leverage import LeverageRoute
from selection.engines.least_squares.ridge import RidgeRoute
from selection.engines.least_squares.smoother import linear_smoother
from selection.models.polynomial import PolynomialRegression

# Up to these, one stacked solve for all folds beats a decomposition for each.
_FEW_COLUMNS, _FEW_PENALTIES = 48, 8


class LeastSquares(Engine):
    name = "least_squares"
    serves = (LinearRegression, Ridge, PolynomialRegression)
    unsafe_because = "lost rank, a leverage near 1, or an encoding that depends on the row left out"
    options: ClassVar = {
        "degree": lambda degree: isinstance(degree, Integral) and int(degree) >= 1,
        "alpha": is_positive,
        "solver": lambda solver: solver in ("auto", "cholesky", "svd"),
    }
    ignored_options = ("copy_X", "n_jobs", "random_state")
    path_parameters = ("degree", "alpha")
    takes_weights = True
    serves_other_targets = True

    @cached_property
    def model(self) -> Model:
        settings = self.grid.settings
        return Model(
            degrees=[point["degree"] for point in settings] if "degree" in settings[0] else None,
            alphas=[float(point.get("alpha", 0)) for point in settings],
        )

    @cached_property
    def _leverage(self) -> LeverageRoute:
        return LeverageRoute(self, self.model)

    @cached_property
    def _gram(self) -> GramRoute:
        return GramRoute(self, self.model)

    @property
    def _uses_leverages(self) -> bool:
        weights = self.problem.weights
        if weights is not None and not weights.all():  # a row of weight zero has no residual to scale
            return False
        # Scaling inside the fold changes what ridge penalises, so its leverages would be wrong.
        return self.problem.folds.leaves_one_out and not (self.model.penalised and self.grid.scale)

    def obstacle(self) -> str | None:
        table = self.problem.table
        if table.is_sparse and self.grid.takes_sparse:
            return "on sparse data the estimator iterates, and stops short of the exact solution"
        return None

    def cost(self) -> int:
        return 1 if self._uses_leverages else super().cost()

    def seconds(self, is_step: bool) -> float:
        problem, points = self.problem, len(self.grid)
        rows, held_out, folds = problem.table.rows, len(problem.folds.held_out), len(problem.folds)
        columns = self.model.terms(np.nan_to_num(densified(problem.table.values[:200])))
        columns += int(problem.table.widths.sum()) - problem.table.features
        if is_step and self.model.degrees is None:
            return 1e-5 + points * (held_out * (3e-9 + 1e-10 * columns) + (not self._uses_leverages) * folds * 1e-6)
        least = min(rows, columns)
        is_dual = columns > rows and min(self.model.alphas) > 0  # then one product of the rows serves
        factorisation = 3e-4 + rows * columns * (2e-8 + (2.5e-11 if is_dual else 2e-10) * least)
        if self._uses_leverages:
            return factorisation
        if self.model.degrees is None and columns < rows and problem.weights is None:
            return factorisation + folds * (2e-4 + 1e-10 * min(points, _FEW_PENALTIES) * least**3 / 4)
        return folds * factorisation

    def predict(self, batch: Batch, out: HeldOut) -> None:
        model, problem = self.model, self.problem
        if batch.base is None and len(batch.subsets) > 1 and model.degrees is None:
            self._gram.predict_together(batch, out)
            if not out.pending.any():
                return
        if self._uses_leverages:
            self._leverage.predict(batch, out)
            # What leverages found unsafe, the routes below would too, and at the cost of a fit for each row.
            if not model.penalised and all(map(problem.has_stable_encoding, batch.subsets)):
                return
        if model.degrees is None and out.pending.any():
            columns = problem.table.widths.sum()
            is_small = columns <= _FEW_COLUMNS and len(self.grid) <= _FEW_PENALTIES
            is_solvable = columns < problem.training_rows
            if batch.base is not None or is_small or (is_solvable and not model.penalised):
                self._gram.predict(batch, out)
            if model.penalised and not is_small and out.pending.any():
                RidgeRoute(self, model.alphas, self._gram.sums).predict(batch, out)
        if not model.penalised and out.pending.any():
            self.by_fold(partial(predict_fold, model), batch, out, problem.n_jobs)

    def for_other_targets(self) -> Callable[[np.ndarray], np.ndarray] | None:
        return linear_smoother(self, self.model)
