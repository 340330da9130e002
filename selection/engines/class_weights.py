"""scikit-learn's `class_weight` option, for the engines of classifiers that have it."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight


def is_class_weight(value: Any) -> bool:
    return value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced")


def row_weights(class_weight: Any, y: np.ndarray, classes: np.ndarray | None) -> np.ndarray | None:
    """Each row's weight, or None where the estimator would refuse or ignore a class."""
    if class_weight is None:
        return np.ones(len(y))
    assert classes is not None
    present, codes = np.unique(y, return_inverse=True)
    labels = classes[present]
    try:
        weights = compute_class_weight(class_weight, classes=labels, y=labels[codes])
    except ValueError:
        return None
    return weights[codes] if (weights > 0).all() else None
