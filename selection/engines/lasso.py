"""The engines for L1 penalties: one exact path in each fold serves every penalty. The solver is in `models.lasso`.

The objective is convex, so a path reaches the solution that a fit from scratch converges to. Where scikit-learn's
estimators have several solutions, as with equal columns, the choice is left to them. Their penalty is `alpha` or `C`.
That of our own estimators is `strength`, a share of `top`, the least penalty at which every coefficient is zero.
"""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression

from selection.base.errors import one_line
from selection.core.grid import is_positive
from selection.engines.base import Engine
from selection.engines.classifiers import is_class_weight, outputs_of, row_weights
from selection.engines.fitting import FoldRows
from selection.engines.paths import MOST_GRAM_COLUMNS, LinearPathEngine, PathEngine, PathOutcome
from selection.engines.sums import FoldSums
from selection.models.lasso import ElasticNetClassifier, ElasticNetRegressor, likelihoods
from selection.models.lasso.estimators import too_weak
from selection.models.lasso.penalty import Penalty

if TYPE_CHECKING:
    from selection.models.lasso.path import Solution

_ON_THE_BOUNDARY = 1e-6  # a margin this near a tie could give either label
_MOST_SPARSE = 1_000  # rows and columns: a path is cubic in its non-zero coefficients, and gains nothing from zeros
_LARGE, _FEW_PENALTIES = 300, 4  # past so many rows and columns, so few penalties are quicker to fit one by one
_CONVERGED = {"tol": 1e-12, "max_iter": 100_000}
_SHARED_OPTIONS = {
    "strength": is_positive,
    "l1_ratio": lambda ratio: isinstance(ratio, Real) and 0 < float(ratio) <= 1,
    "tol": lambda tol: is_positive(tol) and tol <= 1e-4,  # looser settings ask for early stopping
}


class _L1Path(PathEngine):
    """What the two engines share. Their paths run from the strongest penalty to the weakest."""

    audit_tolerance = 1e-5

    @classmethod
    def converged_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        is_ours = "strength" in given or str(given.get("_target_")).startswith("selection.")  # they always converge
        return {} if is_ours or given.get("tol", 1) <= _CONVERGED["tol"] else dict(_CONVERGED)

    def obstacle(self) -> str | None:
        table, settings = self.problem.table, self.grid.settings
        if any(each.get("C", "deprecated") != "deprecated" and each.get("alpha", 1) != 1 for each in settings):
            return "both C and alpha are set"
        is_large = table.is_sparse and min(table.rows, table.features) > _MOST_SPARSE
        if is_large and not self._is_ours:
            return "on sparse data this large, the estimator's own solver is faster"
        return None

    def position_on_path(self, point: int) -> float:
        return -_strength(self.grid.settings[point])

    def failure(self, point: int) -> str | None:
        return one_line(too_weak(self.grid.settings[point]["strength"])) if self._is_ours else None

    @property
    def _is_ours(self) -> bool:
        """Whether the estimator is from `models.lasso`, so that refitting would walk the same path."""
        return isinstance(self.grid.estimator, ElasticNetRegressor | ElasticNetClassifier)


