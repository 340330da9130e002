"""The model families of a run, and the preparation of their columns, in the words of a paper's methods section."""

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
_MOST_VALUES = 3  # of a numeric parameter; more are given as a range


def family_words(result: Result, name: str, spec: Spec) -> str:
    """Return a family in words: its estimator, the pipeline steps before it, and its grid."""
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
    parts: dict[tuple[str, ...], list[dict[str, Any]]] = {}  # a list of grids has points with different keys
    for point in filter(None, points):
        parts.setdefault(tuple(point), []).append(point)
    grids = []
    for keys, grid in parts.items():
        parameters = [_values_words(key, [point[key] for point in grid]) for key in keys]
        grids.append(f"with {joined(parameters)}")
    return f"{words}, {', or '.join(grids)}" if grids else words


def _sample_words(spec: Spec, points: int) -> str:
    """Return a randomly sampled grid in words, with its declared values, of which the draws may miss some."""
    grids = spec["grid"] if isinstance(spec["grid"], list) else [spec["grid"]]
    ranges = [joined([_values_words(key, list(map(_declared, grid[key]))) for key in grid]) for grid in grids]
    draws = counted(min(spec["sample"], points), "random draw")
    return f"with {counted(points, 'setting')} from {draws} (Bergstra and Bengio 2012) among {', or '.join(ranges)}"


def _declared(value: Any) -> Any:
    return _class(value) if isinstance(value, Mapping) and "_target_" in value else value


def _classes_in(declared: Any) -> list[str]:
    """Return the names of the classes in a part of the config, without those that only hold others."""
    names = dict.fromkeys(target.rpartition(".")[2] for target in targets_in(declared))
    return [name for name in names if name not in _CONTAINERS]


def _class(declared: Any) -> str:
    return str(declared.get("_target_") if isinstance(declared, Mapping) else declared).rpartition(".")[2]


def _values_words(key: str, values: list[Any]) -> str:
    values = list({repr(value): value for value in values}.values())
    if len(values) > _MOST_VALUES and all(type(value) in (int, float) for value in values):
        return f"{counted(len(values), 'value')} of {key} from {value_text(min(values))} to {value_text(max(values))}"
    return f"{key} = {' or '.join(map(value_text, values))}"


def preparation_words(result: Result, families: Mapping[str, Spec]) -> str:
    """Return what each split learned about the columns: imputing, encoding, scaling. Empty if nothing."""

    def done(what: str, key: str, step_suffixes: tuple[str, ...] = ()) -> str:
        """Return `what`, with the families that it was done for. `auto` skips one with a step of its own for it."""
        names = [
            name
            for name, spec in families.items()
            if spec[key] is True
            or (spec[key] == "auto" and not any(each.endswith(step_suffixes) for each in targets_in(spec)))
        ]
        if not names:
            return ""
        return what if len(names) == len(families) else f"{what} (for {joined(names)})"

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
