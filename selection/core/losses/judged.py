"""A scorer that must see each fitted model, as `scoring=lambda model, X, y: …` does. No shortcut can serve it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from selection.base.errors import SelectionError
from selection.core.folds import Weights
from selection.core.losses.base import RowLoss
from selection.core.losses.own import takes


class JudgedLoss(RowLoss):
    """In place of a prediction, each held-out row has its fold's score."""

    name = "scoring"
    words = "minus the score"
    needs = "value"

    def __init__(self, judge: Callable[..., Any], classifies: bool) -> None:
        self.judge, self._classifies = judge, classifies

    def classifies(self) -> bool:
        return self._classifies

    def per_row(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return -predicted

    def best_constant(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.asarray(0.0)

    def constants_without_each(self, y: np.ndarray, classes: int, weights: Weights = None) -> np.ndarray:
        return np.zeros(len(y))

    def check_targets(self, y: np.ndarray, weights: Weights) -> None:
        if weights is not None and not takes(self.judge, "sample_weight"):
            raise SelectionError("scoring takes no sample_weight. Give it that argument, or no weights.")
