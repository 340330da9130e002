"""Merge folds whose classes are unevenly mixed, for a loss such as AUC that ranks rows by their scores.

A fold that holds one class, or mostly one, takes that class's share away from its training rows, which
shifts all its scores the wrong way. Pooled with other folds' scores, they then rank badly however good the
model is. So such folds are merged until each holds every class, and rows are ranked only within a fold.
"""

from dataclasses import replace

import numpy as np

from selection.base.errors import notice
from selection.core.folds import Folds, Scheme

_MOST_FOLDS = 10  # after merging
_BEYOND_CHANCE = 3  # folds are uneven past this multiple of the χ² that random folds would have
_FAIR_SHARE = 0.25  # of the rows of a class that a random fold would hold; with fewer, a fold is short of it
_CAUSE = "Some folds hold one class, or far more of one than others do, so scores cannot be ranked across folds."


def are_alike(folds: Folds, labels: np.ndarray) -> bool:
    """Whether the folds' classes are mixed well enough for their scores to be pooled."""
    counts = folds.class_counts(labels)
    expected, freedom = _expected(counts), (counts.shape[0] - 1) * (counts.shape[1] - 1)
    is_uneven = (np.square(counts - expected) / expected).sum() > _BEYOND_CHANCE * max(freedom, 3)
    return len(folds) == 1 or bool(((counts > 0).sum(axis=1) > 1).all() and not is_uneven)


def _expected(counts: np.ndarray) -> np.ndarray:
    """Return the counts (folds, classes) that random folds of these sizes would have on average."""
    return np.asarray(np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum())


def with_mixed_classes(folds: Folds, labels: np.ndarray, seed: int) -> Folds:
    """Return the folds as they are if they are alike; else merged, or else marked to be scored one by one."""
    if are_alike(folds, labels):
        return folds
    counts = folds.class_counts(labels)
    holds, expected = counts > 0, _expected(counts)
    for has_class in (counts >= _FAIR_SHARE * expected, holds):  # a fair share if possible, or else any row
        if not has_class.all() and (merged := _merged(folds, has_class, seed)):
            count = len(merged) // merged.repeats
            notice(f"{_CAUSE} They are merged into {count} that each hold every class, and the error is their mean.")
            return merged
    if holds.all(axis=1).any():
        notice(f"{_CAUSE} The error is the mean over the folds that hold every class.")
        return replace(folds, scored_apart=True)
    notice("No fold holds every class, so scores are ranked across folds. That can be far off. Use larger folds.")
    return folds


def _merged(folds: Folds, holds: np.ndarray, seed: int) -> Folds | None:
    """Return fewer folds that each hold every class, where `holds` is a mask (folds, classes).

    None if a fold does not train on all other rows, or a class is in one fold only.
    """
    if folds.training or len(folds) % folds.repeats:
        return None
    repeats = np.split(np.arange(len(folds)), folds.repeats)
    count = min(_MOST_FOLDS, *(int(holds[repeat].sum(axis=0).min()) for repeat in repeats))
    if count < 2:
        return None
    random, tests = np.random.default_rng(seed), []
    for repeat in repeats:
        destination = np.full(len(folds), -1)
        destination[repeat] = _deal(holds[repeat], count, random)
        new_folds = destination[folds.held_out_folds]
        tests += [np.unique(folds.held_out[new_folds == fold]) for fold in range(count)]
    starts = np.cumsum([0, *map(len, tests)])
    return replace(
        folds, held_out=np.concatenate(tests), starts=starts, scheme=Scheme.K_FOLD, stratified=True, scored_apart=True
    )


def _deal(holds: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Return the merged fold that each small fold joins. The rarest class goes first, to where it is scarcest."""
    destination = np.full(len(holds), -1)
    for code in np.argsort(holds.sum(axis=0), kind="stable"):
        dealt = destination >= 0
        with_class = np.bincount(destination[dealt & holds[:, code]], minlength=count)
        in_all = np.bincount(destination[dealt], minlength=count)
        waiting = random.permutation(np.flatnonzero(~dealt & holds[:, code]))
        destination[waiting] = np.resize(np.lexsort((in_all, with_class)), len(waiting))
    return destination
