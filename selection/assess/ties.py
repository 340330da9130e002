"""The candidates that a paired test cannot tell from the winner."""

import numpy as np
from scipy import special

from selection.assess.inference import holm, normal_interval, unit_means
from selection.assess.resampling import resampled_errors
from selection.core.losses.base import RowLoss
from selection.search.selection import Candidate, Selection


def tied_with_winner(selection: Selection, delta: float) -> set[int]:
    """Positions in `selection.candidates`, by tests at level δ with Holm's correction."""
    winner, loss = selection.winner, selection.scoring.loss
    rivals = {
        place: each for place, each in enumerate(selection.candidates) if not (each.failure or each.same_as(winner))
    }
    if not rivals:
        return set()
    if isinstance(loss, RowLoss):
        p_values = _from_row_losses(selection, loss, list(rivals.values()), delta)
    else:
        p_values = _from_resamples(selection, list(rivals.values()))
    return {place for place, p in zip(rivals, holm(p_values), strict=True) if p > delta}


def _from_row_losses(selection: Selection, loss: RowLoss, rivals: list[Candidate], delta: float) -> list[float]:
    y, units = selection.problem.held_out_y, selection.problem.held_out_units
    own = loss.per_row(y, selection.winner.predictions)
    gaps = (unit_means(loss.per_row(y, rival.predictions) - own, units) for rival in rivals)
    return [normal_interval(gap, delta)[2] for gap in gaps]


def _from_resamples(selection: Selection, rivals: list[Candidate]) -> list[float]:
    errors = resampled_errors(selection, [selection.winner, *rivals]).in_bag
    se = np.ma.masked_invalid(errors[:, 1:] - errors[:, :1]).std(axis=0).filled(np.inf)
    gaps = np.array([rival.error - selection.winner.error for rival in rivals])
    return list(2 * special.ndtr(-np.abs(gaps) / np.maximum(se, 1e-300)))
