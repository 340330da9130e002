"""1 − AUC; for many classes, the mean of each against the rest."""

import numpy as np

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss
from selection.core.losses.reading import Reading, complement


class AucError(PooledLoss):
    name = "auc_error"
    words = "share of pairs ranked the wrong way (1 − AUC)"
    reading = Reading("AUC", complement, metric="auc")
    needs = "score"
    aliases = ("roc_auc", "roc_auc_ovr")
    is_share = True

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        return _errors(y, predicted, weights, np.arange(len(y)), present)

    def resampled(
        self, y: np.ndarray, predicted: np.ndarray, counts: np.ndarray, units: np.ndarray, weights: Weights = None
    ) -> np.ndarray:
        if weights is not None:
            return super().resampled(y, predicted, counts, units, weights)
        return _errors(y, predicted, counts, units, np.unique(y))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 0.5

    def check_held_out(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < 2:
            raise SelectionError("The held-out rows hold one class, so auc_error is undefined. Use cv=kfold.")


def _errors(
    y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, units: np.ndarray, present: np.ndarray
) -> np.ndarray:
    from selection.core.losses.ranks import misordered  # other losses need no compiled code

    by_unit = np.ascontiguousarray(weights.T, dtype=float)
    if predicted.ndim == 2:
        return np.column_stack([misordered(y == 1, score, by_unit, units) for score in predicted])
    against_the_rest = [
        [misordered(y == code, probability[:, code], by_unit, units) for probability in predicted] for code in present
    ]
    return np.asarray(np.mean(against_the_rest, axis=0).T)
