"""The candidates that are "about as good": close to the winner, and not told from it by a paired t test."""

import numpy as np

from selection.assess.estimates.bootstrap import resampled_errors
from selection.assess.stats.inference import holm, t_test
from selection.assess.study import Study
from selection.search.selection import Candidate


def tied_with_winner(study: Study) -> set[int]:
    """Return the tied candidates' positions in `selection.candidates`, by tests at level δ with Holm's correction."""
    selection, winner = study.selection, study.selection.winner
    # A huge error has a huge spread too, so no test could tell it from anything.
    rivals = {
        position: each
        for position, each in enumerate(selection.candidates)
        if study.is_close_to_winner(each) and not each.same_as(winner)
    }
    if not rivals:
        return set()
    freedom, p_values = study.evidence["cv"].design.degrees_of_freedom, []
    for rival, se in zip(rivals.values(), _paired_standard_errors(study, list(rivals.values())), strict=True):
        difference = abs(rival.error - winner.error)
        is_rounding = difference <= selection.scoring.rounding(winner.error)
        p_values.append(1.0 if is_rounding else t_test(difference, se, freedom))
    return {position for position, p in zip(rivals, holm(p_values), strict=True) if p > study.options.delta}


def _paired_standard_errors(study: Study, rivals: list[Candidate]) -> list[float]:
    """Return the standard error of each rival's difference from the winner; bootstrapped if the loss is no mean."""
    evidence, winner = study.evidence["cv"], study.selection.winner
    if evidence.terms is not None:
        return [evidence.design.se(evidence.terms_of(rival.predictions) - evidence.terms) for rival in rivals]
    errors = resampled_errors(evidence, [winner, *rivals]).in_bag
    spreads = np.ma.masked_invalid(errors[:, 1:] - errors[:, :1]).std(axis=0).filled(np.nan)
    return [
        evidence.design.corrected(spread, rival.fold_errors - winner.fold_errors)
        for rival, spread in zip(rivals, spreads, strict=True)
    ]
