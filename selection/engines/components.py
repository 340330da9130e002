"""The engine for partial least squares and principal components: one fit gives every smaller number of components.

Both need only XᵀX (`gram`) and Xᵀy (`moment`). But those square the condition number, so components of little
variance are left to a singular value decomposition of the fold's rows, which is the estimators' own arithmetic.
"""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from scipy import linalg
from sklearn.cross_decomposition import PLSRegression

from selection.engines.fitting import FoldRows
from selection.engines.paths import LinearPathEngine, PathOutcome
from selection.engines.sums import FoldSums
from selection.models.components import PCRRegressor, PLSRegressor, Spectrum, pls_path

_LEAST_VARIANCE = 1e-5  # a component's variance, or its difference from the next, as a share of the largest
_LEAST_CLEAR_VARIANCE = 1e-12  # the same share, where the rows themselves are decomposed
_COLUMNS_PER_COMPONENT = 40  # scikit-learn fits a component in the time that a decomposition spends on these
_LEAST_MOMENT = 1e-6  # ‖Xᵀy‖ as a share of ‖X‖ ‖y‖: below it, the first direction is mostly rounding


class Components(LinearPathEngine):
    name = "components"
    serves = (PLSRegressor, PCRRegressor, PLSRegression)
    unsafe_because = "more components than the columns hold"
    options: ClassVar = {
        "n_components": lambda count: isinstance(count, Integral) and int(count) >= 1,
        "scale": lambda scale: isinstance(scale, bool),
    }
    ignored_options = ("copy", "max_iter", "tol")  # with one target, a component takes one iteration
    path_parameters = ("n_components",)

    def obstacle(self) -> str | None:
        size = min(self.problem.training_rows, self.problem.table.widths.sum())
        if self._is_scikit_learns and _COLUMNS_PER_COMPONENT * self._counts(list(range(len(self.grid)))).sum() < size:
            return "so few components are quicker to fit one by one"
        return None

    def seconds(self, is_step: bool) -> float:
        rows, columns = self.problem.training_rows, float(self.problem.table.widths.sum())
        decomposition = 1e-3 + rows * columns * (2e-8 + 5e-10 * min(rows, columns))
        if self.uses_sums:
            return decomposition / 5 + self.cost() * (1e-3 + 3e-10 * columns**3)
        return self.cost() * decomposition

    @classmethod
    def fit_winner(cls, model: Any, X: Any, y: np.ndarray) -> Any:
        if type(model) is PLSRegression or len(X) <= X.shape[1]:
            return model.fit(X, y)
        centre, mean_y = X.mean(axis=0), y.mean()
        X -= centre
        counts, targets = np.array([model.n_components]), y - mean_y
        (model.coef_,), (safe,) = _from_gram(model, X.T @ X, targets @ X, targets @ targets, counts)
        if not safe:
            model.fit(X, y)
        model.n_features_in_, model.intercept_ = X.shape[1], float(mean_y - centre @ model.coef_)
        return model

    def from_sums(self, sums: FoldSums, points: list[int]) -> PathOutcome:
        varies = sums.gram.diagonal() > 0
        varying = sums.narrowed(varies)
        gram, moment = varying.gram, varying.moment
        scaling = np.ones(len(moment))
        if self.grid.settings[points[0]].get("scale"):
            scaling = gram.diagonal() ** -0.5
            gram, moment = gram * np.outer(scaling, scaling), moment * scaling
        squares_y = sums.rows * sums.spread_y**2
        coefficients, safe = _from_gram(self.grid.estimator, gram, moment, squares_y, self._counts(points))
        return varying.predict(coefficients * scaling), safe & ~np.isnan(sums.gram.trace())

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        centre, mean_y = rows.train.mean(axis=0), rows.y.mean()
        train, test = rows.train - centre, rows.test - centre
        if self.grid.settings[points[0]].get("scale"):
            spread = np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), 1.0)
            train, test = train / spread, test / spread
        spectrum, counts = Spectrum.of(train, rows.y - mean_y), self._counts(points)
        kind = PLSRegressor if self._is_scikit_learns else type(self.grid.estimator)
        # Past the rank, scikit-learn's components are rounding noise, or an error. Near it, their last digits are.
        clear_rank = np.sum(spectrum.variances > _LEAST_CLEAR_VARIANCE * spectrum.variances.max(initial=0))
        safe = counts <= clear_rank if self._is_scikit_learns else np.ones(len(points), bool)
        return mean_y + kind.path(spectrum, counts) @ test.T, safe

    @property
    def _is_scikit_learns(self) -> bool:
        return type(self.grid.estimator) is PLSRegression

    def _counts(self, points: list[int]) -> np.ndarray:
        """Return each point's number of components."""
        return np.array([self.grid.settings[point]["n_components"] for point in points])


def _from_gram(
    model: Any, gram: np.ndarray, moment: np.ndarray, squares_y: float, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients for each count of components, and a mask of the accurate ones."""
    if not 0 < gram.trace() < np.inf:
        return np.zeros((len(counts), len(moment))), np.zeros(len(counts), bool)
    kept = np.minimum(counts, len(moment))
    if type(model) is PCRRegressor:
        return _pcr_from_gram(gram, moment, kept)
    path, variances = pls_path(gram, moment, kept.max())
    safe = np.minimum.accumulate(variances)[kept] > _LEAST_VARIANCE * variances[1]
    safe &= moment @ moment > _LEAST_MOMENT**2 * gram.trace() * squares_y
    if type(model) is PLSRegression:
        safe &= counts <= _least_rank(gram)
    return path[kept], safe


def _pcr_from_gram(gram: np.ndarray, moment: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_from_gram` for principal components: accurate where the last variance used is well above the next."""
    values, vectors = np.linalg.eigh(gram)
    values, axes = values[::-1], vectors.T[::-1]
    differences = values - np.append(np.maximum(values[1:], 0), 0)
    is_positive = values > 0
    spectrum = Spectrum(axes[is_positive], values[is_positive], axes[is_positive] @ moment)
    return PCRRegressor.path(spectrum, counts), differences[counts - 1] > _LEAST_VARIANCE * values[0]


def _least_rank(gram: np.ndarray) -> int:
    """Count the columns that are clearly independent, by a pivoted Cholesky factorisation."""
    return int(linalg.lapack.dpstrf(gram, tol=_LEAST_VARIANCE * gram.diagonal().max())[2])
