"""Bootstrap samples of the stored held-out predictions. Nothing is fitted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from selection.core.losses.base import RowLoss
from selection.search.cv_error import CELLS_AT_ONCE, resampled_counts
from selection.search.selection import Candidate, Selection

_RESAMPLES = 1000
_POOLED_RESAMPLES = 250  # each takes a pass over all rows
_MOST_UNITS = 2000  # more rows than this are resampled in random blocks, which are as independent as rows


@dataclass(frozen=True)
class ResampledErrors:
    in_bag: np.ndarray  # (samples, candidates), on the rows or groups drawn
    out_of_bag: np.ndarray  # the same, on the others


def resampled_errors(selection: Selection, candidates: list[Candidate]) -> ResampledErrors:
    problem, loss = selection.problem, selection.scoring.loss
    random, y = np.random.default_rng(selection.scoring.seed), problem.held_out_y
    units = pd.factorize(problem.held_out_units)[0]
    if units.max() >= _MOST_UNITS:
        units = (random.permutation(units.max() + 1) % _MOST_UNITS)[units]
    samples = _RESAMPLES if isinstance(loss, RowLoss) else _POOLED_RESAMPLES
    drawn = resampled_counts(random, units.max() + 1, samples)
    weights = np.vstack([drawn, drawn == 0])  # (2 × samples, units)
    if isinstance(loss, RowLoss):
        sums = np.array([np.bincount(units, loss.per_row(y, each.predictions)) for each in candidates])
        with np.errstate(invalid="ignore"):  # a sample may leave nothing out
            errors = weights @ sums.T / (weights @ np.bincount(units))[:, None]
    else:
        predictions = np.array([each.predictions for each in candidates])
        parts = np.array_split(weights, min(len(weights), 1 + len(weights) * len(y) // CELLS_AT_ONCE))
        errors = np.vstack([loss.weighted(y, predictions, part[:, units]) for part in parts])
    return ResampledErrors(errors[:samples], errors[samples:])
