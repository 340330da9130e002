"""What a loss declares. It is either a mean over rows, or pooled over many rows.

Throughout, `y` holds numbers or class codes, and `classes` is the number of classes, or 0 for regression.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np

from selection.core.folds import Folds

# What a loss needs of a model: a number, a class code, one probability per class,
# or a score that rises with the second of two classes.
Output = Literal["value", "label", "probability", "score"]
_WEIGHTS_AT_ONCE = 4_000_000


class Loss(ABC):
    name: ClassVar[str]
    words: ClassVar[str]  # how it reads in a sentence
    needs: ClassVar[Output]
    rounding: ClassVar[float] = 1e-11  # the error that rounding leaves on a perfect fit, as a share of the baseline
    is_share: ClassVar[bool] = False  # of rows or pairs that are wrong, so that its interval is a proportion's
    # (sd / mean)² of the rows' losses on ordinary data, which a small sample's is drawn up towards.
    usual_variation: ClassVar[float] = 2.0  # that of squared normal residuals
    hides_rare_classes: ClassVar[bool] = False
    boosted_as: ClassVar[str | None] = None  # the `loss` that the default boosting trains with, if not its own
    sturdier: ClassVar[str | None] = None  # a loss that outliers move less

    @classmethod
    def classifies(cls) -> bool:
        return cls.needs != "value"

    @classmethod
    def output(cls, classes: int) -> Output:
        if cls.needs == "score" and classes > 2:
            return "probability"
        return cls.needs

    def check_held_out(self, y: np.ndarray) -> None:  # noqa: B027
        """Refuse held-out targets on which the loss is undefined."""

    def error(self, y: np.ndarray, predicted: np.ndarray) -> float:
        return float(self.weighted(y, predicted[None], np.ones((1, len(y))))[0, 0])

    @abstractmethod
    def weighted(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Predictions (candidates, rows, …) and weights (samples, rows) → errors (samples, candidates)."""

    def resampled(self, y: np.ndarray, predicted: np.ndarray, counts: np.ndarray, units: np.ndarray) -> np.ndarray:
        """As `weighted`, where `counts` is (samples, units) and each row has the weight of its unit."""
        parts = np.array_split(counts, min(len(counts), 1 + len(counts) * len(y) // _WEIGHTS_AT_ONCE))
        return np.vstack([self.weighted(y, predicted, part[:, units]) for part in parts])

    @abstractmethod
    def constant_error(self, train_y: np.ndarray, test_y: np.ndarray, classes: int) -> float:
        """The error on `test_y` of the constant that is best on `train_y`."""

    @abstractmethod
    def baseline(self, y: np.ndarray, folds: Folds, classes: int) -> float:
        """The best constant's cross-validation error, which every result is set beside."""


class RowLoss(Loss):
    """A mean of each row's own loss."""

    @abstractmethod
    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Predictions (…, rows), with classes last for probabilities → losses (…, rows)."""

    @abstractmethod
    def best_constant(self, y: np.ndarray, classes: int) -> np.ndarray:
        """The one prediction with the least loss on `y`."""

    def constants_without_each(self, y: np.ndarray, classes: int) -> np.ndarray:
        """For each row, the best constant on the others. Override it where a formula saves the loop."""
        return np.array([self.best_constant(np.delete(y, row), classes) for row in range(len(y))])

    def ceiling(self, classes: int) -> float | None:
        """The largest loss that a row can have. Without one, a guarantee is about the clipped loss."""
        return None

    def default_cap(self, train_y: np.ndarray) -> float | None:
        """Where to clip a loss that has no ceiling. Without one, the user must say."""
        return None

    def weighted(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(weights @ self.per_row(y, predicted).T / weights.sum(axis=1)[:, None])

    def constant_losses(self, train_y: np.ndarray, test_y: np.ndarray, classes: int) -> np.ndarray:
        best = self.best_constant(train_y, classes)
        return self.per_row(test_y, np.broadcast_to(best, (len(test_y), *best.shape)))

    def constant_error(self, train_y: np.ndarray, test_y: np.ndarray, classes: int) -> float:
        return float(self.constant_losses(train_y, test_y, classes).mean())

    def baseline_losses(self, y: np.ndarray, folds: Folds, classes: int) -> np.ndarray:
        """The best constant's loss on each held-out cell."""
        if folds.leaves_one_out:
            return self.per_row(y[folds.held_out], self.constants_without_each(y, classes)[folds.held_out])
        return np.concatenate([self.constant_losses(y[train], y[test], classes) for train, test in folds])

    def baseline(self, y: np.ndarray, folds: Folds, classes: int) -> float:
        losses = self.baseline_losses(y, folds, classes)
        if folds.leaves_one_out:
            return float(losses.mean())
        return float(np.mean([losses[folds.cells(fold)].mean() for fold in range(len(folds))]))


class ProbabilityLoss(RowLoss):
    """A proper scoring rule: no constant beats the classes' shares."""

    needs = "probability"
    usual_variation = 0.5  # a weak model's losses are nearly all alike

    def best_constant(self, y: np.ndarray, classes: int) -> np.ndarray:
        return np.bincount(y, minlength=classes) / len(y)

    def constants_without_each(self, y: np.ndarray, classes: int) -> np.ndarray:
        own_class = y[:, None] == np.arange(classes)
        return np.asarray((np.bincount(y, minlength=classes) - own_class) / (len(y) - 1))


class PooledLoss(Loss):
    """A loss over classes that only many rows together have. It is computed on all held-out rows at once."""

    @abstractmethod
    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        """As `weighted`; NaN where one of the class codes in `present` has no weight."""

    @abstractmethod
    def chance_error(self, y: np.ndarray) -> float:
        """What the best constant scores on `y`."""

    def trials(self, y: np.ndarray) -> float:
        """The most independent rows that `y` is worth, where each class counts the same."""
        counts = np.unique(y, return_counts=True)[1]
        return float(len(counts) ** 2 / (1 / counts).sum())

    def weighted(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray | None = None
    ) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.pooled(y, predicted, weights, np.unique(y) if present is None else present)

    def constant_error(self, train_y: np.ndarray, test_y: np.ndarray, classes: int) -> float:
        return self.chance_error(test_y)

    def baseline(self, y: np.ndarray, folds: Folds, classes: int) -> float:
        return self.chance_error(y[folds.held_out])
