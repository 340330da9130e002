"""The weighted mean of held-out losses and its standard error, on which the intervals and paired tests rest.

As in a survey's sampling design, rows in one cluster may be dependent, while the clusters are independent.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from selection.core.clusters import clustered_se
from selection.core.folds import Weights, held_out_shares

_TIME_BLOCKS = 5  # the clusters that time-ordered rows are cut into


@dataclass(frozen=True, eq=False)
class Design:
    """The weights and clusters of held-out rows. Each array has one entry for each held-out row of each fold."""

    fold: np.ndarray  # from 0
    cluster: np.ndarray  # from 0: the row, its group, or its block of time
    repeats: int  # how often each row is held out
    inflation: float  # of the variance, for the variation between training sets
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
        """Return the design of held-out rows, from each one's fold, position among the rows, and group or row.

        The folds' models share training rows, and none is the final model. For that, Nadeau and Bengio (2003)
        multiply the variance by 1 + k/(k − 1). One split gets 1 + the share that its model lacks of the final
        model's training rows, which are the first `fit_rows`.
        """
        distinct, position = np.unique(row, return_inverse=True)
        repeats = round(len(row) / len(distinct))
        folds = (fold.max() + 1) / repeats
        inflation = 1 + (folds / (folds - 1) if folds > 1 else np.sum(distinct < fit_rows) / max(fit_rows, 1))
        cluster = position * _TIME_BLOCKS // len(distinct) if time_ordered else unit
        return cls(fold, pd.factorize(cluster)[0], repeats, float(inflation), time_ordered, row_weights)

    @cached_property
    def pooled(self) -> "Design":
        """The same rows as one fold, so that each counts by its own weight alone."""
        return replace(self, fold=np.zeros_like(self.fold))

    @cached_property
    def fold_sizes(self) -> np.ndarray:
        return np.bincount(self.fold)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each held-out row's share of the mean: folds count the same, and rows within one by their weights."""
        return held_out_shares(self.fold, self.row_weights)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each cluster's weight."""
        return np.bincount(self.cluster, self.weights)

    @property
    def effective_clusters(self) -> float:
        """The number of equal clusters that would give as precise a mean (Kish's effective sample size)."""
        return float(1 / np.square(self.shares).sum())

    @property
    def degrees_of_freedom(self) -> float:
        return max(self.effective_clusters - 1, 1.0)

    def mean(self, values: np.ndarray) -> float:
        return float(self.weights @ values)

    def clustered_se(self, values: np.ndarray) -> float:
        return clustered_se(values, self.weights, self.cluster)

    def se(self, values: np.ndarray) -> float:
        """Return the standard error of `mean`, as an estimate of the final model's true value."""
        if self.row_weights is None:
            return self.corrected(self.clustered_se(values), np.bincount(self.fold, values) / self.fold_sizes)
        by_fold = np.bincount(self.fold, self.weights * values) / np.bincount(self.fold, self.weights)
        one_row_each = len(by_fold) == len(values)  # then the folds' spread would ignore the weights
        return self.corrected(self.clustered_se(values), by_fold[:0] if one_row_each else by_fold)

    def corrected(self, se: float, fold_errors: np.ndarray) -> float:
        """Return the larger of `se` and the standard error between folds, which unstable models raise; inflated."""
        if len(fold_errors) > 1 and np.isfinite(fold_errors).all():
            se = max(se, fold_errors.std(ddof=1) / np.sqrt(len(fold_errors) / self.repeats))
        return float(se * np.sqrt(self.inflation))
