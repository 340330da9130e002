"""A linear winner's coefficients, by name and in the file's own units.

They are reported only if they give the final model's own predictions on its training rows, so a model that
merely has a `coef_`, as a polynomial does, gets none. There are no p-values: the same rows chose the model.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.pipeline import Pipeline

from selection.assess.base import Assessment
from selection.assess.study import Study
from selection.base import limits
from selection.core.pipelines import last_step, without_threshold
from selection.core.result import Coefficient, Contrast
from selection.core.table import MISSING_LEVEL, FeatureTable, densified
from selection.models.polynomial import PolynomialRegression

_CHECKED_ROWS = 200
_MOST_PROBES = 2_000  # encoded columns, each of which takes a made-up row
_MOST_ENTRIES = 1_000_000  # coefficients in a result
_ROUNDING = 1e-7  # of the linear predictor's size

Predictor = Callable[[Any], np.ndarray]  # the estimator's input → (rows, outputs)


@dataclass(frozen=True)
class _Linear:
    """A linear function of the features. A term is a numeric feature, or one level of a category."""

    features: np.ndarray  # (terms,) positions among the winner's features
    levels: list[str | None]  # None for a numeric term
    slopes: np.ndarray  # (terms, outputs)
    intercept: np.ndarray  # (outputs,)


class Coefficients(Assessment):
    name = "coefficients"
    needs_same_bits = True  # those of collinear columns can move far, while no prediction does

    def applies(self, study: Study) -> bool:
        return hasattr(last_step(without_threshold(study.model)), "coef_")

    def assess(self, study: Study) -> list[Coefficient] | None:
        model = without_threshold(study.model[-1])
        is_plain = not isinstance(model, Pipeline | PolynomialRegression) and study.model[0].encodes
        for link, predictor in _predictors(model).items():
            try:
                with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                    linear = (_from_coef if is_plain else _by_probing)(study, predictor)
            except Exception:  # a user's steps may refuse rows that we made up, in any way
                return None
            if linear is not None and linear.slopes.size <= _MOST_ENTRIES:
                return _entries(study, linear, "logit" if _is_logistic(study, predictor) else link)
        return None


def _predictors(model: Any) -> dict[str, Predictor]:
    """Return the model's outputs that may be linear in the features, by the name of their link function."""

    def columns(values: Any) -> np.ndarray:
        return np.asarray(values, dtype=float).reshape(len(values), -1)

    if hasattr(model, "classes_"):
        return {"score": lambda X: columns(model.decision_function(X))}
    return {"identity": lambda X: columns(model.predict(X)), "log": lambda X: np.log(columns(model.predict(X)))}


