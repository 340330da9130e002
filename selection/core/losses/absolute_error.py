"""|prediction − y|"""

import numpy as np

from selection.core.losses.base import RowLoss


class AbsoluteError(RowLoss):
    name = "absolute_error"
    words = "mean absolute error"
    needs = "value"
    boosted_as = "absolute_error"
    usual_variation = np.pi / 2 - 1  # of normal residuals

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(predicted - y))

    def best_constant(self, y: np.ndarray, classes: int) -> np.ndarray:
        return np.asarray(np.median(y))

    def constants_without_each(self, y: np.ndarray, classes: int) -> np.ndarray:
        ordered, rank = np.sort(y), np.argsort(np.argsort(y))
        others = len(y) - 1
        # Without a row, every value above it moves down one place.
        low, high = (ordered[middle + (rank <= middle)] for middle in ((others - 1) // 2, others // 2))
        return np.asarray((low + high) / 2)

    def default_cap(self, train_y: np.ndarray) -> float:
        return float(np.ptp(train_y))
