"""1 for a wrong class, and 0 for the right one."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import RowLoss
from selection.core.losses.reading import Reading


class ZeroOne(RowLoss):
    name = "zero_one"
    words = "share of rows misclassified"
    reading = Reading("error rate", is_percentage=True, metric="accuracy", of_rows="misclassified")
    needs = "label"
    aliases = ("accuracy",)
    is_share = True
    hides_rare_classes = True

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(predicted != y, dtype=float)

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(np.bincount(y, weights, minlength=classes).argmax())

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        """The majority of all rows: between even classes, a refitted one would be wrong on every row."""
        return np.full(len(y), self.best_constant(y, classes, weights))

    def ceiling(self, classes: int) -> float:
        return 1.0