class LassoPath(_L1Path, LinearPathEngine):
    """The engine for lasso and elastic-net regression."""

    name = "lasso"
    serves = (ElasticNetRegressor, Lasso, ElasticNet)
    unsafe_because = "a fit that failed"
    options: ClassVar = _SHARED_OPTIONS | {
        "alpha": is_positive,
        "max_iter": lambda steps: isinstance(steps, int) and steps >= 1000,
    }
    ignored_options = ("copy_X", "precompute", "random_state", "selection", "warm_start")
    path_parameters = ("strength", "alpha", "tol", "max_iter")
    audit_tolerance = 1e-6

    @classmethod
    def fit_winner(cls, model: Any, X: Any, y: np.ndarray) -> Any:
        if isinstance(model, ElasticNetRegressor):
            return model.fit(X, y)
        settings = model.get_params()
        if (start := _coefficients(X, y, settings)) is not None:
            model.coef_ = start
        super().fit_winner(model.set_params(warm_start=start is not None), X, y)
        return model.set_params(warm_start=settings["warm_start"])

    def obstacle(self) -> str | None:
        is_large = min(self.problem.training_rows, self.problem.table.widths.sum()) > _LARGE
        if is_large and not self._is_ours and max(map(len, self.paths())) <= _FEW_PENALTIES:
            return "so few penalties on a table this large are quicker to fit one by one"
        return super().obstacle()

    def seconds(self, is_step: bool) -> float:
        if not self.uses_sums:
            return _path_seconds(self, steps=1)
        table, columns = self.problem.table, float(self.problem.table.widths.sum())
        each = self.cost() * (2e-4 + 1e-9 * columns**3) + len(self.problem.folds) * len(self.grid) * 2e-5
        return each + table.rows * columns * (1e-8 + 1e-10 * (columns + len(self.grid)))

    def from_sums(self, sums: FoldSums, points: list[int]) -> PathOutcome:
        from selection.models.lasso.path import gram_path

        top = float(np.abs(sums.moment).max())
        penalties = [_penalty(self.grid.settings[point], top, sums.rows, sums.spread_y) for point in points]
        coefficients, unique = gram_path(sums.gram, sums.moment, penalties)
        return sums.predict(coefficients), unique

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        settings = [self.grid.settings[point] for point in points]
        found = _solutions(rows.train, likelihoods.for_numbers(rows.y), settings, rows.y.std())
        margins, safe = _margins(found, rows.test, len(points), outputs=1)
        predictions = margins[:, :, 0]
        if not self._is_ours:  # its own solver picks one of several solutions, and must converge as the path does
            for index in np.flatnonzero(~(safe & np.isfinite(predictions).all(axis=1))).tolist():
                model = self.grid.build(points[index]).set_params(**self.converged_options(settings[index]))
                predictions[index], safe[index] = model.fit(rows.train.copy(), rows.y).predict(rows.test), True
        return predictions, safe


class L1Logistic(_L1Path):
    """The engine for logistic regression with an L1 or elastic-net penalty."""

    name = "l1_logistic"
    serves = (ElasticNetClassifier, LogisticRegression)
    unsafe_because = "several solutions, a row on the boundary, a fold with one class, or no convergence"
    options: ClassVar = _SHARED_OPTIONS | {
        "C": lambda C: is_positive(C) or C == "deprecated",
        "alpha": is_positive,  # 1/C, from scikit-learn 1.10
        "class_weight": is_class_weight,
        "max_iter": lambda steps: isinstance(steps, int) and steps >= 100,
        "solver": lambda solver: solver == "saga",  # liblinear penalises the intercept too
    }
    ignored_options = ("random_state", "verbose", "warm_start")
    path_parameters = ("strength", "C", "alpha", "tol", "max_iter")

    @classmethod
    def fit_winner(cls, model: Any, X: Any, y: np.ndarray) -> Any:
        if isinstance(model, ElasticNetClassifier):
            return model.fit(X, y)
        settings = model.get_params()
        classes, codes = np.unique(y, return_inverse=True)
        weights = row_weights(settings["class_weight"], codes, classes)
        found = [] if weights is None else _solutions(X, likelihoods.for_classes(codes, weights), [settings], 1.0)
        if not found:
            return super().fit_winner(model, X, y)
        # SAGA walks away from any start, and takes thousands of passes to come back. So it only sets the model up.
        with warnings.catch_warnings(action="ignore"):
            model.set_params(max_iter=1).fit(X, y)
        intercepts = found[0].intercepts
        model.coef_ = found[0].dense(X.shape[1])
        model.intercept_ = intercepts - intercepts.mean() if len(intercepts) > 1 else intercepts
        return model.set_params(max_iter=settings["max_iter"])

    def seconds(self, is_step: bool) -> float:
        return _path_seconds(self, steps=8)

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        settings = [self.grid.settings[point] for point in points]
        present, codes = np.unique(rows.y, return_inverse=True)
        weights = row_weights(settings[0].get("class_weight"), rows.y, self.problem.classes)
        if weights is None or len(present) < 2:
            raise ValueError("The estimator refuses these classes.")
        found = _solutions(rows.train, likelihoods.for_classes(codes, weights), settings, 1.0)
        margins, safe = _margins(found, rows.test, len(points), outputs=len(present) if len(present) > 2 else 1)
        predictions, clear = outputs_of(self.problem, margins, present, _ON_THE_BOUNDARY)
        predictions = predictions.astype(float)
        is_past_the_end = np.arange(len(points)) >= len(found)
        predictions[is_past_the_end] = np.nan
        return predictions, safe & (clear | is_past_the_end)


