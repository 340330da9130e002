"""The shipped model's error on rows that had no say in anything."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selection.assess.base import Assessment, Strictness, without
from selection.assess.study import SealedPredictions, Study
from selection.core.folds import Folds
from selection.core.problem import Problem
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
        evidence = study.evidence[self.name] = study.evidence_of(_as_one_fold(problem, sealed), sealed.for_loss)
        error = loss.error(sealed.y, sealed.for_loss)
        low, high = evidence.interval(study.options.delta, error)
        return {
            "rows": len(sealed.y),
            "error": error,
            "low": low,
            "high": high,
            "baseline_error": loss.constant_error(problem.fit_y, sealed.y, problem.class_count),
            "hash": study.data.sealed_hash,
            "earlier_runs": None,  # only a store knows
        }

    def compared(self, part: SealedTest, strictness: Strictness) -> dict[str, Any]:
        return super().compared(without(part, "hash", "earlier_runs"), strictness)


def _as_one_fold(problem: Problem, sealed: SealedPredictions) -> Problem:
    """The fitted rows' targets, followed by the test rows' as a fold that is held out. Its table is not used."""
    fitted, groups = len(problem.fit_y), None
    if sealed.groups is not None:
        groups = np.concatenate([np.full(fitted, -1), pd.factorize(sealed.groups)[0]])
    y = np.concatenate([problem.fit_y, sealed.y])
    return replace(problem, y=y, groups=groups, folds=Folds.validation(fitted, len(sealed.y)))
