"""1 − average precision, which is the area under the precision-recall curve."""

import numpy as np

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import PositiveClassLoss
from selection.core.losses.reading import Reading, complement


class ApError(PositiveClassLoss):
    name = "ap_error"
    words = "1 − average precision"
    reading = Reading("average precision", complement, metric="average_precision")
    needs = "score"
    aliases = ("average_precision",)

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        return self._errors(y, predicted, weights, np.arange(len(y)), present)

    def resampled(
        self, y: np.ndarray, predicted: np.ndarray, counts: np.ndarray, units: np.ndarray, weights: Weights = None
    ) -> np.ndarray:
        if weights is not None:
            return super().resampled(y, predicted, counts, units, weights)
        return self._errors(y, predicted, counts, units, np.unique(y))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        shares = [np.average(y == code, weights=weights) for code in self.scored_classes(np.unique(y))]
        return float(1 - np.mean(shares))

    def check_held_out(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < 2:
            raise SelectionError("The held-out rows hold one class, so ap_error is undefined. Use cv=kfold.")

    def _errors(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, units: np.ndarray, present: np.ndarray
    ) -> np.ndarray:
        from selection.core.losses.ranks import average_precision  # other losses need no compiled code

        by_unit, by_class = np.ascontiguousarray(weights.T, dtype=float), []
        for code in self.scored_classes(present):
            scores = predicted[..., code] if predicted.ndim == 3 else predicted if code else -predicted
            by_class.append([average_precision(y == code, score, by_unit, units) for score in scores])
        return np.asarray(np.maximum(1 - np.mean(by_class, axis=0).T, 0))
