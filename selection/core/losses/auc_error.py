"""1 − AUC; for many classes, the mean of each against the rest."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.rank_loss import RankLoss
from selection.core.losses.reading import Reading, complement


class AucError(RankLoss):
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
        from selection.core.losses.ranks import misordered  # other losses need no compiled code

        if predicted.ndim == 2:
            return np.column_stack([misordered(y == 1, score, by_unit, units) for score in predicted])
        against_the_rest = [
            [misordered(y == code, probability[:, code], by_unit, units) for probability in predicted]
            for code in present
        ]
        return np.asarray(np.mean(against_the_rest, axis=0).T)
