"""How held-out losses are averaged, and which of them are independent. Every interval and test rests on this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from selection.core.clusters import clustered_se
from selection.core.folds import Weights, held_out_shares

_TIME_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class Design:
    """Each array has one entry for each cell, which is one held-out row of one fold."""

    fold: np.ndarray  # from 0
    cluster: np.ndarray  # from 0: the row, its group, or its block of time
    repeats: int
    inflation: float  # of the variance, for what the cells' spread does not show
    is_blocked: bool  # the clusters are blocks of time
    row_weights: Weights = None

    @classmethod
    def of(
        cls,
        fold: np.ndarray,
        row: np.ndarray,
        unit: np.ndarray,
        *,
        fit_rows: int,
        time_ordered: bool,
        row_weights: Weights = None,
    ) -> "Design":
        """`row` is a position among the rows; the first `fit_rows` of them go into the final model.

        The folds' models share training rows, and none is the shipped one. For that, Nadeau and Bengio (2003)
        multiply the variance by 1 + k/(k − 1). One split gets 1 + the share of the rows that its model lacks.
        """
        distinct, place = np.unique(row, return_inverse=True)
        repeats = round(len(row) / len(distinct))
        folds = (fold.max() + 1) / repeats
        inflation = 1 + (folds / (folds - 1) if folds > 1 else np.sum(distinct < fit_rows) / max(fit_rows, 1))
        cluster = place * _TIME_BLOCKS // len(distinct) if time_ordered else unit
        return cls(fold, pd.factorize(cluster)[0], repeats, float(inflation), time_ordered, row_weights)

    @cached_property
    def fold_sizes(self) -> np.ndarray:
        return np.bincount(self.fold)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each fold counts the same, and each row within it by its weight."""
        return held_out_shares(self.fold, self.row_weights)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each cluster's weight."""
        return np.bincount(self.cluster, self.weights)

    @property
    def effective_clusters(self) -> float:
        """As many equal clusters would give as steady a mean."""
        return float(1 / np.square(self.shares).sum())

    @property
    def degrees_of_freedom(self) -> float:
        return max(self.effective_clusters - 1, 1.0)

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def clustered_se(self, values: np.ndarray) -> float:
        return clustered_se(values, self.weights, self.cluster)

    def se(self, values: np.ndarray) -> float:
        """How far `mean` may be from the final model's true value."""
        if self.row_weights is None:
            return self.corrected(self.clustered_se(values), np.bincount(self.fold, values) / self.fold_sizes)
        by_fold = np.bincount(self.fold, self.weights * values) / np.bincount(self.fold, self.weights)
        are_rows = len(by_fold) == len(values)  # their spread would ignore the weights
        return self.corrected(self.clustered_se(values), by_fold[:0] if are_rows else by_fold)

    def corrected(self, se: float, fold_errors: np.ndarray) -> float:
        """Folds that differ by more than their rows explain have unstable models, so the larger spread counts."""
        if len(fold_errors) > 1 and np.isfinite(fold_errors).all():
            se = max(se, fold_errors.std(ddof=1) / np.sqrt(len(fold_errors) / self.repeats))
        return float(se * np.sqrt(self.inflation))
