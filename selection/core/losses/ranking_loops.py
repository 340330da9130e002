"""How well a score ranks the positive rows first, for many weightings of the rows in one pass."""

from typing import Any

import numpy as np

from selection.core.compiled import in_order

_TIED = 1e-12  # scores that agree to rounding are tied, so that engines agree on equal rows


def misordered(positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The share of pairs in which the negative scores higher. A tie counts half.

    `weights` is (units, samples), and each row has the weights of its unit.
    """
    return _along_ranks(_count, positive, score, weights, units)


def average_precision(positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """The mean over the positives of the share of positives among the rows that score as high."""
    return _along_ranks(_precisions, positive, score, weights, units)


def _along_ranks(
    walk: Any, positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> np.ndarray:
    order = np.argsort(score)
    ordered = score[order]
    if not len(order) or np.isnan(ordered[-1]):
        return np.full(weights.shape[1], np.nan)
    ordered = np.clip(ordered, -1e300, 1e300)  # so that infinite scores have differences
    rises = np.diff(ordered) > _TIED * np.abs(ordered[1:])
    starts = np.flatnonzero(np.concatenate([[True], rises, [True]]))
    return np.asarray(walk(positive[order], units[order], starts, weights))


@in_order
def _count(positive: np.ndarray, units: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The rows come by rising score, in runs of ties."""
    samples = weights.shape[1]
    wrong, positives, negatives = np.zeros(samples), np.zeros(samples), np.zeros(samples)
    for run in range(len(starts) - 1):
        first, end = starts[run], starts[run + 1]
        if end - first == 1 and positive[first]:
            _add_positives(positives, 1.0, positive, units, first, end, weights)
            continue
        # Half of each tied positive comes before the negatives, and half after them.
        _add_positives(positives, 0.5, positive, units, first, end, weights)
        for row in range(first, end):
            if not positive[row]:
                unit = units[row]
                for sample in range(samples):
                    wrong[sample] += weights[unit, sample] * positives[sample]
                    negatives[sample] += weights[unit, sample]
        _add_positives(positives, 0.5, positive, units, first, end, weights)
    return wrong / (positives * negatives)


@in_order
def _precisions(positive: np.ndarray, units: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    samples = weights.shape[1]
    total, positives, before, flagged = np.zeros(samples), np.zeros(samples), np.zeros(samples), np.zeros(samples)
    for run in range(len(starts) - 2, -1, -1):
        first, end = starts[run], starts[run + 1]
        for row in range(first, end):
            for sample in range(samples):
                flagged[sample] += weights[units[row], sample]
        if positive[first:end].any():
            _add_positives(positives, 1.0, positive, units, first, end, weights)
            for sample in range(samples):
                if positives[sample] > before[sample]:
                    total[sample] += (positives[sample] - before[sample]) * positives[sample] / flagged[sample]
                    before[sample] = positives[sample]
    return total / positives


@in_order
def _add_positives(
    totals: np.ndarray, share: float, positive: np.ndarray, units: np.ndarray, first: int, end: int, weights: np.ndarray
) -> None:
    for row in range(first, end):
        if positive[row]:
            unit = units[row]
            for sample in range(len(totals)):
                totals[sample] += share * weights[unit, sample]
