"""Bounds from the test rows. These chose nothing, so each covers just the final model: k = 1 candidate."""

import math

import numpy as np

from selection.assess.bounds.conditions import (
    UNEQUAL_GROUPS,
    Cap,
    DoesNotApply,
    Fields,
    UnitLosses,
    binomial_limit,
    bound_fields,
    loss_cap,
    require,
    require_independent_rows,
    require_independent_units,
    row_loss,
)
from selection.assess.scored_model import ScoredModel, TestPredictions
from selection.core.losses.classification import ZeroOne
from selection.theory import bounds as theory
from selection.theory.betting import betting_bound, would_rule_out

_COVERAGE = 0.9  # the share of new rows whose residual the conformal bound is to cover


def test_set(study: ScoredModel) -> Fields:
    """Return a bound on the error rate of a classifier, whatever the run's loss, or on a regression's clipped loss.

    Classes without groups get the exact binomial bound. All else gets the betting bound on a mean.
    """
    test, problem, delta = _test_predictions(study), study.problem, study.options.delta
    loss = ZeroOne() if problem.class_count else row_loss(study)
    constant_losses = loss.constant_losses(problem.fit_y, test.y, problem.class_count)
    if problem.class_count and test.groups is None:
        return binomial_limit(test.point != test.y, 1, delta, constant_losses.mean())
    cap = Cap(1.0, loss.name, clips=False) if problem.class_count else loss_cap(study, problem.fit_y)
    losses = np.minimum(loss.per_row(test.y, test.point), cap.value)
    units = UnitLosses.of(losses, np.arange(len(losses)) if test.groups is None else test.groups)
    require(len(units.values) > 1, "needs at least 2 test rows or groups")
    top = cap.value * units.stretch  # the most that a row's or group's term can be
    baseline = np.minimum(constant_losses, cap.value).mean()
    shuffled = np.random.default_rng(study.seed).permutation(units.values)  # a file may be sorted

    def is_useful(rows: int) -> bool:
        return losses.mean() < baseline and would_rule_out(baseline / top, shuffled / top, rows, delta)

    value = min(betting_bound(shuffled, top, delta), cap.value)
    fields = bound_fields(value, is_useful, rows=len(shuffled), of=cap.of, k=1, baseline=baseline)
    return fields | UNEQUAL_GROUPS if units.stretch > 1 else fields


def conformal(study: ScoredModel) -> Fields:
    """Return the absolute residual that covers most new rows, with probability 1 − δ (split conformal prediction)."""
    require(not study.problem.class_count, "applies to regression")
    test, delta = _test_predictions(study), study.options.delta
    require_independent_rows(study)
    rank = theory.conformal_rank(len(test.y), _COVERAGE, delta)
    if rank is None:
        raise DoesNotApply(f"needs at least {math.ceil(math.log(delta) / math.log(_COVERAGE))} test rows")

    def residual_at_rank(predicted: np.ndarray | float) -> float:
        return float(np.sort(np.abs(test.y - predicted))[rank - 1])

    value, baseline = residual_at_rank(test.point), residual_at_rank(study.problem.fit_y.mean())
    return {
        "value": value,
        "of": f"absolute residual of {_COVERAGE:.0%} of new rows",
        "n": len(test.y),
        "k": 1,
        "ln_k": 0.0,
        "baseline": baseline,
        "vacuous": value >= baseline,
        "rank": rank,
    }


def _test_predictions(study: ScoredModel) -> TestPredictions:
    """Return the predictions for the test rows, if there are any and they are independent of the training rows."""
    if study.test_predictions is None:
        raise DoesNotApply("needs a test set (test.fraction or data.test_path)")
    require_independent_units(study)
    require(not study.test_rows_seen, "some test rows also occur in training")
    return study.test_predictions
