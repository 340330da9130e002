"""What the engines of classifiers share: `class_weight`, and turning margins into outputs."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.utils.class_weight import compute_class_weight

from selection.core.folds import Weights
from selection.core.problem import Problem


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


def outputs_of(problem: Problem, margins: np.ndarray, present: np.ndarray, boundary: float) -> tuple[np.ndarray, Any]:
    """Margins are (…, rows, outputs). Also whether all rows' labels are clear of a tie by `boundary`."""
    if problem.output == "score":
        return margins[..., 0], True
    if len(present) == 2 and problem.output == "label":
        return present[(margins[..., 0] > 0).astype(int)], np.abs(margins[..., 0]).min(-1) > boundary
    if problem.class_count == 2:
        return special.expit(margins * [-1, 1]), True
    if len(present) == 2:
        margins = np.concatenate([np.zeros_like(margins), margins], axis=-1)
    if problem.output == "label":
        ordered = np.sort(margins, axis=-1)
        return present[margins.argmax(axis=-1)], (ordered[..., -1] - ordered[..., -2] > boundary).all(-1)
    probability = np.zeros((*margins.shape[:-1], problem.class_count))
    probability[..., present] = special.softmax(margins, axis=-1)
    return probability, True
