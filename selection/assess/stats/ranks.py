"""Tests of whether procedures differ over several data sets, from their ranks (Demšar 2006)."""

import math

import numpy as np
from scipy import special


def friedman(ranks: np.ndarray) -> tuple[float, float]:
    """Return Friedman's statistic, corrected for ties, and its p. `ranks` is (data sets, procedures)."""
    deviations = ranks - ranks.mean()
    if not deviations.any():
        return 0.0, 1.0
    freedom = ranks.shape[1] - 1
    statistic = freedom * np.square(deviations.sum(axis=0)).sum() / np.square(deviations).sum()
    return float(statistic), float(special.chdtrc(freedom, statistic))


def critical_difference(procedures: int, data_sets: int, delta: float) -> float:
    """Return the least difference between two mean ranks that Nemenyi's test finds."""
    from scipy.stats import studentized_range  # slow to import

    quantile = studentized_range.ppf(1 - delta, procedures, np.inf)
    return float(quantile * math.sqrt(procedures * (procedures + 1) / (12 * data_sets)))


def sign_test(differences: np.ndarray) -> float:
    """Return the two-sided p for as many differences above 0 as below. Ties are left out."""
    above, below = int(np.sum(differences > 0)), int(np.sum(differences < 0))
    return min(1.0, 2 * float(special.bdtr(min(above, below), above + below, 0.5)))


def data_sets_needed(procedures: int, delta: float) -> int:
    """Return the fewest data sets on which the best procedure can be told from the worst."""
    if procedures == 2:
        return math.ceil(1 - math.log2(delta))
    return math.floor((critical_difference(procedures, 1, delta) / (procedures - 1)) ** 2) + 1
