"""Held-out predictions → fold errors, the cross-validation error and its standard error."""

import math

import numpy as np

from selection.core.clusters import clustered_se
from selection.core.losses.base import Loss, PooledLoss, RowLoss
from selection.core.problem import Problem

CELLS_AT_ONCE = 4_000_000
_CELLS_IN_CACHE = 32_768
_SE_RESAMPLES = 200


def cv_errors(problem: Problem, loss: Loss, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Predictions (candidates, cells, …) → cv_error (candidates,) and fold errors (candidates, folds)."""
    if isinstance(loss, RowLoss):
        by_fold = _fold_means(problem, loss, predictions)
        return by_fold.mean(axis=1), by_fold
    assert isinstance(loss, PooledLoss)
    folds, y = problem.folds, problem.held_out_y
    present, ones = np.unique(y), np.ones((1, len(y)))
    by_fold = np.full((len(predictions), len(folds)), np.nan)
    for fold in np.flatnonzero(folds.sizes >= len(present)).tolist():
        cells = folds.cells(fold)
        by_fold[:, fold] = loss.weighted(y[cells], predictions[:, cells], ones[:, cells], present)[0]
    if folds.scored_apart:
        return by_fold[:, problem.has_every_class].mean(axis=1), by_fold
    return loss.weighted(y, predictions, ones, present)[0], by_fold


def standard_errors(
    problem: Problem, loss: Loss, predictions: np.ndarray, by_fold: np.ndarray, seed: int
) -> np.ndarray:
    folds, y = problem.folds, problem.held_out_y
    if len(y) < 2:
        return np.full(len(predictions), np.nan)
    if folds.scored_apart:
        by_fold = by_fold[:, problem.has_every_class]
    elif not isinstance(loss, RowLoss):
        return bootstrap_se(loss, y, predictions, _unit_codes(problem), seed)
    elif len(folds) == 1:
        losses = loss.per_row(y, predictions)
        if problem.groups is None:
            return np.asarray(losses.std(axis=1, ddof=1) / np.sqrt(len(y)))
        weights, groups = np.full(len(y), 1 / len(y)), _unit_codes(problem)
        return np.array([clustered_se(each, weights, groups) for each in losses])
    if by_fold.shape[1] < 2:
        return np.full(len(predictions), np.nan)
    return np.asarray(by_fold.std(axis=1, ddof=1) / np.sqrt(by_fold.shape[1] / folds.repeats))


def resampled_counts(random: np.random.Generator, units: int, samples: int) -> np.ndarray:
    """How often each unit is drawn in each bootstrap sample."""
    drawn = random.integers(units, size=(samples, units)) + units * np.arange(samples)[:, None]
    return np.bincount(drawn.ravel(), minlength=samples * units).reshape(samples, units).astype(float)


def _fold_means(problem: Problem, loss: RowLoss, predictions: np.ndarray) -> np.ndarray:
    folds, y = problem.folds, problem.held_out_y
    if len(folds) == len(y):
        return loss.per_row(y, predictions)
    at_once = max(1, _CELLS_IN_CACHE // len(y))
    sums = [
        np.add.reduceat(loss.per_row(y, predictions[first : first + at_once]), folds.starts[:-1], axis=1)
        for first in range(0, len(predictions), at_once)
    ]
    return np.asarray(np.concatenate(sums) / folds.sizes)


def _unit_codes(problem: Problem) -> np.ndarray:
    return np.unique(problem.held_out_units, return_inverse=True)[1]


def bootstrap_se(loss: Loss, y: np.ndarray, predictions: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """A pooled loss's standard error for each candidate, from resampling the `units`, which are coded from 0."""
    random = np.random.default_rng(seed)
    at_once = max(1, min(_SE_RESAMPLES, CELLS_AT_ONCE // len(y)))
    samples = []
    for _ in range(math.ceil(_SE_RESAMPLES / at_once)):
        counts = resampled_counts(random, units.max() + 1, at_once)
        samples.append(loss.resampled(y, predictions, counts, units))
    return np.asarray(np.ma.masked_invalid(np.vstack(samples)).std(axis=0, ddof=1).filled(np.nan))
