"""−ln of the probability given to the true class."""

import numpy as np

from selection.core.losses.base import ProbabilityLoss


class LogLoss(ProbabilityLoss):
    name = "log_loss"
    words = "log loss"
    aliases = ("neg_log_loss",)
    sturdier = "brier"

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        tiny = np.finfo(float).eps
        of_true_class = predicted[..., np.arange(len(y)), y]
        return -np.log(np.clip(of_true_class, tiny, 1 - tiny))
