"""1 − average precision, which is the area under the precision-recall curve."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import PositiveClassLoss
from selection.core.losses.rank_loss import RankLoss
from selection.core.losses.reading import Reading, complement


class ApError(RankLoss, PositiveClassLoss):
    name = "ap_error"
    words = "1 − average precision"
    reading = Reading("average precision", complement, metric="average_precision")
    aliases = ("average_precision",)

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        shares = [np.average(y == code, weights=weights) for code in self.scored_classes(np.unique(y))]
        return float(1 - np.mean(shares))

    def ranked(
        self, y: np.ndarray, predicted: np.ndarray, by_unit: np.ndarray, units: np.ndarray, present: np.ndarray
    ) -> np.ndarray:
        from selection.core.losses.ranks import average_precision  # other losses need no compiled code

        by_class = []
        for code in self.scored_classes(present):
            scores = predicted[..., code] if predicted.ndim == 3 else predicted if code else -predicted
            by_class.append([average_precision(y == code, score, by_unit, units) for score in scores])
        return np.asarray(np.maximum(1 - np.mean(by_class, axis=0).T, 0))
