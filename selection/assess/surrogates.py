"""A two-class winner's training risk under the 0-1 loss and the convex losses above it."""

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
        return {name: float(losses.mean()) for name, losses in surrogate_losses(study.margins).items()}
