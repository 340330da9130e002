"""The best constant prediction, which every result is set beside."""

import numpy as np

from selection.core.losses import Loss
from selection.engines.base import Problem


def constant(loss: Loss, y: np.ndarray, classes: int) -> np.ndarray:
    """The prediction with the least loss on `y`."""
    if not classes:
        return np.asarray(np.median(y) if loss.name == "absolute_error" else y.mean())
    shares = np.bincount(y, minlength=classes) / len(y)
    return shares if loss.needs == "probability" else np.asarray(shares.argmax())


def chance_error(loss: Loss, y: np.ndarray) -> float:
    """What any constant scores on a pooled loss."""
    return 0.5 if loss.name == "auc_error" else 1 - 1 / len(np.unique(y))


def baseline_error(problem: Problem, loss: Loss) -> float:
    folds, y, classes = problem.folds, problem.y, problem.class_count
    if loss.per_row is None:
        return chance_error(loss, problem.held_out_y)
    if folds.leaves_one_out:
        return float(loss.per_row(problem.held_out_y, _without_each(loss, y, classes)[folds.held_out]).mean())
    return float(np.mean([constant_error(loss, y[train], y[test], classes) for train, test in folds]))


def constant_error(loss: Loss, train: np.ndarray, test: np.ndarray, classes: int) -> float:
    if loss.per_row is None:
        return chance_error(loss, test)
    best = constant(loss, train, classes)
    return float(loss.per_row(test, np.broadcast_to(best, (len(test), *best.shape))).mean())


def _without_each(loss: Loss, y: np.ndarray, classes: int) -> np.ndarray:
    others = len(y) - 1
    if loss.name == "squared_error":
        return np.asarray(y.mean() - (y - y.mean()) / others)
    if loss.name == "absolute_error":
        ordered, rank = np.sort(y), np.argsort(np.argsort(y))
        middle = [ordered[place + (rank <= place)] for place in ((others - 1) // 2, others // 2)]
        return np.asarray((middle[0] + middle[1]) / 2)
    counts = np.bincount(y, minlength=classes)
    if loss.name == "zero_one":  # a refitted majority could be wrong on every row
        return np.full(len(y), counts.argmax())
    return np.asarray((counts - (y[:, None] == np.arange(classes))) / others)
