"""Bounds from the final model's training error and the capacity of its class: VC dimension, parameters or margin."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from selection.assess.bounds.conditions import DoesNotApply, Fields, require, require_independent_rows, upper_bound
from selection.assess.study import Study
from selection.core.losses.classification import ZeroOne
from selection.search.selection import Selection
from selection.theory import bounds as theory
from selection.theory.bounds import margin_dimension, polynomial_dimension

_LINEAR = {
    *("LogisticRegression", "LinearSVC", "RidgeClassifier", "SGDClassifier"),
    *("Perceptron", "LinearDiscriminantAnalysis"),
}
_MOST_MARGIN_ROWS = 20_000


@dataclass(frozen=True)
class Capacity:
    """How many different classifiers the run could have ended with, in the terms that the bounds use."""

    dimension: int  # VC dimension for two classes
    parameters: int
    subsets: int  # feature subsets of the winner's size
    choices: int  # classes of models that the run chose among, which share δ


def vc(study: Study) -> Fields:
    """Return the Vapnik-Chervonenkis bound on the error rate of a linear or polynomial two-class model."""
    require(study.problem.class_count == 2, "applies to two classes")
    size = _required_capacity(study)
    require(size.dimension < 10**6, "the VC dimension is too large to say anything")
    fields = _above_training_error(study, size, lambda m, delta: theory.vc_gap(m, size.dimension, delta, size.subsets))
    return fields | {"dimension": size.dimension}


def float64(study: Study) -> Fields:
    """Return the bound that counts the models which the 64-bit parameters can express, as a finite class."""
    require(study.problem.class_count, "applies to classification")
    size = _required_capacity(study)

    def deviation(rows: int, delta: float) -> float:
        return theory.float64_gap(rows, size.parameters, delta, size.subsets)

    return _above_training_error(study, size, deviation) | {"parameters": size.parameters}


def margin(study: Study) -> Fields:
    """Return the bound that an SVM's margin puts on its VC dimension."""
    model, rows = study.model[-1], len(study.problem.fit_y)
    require(type(model) is SVC and study.problem.class_count == 2, "applies to a two-class SVM")
    require(rows <= _MOST_MARGIN_ROWS, f"is computed for up to {_MOST_MARGIN_ROWS:,} rows")
    found = svm_margin(model, study.encoded_training_rows)
    if found is None:
        raise DoesNotApply("needs a linear, polynomial or RBF kernel, and a boundary")
    return {**found, "of": "VC dimension", "n": rows, "delta": None, "vacuous": found["value"] >= rows}


def _required_capacity(study: Study) -> Capacity:
    require_independent_rows(study)
    size = capacity(study.selection)
    if size is None:
        raise DoesNotApply("applies to linear and polynomial classifiers")
    return size


def _above_training_error(study: Study, size: Capacity, deviation: Callable[[int, float], float]) -> Fields:
    """Return the fields of the bound: training error + deviation(rows, δ)."""
    y = study.problem.fit_y
    error = float(np.mean(study.training_predictions != y))
    delta = study.options.delta / size.choices
    fields = upper_bound(
        lambda rows: error + deviation(rows, delta),
        rows=len(y),
        of=ZeroOne.name,
        k=size.subsets * size.choices,
        baseline=1 - np.bincount(y).max() / len(y),
    )
    return fields | {"training_error": error, "gamma": deviation(len(y), delta)}


def _degree(estimator: Any, settings: dict[str, Any]) -> int | None:
    """Return the degree of the polynomial whose sign decides the class, for the estimators where it is known."""
    kind = type(estimator)
    if kind is SVC:
        return {"linear": 1, "poly": max(1, settings["degree"])}.get(settings["kernel"])
    return 1 if kind.__module__.startswith("sklearn.") and kind.__name__ in _LINEAR else None


