"""Bounds from the final model's training error, and the richness of its class."""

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
MOST_MARGIN_ROWS = 20_000


@dataclass(frozen=True)
class Capacity:
    dimension: int  # VC dimension for two classes
    parameters: int
    subsets: int  # of the winner's size
    choices: int  # classes of models that the run chose among, which share δ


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


def _degree(estimator: Any, settings: dict[str, Any]) -> int | None:
    """The degree of the polynomial whose sign decides, for the estimators where we know it."""
    kind = type(estimator)
    if kind is SVC:
        return {"linear": 1, "poly": max(1, settings["degree"])}.get(settings["kernel"])
    return 1 if kind.__module__.startswith("sklearn.") and kind.__name__ in _LINEAR else None


def capacity(selection: Selection) -> Capacity | None:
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
    rules = 1 if classes == 2 else math.comb(classes, 2) if type(grid.estimator) is SVC else classes
    kinds = sum(
        len({_degree(path.grid.estimator, settings) for settings in path.grid.settings} - {None})
        for path in selection.paths
    )
    return Capacity(dimension, rules * dimension, space.subsets_of(size), kinds * len(space.sizes))


def svm_margin(model: SVC, X: Any) -> dict[str, float] | None:
    """The margin of a fitted two-class SVC on its encoded training rows, and the VC bound from it."""
    if model.kernel not in ("linear", "rbf", "poly") or (model.kernel == "poly" and model.coef0 < 0):
        return None
    options = {"gamma": model._gamma, "degree": model.degree, "coef0": model.coef0}

    def kernel(left: Any, right: Any) -> np.ndarray:
        return np.asarray(pairwise_kernels(left, right, metric=model.kernel, filter_params=True, **options))

    dual = model.dual_coef_.toarray()[0] if hasattr(model.dual_coef_, "toarray") else model.dual_coef_[0]
    support = X[model.support_]
    squared_norm = sum(dual[part] @ kernel(support[part], support) @ dual for part in _parts(len(dual)))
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


def _parts(rows: int) -> list[slice]:
    return [slice(first, first + 500) for first in range(0, rows, 500)]


def _enclosing_diameter(kernel: Any, X: Any) -> float:
    """The smallest ball's diameter in the kernel's space, from above and usually within 0.1%.

    The centre is a weighted mean of the rows. Each step moves weight from the nearest row that has
    any to the furthest row; the weighted variance bounds the squared radius from below.
    """
    rows = X.shape[0]
    own = np.concatenate([kernel(X[part], X[part]).diagonal() for part in _parts(rows)])
    weights, columns = np.zeros(rows), {0: kernel(X, X[[0]])[:, 0]}
    weights[0], to_centre, radius = 1.0, columns[0].copy(), np.inf
    for _ in range(500):
        distance = own - 2 * to_centre + weights @ to_centre
        far, near = int(distance.argmax()), int(np.where(weights > 0, distance, np.inf).argmin())
        radius = min(radius, distance[far])
        if radius <= 1.002 * (weights @ distance) or far == near:
            break
        if far not in columns:
            columns[far] = kernel(X, X[[far]])[:, 0]
        apart = own[far] + own[near] - 2 * columns[far][near]
        moved = min(weights[near], (distance[far] - distance[near]) / max(2 * apart, 1e-300))
        weights[[far, near]] += moved, -moved
        to_centre += moved * (columns[far] - columns[near])
    return 2 * math.sqrt(max(radius, 0))
