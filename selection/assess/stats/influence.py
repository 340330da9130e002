"""Metrics that are no mean over rows, each with its influence function, from which its standard error follows.

To first order, a metric errs by the weighted mean of its rows' influences (the delta method). So it varies as a mean
does, whatever the rows' weights and groups. `shares` are the rows' weights, and sum to 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special, stats

_TINY = np.finfo(float).eps  # where a probability is clipped, as for the log loss


@dataclass(frozen=True)
class Statistic:
    value: float  # NaN where it is undefined
    influence: np.ndarray  # (rows,)
    trials: float = np.inf  # of a share: the most independent trials that it may be taken to rest on
    is_count: bool = False  # it is a share of rows, so that on plain rows it is binomial


def ratio(part: np.ndarray, whole: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return the ratio of two means."""
    total = shares @ whole or np.nan
    value = shares @ part / total
    return Statistic(float(value), (part - value * whole) / total)


def proportion(hits: np.ndarray, among: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return the share of hits among some rows. Both are masks."""
    return replace(ratio(hits & among, among, shares), trials=_effective(shares[among]), is_count=True)


def f1(is_class: np.ndarray, flagged: np.ndarray, shares: np.ndarray) -> Statistic:
    found = ratio(2.0 * (is_class & flagged), 1.0 * is_class + flagged, shares)
    return replace(found, trials=2 * _effective(shares[is_class | flagged]))


def auc(is_class: np.ndarray, score: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return the AUC. A row's influence is the share of the other class that it is ranked rightly against (DeLong)."""
    rank, positives, negatives = _by_score(is_class, score, shares)
    beaten = (negatives.cumsum() - negatives / 2) / negatives.sum()
    ahead = 1 - (positives.cumsum() - positives / 2) / positives.sum()
    value = positives @ beaten / positives.sum()
    influence = np.where(is_class, (beaten[rank] - value) / positives.sum(), (ahead[rank] - value) / negatives.sum())
    trials = 4 / (1 / _effective(shares[is_class]) + 1 / _effective(shares[~is_class]))
    return Statistic(float(value), influence, trials)


def average_precision(is_class: np.ndarray, score: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return the average precision. A row also moves the precision at every positive that scores no higher."""
    rank, positives, negatives = _by_score(is_class, score, shares)
    flagged = (positives + negatives)[::-1].cumsum()[::-1]
    precision = positives[::-1].cumsum()[::-1] / flagged
    value = positives @ precision / positives.sum()
    as_positive = precision - value + (positives / flagged).cumsum()
    influence = (is_class * as_positive[rank] - (positives * precision / flagged).cumsum()[rank]) / positives.sum()
    return Statistic(float(value), influence, 2 * _effective(shares[is_class]))


def mean_of(statistics: Iterable[Statistic]) -> Statistic:
    """Return the mean over classes, in which one that is undefined counts as 0. That of one is itself."""
    values, trials, summed = [], [], np.zeros(1)
    for each in statistics:  # one at a time, as there may be a thousand
        values.append(np.nan_to_num(each.value))
        trials.append(max(each.trials, 1))
        summed = summed + np.nan_to_num(each.influence)
    if len(values) == 1:
        return each
    return Statistic(float(np.mean(values)), summed / len(values), len(values) * stats.hmean(trials))


def calibration_slope(happened: np.ndarray, probability: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return the slope of a logistic regression of the outcome on the predicted log odds (Cox 1958)."""
    log_odds = _log_odds(probability)
    ends = [(side.min(initial=np.inf), side.max(initial=-np.inf)) for side in (log_odds[happened], log_odds[~happened])]
    if max(low for low, _ in ends) >= min(high for _, high in ends):  # they do not overlap, so no slope is too steep
        return _undefined(shares)
    return _last_coefficient(happened, np.column_stack([np.ones(len(shares)), log_odds]), 0.0, shares)


def calibration_intercept(happened: np.ndarray, probability: np.ndarray, shares: np.ndarray) -> Statistic:
    """Return that regression's intercept with the slope held at 1, which is calibration in the large."""
    if happened.all() or not happened.any():
        return _undefined(shares)
    return _last_coefficient(happened, np.ones((len(shares), 1)), _log_odds(probability), shares)


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.asarray(special.logit(np.clip(probability, _TINY, 1 - _TINY)))


def _last_coefficient(y: np.ndarray, X: np.ndarray, offset: np.ndarray | float, shares: np.ndarray) -> Statistic:
    """Return a logistic regression's last coefficient. Its influences give the sandwich standard error."""

    def deviance(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        score = offset + X @ coefficients
        return shares @ (np.logaddexp(0, score) - y * score), (shares * (special.expit(score) - y)) @ X

    def curvature(coefficients: np.ndarray) -> np.ndarray:
        fitted = special.expit(offset + X @ coefficients)
        return np.asarray(X.T * (shares * fitted * (1 - fitted)) @ X)

    start = np.zeros(X.shape[1])
    found = optimize.minimize(deviance, start, jac=True, hess=curvature, method="trust-exact", tol=1e-10).x
    residuals = y - special.expit(offset + X @ found)
    return Statistic(float(found[-1]), residuals * (X @ np.linalg.pinv(curvature(found))[-1]))


def _by_score(is_class: np.ndarray, score: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's rank among the distinct scores, and at each rank the shares of positives and of negatives."""
    rank = np.unique(score, return_inverse=True)[1]
    return rank, np.bincount(rank, shares * is_class), np.bincount(rank, shares * ~is_class)


def _effective(weights: np.ndarray) -> float:
    """Return how many rows of equal weight would be as good as these (Kish)."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if len(weights) else 0.0


def _undefined(shares: np.ndarray) -> Statistic:
    return Statistic(np.nan, np.full(len(shares), np.nan))
