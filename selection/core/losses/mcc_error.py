"""1 − Matthews's correlation of the predicted classes with the true ones."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss
from selection.core.losses.reading import Reading, complement


class MccError(PooledLoss):
    name = "mcc_error"
    words = "1 − Matthews correlation"
    reading = Reading("Matthews correlation", complement)
    needs = "label"
    aliases = ("matthews_corrcoef",)

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        """For many classes, Gorodkin's (2004). A constant has the correlation 0."""
        shares = weights / weights.sum(axis=1)[:, None]
        codes = np.union1d(y, predicted[np.isfinite(predicted)])
        actual = np.array([shares @ (y == code) for code in codes])[:, :, None]  # (classes, samples, 1)
        named = np.array([shares @ (predicted == code).T for code in codes])  # (classes, samples, candidates)
        covariance = shares @ (predicted == y).T - (actual * named).sum(axis=0)
        varies = ((actual > 0).sum(axis=0) > 1) & ((named > 0).sum(axis=0) > 1)
        spreads = np.sqrt((1 - np.square(actual).sum(axis=0)) * (1 - np.square(named).sum(axis=0)))
        return np.asarray(np.clip(1 - np.where(varies, covariance / spreads, 0), 0, 2))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 1.0

    def ceiling(self, classes: int) -> float:
        return 2.0
