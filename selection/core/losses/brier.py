"""The squared distance from the probabilities to the true class's indicator; halved for two classes."""

import numpy as np

from selection.core.losses.base import ProbabilityLoss


class Brier(ProbabilityLoss):
    name = "brier"
    words = "Brier score"
    aliases = ("neg_brier_score",)

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        classes = predicted.shape[-1]
        indicators = y[:, None] == np.arange(classes)
        total = np.square(predicted - indicators).sum(axis=-1)
        return total / 2 if classes == 2 else total

    def ceiling(self, classes: int) -> float:
        return 1.0 if classes == 2 else 2.0
