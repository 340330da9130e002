"""scikit-learn's `class_weight` option, for the engines of classifiers that have it."""

from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from selection.core.folds import Weights


def is_class_weight(value: Any) -> bool:
    return value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced")


def row_weights(class_weight: Any, y: np.ndarray, classes: np.ndarray | None, own: Weights = None) -> np.ndarray | None:
    """Each row's weight, times its `own`; or None where the estimator would refuse or ignore a class."""
    own = np.ones(len(y)) if own is None else own
    if not np.bincount(y, own)[np.bincount(y) > 0].all():
        return None
    if class_weight is None:
        return own
    assert classes is not None
    present, codes = np.unique(y, return_inverse=True)
    labels = classes[present]
    try:
        weights = compute_class_weight(class_weight, classes=labels, y=labels[codes], sample_weight=own)
    except ValueError:
        return None
    return own * weights[codes] if (weights > 0).all() else None
