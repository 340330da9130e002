"""Bounds from the winner's held-out losses. Each is a union bound over the k candidates that could have won.

Each function returns the fields of a bound in the result, unless a `require` fails. The formulas are in `theory`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from selection.assess.bounds.conditions import (
    UNEQUAL_GROUPS,
    Cap,
    Fields,
    UnitLosses,
    approximate,
    binomial_limit,
    loss_cap,
    require,
    require_independent_rows,
    require_independent_units,
    row_loss,
    upper_bound,
)
from selection.assess.study import Study
from selection.core.clusters import clustered_se
from selection.core.folds import Scheme
from selection.core.losses.classification import ZeroOne
from selection.theory import bounds as theory

_FEW_ROWS = 200  # below this, the normal approximation gets a warning


def finite_class(study: Study) -> Fields:
    """Return Hoeffding's bound on one hold-out split: the mean clipped loss plus a deviation γ."""
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    require(problem.folds.scheme == Scheme.HOLD_OUT, "applies to cv=holdout")
    require_independent_units(study)
    cap = loss_cap(study, problem.y[problem.folds.train(0)])
    units = UnitLosses.of(np.minimum(_losses(study), cap.value), problem.held_out_units)
    count = len(units.values)

    def deviation(rows: int) -> float:
        return cap.value * units.stretch * theory.finite_class_gap(rows, k, delta)

    fields = _upper_bound(study, lambda rows: units.values.mean() + deviation(rows), count, cap)
    fields |= _kind(study, units.stretch)
    # The winner is the best by the bounded quantity only without clipping, and with rows as the units.
    is_minimiser = study.selection.rule == "best" and not cap.clips and problem.groups is None
    gamma = deviation(count)
    return fields | {"gamma": gamma, "trails_best_by": 2 * gamma if is_minimiser else None}


def binomial(study: Study) -> Fields:
    """Return the exact binomial bound on a classifier's error rate, from one hold-out split."""
    problem = study.problem
    require(problem.class_count, "applies to classification")
    require(problem.folds.scheme == Scheme.HOLD_OUT, "applies to cv=holdout")
    require_independent_rows(study)
    wrong = study.hold_out_labels != problem.held_out_y
    fields = binomial_limit(wrong, study.search.contenders, study.options.delta, problem.baseline(ZeroOne()))
    return fields | _kind(study)


def kfold(study: Study) -> Fields:
    """Return the bound from k-fold CV on a random fold's model. Its sample size is that of the smallest fold."""
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    folds = problem.folds
    require(folds.scheme == Scheme.K_FOLD, "applies to k-fold, and says nothing for leave-one-out")
    require_independent_units(study)
    cap = loss_cap(study, problem.fit_y)
    scaled, units = np.minimum(_losses(study), cap.value) / cap.value, problem.held_out_units
    by_fold = [UnitLosses.of(scaled[span], units[span]) for span in map(folds.span, range(len(folds)))]
    stretch = max(each.stretch for each in by_fold)
    error = min(1.0, float(np.mean([each.values.mean() for each in by_fold])) / stretch)

    def at(rows: int) -> float:
        return cap.value * stretch * theory.kfold_bound(error, rows, k, delta)

    fields = _upper_bound(study, at, min(len(each.values) for each in by_fold), cap)
    if fields["rows_needed"]:  # so far, of one fold
        fields["rows_needed"] *= len(folds) // folds.repeats
    return fields | _kind(study, stretch, cap_was_seen=cap.clips and study.options.loss_cap is None)


def cv_normal(study: Study) -> Fields:
    """Return the normal approximation: the cross-validation error plus a multiple of its standard error."""
    problem, k, delta = study.problem, study.search.contenders, study.options.delta
    losses, units = _losses(study), pd.factorize(problem.held_out_units)[0]
    sizes = np.bincount(units)
    count = len(sizes)
    require(count > 1, "needs at least 2 held-out rows or groups")
    if problem.groups is None and problem.weights is None:
        sd = (np.bincount(units, losses) / sizes).std(ddof=1)  # each row's losses are averaged over repeats
    else:
        sd = clustered_se(losses, study.evidence["cv"].row_design.weights, units) * np.sqrt(count)
    error, unclipped = study.selection.winner.error, Cap(np.inf, study.loss.name, clips=False)
    fields = _upper_bound(study, lambda rows: theory.normal_bound(error, sd, rows, k, delta), count, unclipped)
    if np.ptp(losses) == 0:
        fields["warning"] = "Every held-out loss is the same, so cv_normal adds nothing for chance. Do not rely on it."
    elif study.options.dependence:
        fields["warning"] = f"cv_normal is likely too low, as {study.options.dependence}."
    elif count < _FEW_ROWS:
        noun = "rows" if problem.groups is None else "groups"
        fields["warning"] = f"cv_normal rests on {count} held-out {noun}; below {_FEW_ROWS} it is often too low."
    return fields


def _losses(study: Study) -> np.ndarray:
    return row_loss(study).per_row(study.problem.held_out_y, study.selection.winner.predictions)


def _upper_bound(study: Study, at: Callable[[int], float], rows: int, cap: Cap) -> Fields:
    """Return a bound's fields, with the baseline's losses clipped as the winner's are."""
    problem, baseline = study.problem, study.scoring.baseline
    if cap.clips:
        losses = row_loss(study).baseline_losses(problem.y, problem.folds, problem.class_count)
        baseline = study.evidence["cv"].row_design.mean(np.minimum(losses, cap.value))
    return upper_bound(at, rows=rows, of=cap.of, k=study.search.contenders, baseline=baseline)


def _kind(study: Study, stretch: float = 1.0, cap_was_seen: bool = False) -> Fields:
    """Return the fields that mark a bound as approximate, if it is. `stretch` is above 1 for unequal groups."""
    if study.problem.folds.stratified:
        return approximate("the splits are stratified")
    if cap_was_seen:
        return approximate("the cap comes from the same rows")
    return UNEQUAL_GROUPS if stretch > 1 else {}
