"""An upper bound on a mean by betting against it (Waudby-Smith and Ramdas 2024)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from selection.theory.bounds import scaled_losses

_ACCURACY = 1e-12


def betting_bound(losses: ArrayLike, cap: float = 1.0, delta: float = 0.05) -> float:
    """An upper bound on the mean of a clipped loss, from one model's losses on fresh rows.

    With the losses x scaled to [0, 1], a gambler stakes the share λᵢ of her wealth on xᵢ < m. Were the true mean m
    or more, her wealth Π (1 + λᵢ(m − xᵢ)) would ever reach 1/δ with probability at most δ. The bound is the least
    m at which it does. The stakes are λᵢ = min(1, √(2 ln(1/δ) / n σ²)), with σ² estimated from the earlier losses.

    Parameters
    ----------
    losses : array of shape (rows,)
        At least 2, none negative. Their order must not depend on their values, so shuffle sorted rows.
    cap : float, default=1.0
        Where the loss is clipped.
    delta : float, default=0.05
        How often the bound may fail.

    Returns
    -------
    float
        Between the clipped losses' mean and `cap`.

    Examples
    --------
    >>> from selection import theory
    >>> losses = [0, 0.1, 0.05, 0.25] * 25
    >>> round(theory.betting_bound(losses), 2), round(theory.empirical_bernstein_bound(losses), 2)
    (0.13, 0.21)
    """
    from scipy.optimize import brentq

    x = scaled_losses(losses, cap, delta)
    seen = np.arange(2, len(x) + 2)  # with one imagined loss, of mean 1/2 and variance 1/4
    means = (0.5 + np.cumsum(x)) / seen
    variances = (0.25 + np.cumsum(np.square(x - means))) / seen
    stakes = _stakes(np.append(0.25, variances[:-1]), len(x), delta)

    def surplus(mean: float) -> float:
        with np.errstate(divide="ignore"):  # a whole stake can be lost
            wealth = np.cumsum(np.log1p(stakes * (mean - x))).max()
        return float(max(wealth, -1.0) + math.log(delta))

    lowest = float(x.mean())
    if surplus(1.0) <= 0:
        return float(cap)
    if surplus(lowest) >= 0:
        return cap * lowest
    return cap * min(1.0, brentq(surplus, lowest, 1.0, xtol=_ACCURACY) + _ACCURACY)


def would_rule_out(mean: float, x: np.ndarray, rows: int, delta: float) -> bool:
    """Whether `rows` rows with losses like `x`, in [0, 1], would bring the bound below `mean`. Used for planning."""
    stake = _stakes(x.var() + 0.25 / rows, rows, delta)
    with np.errstate(divide="ignore"):
        return bool(rows * np.log1p(stake * (mean - x)).mean() > -math.log(delta))


def _stakes(variances: np.ndarray, rows: int, delta: float) -> np.ndarray:
    return np.asarray(np.minimum(1, np.sqrt(-2 * math.log(delta) / (rows * variances))))