def _strength(settings: Mapping[str, Any]) -> float:
    """Return the penalty's strength in the estimator's own terms: 1/C, `strength` or `alpha`."""
    if is_positive(settings.get("C")):
        return 1 / float(settings["C"])
    return float(settings["strength"] if "strength" in settings else settings["alpha"])


def _penalty(settings: Mapping[str, Any], top: float, rows: int, spread: float) -> Penalty:
    """Convert an estimator's settings to the solver's penalty. `spread` is the target's standard deviation."""
    strength, ratio = _strength(settings), float(settings.get("l1_ratio", 1))
    if "strength" in settings:
        return Penalty.as_share(strength, ratio, top, spread)
    if "C" not in settings:  # the regressors' loss is a mean over rows
        strength *= rows
    return Penalty(strength * ratio, strength * (1 - ratio))


def _solutions(
    X: Any, likelihood: likelihoods.Likelihood, settings: list[dict[str, Any]], spread: float
) -> "list[Solution]":
    """Return the solution for each of the settings in turn; fewer if the path ends early."""
    from selection.models.lasso.path import Path

    path = Path(X, likelihood)
    return list(path.solutions([_penalty(each, path.top, X.shape[0], spread) for each in settings]))


def _coefficients(X: Any, y: np.ndarray, settings: dict[str, Any]) -> np.ndarray | None:
    """Return a regressor's coefficients, or None unless a unique solution is found."""
    from selection.models.lasso.path import gram_path

    rows, columns = X.shape
    if sparse.issparse(X) or columns >= min(rows, MOST_GRAM_COLUMNS):
        found = _solutions(X, likelihoods.for_numbers(y), [settings], y.std())
        return found[0].dense(columns)[0] if found and found[0].is_unique else None
    centred = X - X.mean(axis=0)
    moment = (y - y.mean()) @ centred
    penalty = _penalty(settings, float(np.abs(moment).max()), rows, y.std())
    (coefficients,), (is_unique,) = gram_path(centred.T @ centred, moment, [penalty])
    return coefficients if is_unique else None


def _margins(found: "list[Solution]", test: Any, points: int, outputs: int) -> PathOutcome:
    """Return the held-out margins, (points, rows, outputs), NaN past the path's end; and which points are safe."""
    margins, safe = np.full((points, test.shape[0], outputs), np.nan), np.ones(points, bool)
    for index, solution in enumerate(found):
        margins[index], safe[index] = solution.margins(test), solution.is_unique
    return margins, safe


def _path_seconds(engine: Engine, steps: int) -> float:
    """Estimate the time of all folds' paths, at `steps` Newton steps for each penalty. The rates are empirical."""
    problem = engine.problem
    rows, columns = problem.training_rows, float(problem.table.widths.sum())
    outputs = problem.class_count if problem.class_count > 2 else 1
    entries = 3 * problem.table.values.nnz if problem.table.is_sparse else rows * columns
    ratios = np.array([float(settings.get("l1_ratio", 1)) for settings in engine.grid.settings])
    most_non_zero = 1.4 * rows * np.sqrt(outputs) / ratios ** (2 / 3)  # an L2 part lets more in
    strengths = np.array([float(settings.get("strength", 0)) for settings in engine.grid.settings])
    entered = np.clip(1 - strengths**0.4, 0.05, 1)  # of those, at each penalty
    working = np.minimum(0.7 * columns * outputs, entered * most_non_zero)
    step = 6e-5 + outputs * rows * (2e-8 + 6e-10 * working) + 2e-9 * working**2
    hessian = (steps > 1) * working**2 * (4e-11 * rows * min(outputs, 3) + 1e-10 * working)
    each_penalty = steps * step + hessian + 2e-10 * entries * outputs
    each_penalty += problem.table.is_sparse * 1.5e-5 * working  # to gather each column
    return float(engine.cost() * 2e-8 * entries + len(problem.folds) * each_penalty.sum())
