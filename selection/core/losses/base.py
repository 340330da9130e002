"""The base classes of losses. A `RowLoss` is a mean over rows; a `PooledLoss`, such as AUC, needs many rows at once.

Throughout, `y` holds numbers or class codes, and `classes` is the number of classes, or 0 for regression. Errors are
computed for many candidates and many "samples" at once. A sample is one weighting of the rows, as a bootstrap draws.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from selection.base.numbers import percentage, rounded
from selection.core.folds import Folds, Weights, held_out_shares, weights_of

# What a loss needs of a model: a number, a class code, one probability per class,
# or a score that rises with the second of two classes.
Output = Literal["value", "label", "probability", "score"]
_WEIGHTS_AT_ONCE = 4_000_000  # samples × rows, to limit memory


def complement(error: float) -> float:
    return 1 - error


@dataclass(frozen=True)
class Reading:
    """The figure that people quote for a loss, such as the RMSE for the squared error."""

    name: str
    of_error: Callable[[float], float] = float  # monotone, so that it carries an interval over
    is_percentage: bool = False
    in_target_units: bool = False
    metric: str | None = None  # the same figure among a result's `metrics`
    of_rows: str | None = None  # if it is a share of rows, what happened to them

    @property
    def rises_with_error(self) -> bool:
        return self.of_error(1) > self.of_error(0)

    @property
    def unit(self) -> str:
        return "%" if self.is_percentage else ""

    def value(self, error: float) -> float:
        return self.of_error(error) * (100 if self.is_percentage else 1)

    def text(self, error: float, width: float | None = None) -> str:
        return self.figure_text(self.value(error), width)

    def figure_text(self, figure: float, width: float | None) -> str:
        return percentage(figure, width) if self.is_percentage else rounded(figure, width)


class Loss(ABC):
    """A measure of prediction error, with the facts about it that searches, estimates and reports need."""

    name: ClassVar[str]
    words: ClassVar[str]  # how it reads in a sentence
    needs: ClassVar[Output]
    reading: ClassVar[Reading | None] = None  # without one, a summary gives the loss itself, by its `words`
    aliases: ClassVar[tuple[str, ...]] = ()  # scikit-learn's names for the scores that it mirrors
    rounding: ClassVar[float] = 1e-11  # the error that rounding leaves on a perfect fit, as a share of the baseline
    is_share: ClassVar[bool] = False  # of rows or pairs that are wrong, so that its interval is a proportion's
    # (sd / mean)² of the rows' losses on ordinary data. For an interval, a small sample's is raised towards it.
    usual_variation: ClassVar[float] = 2.0  # that of squared normal residuals
    hides_rare_classes: ClassVar[bool] = False  # a model can do well by it and never predict a rare class
    feels_skew: ClassVar[bool] = False  # a few extreme targets can carry most of it
    favours_a_class: ClassVar[bool] = False  # it depends on which of two is `positive`
    averages_folds: ClassVar[bool] = False  # though no mean over rows, it is computed in each fold by itself
    boosted_as: ClassVar[str | None] = None  # the `loss` that the default boosting trains with, if not its own
    sturdier: ClassVar[str | None] = None  # a loss that outliers move less

    model_scorer: Callable[..., Any] | None = None  # scores each fitted model, in place of any output
    labels: np.ndarray | None = None  # of the classes
    positive: int | None = None  # the code of the class of interest

    def for_classes(self, labels: np.ndarray | None, positive: int | None) -> Self:
        """Return a copy that knows the class labels, and the code of the positive class."""
        bound = copy.copy(self)
        bound.labels, bound.positive = labels, positive
        return bound

    def classifies(self) -> bool:
        return self.needs != "value"

    @property
    def pools_ranks(self) -> bool:
        """Whether the loss would rank one fold's scores among another's."""
        return self.needs == "score" and not self.averages_folds

    def output(self, classes: int) -> Output:
        if self.needs == "score" and classes > 2:
            return "probability"
        return self.needs

    def ceiling(self, classes: int) -> float | None:
        """Return the largest possible loss, on a row or on many. Without one, a guarantee clips the loss."""
        return None

    def check_targets(self, y: np.ndarray, weights: Weights) -> None:  # noqa: B027
        """Refuse data on which the loss is undefined."""

    def check_held_out(self, y: np.ndarray) -> None:  # noqa: B027
        """Refuse held-out targets on which the loss is undefined."""

    def error(self, y: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> float:
        sample = np.ones((1, len(y))) if weights is None else weights[None]
        return float(self.weighted(y, predicted[None], sample)[0, 0])

    @abstractmethod
    def weighted(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the errors (samples, candidates) of predictions (candidates, rows, …) by weights (samples, rows)."""

    def resampled(
        self, y: np.ndarray, predicted: np.ndarray, counts: np.ndarray, units: np.ndarray, weights: Weights = None
    ) -> np.ndarray:
        """Return `weighted` for bootstrap `counts` (samples, units). `units` gives each row's group, or the row."""
        parts = np.array_split(counts, min(len(counts), 1 + len(counts) * len(y) // _WEIGHTS_AT_ONCE))
        factor = 1.0 if weights is None else weights
        return np.vstack([self.weighted(y, predicted, part[:, units] * factor) for part in parts])

    @abstractmethod
    def constant_error(
        self, y: np.ndarray, train: np.ndarray, test: np.ndarray, classes: int, weights: Weights = None
    ) -> float:
        """Return the error on the `test` rows of the constant that is best on the `train` rows."""

    @abstractmethod
    def baseline(self, y: np.ndarray, folds: Folds, classes: int, weights: Weights = None) -> float:
        """Return the best constant's cross-validation error, which every result is compared with."""


class RowLoss(Loss):
    """A loss that each row has by itself, so that the error is their mean."""

    @abstractmethod
    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Return the losses (…, rows) of predictions (…, rows), or of probabilities (…, rows, classes)."""

    @abstractmethod
    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        """Return the one prediction with the least loss on `y`."""

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        """Return, for each row, the best constant on the others. Override it where a formula saves the loop."""
        others = (np.delete(np.arange(len(y)), row) for row in range(len(y)))
        return np.array([self.best_constant(y[rows], classes, weights_of(weights, rows)) for rows in others])

    def default_cap(self, train_y: np.ndarray) -> float | None:
        """Return where a bound clips a loss that has no ceiling. With None, the user must say."""
        return None

    def weighted(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(weights @ self.per_row(y, predicted).T / weights.sum(axis=1)[:, None])

    def constant_losses(
        self, train_y: np.ndarray, test_y: np.ndarray, classes: int, train_weights: Weights = None
    ) -> np.ndarray:
        best = self.best_constant(train_y, classes, train_weights)
        return self.per_row(test_y, np.broadcast_to(best, (len(test_y), *best.shape)))

    def constant_error(
        self, y: np.ndarray, train: np.ndarray, test: np.ndarray, classes: int, weights: Weights = None
    ) -> float:
        losses = self.constant_losses(y[train], y[test], classes, weights_of(weights, train))
        return float(np.average(losses, weights=weights_of(weights, test)))

    def baseline_losses(self, y: np.ndarray, folds: Folds, classes: int, weights: Weights = None) -> np.ndarray:
        """Return the best constant's loss on each held-out row."""
        if folds.leaves_one_out:
            return self.per_row(y[folds.held_out], self.constants_without_each(y, classes, weights)[folds.held_out])
        each = [self.constant_losses(y[train], y[test], classes, weights_of(weights, train)) for train, test in folds]
        return np.concatenate(each)

    def baseline(self, y: np.ndarray, folds: Folds, classes: int, weights: Weights = None) -> float:
        losses = self.baseline_losses(y, folds, classes, weights)
        if weights is not None:
            return float(held_out_shares(folds.held_out_folds, weights[folds.held_out]) @ losses)
        if folds.leaves_one_out:
            return float(losses.mean())
        return float(np.mean([losses[folds.span(fold)].mean() for fold in range(len(folds))]))


class MeanLoss(RowLoss):
    """A loss on numbers, for which no constant beats their mean."""

    needs = "value"

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(np.average(y, weights=weights))

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        mean = self.best_constant(y, classes, weights)
        weight = np.ones(len(y)) if weights is None else weights
        return np.asarray(mean - weight * (y - mean) / (weight.sum() - weight))


class ProbabilityLoss(RowLoss):
    """A proper scoring rule: no constant beats the classes' shares."""

    needs = "probability"
    usual_variation = 0.5  # a weak model's losses are nearly all alike

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return class_shares(y, classes, weights)

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        weight = (np.ones(len(y)) if weights is None else weights)[:, None]
        left_out = weight * (y[:, None] == np.arange(classes))
        return np.asarray((np.bincount(y, weights, minlength=classes) - left_out) / (weight.sum() - weight))


class PooledLoss(Loss):
    """A loss that only many rows together have. It is computed on all held-out rows at once."""

    @abstractmethod
    def pooled(self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Return the errors as `weighted` does; NaN where a class that it needs from `present` has no weight."""

    @abstractmethod
    def chance_error(self, y: np.ndarray, weights: Weights = None) -> float:
        """Return the error of the best constant on `y`."""

    def trials(self, y: np.ndarray) -> float:
        """Return the effective sample size of `y`, for an error in which each class counts the same."""
        counts = np.unique(y, return_counts=True)[1]
        return float(len(counts) ** 2 / (1 / counts).sum())

    def weighted(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, present: np.ndarray | None = None
    ) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.pooled(y, predicted, weights, np.unique(y) if present is None else present)

    def constant_error(
        self, y: np.ndarray, train: np.ndarray, test: np.ndarray, classes: int, weights: Weights = None
    ) -> float:
        return self.chance_error(y[test], weights_of(weights, test))

    def baseline(self, y: np.ndarray, folds: Folds, classes: int, weights: Weights = None) -> float:
        if not folds.scored_apart:
            return self.chance_error(y[folds.held_out], weights_of(weights, folds.held_out))
        tests = map(folds.test, np.flatnonzero(folds.class_counts(y).all(axis=1)).tolist())
        return float(np.mean([self.chance_error(y[test], weights_of(weights, test)) for test in tests]))


class PositiveClassLoss(PooledLoss):
    """A loss of the positive class against the rest. Without a positive class, it is the mean over the classes."""

    favours_a_class = True
    is_share = True

    def scored_classes(self, present: np.ndarray) -> list[int]:
        return present.tolist() if self.positive is None else [self.positive]

    def trials(self, y: np.ndarray) -> float:
        if self.positive is None:
            return super().trials(y)
        return float(min(2 * np.sum(y == self.positive), super().trials(y)))  # its own rows, and as many false alarms


def class_shares(y: np.ndarray, classes: int, weights: Weights) -> np.ndarray:
    totals = np.bincount(y, weights, minlength=classes)
    return np.asarray(totals / totals.sum())
