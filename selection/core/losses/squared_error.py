"""(prediction − y)²"""

import numpy as np

from selection.core.losses.base import RowLoss


class SquaredError(RowLoss):
    name = "squared_error"
    words = "mean squared error"
    needs = "value"
    rounding = 1e-20  # the residuals' rounding is squared too
    sturdier = "absolute_error"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        residual = predicted - y
        return np.square(residual, out=residual)

    def best_constant(self, y: np.ndarray, classes: int) -> np.ndarray:
        return np.asarray(y.mean())

    def constants_without_each(self, y: np.ndarray, classes: int) -> np.ndarray:
        return np.asarray(y.mean() - (y - y.mean()) / (len(y) - 1))

    def default_cap(self, train_y: np.ndarray) -> float:
        return float(np.ptp(train_y)) ** 2
