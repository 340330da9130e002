"""1 − AUC; for many classes, the mean of each against the rest."""

import numpy as np

from selection.base.errors import SelectionError
from selection.core.losses.base import PooledLoss


class AucError(PooledLoss):
    name = "auc_error"
    words = "share of pairs ranked the wrong way (1 − AUC)"
    needs = "score"
    is_share = True

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        if predicted.ndim == 2:
            return np.column_stack([_misordered(y == 1, score, weights) for score in predicted])
        against_the_rest = [
            [_misordered(y == code, probability[:, code], weights) for probability in predicted] for code in present
        ]
        return np.asarray(np.mean(against_the_rest, axis=0).T)

    def chance_error(self, y: np.ndarray) -> float:
        return 0.5

    def check_held_out(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < 2:
            raise SelectionError("The held-out rows hold one class, so auc_error is undefined. Use cv=kfold.")


def _misordered(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weights, the share of pairs in which the negative scores higher. A tie counts half."""
    order = np.argsort(score, kind="stable")
    ordered = score[order]
    # Scores that agree to rounding are tied, so that engines agree on equal rows.
    tie_starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > 1e-12 * np.abs(ordered))
    if not len(tie_starts) or np.isnan(ordered[-1]):
        return np.full(len(weights), np.nan)
    positives = np.add.reduceat((weights * positive)[:, order], tie_starts, axis=1)
    negatives = np.add.reduceat((weights * ~positive)[:, order], tie_starts, axis=1)
    wrong = (negatives * (positives.cumsum(axis=1) - positives / 2)).sum(axis=1)
    return np.asarray(wrong / (positives.sum(axis=1) * negatives.sum(axis=1)))