def _checked_rows(table: FeatureTable) -> FeatureTable:
    return table.taking(slice(None, None, max(1, table.rows // _CHECKED_ROWS)))


def _from_coef(study: Study, predictor: Predictor) -> _Linear | None:
    """Return the function that `coef_` gives with our scaling undone, if it matches. Every indicator has a term."""
    prepare = study.model[0]
    encoding, X = prepare.encoding_, prepare.encode(_checked_rows(study.training_table))
    slopes = densified(without_threshold(study.model[-1]).coef_).reshape(-1, X.shape[1]).T
    intercept = _intercept(predictor(X.copy()), np.asarray(X @ slopes))
    if intercept is None:
        return None
    features, levels = encoding.owners(), prepare.indicated_levels()
    is_number = np.array([level is None for level in levels])
    slopes = slopes / np.where(is_number, encoding.spread[features], 1)[:, None]
    return _Linear(features, levels, slopes, intercept - (is_number * encoding.centre[features]) @ slopes)


def _by_probing(study: Study, predictor: Predictor) -> _Linear | None:
    """Return the linear function found by moving one feature at a time from a typical row, if it matches.

    This serves an estimator behind other steps. A category's first level has no term.
    """
    prepare, table = study.model[0], study.training_table
    is_text = any(len(levels) > max(limits.LEVELS, table.rows / 2) for levels in table.levels.values())
    if table.widths.sum() > _MOST_PROBES or is_text:
        return None
    values = densified(table.values)
    typical = np.nan_to_num(np.nanmean(values, axis=0))
    terms: list[tuple[int, str | None, float]] = []  # the feature, its level, and the value that it is moved to
    for feature in range(table.features):
        if feature in table.levels:
            typical[feature], *others = np.unique(values[:, feature])
            terms += [(feature, table.levels[feature][int(code)], code) for code in others]
        else:
            typical[feature], other = _two_values(values[:, feature], typical[feature])
            terms.append((feature, None, other))
    features = np.array([feature for feature, _, _ in terms])
    moved = np.array([value for _, _, value in terms])
    is_number = np.array([level is None for _, level, _ in terms])

    def predicted(rows: np.ndarray) -> np.ndarray:
        return predictor(prepare.encode(replace(table, values=sparse.csr_matrix(rows) if table.is_sparse else rows)))

    probes = np.tile(typical, (len(terms) + 1, 1))
    probes[1 + np.arange(len(terms)), features] = moved
    answers = predicted(probes)
    changes = answers[1:] - answers[0]
    changes[np.abs(changes) <= 1e-13 * np.abs(answers).max()] = 0  # a feature that is not used
    slopes = changes / np.where(is_number, moved - typical[features], 1)[:, None]
    rows = densified(_checked_rows(table).values)
    rows = np.where(np.isnan(rows), typical, rows)
    design = np.where(is_number, rows[:, features], rows[:, features] == moved)
    intercept = _intercept(predicted(rows), design @ slopes)
    return None if intercept is None else _Linear(features, [term[1] for term in terms], slopes, intercept)


def _two_values(column: np.ndarray, mean: float) -> tuple[float, float]:
    """Return the column's values nearest to and furthest from the mean. A step may refuse values that it never saw."""
    seen = np.unique(column[~np.isnan(column)])
    if len(seen) < 2:
        return mean, mean + 1
    nearest, *_, furthest = seen[np.argsort(np.abs(seen - mean))]
    return nearest, furthest


def _intercept(predicted: np.ndarray, explained: np.ndarray) -> np.ndarray | None:
    """Return what the terms leave of the predictions, if that is constant; else None."""
    if predicted.shape != explained.shape:
        return None
    remainder = predicted - explained
    allowed = _ROUNDING * np.ptp(predicted, axis=0) + 1e-12 * (np.abs(predicted) + np.abs(explained)).max()
    return np.median(remainder, axis=0) if (np.ptp(remainder, axis=0) <= allowed).all() else None


def _is_logistic(study: Study, predictor: Predictor) -> bool:
    """Whether the model's probability for the second of two classes is the logistic function of the predictor."""
    model = study.model[-1]
    if study.problem.class_count != 2 or not hasattr(model, "predict_proba"):
        return False
    X = study.model[0].encode(_checked_rows(study.training_table))
    return bool(np.allclose(special.expit(predictor(X.copy())[:, 0]), model.predict_proba(X)[:, 1], atol=1e-9))


def _entries(study: Study, linear: _Linear, link: str) -> list[Coefficient]:
    """Return the result's coefficients: for each class or output, the intercept and then the terms."""
    values = np.vstack([linear.intercept, linear.slopes]).T  # (outputs, 1 + terms)
    classes: list[Any] = [None] if study.problem.classes is None else study.model.classes_.tolist()
    if len(classes) == 2:  # the score rises with the second
        is_first = study.search.procedure.positive == classes[0]
        classes, values = (classes[:1], -values) if is_first else (classes[1:], values)
    names = study.data.names(study.selection.winner.subset)
    terms = list(zip([None, *linear.features.tolist()], [None, *linear.levels], strict=True))
    references = _reference_levels(study.training_table, terms)

    def odds_ratio(value: float, feature: int | None) -> float | None:
        with np.errstate(over="ignore"):
            return float(np.exp(value)) if link == "logit" and feature is not None else None

    entries: list[Coefficient] = []
    for label, of_class in zip(classes, (values + 0.0).tolist(), strict=True):  # not −0
        by_term = dict(zip(terms, of_class, strict=True))
        at_reference = {feature: by_term.get((feature, level), 0.0) for feature, level in references.items()}
        for (feature, level), value in by_term.items():
            contrast: Contrast | None = None
            if feature is None or level is not None:
                rise = value + sum(at_reference.values()) if feature is None else value - at_reference[feature]
                reference = None if feature is None else references[feature]
                contrast = {"reference": reference, "value": rise, "odds_ratio": odds_ratio(rise, feature)}
            entries.append(
                {
                    "feature": None if feature is None else names[feature],
                    "level": level,
                    "value": value,
                    "class": label,
                    "link": link,
                    "odds_ratio": odds_ratio(value, feature),
                    "contrast": contrast,
                }
            )
    return entries


def _reference_levels(table: FeatureTable, terms: list[tuple[int | None, str | None]]) -> dict[int, str]:
    """Return each category's reference: its one level without a term, if there is just one; else its most frequent."""
    references, has_term = {}, set(terms)
    for feature in sorted({feature for feature, level in terms if feature is not None and level is not None}):
        counts = np.bincount(table.values[:, feature].astype(int))
        seen = [table.levels[feature][code] for code in np.argsort(-counts, kind="stable") if counts[code]]
        without_term = [level for level in seen if (feature, level) not in has_term]
        seen.sort(key=lambda level: level == MISSING_LEVEL)
        references[feature] = without_term[0] if len(without_term) == 1 else seen[0]
    return references
