"""The bootstrap bias correction (Tsamardinos, Greasidou and Borboudakis 2018)."""

import numpy as np

from selection.assess.base import Assessment
from selection.assess.resampling import resampled_errors
from selection.assess.study import Study
from selection.core.result import Bootstrap


class BiasCorrection(Assessment):
    """Choose on the held-out rows that a sample draws, and score on the rest."""

    name = "bootstrap"
    estimate_rank = 1

    def applies(self, study: Study) -> bool:
        # An adaptive search picked the candidates themselves with every held-out row.
        return study.options.bootstrap and not study.search.procedure.method.adaptive

    def assess(self, study: Study) -> Bootstrap | None:
        selection, delta = study.selection, study.options.delta
        candidates = [each for each in selection.contenders() if not each.failure]
        samples, errors = resampled_errors(selection, candidates), []
        for in_bag, out_of_bag in zip(samples.in_bag, samples.out_of_bag, strict=True):
            chosen = selection.choose(candidates, in_bag)
            if np.isfinite(in_bag[chosen] + out_of_bag[chosen]):
                errors.append(out_of_bag[chosen])
        if len(errors) < len(samples.in_bag) / 2:
            return None
        low, high = np.quantile(errors, [delta / 2, 1 - delta / 2]).tolist()
        return {"error": float(np.mean(errors)), "low": low, "high": high}
