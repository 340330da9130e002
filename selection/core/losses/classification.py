"""Losses on predicted classes and on their probabilities."""

import numpy as np

from selection.core.folds import Weights
from selection.core.losses.base import PooledLoss, PositiveClassLoss, ProbabilityLoss, Reading, RowLoss, complement


class ZeroOne(RowLoss):
    """1 for a wrong class, and 0 for the right one."""

    name = "zero_one"
    words = "share of rows misclassified"
    reading = Reading("error rate", is_percentage=True, metric="accuracy", of_rows="misclassified")
    needs = "label"
    aliases = ("accuracy",)
    is_share = True
    hides_rare_classes = True

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(predicted != y, dtype=float)

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(np.bincount(y, weights, minlength=classes).argmax())

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        """Return the majority class of all rows: with even classes, that of the other rows would always be wrong."""
        return np.full(len(y), self.best_constant(y, classes, weights))

    def ceiling(self, classes: int) -> float:
        return 1.0


class LogLoss(ProbabilityLoss):
    """−ln of the probability given to the true class."""

    name = "log_loss"
    words = "log loss"
    aliases = ("neg_log_loss",)
    sturdier = "brier"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        tiny = np.finfo(float).eps
        of_true_class = predicted[..., np.arange(len(y)), y]
        return -np.log(np.clip(of_true_class, tiny, 1 - tiny))


class Brier(ProbabilityLoss):
    """The squared distance from the probabilities to the true class's indicator; halved for two classes."""

    name = "brier"
    words = "Brier score"
    aliases = ("neg_brier_score",)

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        classes = predicted.shape[-1]
        indicators = y[:, None] == np.arange(classes)
        total = np.square(predicted - indicators).sum(axis=-1)
        return total / 2 if classes == 2 else total

    def ceiling(self, classes: int) -> float:
        return 1.0 if classes == 2 else 2.0


class BalancedError(PooledLoss):
    """The mean of the error rates within each class."""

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
            rows = y == code
            rates.append(weights[:, rows] @ wrong[:, rows].T / weights[:, rows].sum(axis=1)[:, None])
        return np.asarray(np.mean(rates, axis=0))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 1 - 1 / len(np.unique(y))


class F1Error(PositiveClassLoss):
    """1 − F1, which is the harmonic mean of precision and sensitivity."""

    name = "f1_error"
    words = "1 − F1"
    reading = Reading("F1", complement, metric="f1")
    needs = "label"
    aliases = ("f1",)

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        scores = []
        for code in self.scored_classes(present):
            rows, flagged = y == code, predicted == code
            true_positives = weights[:, rows] @ flagged[:, rows].T
            actual = weights[:, rows].sum(axis=1)[:, None]
            scores.append(np.where(actual > 0, 2 * true_positives / (actual + weights @ flagged.T), np.nan))
        return np.asarray(np.maximum(1 - np.mean(scores, axis=0), 0))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        """Return the error of always predicting the most frequent scored class, whose precision is then its share."""
        scored = self.scored_classes(np.unique(y))
        share = max(np.average(y == code, weights=weights) for code in scored)
        return float(1 - 2 * share / (1 + share) / len(scored))


class MccError(PooledLoss):
    """1 − Matthews's correlation of the predicted classes with the true ones."""

    name = "mcc_error"
    words = "1 − Matthews correlation"
    reading = Reading("Matthews correlation", complement)
    needs = "label"
    aliases = ("matthews_corrcoef",)

    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the errors, for many classes by Gorodkin's (2004) formula. A constant has the correlation 0."""
        shares = weights / weights.sum(axis=1)[:, None]
        codes = np.union1d(y, predicted[np.isfinite(predicted)])
        actual = np.array([shares @ (y == code) for code in codes])[:, :, None]  # (classes, samples, 1)
        guessed = np.array([shares @ (predicted == code).T for code in codes])  # (classes, samples, candidates)
        covariance = shares @ (predicted == y).T - (actual * guessed).sum(axis=0)
        varies = ((actual > 0).sum(axis=0) > 1) & ((guessed > 0).sum(axis=0) > 1)
        spreads = np.sqrt((1 - np.square(actual).sum(axis=0)) * (1 - np.square(guessed).sum(axis=0)))
        return np.asarray(np.clip(1 - np.where(varies, covariance / spreads, 0), 0, 2))

    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        return 1.0

    def ceiling(self, classes: int) -> float:
        return 2.0
