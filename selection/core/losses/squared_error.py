"""(prediction − y)²"""

import math

import numpy as np

from selection.core.losses.base import MeanLoss
from selection.core.losses.reading import Reading


class SquaredError(MeanLoss):
    name = "squared_error"
    words = "mean squared error"
    reading = Reading("RMSE", math.sqrt, in_target_units=True, metric="rmse")
    aliases = ("neg_mean_squared_error", "neg_root_mean_squared_error", "r2")
    rounding = 1e-20  # the residuals' rounding is squared too
    sturdier = "absolute_error"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        residual = predicted - y
        return np.square(residual, out=residual)

    def default_cap(self, train_y: np.ndarray) -> float:
        return float(np.ptp(train_y)) ** 2
