"""What the engines of classifiers share: `class_weight`, and turning margins into outputs."""

from typing import Any

import numpy as np
from scipy import special
from sklearn.utils.class_weight import compute_class_weight

from selection.core.folds import Weights
from selection.core.problem import Problem


def is_class_weight(value: Any) -> bool:
    """Whether the value is a `class_weight` that the engines model."""
    return value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced")


def row_weights(class_weight: Any, y: np.ndarray, classes: np.ndarray | None, weights: Weights = None) -> Weights:
    """Return each row's weight times its class's; or None where the estimator would refuse or ignore a class."""
    weights = np.ones(len(y)) if weights is None else weights
    if not np.bincount(y, weights)[np.bincount(y) > 0].all():
        return None
    if class_weight is None:
        return weights
    assert classes is not None
    present, codes = np.unique(y, return_inverse=True)
    labels = classes[present]
    try:
        by_class = compute_class_weight(class_weight, classes=labels, y=labels[codes], sample_weight=weights)
    except ValueError:
        return None
    return weights * by_class[codes] if (by_class > 0).all() else None


def outputs_of(problem: Problem, margins: np.ndarray, present: np.ndarray, boundary: float) -> tuple[np.ndarray, Any]:
    """Turn logistic margins, (…, rows, outputs), into the scores, labels or probabilities that the loss needs.

    Also return whether every label is further than `boundary` from a tie. `present` is the codes of the classes
    in the training rows. Two classes have one output, and more have one each.
    """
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
