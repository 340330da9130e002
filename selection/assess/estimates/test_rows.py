"""The final model's error on the test rows, which had no part in choosing or fitting it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selection.assess.base import Strictness, WithoutSearch, without
from selection.assess.estimates import last_value
from selection.assess.scored_model import ScoredModel, TestPredictions
from selection.core.folds import Folds
from selection.core.problem import Problem
from selection.core.result import TestEstimate


class ErrorOnTestRows(WithoutSearch):
    name = "test"
    uses_final_fit = True

    def applies(self, study: ScoredModel) -> bool:
        return study.data.test_rows is not None

    def assess(self, study: ScoredModel) -> TestEstimate:
        test, problem, loss = study.test_predictions, study.problem, study.loss
        assert test
        tested = _as_one_fold(problem, test)
        evidence = study.evidence[self.name] = study.evidence_of(tested, test.for_loss)
        study.outputs[self.name] = test.outputs
        error = loss.error(test.y, test.for_loss, test.weights)
        ((fitted, held_out),) = tested.folds
        low, high = evidence.interval(study.options.delta, error)
        return {
            "rows": len(test.y),
            "error": error,
            "low": low,
            "high": high,
            "baseline_error": loss.constant_error(tested.y, fitted, held_out, problem.class_count, tested.weights),
            "last_value_error": last_value.on_test_rows(study),
            "hash": study.data.test_hash,
            "earlier_runs": None,  # how many already scored these rows, which only the store knows
        }

    def compared(self, part: TestEstimate, strictness: Strictness) -> dict[str, Any]:
        return super().compared(without(part, "hash", "earlier_runs"), strictness)


def _as_one_fold(problem: Problem, test: TestPredictions) -> Problem:
    """Return a problem of one fold that trains on the fitted rows and holds out the test rows. Its table is unused."""
    fitted = len(problem.fit_y)
    groups = weights = None
    if test.groups is not None:
        groups = np.concatenate([np.full(fitted, -1), pd.factorize(test.groups)[0]])
    if test.weights is not None and problem.fit_weights is not None:
        weights = np.concatenate([problem.fit_weights, test.weights])
    y = np.concatenate([problem.fit_y, test.y])
    return replace(problem, y=y, groups=groups, weights=weights, folds=Folds.validation(fitted, len(test.y)))
