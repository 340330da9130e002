"""Compute fold errors, the cross-validation error and its standard error from held-out predictions.

`predictions` is (candidates, held-out rows), with classes last for probabilities. A `RowLoss` is averaged within each
fold and then over the folds. A `PooledLoss`, such as AUC, takes all rows at once, unless the folds are "scored apart".
A "unit" is a group of rows, or a row if there are no groups.
"""

import math

import numpy as np

from selection.core.clusters import clustered_se
from selection.core.folds import Weights
from selection.core.losses.base import Loss, PooledLoss, RowLoss
from selection.core.problem import Problem

PREDICTIONS_AT_ONCE = 4_000_000  # to limit memory
_LOSSES_IN_CACHE = 32_768  # that the processor's cache holds
_SE_RESAMPLES = 200


def cv_errors(problem: Problem, loss: Loss, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the cross-validation errors (candidates,) and the fold errors (candidates, folds)."""
    folds, y = problem.folds, problem.held_out_y
    if isinstance(loss, RowLoss):
        by_fold = _fold_means(problem, loss, predictions)
        return by_fold @ problem.held_out_shares if _pools_weighted_rows(problem) else by_fold.mean(axis=1), by_fold
    assert isinstance(loss, PooledLoss)
    weights = np.ones((1, len(y))) if problem.held_out_weights is None else problem.held_out_weights[None]
    present, apart = np.unique(y), problem.folds_scored_apart
    by_fold = np.full((len(predictions), len(folds)), np.nan)
    fewest_rows = 1 if apart is not None else 2
    if problem.class_count and not loss.averages_folds:
        fewest_rows = len(present)  # a smaller fold cannot hold every class
    for fold in np.flatnonzero(folds.sizes >= fewest_rows).tolist():
        span = folds.span(fold)
        by_fold[:, fold] = loss.weighted(y[span], predictions[:, span], weights[:, span], present)[0]
    if apart is not None:
        return by_fold[:, apart].mean(axis=1), by_fold
    return loss.weighted(y, predictions, weights, present)[0], by_fold


def standard_errors(
    problem: Problem, loss: Loss, predictions: np.ndarray, by_fold: np.ndarray, seed: int
) -> np.ndarray:
    """Return each candidate's standard error: from the spread of its fold errors, or else of its rows or groups."""
    folds, y = problem.folds, problem.held_out_y
    if len(y) < 2:
        return np.full(len(predictions), np.nan)
    if (apart := problem.folds_scored_apart) is not None:
        by_fold = by_fold[:, apart]
    elif not isinstance(loss, RowLoss):
        return bootstrap_se(loss, y, predictions, _unit_codes(problem), seed, problem.held_out_weights)
    elif len(folds) == 1 or _pools_weighted_rows(problem):
        losses = loss.per_row(y, predictions)
        if problem.groups is None and problem.weights is None:
            return np.asarray(losses.std(axis=1, ddof=1) / np.sqrt(len(y)))
        return np.array([clustered_se(each, problem.held_out_shares, _unit_codes(problem)) for each in losses])
    if by_fold.shape[1] < 2:
        return np.full(len(predictions), np.nan)
    return np.asarray(by_fold.std(axis=1, ddof=1) / np.sqrt(by_fold.shape[1] / folds.repeats))


def _pools_weighted_rows(problem: Problem) -> bool:
    """Whether the rows have weights and each fold holds one, so that a plain mean over folds would lose them."""
    return problem.weights is not None and len(problem.folds) == len(problem.folds.held_out)


def resampled_counts(random: np.random.Generator, units: int, samples: int) -> np.ndarray:
    """Return how often each unit is drawn in each bootstrap sample, (samples, units)."""
    drawn = random.integers(units, size=(samples, units)) + units * np.arange(samples)[:, None]
    return np.bincount(drawn.ravel(), minlength=samples * units).reshape(samples, units).astype(float)


def _fold_means(problem: Problem, loss: RowLoss, predictions: np.ndarray) -> np.ndarray:
    folds, y = problem.folds, problem.held_out_y
    if len(folds) == len(y):
        return loss.per_row(y, predictions)
    at_once = max(1, _LOSSES_IN_CACHE // len(y))
    weights, sums = problem.held_out_weights, []
    for first in range(0, len(predictions), at_once):
        losses = loss.per_row(y, predictions[first : first + at_once])
        sums.append(np.add.reduceat(losses if weights is None else losses * weights, folds.starts[:-1], axis=1))
    totals = folds.sizes if weights is None else np.add.reduceat(weights, folds.starts[:-1])
    return np.asarray(np.concatenate(sums) / totals)


def _unit_codes(problem: Problem) -> np.ndarray:
    return np.unique(problem.held_out_units, return_inverse=True)[1]


def bootstrap_se(
    loss: Loss, y: np.ndarray, predictions: np.ndarray, units: np.ndarray, seed: int, weights: Weights = None
) -> np.ndarray:
    """Return each candidate's standard error of a pooled loss, by resampling the `units`, which are coded from 0."""
    random = np.random.default_rng(seed)
    at_once = max(1, min(_SE_RESAMPLES, PREDICTIONS_AT_ONCE // len(y)))
    samples = []
    for _ in range(math.ceil(_SE_RESAMPLES / at_once)):
        counts = resampled_counts(random, units.max() + 1, at_once)
        samples.append(loss.resampled(y, predictions, counts, units, weights))
    return np.asarray(np.ma.masked_invalid(np.vstack(samples)).std(axis=0, ddof=1).filled(np.nan))
