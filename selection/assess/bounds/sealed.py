"""Bounds from the sealed test rows. They cover exactly the shipped model, so k = 1."""

import math

import numpy as np

from selection.assess.bounds.conditions import (
    Cap,
    DoesNotApply,
    Fields,
    binomial_limit,
    loss_cap,
    require,
    require_independent_rows,
    require_independent_units,
    row_loss,
    upper_bound,
)
from selection.assess.inference import unit_means
from selection.assess.study import SealedPredictions, Study
from selection.core.losses.zero_one import ZeroOne
from selection.theory import bounds as theory

_COVERAGE = 0.9


def test_set(study: Study) -> Fields:
    """For a classifier it bounds the error rate, whatever the loss."""
    sealed, problem, delta = _sealed(study), study.problem, study.options.delta
    loss = ZeroOne() if problem.class_count else row_loss(study)
    baseline = loss.constant_error(problem.fit_y, sealed.y, problem.class_count)
    if problem.class_count and sealed.groups is None:
        return binomial_limit(sealed.point != sealed.y, 1, delta, baseline)
    cap = Cap(1.0, loss.name, clips=False) if problem.class_count else loss_cap(study, problem.fit_y)
    scaled = np.minimum(loss.per_row(sealed.y, sealed.point), cap.value) / cap.value
    if sealed.groups is not None:
        scaled = unit_means(scaled, sealed.groups)
    require(len(scaled) > 1, "needs at least 2 test rows or groups")
    mean, variance = scaled.mean(), scaled.var(ddof=1)

    def at(rows: int) -> float:
        return cap.value * theory.bernstein(mean, variance, rows, delta)

    return upper_bound(at, rows=len(scaled), of=cap.of, k=1, baseline=baseline)


def conformal(study: Study) -> Fields:
    require(not study.problem.class_count, "applies to regression")
    sealed, delta = _sealed(study), study.options.delta
    require_independent_rows(study)
    rank = theory.conformal_rank(len(sealed.y), _COVERAGE, delta)
    if rank is None:
        raise DoesNotApply(f"needs at least {math.ceil(math.log(delta) / math.log(_COVERAGE))} test rows")

    def residual_at_rank(predicted: np.ndarray | float) -> float:
        return float(np.sort(np.abs(sealed.y - predicted))[rank - 1])

    value = residual_at_rank(sealed.point)
    return {
        "value": value,
        "of": f"absolute residual of {_COVERAGE:.0%} of new rows",
        "n": len(sealed.y),
        "k": 1,
        "ln_k": 0.0,
        "vacuous": value >= residual_at_rank(study.problem.fit_y.mean()),
        "rank": rank,
    }


def _sealed(study: Study) -> SealedPredictions:
    if study.sealed is None:
        raise DoesNotApply("needs a test set (test.fraction or data.test_path)")
    require_independent_units(study)
    return study.sealed
