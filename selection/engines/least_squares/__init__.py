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

from selection.core.family import is_positive
from selection.engines.base import Batch, Engine, HeldOut
from selection.engines.least_squares.factorise import Model, predict_fold
from selection.engines.least_squares.gram import GramRoute
from selection.engines.least_squares.leverage import LeverageRoute

_MOST_RIDGE_COLUMNS = 2_000  # past this, Ridge's own kernel form is the faster


class LeastSquares(Engine):
    name = "least_squares"
    unsafe_because = "lost rank, a leverage near 1, or an encoding that depends on the row left out"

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

    def decline(self) -> str | None:
        options = {
            "degree": lambda degree: isinstance(degree, Integral) and int(degree) >= 1,
            "alpha": is_positive,
            "solver": lambda solver: solver in ("auto", "cholesky", "svd"),
        }
        if reason := self.unmodelled(options, inert=("copy_X", "n_jobs", "random_state")):
            return reason
        table = self.problem.table
        if table.is_sparse and self.grid.takes_sparse:
            return "on sparse data the estimator iterates, and stops short of the exact solution"
        if self.model.penalised and table.widths.sum() > _MOST_RIDGE_COLUMNS:
            return f"there are more than {_MOST_RIDGE_COLUMNS:,} columns"
        return super().decline()

    def predict(self, batch: Batch, out: HeldOut) -> None:
        model, one_out = self.model, self.problem.folds.leaves_one_out
        # Scaling inside the fold changes what ridge penalises, so its leverages would be wrong.
        if one_out and not (model.penalised and self.grid.scale):
            self._leverage.predict(batch, out)
        if one_out and not model.penalised:
            return
        if model.degrees is None and out.pending.any():
            self._gram.predict(batch, out)
        if not model.penalised and out.pending.any():
            self.by_fold(partial(predict_fold, model), batch, out, self.problem.n_jobs)
