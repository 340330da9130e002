"""Bounds from the shipped model's training error, and the richness of its class."""

from collections.abc import Callable

import numpy as np
from sklearn.svm import SVC

from selection.assess.bounds.capacity import MOST_MARGIN_ROWS, Capacity, capacity, svm_margin
from selection.assess.bounds.conditions import DoesNotApply, Fields, require, require_independent_rows, upper_bound
from selection.assess.study import Study
from selection.core.losses.zero_one import ZeroOne
from selection.theory import bounds as theory


def vc(study: Study) -> Fields:
    require(study.problem.class_count == 2, "applies to two classes")
    size = _capacity(study)
    require(size.dimension < 10**6, "the VC dimension is too large to say anything")
    fields = _above_training_error(study, size, lambda m, delta: theory.vc_gap(m, size.dimension, delta, size.subsets))
    return fields | {"dimension": size.dimension}


def float64(study: Study) -> Fields:
    require(study.problem.class_count, "applies to classification")
    size = _capacity(study)

    def gap(rows: int, delta: float) -> float:
        return theory.float64_gap(rows, size.parameters, delta, size.subsets)

    return _above_training_error(study, size, gap) | {"parameters": size.parameters}


def margin(study: Study) -> Fields:
    model, rows = study.model[-1], len(study.problem.fit_y)
    require(type(model) is SVC and study.problem.class_count == 2, "applies to a two-class SVM")
    require(rows <= MOST_MARGIN_ROWS, f"is computed for up to {MOST_MARGIN_ROWS:,} rows")
    found = svm_margin(model, study.encoded_training_rows)
    if found is None:
        raise DoesNotApply("needs a linear, polynomial or RBF kernel, and a boundary")
    return {**found, "of": "VC dimension", "n": rows, "delta": None, "vacuous": found["value"] >= rows}


def _capacity(study: Study) -> Capacity:
    require_independent_rows(study)
    size = capacity(study.selection)
    if size is None:
        raise DoesNotApply("applies to linear and polynomial classifiers")
    return size


def _above_training_error(study: Study, size: Capacity, gap: Callable[[int, float], float]) -> Fields:
    y = study.problem.fit_y
    error = float(np.mean(study.training_predictions != y))
    delta = study.options.delta / size.choices
    fields = upper_bound(
        lambda rows: error + gap(rows, delta),
        rows=len(y),
        of=ZeroOne.name,
        k=size.subsets * size.choices,
        baseline=1 - np.bincount(y).max() / len(y),
    )
    return fields | {"training_error": error, "gamma": gap(len(y), delta)}
