"""The standard error of a mean over rows that come in clusters."""

import numpy as np


def clustered_se(values: np.ndarray, weights: np.ndarray, clusters: np.ndarray) -> float:
    """Return the standard error of Σ weights · values, or NaN for one cluster. Weights sum to 1; codes start at 0.

    This is the jackknife's, which leaves out each cluster in turn, and so allows for a large one's pull on
    the mean. For clusters of equal weight it is their means' sd / √clusters.
    """
    shares = np.bincount(clusters, weights)
    if len(shares) < 2:
        return np.nan
    deviations = np.bincount(clusters, weights * (values - weights @ values))
    shifts = deviations / (1 - shares)
    return float(np.sqrt((1 - 1 / len(shares)) * np.square(shifts).sum()))
