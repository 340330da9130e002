"""What AUC and average precision share: they depend only on the order of the scores."""

from abc import abstractmethod

import numpy as np

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss


class RankLoss(PooledLoss):
    needs = "score"

    @abstractmethod
    def ranked(
        self, y: np.ndarray, predicted: np.ndarray, by_unit: np.ndarray, units: np.ndarray, present: np.ndarray
    ) -> np.ndarray:
        """As `pooled`. `by_unit` is (units, weightings), and `units` gives each row's place in it."""

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self.ranked(y, predicted, _by_unit(weights), np.arange(len(y)), present)

    def resampled(
        self, y: np.ndarray, predicted: np.ndarray, counts: np.ndarray, units: np.ndarray, weights: Weights = None
    ) -> np.ndarray:
        if weights is not None:
            return super().resampled(y, predicted, counts, units, weights)
        return self.ranked(y, predicted, _by_unit(counts), units, np.unique(y))

    def check_held_out(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < 2:
            raise SelectionError(f"The held-out rows hold one class, so {self.name} is undefined. Use cv=kfold.")


def _by_unit(weights: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(weights.T, dtype=float)
