"""A two-class winner's training risk under the 0-1 loss and the convex losses above it."""

import numpy as np

from selection.assess.base import Assessment
from selection.assess.study import Study
from selection.theory.surrogates import surrogate_losses


class SurrogateRisks(Assessment):
    name = "surrogates"
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.margins is not None

    def assess(self, study: Study) -> dict[str, float]:
        assert study.margins is not None
        weights, each = study.problem.fit_weights, surrogate_losses(study.margins)
        return {name: float(np.average(losses, weights=weights)) for name, losses in each.items()}
