"""A run's families, and what was done to the columns for them, as a methods section says it."""

from collections.abc import Mapping
from typing import Any

from selection.base.errors import counted
from selection.config.estimators import targets_in
from selection.core.pipelines import ENCODERS, IMPUTERS
from selection.core.result import Result
from selection.report.text import joined
from selection.report.wording.models import value_text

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
_CONTAINERS = ("Pipeline", "ColumnTransformer", "FeatureUnion", "make_pipeline", "make_column_selector")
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
    if names := _classes_in(steps):
        words += f" after {joined(names)}"
    if name.replace("_", " ").lower() not in words.lower():
        words += f", called {name} here"
    if spec.get("sample"):
        return f"{words}, {_sample_words(spec, len(points))}"
    parts: dict[tuple[str, ...], list[dict[str, Any]]] = {}  # of a list of grids
    for point in filter(None, points):
        parts.setdefault(tuple(point), []).append(point)
    grids = [f"with {joined([_axis(key, [each[key] for each in own]) for key in keys])}" for keys, own in parts.items()]
    return f"{words}, {', or '.join(grids)}" if grids else words


def _sample_words(spec: Spec, points: int) -> str:
    """With the declared values, of which a draw may miss some."""
    grids = spec["grid"] if isinstance(spec["grid"], list) else [spec["grid"]]
    ranges = [joined([_axis(key, list(map(_declared, values))) for key, values in grid.items()]) for grid in grids]
    draws = counted(min(spec["sample"], points), "random draw")
    return f"with {counted(points, 'setting')} from {draws} (Bergstra and Bengio 2012) among {', or '.join(ranges)}"


def _declared(value: Any) -> Any:
    return _class(value) if isinstance(value, Mapping) and "_target_" in value else value


def _classes_in(declared: Any) -> list[str]:
    """Without those that only hold others."""
    names = dict.fromkeys(target.rpartition(".")[2] for target in targets_in(declared))
    return [name for name in names if name not in _CONTAINERS]


def _class(declared: Any) -> str:
    return str(declared.get("_target_") if isinstance(declared, Mapping) else declared).rpartition(".")[2]


def _axis(key: str, values: list[Any]) -> str:
    values = list({repr(value): value for value in values}.values())
    if len(values) > _MOST_VALUES and all(type(value) in (int, float) for value in values):
        return f"{counted(len(values), 'value')} of {key} from {value_text(min(values))} to {value_text(max(values))}"
    return f"{key} = {' or '.join(map(value_text, values))}"


def preparation_words(result: Result, families: Mapping[str, Spec]) -> str:
    """Empty if nothing had to be learned."""

    def done(what: str, key: str, own_endings: tuple[str, ...] = ()) -> str:
        """With `auto`, it is left to a family that holds a class for it."""
        names = [
            name
            for name, spec in families.items()
            if spec[key] is True
            or (spec[key] == "auto" and not any(each.endswith(own_endings) for each in targets_in(spec)))
        ]
        return "" if not names else what if len(names) == len(families) else f"{what} (for {joined(names)})"

    data, parts = result["data"], []
    if data["missing_values"]:
        parts.append(done("missing numbers were replaced by the column's mean", "impute", IMPUTERS))
    if data["categorical"]:
        parts.append(done("categories were coded as indicators", "encode", (*ENCODERS, "ColumnTransformer")))
    if len(data["categorical"]) < len(data["features"]):
        parts.append(done("numeric columns were scaled to unit variance", "scale"))
    if any(spec.get("steps") or "Pipeline" in repr(spec["estimator"]) for spec in families.values()):
        parts.append("every step of a pipeline was fitted")
    return joined(list(filter(None, parts)))