def capacity(selection: Selection) -> Capacity | None:
    """Return the capacity of the winner's class, on the widest subset of its size. None if it is no polynomial."""
    winner, table, space = selection.winner, selection.problem.table, selection.space
    grid, size = winner.path.grid, len(winner.subset)
    if (degree := _degree(grid.estimator, grid.settings[winner.point])) is None:
        return None
    # An imputed value is learned, which is as free as one more indicator.
    columns = 1 + table.has_missing.astype(int)
    for feature, levels in table.levels.items():
        columns[feature] = 1 if len(levels) <= 2 else len(levels)
    free = np.sort(np.delete(columns, space.keep))[::-1]
    inputs = int(columns[list(space.keep)].sum() + free[: size - len(space.keep)].sum())
    dimension, classes = polynomial_dimension(inputs, degree), selection.problem.class_count
    is_one_vs_one = classes == 2 or type(grid.estimator) is SVC
    boundaries = math.comb(classes, 2) if is_one_vs_one else classes
    degrees_tried = sum(
        len({_degree(path.grid.estimator, settings) for settings in path.grid.settings} - {None})
        for path in selection.paths
    )
    return Capacity(dimension, boundaries * dimension, space.subsets_of(size), degrees_tried * len(space.sizes))


def svm_margin(model: SVC, X: Any) -> dict[str, float] | None:
    """Return the margin of a fitted two-class SVC on its encoded training rows, and the VC bound from it."""
    if model.kernel not in ("linear", "rbf", "poly") or (model.kernel == "poly" and model.coef0 < 0):
        return None
    options = {"gamma": model._gamma, "degree": model.degree, "coef0": model.coef0}

    def kernel(left: Any, right: Any) -> np.ndarray:
        return np.asarray(pairwise_kernels(left, right, metric=model.kernel, filter_params=True, **options))

    dual = model.dual_coef_.toarray()[0] if hasattr(model.dual_coef_, "toarray") else model.dual_coef_[0]
    support = X[model.support_]
    squared_norm = sum(dual[chunk] @ kernel(support[chunk], support) @ dual for chunk in _chunks(len(dual)))
    if not squared_norm > 1e-24:
        return None
    margin, diameter = squared_norm**-0.5, _enclosing_diameter(kernel, X)
    inputs = {"linear": X.shape[1], "poly": math.comb(X.shape[1] + model.degree, model.degree) - 1}
    return {
        "value": margin_dimension(diameter, margin, inputs.get(model.kernel, math.inf)),
        "margin": float(margin),
        "diameter": diameter,
        "support_fraction": len(dual) / X.shape[0],
    }


def _chunks(rows: int) -> list[slice]:
    return [slice(first, first + 500) for first in range(0, rows, 500)]


def _enclosing_diameter(kernel: Any, X: Any) -> float:
    """Return the diameter of the rows' smallest ball in the kernel's space, from above and usually within 0.1%.

    The centre is a weighted mean of the rows. Each step moves weight from the nearest row that has
    any to the furthest row; the weighted variance bounds the squared radius from below.
    """
    rows = X.shape[0]
    diagonal = np.concatenate([kernel(X[chunk], X[chunk]).diagonal() for chunk in _chunks(rows)])
    columns = {0: kernel(X, X[[0]])[:, 0]}  # of the kernel matrix, as they are needed
    weights = np.zeros(rows)
    weights[0] = 1.0
    to_centre = columns[0].copy()  # each row's inner product with the centre
    squared_radius = np.inf
    for _ in range(500):
        distance = diagonal - 2 * to_centre + weights @ to_centre  # squared
        far, near = int(distance.argmax()), int(np.where(weights > 0, distance, np.inf).argmin())
        squared_radius = min(squared_radius, distance[far])
        if squared_radius <= 1.002 * (weights @ distance) or far == near:
            break
        if far not in columns:
            columns[far] = kernel(X, X[[far]])[:, 0]
        apart = diagonal[far] + diagonal[near] - 2 * columns[far][near]
        moved = min(weights[near], (distance[far] - distance[near]) / max(2 * apart, 1e-300))
        weights[[far, near]] += moved, -moved
        to_centre += moved * (columns[far] - columns[near])
    return 2 * math.sqrt(max(squared_radius, 0))
