"""Partial least squares and principal components: one run to the most components passes all fewer.

Both need only XᵀX and Xᵀy. But those square the condition number, so components of little variance are
left to a singular value decomposition of the fold's rows, which is the estimators' own arithmetic.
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

_LEAST_VARIANCE = 1e-5  # of a component, or between two, over the largest
_COLUMNS_PER_COMPONENT = 40  # scikit-learn fits a component in the time that a decomposition spends on these
_LEAST_MOMENT = 1e-6  # of ‖X‖ ‖y‖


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
        centre, level = X.mean(axis=0), y.mean()
        X -= centre
        counts, targets = np.array([model.n_components]), y - level
        (model.coef_,), (safe,) = _from_gram(model, X.T @ X, targets @ X, targets @ targets, counts)
        if not safe:
            model.fit(X, y)
        model.n_features_in_, model.intercept_ = X.shape[1], float(level - centre @ model.coef_)
        return model

    def from_sums(self, sums: FoldSums, points: list[int]) -> PathOutcome:
        live = sums.gram.diagonal() > 0
        own = sums.narrowed(live)
        gram, moment, scaling = own.gram, own.moment, np.ones(len(own.moment))
        if self.grid.settings[points[0]].get("scale"):
            scaling = gram.diagonal() ** -0.5
            gram, moment = gram * np.outer(scaling, scaling), moment * scaling
        squares_y = sums.rows * sums.spread_y**2
        coefficients, safe = _from_gram(self.grid.estimator, gram, moment, squares_y, self._counts(points))
        return own.predict(coefficients * scaling), safe & ~np.isnan(sums.gram.trace())

    def along_path(self, rows: FoldRows, points: list[int]) -> PathOutcome:
        centre, level = rows.train.mean(axis=0), rows.y.mean()
        train, test = rows.train - centre, rows.test - centre
        if self.grid.settings[points[0]].get("scale"):
            spread = np.where(np.ptp(train, axis=0) > 0, train.std(axis=0), 1.0)
            train, test = train / spread, test / spread
        spectrum, counts = Spectrum.of(train, rows.y - level), self._counts(points)
        kind = PLSRegressor if self._is_scikit_learns else type(self.grid.estimator)
        # Past the rank, scikit-learn's components are rounding noise, or an error.
        safe = counts <= len(spectrum.moment) if self._is_scikit_learns else np.ones(len(points), bool)
        return level + kind.path(spectrum, counts) @ test.T, safe

    @property
    def _is_scikit_learns(self) -> bool:
        return type(self.grid.estimator) is PLSRegression

    def _counts(self, points: list[int]) -> np.ndarray:
        return np.array([self.grid.settings[point]["n_components"] for point in points])


def _from_gram(
    model: Any, gram: np.ndarray, moment: np.ndarray, squares_y: float, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients with each count of components, and where they are accurate."""
    if not 0 < gram.trace() < np.inf:
        return np.zeros((len(counts), len(moment))), np.zeros(len(counts), bool)
    kept = np.minimum(counts, len(moment))
    if type(model) is PCRRegressor:
        return _principal(gram, moment, kept)
    path, variances = pls_path(gram, moment, kept.max())
    safe = np.minimum.accumulate(variances)[kept] > _LEAST_VARIANCE * variances[1]
    safe &= moment @ moment > _LEAST_MOMENT**2 * gram.trace() * squares_y
    if type(model) is PLSRegression:
        safe &= counts <= _least_rank(gram)
    return path[kept], safe


def _principal(gram: np.ndarray, moment: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and where the components that are used stand well apart from the rest."""
    values, vectors = np.linalg.eigh(gram)
    values, axes = values[::-1], vectors.T[::-1]
    gaps = values - np.append(np.maximum(values[1:], 0), 0)
    is_real = values > 0
    spectrum = Spectrum(axes[is_real], values[is_real], axes[is_real] @ moment)
    return PCRRegressor.path(spectrum, counts), gaps[counts - 1] > _LEAST_VARIANCE * values[0]


def _least_rank(gram: np.ndarray) -> int:
    """A pivoted Cholesky factorisation counts the columns that are clearly independent."""
    return int(linalg.lapack.dpstrf(gram, tol=_LEAST_VARIANCE * gram.diagonal().max())[2])
