"""Linear, polynomial and ridge regression without refitting.

Each route fills what it can do exactly, and leaves the rest to the next:

| route       | serves                                             |
|-------------|----------------------------------------------------|
| `leverage`  | leave-one-out, and its search steps                |
| `gram`      | linear and ridge models, and their search steps    |
| `factorise` | all degrees of one subset and fold, from one QR    |
"""

from functools import cached_property, partial
from numbers import Integral
from typing import ClassVar

from sklearn.linear_model import LinearRegression, Ridge

from selection.core.family import is_positive
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import Model, predict_fold
from selection.engines.least_squares.gram import GramRoute
from selection.engines.least_squares.leverage import LeverageRoute
from selection.models.polynomial import PolynomialRegression

_MOST_RIDGE_COLUMNS = 2_000  # past this, Ridge's own kernel form is the faster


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
        # Scaling inside the fold changes what ridge penalises, so its leverages would be wrong.
        return self.problem.folds.leaves_one_out and not (self.model.penalised and self.grid.scale)

    def obstacle(self) -> str | None:
        table = self.problem.table
        if table.is_sparse and self.grid.takes_sparse:
            return "on sparse data the estimator iterates, and stops short of the exact solution"
        if self.model.penalised and table.widths.sum() > _MOST_RIDGE_COLUMNS:
            return f"there are more than {_MOST_RIDGE_COLUMNS:,} columns"
        return None

    def cost(self) -> int:
        if self._uses_leverages:
            return len(self.grid) if self.model.penalised else 1
        return super().cost()

    def predict(self, batch: Batch, out: HeldOut) -> None:
        model, one_out = self.model, self.problem.folds.leaves_one_out
        if self._uses_leverages:
            self._leverage.predict(batch, out)
        if one_out and not model.penalised:
            return
        if model.degrees is None and out.pending.any():
            self._gram.predict(batch, out)
        if not model.penalised and out.pending.any():
            self.by_fold(partial(predict_fold, model), batch, out, self.problem.n_jobs)
