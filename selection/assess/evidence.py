"""One model's held-out predictions, with the error, standard error and confidence interval that they give.

A share of wrong answers gets a binomial interval, and any other positive loss a scaled χ² one. A "pooled" loss,
such as 1 − AUC, is no mean over rows, so its standard error is bootstrapped. Intervals have level 1 − `delta`.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from selection.assess.stats import inference
from selection.assess.stats.design import Design
from selection.assess.stats.influence import Statistic
from selection.assess.stats.pairing import blocks_of
from selection.core.losses.base import Loss, PooledLoss, RowLoss
from selection.core.problem import Problem
from selection.search.cv_error import bootstrap_se, cv_errors

_FEW_UNITS = 100  # rows or groups, up to which an interval allows for the folds' overlap in full
_LEAST_OVERLAP = 0.5  # of that allowance: unstable models, such as 1-NN, need some on any number of rows


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model's predictions for the rows that `problem`'s folds hold out. Test rows count as one fold."""

    problem: Problem
    loss: Loss
    predictions: np.ndarray  # (held-out rows, …) each fold's in turn
    time_ordered: bool
    seed: int

    @cached_property
    def row_design(self) -> Design:
        """The held-out rows' weights in the error, and their independent clusters."""
        folds = self.problem.folds
        return Design.of(
            folds.held_out_folds,
            folds.held_out,
            self.problem.held_out_units,
            fit_rows=folds.fit_rows.stop,
            time_ordered=self.time_ordered,
            row_weights=self.problem.held_out_weights,
        )

    @cached_property
    def design(self) -> Design:
        """The weights and clusters of the `terms`: `row_design`, unless each term is a whole fold's error."""
        if (apart := self.problem.folds_scored_apart) is None:
            return self.row_design
        each = np.arange(apart.sum())
        return Design(each, each, self.row_design.repeats, self.row_design.inflation, is_blocked=True)

    def terms_of(self, predictions: np.ndarray) -> np.ndarray | None:
        """Return what the error is a mean of: the rows' losses, or else the folds' errors. None if it is pooled."""
        if isinstance(self.loss, RowLoss):
            return self.loss.per_row(self.problem.held_out_y, predictions)
        if (apart := self.problem.folds_scored_apart) is not None:
            return np.asarray(cv_errors(self.problem, self.loss, predictions[None])[1][0, apart])
        return None

    @cached_property
    def terms(self) -> np.ndarray | None:
        return self.terms_of(self.predictions)

    @cached_property
    def error(self) -> float:
        if self.terms is None:
            return self.loss.error(self.problem.held_out_y, self.predictions, self.problem.held_out_weights)
        return self.design.mean(self.terms)

    @cached_property
    def se(self) -> float:
        if self.terms is not None:
            return self.design.se(self.terms)
        if len(self.row_design.shares) < 2:
            return np.nan
        y, predictions = self.problem.held_out_y, self.predictions[None]
        resampled = bootstrap_se(
            self.loss, y, predictions, self.row_design.cluster, self.seed, self.row_design.row_weights
        )[0]
        return self.row_design.corrected(resampled, cv_errors(self.problem, self.loss, predictions)[1][0])

    def pseudo_values(self) -> np.ndarray:
        """Return, for a pooled loss, the jackknife's pseudo-value of each held-out row's block.

        They stand in for the rows' losses: their mean is close to the error, and varies as it does (Tukey 1958).
        """
        blocks = blocks_of(self.row_design)
        shares = np.bincount(blocks, self.row_design.weights)
        y, weights = self.problem.held_out_y, self.row_design.row_weights
        without = self.loss.resampled(y, self.predictions[None], 1 - np.eye(len(shares)), blocks, weights)[:, 0]
        return np.asarray(self.error + (self.error - without) * (1 - shares) / shares)[blocks]

    @cached_property
    def independent_units(self) -> float:
        """The effective number of held-out rows or groups."""
        shares = np.bincount(self.problem.held_out_units, self.row_design.weights)
        return float(1 / np.square(shares).sum())

    @property
    def _inflation(self) -> float:
        """The design's factor on the variance, eased on many rows, where the folds' models are like the final one."""
        if self.design.is_blocked or len(self.problem.folds) == 1:
            return self.design.inflation
        kept = np.clip(np.sqrt(_FEW_UNITS / self.independent_units), _LEAST_OVERLAP, 1)
        return float(1 + kept * (self.design.inflation - 1))

    def interval(self, delta: float, estimate: float | None = None, eased: bool = True) -> tuple[float, float]:
        """Return the interval around the error, or around an `estimate` that corrects it. NaN if there is none."""
        estimate = self.error if estimate is None else estimate
        inflation = self._inflation if eased else self.design.inflation
        se = self.se * np.sqrt(inflation / self.design.inflation)
        if not np.isfinite(self.error + self.se):
            return np.nan, np.nan
        if min(self.error, estimate) < 0 or (self.terms is not None and self.terms.min() < 0):
            half_width = inference.t_quantile(self.design.degrees_of_freedom, delta) * se
            return estimate - half_width, estimate + half_width  # a user's loss that takes either sign has no scale
        if self.loss.is_share:
            low, high = inference.share_interval(estimate, self._trials(se, inflation, delta), delta)
        elif self.error > 0:
            low, high = inference.amount_interval(estimate, self._relative_variance(se, inflation, delta), delta)
        else:
            low, high = 0.0, np.nan
        if ceiling := 1.0 if self.loss.is_share else self.loss.ceiling(self.problem.class_count):
            # A sample of this size could have missed a rare kind of row, on which the loss is at its ceiling.
            unseen = ceiling * inference.share_interval(0, self.independent_units, delta)[1]
            high = min(np.fmax(high, unseen), ceiling)
        return (low, high) if np.isfinite(high) else (np.nan, np.nan)

    def _trials(self, se: float, inflation: float, delta: float) -> float:
        """Return the effective sample size of a share, in independent binomial trials (Korn and Graubard 1998)."""
        design, weights = self.design, self.row_design.row_weights
        most = self._most_trials / design.repeats / inflation
        is_binomial = self._is_count and inflation == 1 and len(design.shares) == len(self.problem.held_out_y)
        if (is_binomial and (weights is None or np.ptp(weights) == 0)) or se < 1e-12:
            return most
        variance = se**2 * inference.t_penalty(design.degrees_of_freedom, delta)
        return float(np.clip(self.error * (1 - self.error) / variance, min(1, most), most))

    @property
    def _is_count(self) -> bool:
        return isinstance(self.loss, RowLoss)

    @property
    def _most_trials(self) -> float:
        y, weights = self.problem.held_out_y, self.row_design.row_weights
        rows = self.loss.trials(y) if isinstance(self.loss, PooledLoss) else len(y)
        return float(rows if weights is None else rows * (weights.mean() ** 2 / np.square(weights).mean()))  # Kish

    def _relative_variance(self, se: float, inflation: float, delta: float) -> float:
        """Return (se / error)², raised towards the loss's usual value: a small sample tends to lack large losses."""
        design, usual = self.design, self.loss.usual_variation
        observed, units = (se / self.error) ** 2, self.independent_units
        expected = inference.shrunk_variance(observed / inflation, units, usual)
        if design.is_blocked:
            penalty = inference.t_penalty(design.degrees_of_freedom, delta)
        else:  # the variance is itself unsure, as far as the inflation does not cover that
            penalty = max(inference.t_penalty(inference.skewed_freedom(units, usual), delta) / inflation, 1)
        return max(observed * penalty, expected)


