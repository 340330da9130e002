"""The candidates that are within the winner's reach, and that a paired test cannot tell from it."""

import numpy as np

from selection.assess.estimates.bootstrap import resampled_errors
from selection.assess.stats.inference import holm, t_test
from selection.assess.study import Study
from selection.search.selection import Candidate


def tied_with_winner(study: Study) -> set[int]:
    """Positions in `selection.candidates`, by tests at level δ with Holm's correction."""
    selection, winner = study.selection, study.selection.winner
    # A wild error has as wild a spread, so no test could tell it from anything.
    rivals = {
        place: each
        for place, each in enumerate(selection.candidates)
        if study.is_within_reach(each) and not each.same_as(winner)
    }
    if not rivals:
        return set()
    freedom, p_values = study.evidence["cv"].design.degrees_of_freedom, []
    for rival, se in zip(rivals.values(), _paired_errors(study, list(rivals.values())), strict=True):
        gap = abs(rival.error - winner.error)
        p_values.append(1.0 if gap <= selection.scoring.rounding(winner.error) else t_test(gap, se, freedom))
    return {place for place, p in zip(rivals, holm(p_values), strict=True) if p > study.options.delta}


def _paired_errors(study: Study, rivals: list[Candidate]) -> list[float]:
    """The standard error of each one's difference from the winner."""
    evidence, winner = study.evidence["cv"], study.selection.winner
    if evidence.terms is not None:
        return [evidence.design.se(evidence.terms_of(rival.predictions) - evidence.terms) for rival in rivals]
    errors = resampled_errors(evidence, [winner, *rivals]).in_bag
    spreads = np.ma.masked_invalid(errors[:, 1:] - errors[:, :1]).std(axis=0).filled(np.nan)
    return [
        evidence.design.corrected(spread, rival.fold_errors - winner.fold_errors)
        for rival, spread in zip(rivals, spreads, strict=True)
    ]
