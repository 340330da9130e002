"""The bootstrap bias correction (after Tsamardinos, Greasidou and Borboudakis 2018)."""

import numpy as np

from selection.assess.base import Assessment
from selection.assess.resampling import resampled_errors
from selection.assess.study import Study
from selection.core.result import Bootstrap


class BiasCorrection(Assessment):
    """Choose on the held-out rows that a sample draws, and score on the rest.

    The optimism is how much worse those choices do there than the winner, which was chosen with all rows.
    """

    name = "bootstrap"
    estimate_rank = 1

    def applies(self, study: Study) -> bool:
        # An adaptive search picked the candidates themselves with every held-out row.
        return study.options.bootstrap and not study.search.procedure.method.adaptive

    def assess(self, study: Study) -> Bootstrap | None:
        optimism = _optimism(study)
        if optimism is None:
            return None
        evidence = study.evidence[self.name] = study.evidence["cv"]
        error = study.selection.winner.error + optimism
        if study.selection.winner.error >= 0:  # a user's loss may be negative
            error = max(error, 0.0)
        if study.loss.is_share:
            error = min(error, 1.0)
        low, high = evidence.interval(study.options.delta, error)
        return {"error": error, "low": low, "high": high}


def _optimism(study: Study) -> float | None:
    """None if most samples leave out too little to score on."""
    selection = study.selection
    # A candidate that fails wildly on one row would win the samples that omit the row, and then be scored on it.
    rivals = [each for each in selection.contenders() if study.is_within_reach(each)]
    if len(rivals) == 1 and len(study.evidence["cv"].design.shares) > 1:
        return 0.0
    winner = next(place for place, each in enumerate(rivals) if each.same_as(selection.winner))
    samples, excesses = resampled_errors(study.evidence["cv"], rivals), []
    for in_bag, out_of_bag in zip(samples.in_bag, samples.out_of_bag, strict=True):
        chosen = selection.choose(rivals, in_bag)
        if np.isfinite(in_bag[chosen] + out_of_bag[chosen]):
            excesses.append(out_of_bag[chosen] - out_of_bag[winner])
    return float(np.mean(excesses)) if len(excesses) > 0.4 * len(samples.in_bag) else None