@dataclass(frozen=True, eq=False)
class Linearised(Evidence):
    """The evidence for any `statistic` of the pooled held-out rows. Its interval has the form that `loss`'s has."""

    statistic: Statistic
    rows: Evidence  # on the same held-out rows

    @classmethod
    def of(cls, rows: Evidence, loss: Loss, statistic: Statistic) -> "Linearised":
        return cls(rows.problem, loss, rows.predictions, rows.time_ordered, rows.seed, statistic, rows)

    def around(self, delta: float) -> tuple[float, float]:
        """Return the symmetric interval, for a statistic that may take either sign."""
        se = self.se * np.sqrt(self._inflation / self.design.inflation)
        reach = inference.t_quantile(self.design.degrees_of_freedom, delta) * se
        return self.error - reach, self.error + reach

    @cached_property
    def row_design(self) -> Design:
        return self.rows.row_design

    @cached_property
    def design(self) -> Design:
        return self.row_design.pooled

    @cached_property
    def terms(self) -> None:
        return None

    @cached_property
    def error(self) -> float:
        return self.statistic.value

    @cached_property
    def se(self) -> float:
        return self.design.se(self.statistic.influence)

    @property
    def _is_count(self) -> bool:
        return self.statistic.is_count

    @property
    def _most_trials(self) -> float:
        return self.statistic.trials
