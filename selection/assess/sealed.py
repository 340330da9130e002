"""The shipped model's error on rows that had no say in anything."""

from typing import Any

from selection.assess.base import Assessment, Strictness, without
from selection.assess.study import Study
from selection.core.result import SealedTest


class SealedRows(Assessment):
    name = "test"
    estimate_rank = 3
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.data.sealed is not None

    def assess(self, study: Study) -> SealedTest:
        sealed, problem, loss = study.sealed, study.problem, study.loss
        assert sealed
        return {
            "rows": len(sealed.y),
            "error": loss.error(sealed.y, sealed.for_loss),
            "baseline_error": loss.constant_error(problem.fit_y, sealed.y, problem.class_count),
            "hash": study.data.sealed_hash,
            "earlier_runs": None,  # only a store knows
        }

    def compared(self, part: SealedTest, strictness: Strictness) -> dict[str, Any]:
        return super().compared(without(part, "hash", "earlier_runs"), strictness)
