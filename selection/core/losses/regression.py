"""Losses on predicted numbers."""

import math

import numpy as np
from scipy import special

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import MeanLoss, Reading, RowLoss


class SquaredError(MeanLoss):
    """(prediction − y)²"""

    name = "squared_error"
    words = "mean squared error"
    reading = Reading("RMSE", math.sqrt, in_target_units=True, metric="rmse")
    aliases = ("neg_mean_squared_error", "neg_root_mean_squared_error", "r2")
    rounding = 1e-20  # the residuals' rounding is squared too
    feels_skew = True
    sturdier = "absolute_error"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        residual = predicted - y
        return np.square(residual, out=residual)

    def default_cap(self, train_y: np.ndarray) -> float:
        return float(np.ptp(train_y)) ** 2


class AbsoluteError(RowLoss):
    """|prediction − y|"""

    name = "absolute_error"
    words = "mean absolute error"
    reading = Reading(words, in_target_units=True, metric="mae")
    needs = "value"
    aliases = ("neg_mean_absolute_error",)
    boosted_as = "absolute_error"
    usual_variation = np.pi / 2 - 1  # of normal residuals

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(predicted - y))

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(
            np.median(y) if weights is None else np.quantile(y, 0.5, weights=weights, method="inverted_cdf")
        )

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        if weights is not None:
            return _weighted_medians_without_each(y, weights)
        ordered, rank = np.sort(y), np.argsort(np.argsort(y))
        others = len(y) - 1
        # Without a row, every value above it moves down one place.
        low, high = (ordered[middle + (rank <= middle)] for middle in ((others - 1) // 2, others // 2))
        return np.asarray((low + high) / 2)

    def default_cap(self, train_y: np.ndarray) -> float:
        return float(np.ptp(train_y))


def _weighted_medians_without_each(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(y)
    cumulative = weights[order].cumsum()
    half = (cumulative[-1] - weights) / 2
    below = np.searchsorted(cumulative, half)
    # From the left-out row's rank onwards, the cumulative sum must do without that row's weight.
    return np.asarray(y[order][np.where(below < np.argsort(order), below, np.searchsorted(cumulative, half + weights))])


class PoissonDeviance(MeanLoss):
    """2 (y ln(y / prediction) − y + prediction), for counts and rates."""

    name = "poisson_deviance"
    words = "mean Poisson deviance"
    aliases = ("neg_mean_poisson_deviance",)
    boosted_as = "poisson"
    sturdier = "absolute_error"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        rate = np.maximum(predicted, np.finfo(float).eps)  # a line may dip below zero, which must cost and not fail
        return np.asarray(2 * np.maximum(special.xlogy(y, y / rate) - y + rate, 0))

    def check_targets(self, y: np.ndarray, weights: Weights) -> None:
        if y.min() < 0:
            raise SelectionError(
                f"loss={self.name} needs a target of 0 or more, but it goes down to {y.min():g}. Use another loss."
            )
