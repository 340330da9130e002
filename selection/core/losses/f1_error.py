"""1 − F1, which is the harmonic mean of precision and sensitivity."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import PositiveClassLoss
from selection.core.losses.reading import Reading, complement


class F1Error(PositiveClassLoss):
    name = "f1_error"
    words = "1 − F1"
    reading = Reading("F1", complement, metric="f1")
    needs = "label"
    aliases = ("f1",)

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        scores = []
        for code in self.scored_classes(present):
            own, flagged = y == code, predicted == code
            found, actual = weights[:, own] @ flagged[:, own].T, weights[:, own].sum(axis=1)[:, None]
            scores.append(np.where(actual > 0, 2 * found / (actual + weights @ flagged.T), np.nan))
        return np.asarray(np.maximum(1 - np.mean(scores, axis=0), 0))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        """Always naming one class finds all of it, and none of the others."""
        scored = self.scored_classes(np.unique(y))
        share = max(np.average(y == code, weights=weights) for code in scored)
        return float(1 - 2 * share / (1 + share) / len(scored))
