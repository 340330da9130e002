"""Partial least squares and principal components: one run to the most components passes all fewer.

Both need only XᵀX and Xᵀy. But those square the condition number, so components of little variance are
left to a singular value decomposition of the fold's rows, which is the estimators' own arithmetic.
"""

from numbers import Integral
from typing import ClassVar

import numpy as np
from scipy import linalg
from sklearn.cross_decomposition import PLSRegression

from selection.engines.paths import FoldRows, LinearPathEngine, PathOutcome
from selection.engines.sums import FoldSums
from selection.models.components import PCRRegressor, PLSRegressor, Spectrum, pls_path

_LEAST_VARIANCE = 1e-5  # of a component, or between two, over the largest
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

    def seconds(self, is_step: bool) -> float:
        rows, columns = self.problem.training_rows, float(self.problem.table.widths.sum())
        decomposition = 1e-3 + rows * columns * (2e-8 + 5e-10 * min(rows, columns))
        if self.uses_sums:
            return decomposition / 5 + self.cost() * (1e-3 + 3e-10 * columns**3)
        return self.cost() * decomposition

    def from_sums(self, sums: FoldSums, points: list[int]) -> PathOutcome:
        squares = sums.gram.diagonal()
        live = np.flatnonzero(squares > 0)
        counts = self._counts(points)
        if not len(live) or not np.isfinite(squares).all():
            return np.zeros((len(points), sums.test.shape[1])), np.zeros(len(points), bool)
        own = sums.narrowed(squares > 0)
        gram, moment, scaling = own.gram, own.moment, np.ones(len(live))
        if self.grid.settings[points[0]].get("scale"):
            scaling = squares[live] ** -0.5
            gram, moment = gram * np.outer(scaling, scaling), moment * scaling
        kept = np.minimum(counts, len(live))
        if type(self.grid.estimator) is PCRRegressor:
            coefficients, safe = _principal(gram, moment, kept)
        else:
            path, variances = pls_path(gram, moment, kept.max())
            coefficients = path[kept]
            safe = np.minimum.accumulate(variances)[kept] > _LEAST_VARIANCE * variances[1]
            safe &= moment @ moment > _LEAST_MOMENT**2 * gram.trace() * sums.rows * sums.spread_y**2
            if self._is_scikit_learns:
                safe &= counts <= _least_rank(gram)
        return own.predict(coefficients * scaling), safe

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
