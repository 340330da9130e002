"""The standard error of the difference between two procedures that were scored on the same folds, with several seeds.

Nadeau and Bengio's (2003) variance has two parts. The luck of the folds averages out as seeds cut new ones; the luck
of the rows does not. Here its size is measured on blocks of rows, which are many more than the folds, so that the test
has more degrees of freedom, and holds for a pooled loss too.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy import special

from selection.assess.stats.design import Design

_BLOCKS = 200
_SURE = 0.05  # how often the folds may seem to vary more than their rows explain, by chance


class Variation(TypedDict):
    """How far each part of the held-out rows pulls one run's error. It is JSON, so that a sweep's job can send it."""

    # The squares of either sum to the jackknife's variance.
    of_blocks: list[float]
    of_folds: list[float]
    freedom: float  # of the blocks
    repeats: int  # how often each row is held out
    held_out: float  # the share of the training file's rows that one repeat holds out
    is_pooled: bool


def blocks_of(design: Design) -> np.ndarray:
    """Return each held-out row's block, from 0: a stretch of time, or else whole rows or groups of one fold."""
    if design.is_blocked:
        return design.cluster
    parts = max(_BLOCKS // len(design.fold_sizes), 1)
    return np.unique((design.fold * parts + design.cluster % parts) % _BLOCKS, return_inverse=True)[1]


def variation(design: Design, losses: np.ndarray, *, is_pooled: bool, by_fold: bool) -> Variation:
    """Return the variation of the rows' losses, or of what stands in for them. NaN marks a fold that was not scored.

    `by_fold` says that only whole folds have a loss.
    """
    scored = np.isfinite(losses)
    weights, folds = design.weights[scored] / design.weights[scored].sum(), design.fold[scored] % _BLOCKS
    of_blocks, freedom = _jackknife(folds if by_fold else blocks_of(design)[scored], weights, losses[scored])
    return Variation(
        of_blocks=of_blocks,
        of_folds=_jackknife(folds, weights, losses[scored])[0],
        freedom=min(freedom, design.degrees_of_freedom),  # a repeat brings no new groups
        repeats=design.repeats,
        held_out=min(design.inflation - 1, 1.0),
        is_pooled=is_pooled,
    )


def _jackknife(parts: np.ndarray, weights: np.ndarray, losses: np.ndarray) -> tuple[list[float], float]:
    """Return each part's pull on the mean loss, and their degrees of freedom. One part alone has none."""
    codes = np.unique(parts, return_inverse=True)[1]
    shares, deviations = np.bincount(codes, weights), np.bincount(codes, weights * (losses - weights @ losses))
    pulls = deviations / (1 - shares) * np.sqrt(1 - 1 / len(shares)) if len(shares) > 1 else np.array([])
    return pulls.tolist(), max(float(1 / np.square(shares).sum()) - 1, 1.0)


def paired_se(pairs: Sequence[tuple[Variation, Variation]], cuts: int, samples: int) -> tuple[float, float]:
    """Return the standard error of the mean difference, and its degrees of freedom; NaN if there is no variation.

    `pairs` has one pair for each seed. They cut `cuts` different sets of folds from `samples` independent samples.
    """
    first = pairs[0][0]
    if not all(a["of_blocks"] and len(a["of_blocks"]) == len(b["of_blocks"]) for a, b in pairs):
        return np.nan, 1.0
    if not first["held_out"]:  # a validation file, whose rows are the same whatever the seed
        cuts = samples
    of_blocks = np.mean([np.square(np.subtract(a["of_blocks"], b["of_blocks"])).sum() for a, b in pairs])
    of_folds = np.mean([np.square(np.subtract(a["of_folds"], b["of_folds"])).sum() for a, b in pairs])
    # An unstable model shifts a whole fold, which its rows cannot show.
    between = max(len(first["of_folds"]) - 1, 1) * cuts
    one_repeat = max(of_blocks, of_folds * between / special.chdtri(between, _SURE)) * first["repeats"]
    variance = one_repeat * (1 / (cuts * first["repeats"]) + first["held_out"] / samples)
    return float(np.sqrt(variance)), first["freedom"] * samples
