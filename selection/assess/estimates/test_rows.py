"""The shipped model's error on rows that had no say in anything."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selection.assess.base import Assessment, Strictness, without
from selection.assess.estimates import last_value
from selection.assess.study import SealedPredictions, Study
from selection.core.folds import Folds
from selection.core.problem import Problem
from selection.core.result import SealedTest


class SealedRows(Assessment):
    name = "test"
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.data.sealed is not None

    def assess(self, study: Study) -> SealedTest:
        sealed, problem, loss = study.sealed, study.problem, study.loss
        assert sealed
        tested = _as_one_fold(problem, sealed)
        evidence = study.evidence[self.name] = study.evidence_of(tested, sealed.for_loss)
        study.outputs[self.name] = sealed.outputs
        error = loss.error(sealed.y, sealed.for_loss, sealed.weights)
        ((fitted, held_out),) = tested.folds
        low, high = evidence.interval(study.options.delta, error)
        return {
            "rows": len(sealed.y),
            "error": error,
            "low": low,
            "high": high,
            "baseline_error": loss.constant_error(tested.y, fitted, held_out, problem.class_count, tested.weights),
            "last_value_error": last_value.on_test_rows(study),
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
    weights = (
        None
        if sealed.weights is None or problem.fit_weights is None
        else np.concatenate([problem.fit_weights, sealed.weights])
    )
    return replace(problem, y=y, groups=groups, weights=weights, folds=Folds.validation(fitted, len(sealed.y)))
