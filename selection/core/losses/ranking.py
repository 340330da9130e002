"""Losses on the order of the scores: AUC and average precision."""

from abc import abstractmethod

import numpy as np

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss, PositiveClassLoss, Reading, complement


class RankLoss(PooledLoss):
    """What AUC and average precision share: they depend only on the order of the scores."""

    needs = "score"

    @abstractmethod
    def ranked(
        self, y: np.ndarray, predicted: np.ndarray, by_unit: np.ndarray, units: np.ndarray, present: np.ndarray
    ) -> np.ndarray:
        """Return errors (samples, candidates), given weights `by_unit` (units, samples) and each row's unit."""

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
    """Return weights (samples, units) transposed, as the compiled loops read them."""
    return np.ascontiguousarray(weights.T, dtype=float)


class AucError(RankLoss):
    """1 − AUC; for many classes, the mean of each against the rest."""

    name = "auc_error"
    words = "share of pairs ranked the wrong way (1 − AUC)"
    reading = Reading("AUC", complement, metric="auc")
    aliases = ("roc_auc", "roc_auc_ovr")
    is_share = True

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 0.5

    def ranked(
        self, y: np.ndarray, predicted: np.ndarray, by_unit: np.ndarray, units: np.ndarray, present: np.ndarray
    ) -> np.ndarray:
        from selection.core.losses.ranking_loops import misordered  # other losses need no compiled code

        if predicted.ndim == 2:
            return np.column_stack([misordered(y == 1, score, by_unit, units) for score in predicted])
        against_the_rest = [
            [misordered(y == code, probability[:, code], by_unit, units) for probability in predicted]
            for code in present
        ]
        return np.asarray(np.mean(against_the_rest, axis=0).T)


class ApError(RankLoss, PositiveClassLoss):
    """1 − average precision, which is the area under the precision-recall curve."""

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
        from selection.core.losses.ranking_loops import average_precision  # other losses need no compiled code

        by_class = []
        for code in self.scored_classes(present):
            if predicted.ndim == 3:  # a probability for each class
                scores = predicted[..., code]
            elif code:  # one score, which rises with the second class
                scores = predicted
            else:
                scores = -predicted
            by_class.append([average_precision(y == code, score, by_unit, units) for score in scores])
        return np.asarray(np.maximum(1 - np.mean(by_class, axis=0).T, 0))
