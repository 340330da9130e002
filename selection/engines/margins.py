"""A logistic model's margins → the output that the loss needs."""

from typing import Any

import numpy as np
from scipy import special

from selection.core.problem import Problem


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
