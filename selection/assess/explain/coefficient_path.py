"""A linear winner's coefficient path: its coefficients along one numeric parameter, such as the penalty."""

import math

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from selection.assess.study import Study
from selection.base.errors import SelectionError, without_notices
from selection.core.parameters import magnitudes
from selection.core.table import densified
from selection.engines.work import fit_seconds
from selection.search.selection import Candidate

_FEWEST_POINTS, _MOST_POINTS = 3, 16
_MOST_TERMS = 100


def coefficient_path(study: Study) -> pd.DataFrame | None:
    """Return each `term`'s `coefficient`, per standard deviation, at each `value` of the `parameter`; or None."""
    winner, model = study.selection.winner, study.model
    if not study.parts["coefficients"] or not hasattr(model[-1], "coef_") or study.problem.class_count > 2:
        return None
    lines = {key: winner.along(key) for key in winner.params}  # the candidates that differ in that parameter alone
    numeric = [key for key, line in lines.items() if magnitudes(key, [each.params[key] for each in line])]
    if (key := max(numeric, key=lambda key: len(lines[key]), default=None)) is None:
        return None
    line = _affordable(study, [each for each in lines[key] if each.params[key] is not None and not each.failure])
    if len(line) < _FEWEST_POINTS:
        return None
    try:
        with without_notices():  # of models that nobody will use
            fitted = [model if each.same_as(winner) else study.selection.refit(point=each.point) for each in line]
    except SelectionError:
        return None
    coefficients = np.array([densified(each[-1].coef_).ravel() for each in fitted])  # (points, terms)
    terms = model[0].get_feature_names_out(study.data.dataset.features)
    if coefficients.shape[1] != len(terms):
        return None
    X = study.encoded_training_rows
    sd = np.sqrt(mean_variance_axis(X, axis=0)[1]) if sparse.issparse(X) else np.asarray(X, float).std(axis=0)
    coefficients *= sd
    if study.problem.class_count and study.parts["coefficients"][0]["class"] == model.classes_[0]:
        coefficients = -coefficients  # `coef_` is for the second class
    largest = np.argsort(-np.abs(coefficients).mean(axis=0), kind="stable")[:_MOST_TERMS]
    values = pd.Index([each.params[key] for each in line], name="value")
    table = pd.DataFrame(coefficients[:, largest], values, terms[largest])
    return table.melt(var_name="term", value_name="coefficient", ignore_index=False).reset_index().assign(parameter=key)


def _affordable(study: Study, line: list[Candidate]) -> list[Candidate]:
    """Return as many evenly spaced candidates of the line as there is time to refit, and the winner."""
    winner = study.selection.winner
    per_fit = fit_seconds(study.problem, winner.path.grid.only([winner.point]))[0]
    count = min(math.floor(study.seconds_for_refits / per_fit), _MOST_POINTS)
    kept = set(np.linspace(0, len(line) - 1, count).round().tolist())
    return [candidate for index, candidate in enumerate(line) if index in kept or candidate.same_as(winner)]
