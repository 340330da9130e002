"""2 (y ln(y / prediction) − y + prediction), for counts and rates."""

import numpy as np
from scipy import special

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import MeanLoss


class PoissonDeviance(MeanLoss):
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
