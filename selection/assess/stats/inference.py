"""Confidence intervals of level 1 − `delta`, t tests, Holm's correction, and the stability of feature selection."""

import numpy as np
from scipy import special

_PRIOR_UNITS = 20  # the weight of the prior in `shrunk_variance`, in rows or groups


def t_quantile(freedom: float, delta: float) -> float:
    """Return the two-sided critical value of Student's t with these degrees of freedom."""
    return float(-special.stdtrit(freedom, delta / 2))


def t_penalty(freedom: float, delta: float) -> float:
    """Return (t / z)²: the factor on a variance that makes a normal interval as wide as Student's."""
    return float((t_quantile(freedom, delta) / special.ndtri(delta / 2)) ** 2)


def t_test(difference: float, se: float, freedom: float) -> float:
    """Return the two-sided p for a true difference of 0; 1 if the standard error is NaN."""
    if difference == 0 or np.isnan(se):
        return 1.0
    return float(2 * special.stdtr(freedom, -abs(difference) / se)) if se > 0 else 0.0


def share_interval(share: float, trials: float, delta: float) -> tuple[float, float]:
    """Return Clopper and Pearson's interval for a proportion. The number of trials need not be whole."""
    wrong, right = share * trials, (1 - share) * trials
    low = special.betaincinv(wrong, right + 1, delta / 2) if wrong > 0 else 0.0
    high = special.betainccinv(wrong + 1, right, delta / 2) if right > 0 else 1.0
    return min(float(low), share), max(float(high), share)


def amount_interval(mean: float, relative_variance: float, delta: float) -> tuple[float, float]:
    """Return the interval for a positive mean whose estimate is taken to be a scaled χ² (Satterthwaite 1946).

    It reaches further up than down, as a mean of skewed losses needs.
    """
    shape = max(1 / relative_variance, 1.0)  # half the degrees of freedom; one row that carries all gives 1
    low, high = mean * shape / special.gammaincinv(shape, [1 - delta / 2, delta / 2])
    return min(float(low), mean), max(float(high), mean)


def shrunk_variance(relative_variance: float, units: float, usual: float) -> float:
    """Return a mean's (se / mean)², shrunk towards a prior: that its rows or groups have (sd / mean)² = `usual`."""
    observed, freedom = relative_variance * units, units - 1
    return (freedom * observed + _PRIOR_UNITS * usual) / (freedom + _PRIOR_UNITS) / units


def skewed_freedom(units: float, usual: float) -> float:
    """Return the degrees of freedom of the variance of skewed losses, whose (sd / mean)² is about `usual`.

    Gamma losses have one for every 1 + 3 · usual rows. Those of real tables have heavier tails, and so fewer.
    """
    return (units + _PRIOR_UNITS) / (1 + 4.5 * usual)


def holm(p_values: list[float], unmade: int = 0) -> np.ndarray:
    """Return the p-values adjusted by Holm's method, which limits the chance of any false finding among them.

    `unmade` more tests could have been picked in their place.
    """
    order = np.argsort(p_values, kind="stable")
    adjusted, tests_left = np.empty(len(order)), np.arange(len(order), 0, -1) + unmade
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.array(p_values)[order] * tests_left))
    return adjusted


def stability(chosen: np.ndarray) -> float | None:
    """Return Nogueira's stability of a 0/1 matrix (folds, features): 1 if the folds agree, about 0 if random."""
    share = chosen.mean()
    if len(chosen) < 2 or share in (0, 1):
        return None
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))
