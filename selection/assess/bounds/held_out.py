"""Bounds from the winner's held-out losses. Each pays for every candidate that could have won."""

from collections.abc import Callable

import numpy as np

from selection.assess.bounds.conditions import (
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
from selection.assess.study import Study
from selection.base.errors import notice
from selection.core.folds import Scheme
from selection.core.losses.zero_one import ZeroOne
from selection.theory import bounds as theory

_FEW_ROWS = 200


def finite_class(study: Study) -> Fields:
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    require(problem.folds.scheme == Scheme.HOLD_OUT, "applies to cv=holdout")
    require_independent_units(study)
    cap = loss_cap(study, problem.y[problem.folds.train(0)])
    losses = unit_means(np.minimum(_losses(study), cap.value), problem.held_out_units)

    def gap(rows: int) -> float:
        return cap.value * theory.finite_class_gap(rows, k, delta)

    fields = _upper_bound(study, lambda rows: losses.mean() + gap(rows), len(losses), cap.of) | _kind(study)
    # The winner is the best by the bounded quantity only without clipping, and with rows as the units.
    is_minimiser = study.selection.rule == "best" and not cap.clips and problem.groups is None
    gamma = gap(len(losses))
    return fields | {"gamma": gamma, "trails_best_by": 2 * gamma if is_minimiser else None}


def binomial(study: Study) -> Fields:
    problem = study.problem
    require(problem.class_count, "applies to classification")
    require(problem.folds.scheme == Scheme.HOLD_OUT, "applies to cv=holdout")
    require_independent_rows(study)
    wrong = study.hold_out_labels != problem.held_out_y
    fields = binomial_limit(wrong, study.search.contenders, study.options.delta, problem.baseline(ZeroOne()))
    return fields | _kind(study)


def kfold(study: Study) -> Fields:
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    folds = problem.folds
    require(folds.scheme == Scheme.K_FOLD, "applies to k-fold, and says nothing for leave-one-out")
    require_independent_units(study)
    cap = loss_cap(study, problem.fit_y)
    scaled, units = np.minimum(_losses(study), cap.value) / cap.value, problem.held_out_units
    by_fold = [unit_means(scaled[cells], units[cells]) for cells in map(folds.cells, range(len(folds)))]
    error = min(1.0, float(np.mean([losses.mean() for losses in by_fold])))
    smallest = min(map(len, by_fold))
    fields = _upper_bound(study, lambda rows: cap.value * theory.kfold_bound(error, rows, k, delta), smallest, cap.of)
    if fields["rows_needed"]:  # so far, of one fold
        fields["rows_needed"] *= len(folds) // folds.repeats
    return fields | _kind(study, cap_was_seen=cap.clips and study.options.loss_cap is None)


def cv_normal(study: Study) -> Fields:
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    losses = unit_means(_losses(study), problem.held_out_units)
    require(len(losses) > 1, "needs at least 2 held-out rows or groups")
    if len(losses) < _FEW_ROWS:
        units = "rows" if problem.groups is None else "groups"
        notice(f"cv_normal rests on {len(losses)} held-out {units}; below {_FEW_ROWS} it is often too low.")
    mean = study.selection.winner.error if problem.groups is None else losses.mean()
    sd = losses.std(ddof=1)
    if sd == 0:
        notice("Every held-out loss is the same, so cv_normal adds nothing for chance. Do not rely on it.")
    return _upper_bound(study, lambda rows: theory.normal_bound(mean, sd, rows, k, delta), len(losses), study.loss.name)


def _losses(study: Study) -> np.ndarray:
    return row_loss(study).per_row(study.problem.held_out_y, study.selection.winner.predictions)


def _upper_bound(study: Study, at: Callable[[int], float], rows: int, of: str) -> Fields:
    return upper_bound(at, rows=rows, of=of, k=study.search.contenders, baseline=study.selection.scoring.baseline)


def _kind(study: Study, cap_was_seen: bool = False) -> Fields:
    """A theorem whose conditions are only nearly met is no guarantee."""
    if study.problem.folds.stratified:
        return {"kind": "approximate", "approximate_because": "the splits are stratified"}
    if cap_was_seen:
        return {"kind": "approximate", "approximate_because": "the cap comes from the same rows"}
    return {}
