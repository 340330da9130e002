"""Predictions → errors. Lower is better for every loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from selection.base.errors import SelectionError, did_you_mean

# What a loss needs of a model: a number, a class code, one probability per class,
# or a score that rises with the second of two classes.
Output = Literal["value", "label", "probability", "score"]


def _squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    residual = predicted - y
    return np.square(residual, out=residual)


def _of_true_class(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    return probability[..., np.arange(len(y)), y]


def _log(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    tiny = np.finfo(float).eps
    return -np.log(np.clip(_of_true_class(y, probability), tiny, 1 - tiny))


def _brier(y: np.ndarray, probability: np.ndarray) -> np.ndarray:
    classes = probability.shape[-1]
    total = np.square(probability - (y[:, None] == np.arange(classes))).sum(axis=-1)
    return total / 2 if classes == 2 else total


def _balanced(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, classes: np.ndarray) -> np.ndarray:
    wrong = predicted != y
    rates = [weights[:, y == c] @ wrong[:, y == c].T / weights[:, y == c].sum(1)[:, None] for c in classes]
    return np.asarray(np.mean(rates, axis=0))


def _auc(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if predicted.ndim == 2:
        return np.column_stack([_misordered(y == 1, score, weights) for score in predicted])
    one_against_rest = [[_misordered(y == c, p[:, c], weights) for p in predicted] for c in classes]
    return np.asarray(np.mean(one_against_rest, axis=0).T)


def _misordered(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """1 − AUC. Scores that agree to rounding are tied, so that engines agree on equal rows."""
    order = np.argsort(score, kind="stable")
    ordered = score[order]
    ties = np.flatnonzero(np.diff(ordered, prepend=-np.inf) > 1e-12 * np.abs(ordered))
    if not len(ties) or np.isnan(ordered[-1]):
        return np.full(len(weights), np.nan)
    positives = np.add.reduceat((weights * positive)[:, order], ties, axis=1)
    negatives = np.add.reduceat((weights * ~positive)[:, order], ties, axis=1)
    wrong = (negatives * (positives.cumsum(axis=1) - positives / 2)).sum(axis=1)
    return np.asarray(wrong / (positives.sum(axis=1) * negatives.sum(axis=1)))


@dataclass(frozen=True)
class Loss:
    """Either a mean of `per_row` losses, or `pooled` over many rows."""

    name: str
    needs: Output
    per_row: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    pooled: Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return loss_named, (self.name, self.needs != "value")

    def output(self, classes: int) -> Output:
        return "probability" if self.needs == "score" and classes > 2 else self.needs

    def ceiling(self, classes: int) -> float | None:
        """The largest loss that a row can have, where there is one."""
        return {"zero_one": 1.0, "brier": 1.0 if classes == 2 else 2.0}.get(self.name)

    def weighted(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, classes: np.ndarray | None = None
    ) -> np.ndarray:
        """(candidates, rows, …) predictions and (samples, rows) weights → (samples, candidates) errors.

        A pooled loss is NaN where one of `classes` (default: those in y) has no weight.
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.per_row:
                return np.asarray(weights @ self.per_row(y, predicted).T / weights.sum(axis=1)[:, None])
            assert self.pooled
            return self.pooled(y, predicted, weights, np.unique(y) if classes is None else classes)

    def error(self, y: np.ndarray, predicted: np.ndarray) -> float:
        return float(self.weighted(y, predicted[None], np.ones((1, len(y))))[0, 0])


LOSSES = {
    loss.name: loss
    for loss in (
        Loss("squared_error", "value", _squared),
        Loss("absolute_error", "value", lambda y, predicted: np.abs(predicted - y)),
        Loss("zero_one", "label", lambda y, predicted: (predicted != y).astype(float)),
        Loss("log_loss", "probability", _log),
        Loss("brier", "probability", _brier),
        Loss("balanced_error", "label", pooled=_balanced),
        Loss("auc_error", "score", pooled=_auc),
    )
}


def loss_named(name: str | None, classifies: bool) -> Loss:
    suitable = [loss.name for loss in LOSSES.values() if (loss.needs != "value") == classifies]
    if name is None:
        return LOSSES[suitable[0]]
    if name not in suitable:
        task = "classification" if classifies else "regression"
        hint = "" if name in LOSSES else did_you_mean(str(name), suitable)
        raise SelectionError(f"loss={name} is not a loss for {task}.{hint} Use one of: {', '.join(suitable)}.")
    return LOSSES[name]
