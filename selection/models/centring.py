"""Centre and weight the rows, which reduces least squares with an intercept and row weights to plain least squares.

The intercept takes the weighted means, and Σ w r² is the squared length of √w · r.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from selection.base.errors import SelectionError
from selection.core.folds import Weights


@dataclass(frozen=True)
class Centred:
    mean: Any  # of each column, or of a vector
    rows: np.ndarray  # less that mean, and times √w


def centred(rows: np.ndarray, weights: Weights) -> Centred:
    """Subtract the weighted mean from a matrix's rows or a vector's values, and multiply each by √w."""
    if weights is None:
        mean = rows.mean(axis=0)
        return Centred(mean, rows - mean)
    mean = weights @ rows / weights.sum()
    return Centred(mean, ((rows - mean).T * np.sqrt(weights)).T)


def intercept_leverage(rows: int, weights: Weights) -> Any:
    """Return the part of each row's leverage that is due to the intercept; one number without weights."""
    return 1 / rows if weights is None else weights / weights.sum()


def along_intercept(rows: int, weights: Weights) -> Any:
    """Return the matrix that projects on the intercept's direction; without weights, the one value of its entries."""
    return 1 / rows if weights is None else np.sqrt(np.outer(weights, weights)) / weights.sum()


def checked_weights(sample_weight: Any, y: np.ndarray) -> Weights:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    check_consistent_length(weights, y)
    if weights.ndim != 1 or (weights < 0).any() or not weights.any():
        raise SelectionError("sample_weight must give each row one weight of zero or more, and not all zero.")
    return np.asarray(weights)
