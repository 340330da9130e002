"""Compute 1 − AUC and average precision in one pass over the sorted scores, for many weightings of the rows at once.

`weights` is (units, samples): a sample is one weighting, as a bootstrap draws, and row i has the weights of the
group or row `units[i]`. In the loops, rows come by rising score, and `starts` marks where each run of ties begins.
"""

from typing import Any

import numpy as np

from selection.core.compiled import in_order

_TIED = 1e-12  # scores that agree to rounding are tied, so that engines agree on equal rows


def misordered(positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return each sample's share of positive-negative pairs in which the negative scores higher. A tie counts half."""
    return _along_ranks(_misordered_share, positive, score, weights, units)


def average_precision(positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Return each sample's mean, over the positives, of the share of positives among rows that score as high."""
    return _along_ranks(_mean_precision, positive, score, weights, units)


def _along_ranks(
    walk: Any, positive: np.ndarray, score: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> np.ndarray:
    """Sort the rows by score, find the runs of ties, and return what the loop `walk` gives; NaN if a score is."""
    order = np.argsort(score)
    ordered = score[order]
    if not len(order) or np.isnan(ordered[-1]):
        return np.full(weights.shape[1], np.nan)
    ordered = np.clip(ordered, -1e300, 1e300)  # so that infinite scores have differences
    rises = np.diff(ordered) > _TIED * np.abs(ordered[1:])
    starts = np.flatnonzero(np.concatenate([[True], rises, [True]]))
    return np.asarray(walk(positive[order], units[order], starts, weights))


@in_order
def _misordered_share(positive: np.ndarray, units: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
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
def _mean_precision(positive: np.ndarray, units: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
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
    """Add to `totals` that `share` of the weights of the positive rows from `first` up to `end`."""
    for row in range(first, end):
        if positive[row]:
            unit = units[row]
            for sample in range(len(totals)):
                totals[sample] += share * weights[unit, sample]
