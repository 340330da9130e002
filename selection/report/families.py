"""A run's families, and what was done to the columns for them, as a methods section says it."""

from collections.abc import Callable, Mapping
from typing import Any

from selection.base.errors import counted
from selection.core.result import Result
from selection.report.models import value_text
from selection.report.text import joined

Spec = Mapping[str, Any]  # a family's part of the stored config

# By the estimator's class, without Regressor or Classifier, since a user's family may have any name.
_KINDS = {
    "LinearRegression": "least squares",
    "LogisticRegression": "logistic regression",
    "PolynomialRegression": "polynomial regression",
    "LocallyWeightedRegression": "locally weighted regression (Cleveland and Devlin 1988)",
    "Ridge": "ridge regression (Hoerl and Kennard 1970)",
    "Lasso": "the lasso (Tibshirani 1996)",
    "ElasticNet": "the elastic net (Zou and Hastie 2005)",
    "PLS": "partial least squares (Wold et al. 2001)",
    "PCR": "principal component regression",
    "Spline": "penalised additive splines",
    "KNeighbors": "nearest neighbours",
    "SVC": "a support vector machine (Cortes and Vapnik 1995)",
    "RandomForest": "a random forest (Breiman 2001)",
    "HistGradientBoosting": "gradient-boosted trees (Friedman 2001)",
}
_MOST_VALUES = 3


def family_words(result: Result, name: str, spec: Spec) -> str:
    estimator, steps = spec["estimator"], list((spec.get("steps") or {}).values())
    while _class(estimator) == "Pipeline" and estimator.get("steps"):
        *before, estimator = (step for _, step in estimator["steps"])
        steps += before
    points = [each["params"] for each in result["candidates"] if each["family"] == name]
    kind = _class(estimator).removesuffix("Regressor").removesuffix("Classifier")
    if kind == "ElasticNet" and estimator.get("l1_ratio") == 1 and not any("l1_ratio" in each for each in points):
        kind = "Lasso"
    words = _KINDS.get(kind, _class(estimator))
    if steps:
        words += f" after {joined([_class(step) for step in steps])}"
    axes = [_axis(key, points) for key in dict.fromkeys(key for point in points for key in point)]
    if name.replace("_", " ").lower() not in words.lower():
        words += f", called {name} here"
    return f"{words}, with {joined(axes)}" if axes else words


def _class(declared: Any) -> str:
    return str(declared.get("_target_") if isinstance(declared, Mapping) else declared).rpartition(".")[2]


def _axis(key: str, points: list[dict[str, Any]]) -> str:
    values = list({repr(point[key]): point[key] for point in points if key in point}.values())
    if len(values) > _MOST_VALUES and all(type(value) in (int, float) for value in values):
        return f"{counted(len(values), 'value')} of {key} from {value_text(min(values))} to {value_text(max(values))}"
    return f"{key} = {' or '.join(map(value_text, values))}"


def preparation_words(result: Result, families: Mapping[str, Spec]) -> str:
    """Empty if nothing had to be learned."""

    def done(what: str, applies: Callable[[Spec], Any], key: str | None = None) -> str:
        names = [name for name, spec in families.items() if applies(spec)]
        if not names:
            return ""
        text = what if len(names) == len(families) else f"{what} (for {joined(names)})"
        has_own = any(families[name].get(key) == "auto" and _has_steps(families[name]) for name in names if key)
        return f"{text} unless a pipeline's own steps saw to them" if has_own else text

    data, parts = result["data"], []
    if data["missing_values"]:
        parts.append(done("missing numbers were replaced by the column's mean", lambda spec: spec["impute"], "impute"))
    if data["categorical"]:
        parts.append(done("categories were coded as indicators", lambda spec: spec["encode"], "encode"))
    if len(data["categorical"]) < len(data["features"]):
        parts.append(done("numeric columns were scaled to unit variance", lambda spec: spec["scale"]))
    if any(map(_has_steps, families.values())):
        parts.append("every step of a pipeline was fitted")
    return joined(list(filter(None, parts)))


def _has_steps(spec: Spec) -> bool:
    return bool(spec.get("steps")) or "Pipeline" in repr(spec["estimator"])
