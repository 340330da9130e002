"""The mean of the classes' own error rates."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss
from selection.core.losses.reading import Reading, complement


class BalancedError(PooledLoss):
    name = "balanced_error"
    words = "mean share of each class misclassified"
    reading = Reading("balanced accuracy", complement, is_percentage=True)
    needs = "label"
    aliases = ("balanced_accuracy",)
    is_share = True

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        wrong = predicted != y
        rates = []
        for code in present:
            own = y == code
            rates.append(weights[:, own] @ wrong[:, own].T / weights[:, own].sum(axis=1)[:, None])
        return np.asarray(np.mean(rates, axis=0))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 1 - 1 / len(np.unique(y))
