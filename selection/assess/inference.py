"""Intervals, tests and indices, as functions of plain arrays."""

import numpy as np
import pandas as pd
from scipy import special


def unit_means(losses: np.ndarray, units: np.ndarray) -> np.ndarray:
    """One loss per row or group: the mean over its cells."""
    codes = pd.factorize(units)[0]
    return np.asarray(np.bincount(codes, losses) / np.bincount(codes))


def normal_interval(values: np.ndarray, delta: float) -> tuple[float, float, float]:
    """The half-width of a 1 − δ interval for the mean, its standard error, and the two-sided p for a mean of 0."""
    if len(values) < 2:
        return np.nan, np.nan, 1.0
    mean, se = values.mean(), values.std(ddof=1) / np.sqrt(len(values))
    p = 2 * special.ndtr(-abs(mean) / se) if se > 0 else float(mean == 0)
    return float(-special.ndtri(delta / 2) * se), float(se), float(p)


def holm(p_values: list[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them stays at the level used."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1)))
    return adjusted


def stability(chosen: np.ndarray) -> float | None:
    """Nogueira, Sechidis and Brown's index of (folds, features) choices: 1 if they agree, about 0 if random."""
    share = chosen.mean()
    if len(chosen) < 2 or share in (0, 1):
        return None
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))
