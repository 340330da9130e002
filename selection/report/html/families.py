"""The model families of a run, and the preparation of their columns, in the words of a paper's methods section."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from selection.base.errors import counted
from selection.config.estimators import targets_in
from selection.core.pipelines import ENCODERS, IMPUTERS
from selection.core.result import Result
from selection.report.text import joined
from selection.report.wording.models import exact_text

Spec = Mapping[str, Any]  # a family's part of the stored config

# Its words, its source and its usual name; by the class without Regressor or Classifier, as a family may have any name.
_KINDS = {
    "LinearRegression": ("least squares", "", "linear"),
    "LogisticRegression": ("logistic regression", "", "logistic"),
    "PolynomialRegression": ("polynomial regression", "", "polynomial"),
    "LocallyWeightedRegression": ("locally weighted regression", "Cleveland and Devlin 1988", "lwr"),
    "Ridge": ("ridge regression", "Hoerl and Kennard 1970", "ridge"),
    "Lasso": ("the lasso", "Tibshirani 1996", "lasso"),
    "ElasticNet": ("the elastic net", "Zou and Hastie 2005", "elastic_net"),
    "PLS": ("partial least squares", "Wold et al. 2001", "pls"),
    "PCR": ("principal component regression", "", "pcr"),
    "Spline": ("penalised additive splines", "", "spline"),
    "KNeighbors": ("nearest neighbours", "", "knn"),
    "SVC": ("a support vector machine", "Cortes and Vapnik 1995", "svm"),
    "ScaledSVR": ("support vector regression on the standardised target", "", "svm"),
    "ExtraTrees": ("extremely randomised trees", "Geurts et al. 2006", "extra_trees"),
    "RandomForest": ("a random forest", "Breiman 2001", "forest"),
    "GradientBoosting": ("gradient boosting", "Friedman 2001", "gbm"),
    "HistGradientBoosting": ("histogram gradient boosting", "Friedman 2001", "boosting"),
}
# Defaults that a reader expects to be told.
_UNSPOKEN: dict[str, dict[str, Any]] = {
    "SVC": {"kernel": "rbf", "C": 1},
    "ScaledSVR": {"kernel": "rbf", "C": 1, "epsilon": 0.1},
    "HistGradientBoosting": {"learning_rate": 0.1, "max_iter": 100},
}
_PARAMETERS = {
    "C": "the inverse penalty strength C",
    "alpha": "the penalty strength alpha",
    "strength": "the penalty strength (as a share of the least that leaves no feature)",
    "l1_ratio": "the penalty's L1 share",
    "l2_regularization": "the L2 penalty on the leaves",
    "tau": "the Gaussian bandwidth τ",
    "n_neighbors": "the number of neighbours",
    "n_components": "the number of components",
    "n_knots": "the number of knots",
    "n_estimators": "the number of trees",
    "max_leaf_nodes": "the number of leaves",
    "min_samples_leaf": "the minimum leaf size",
    "max_features": "the features sampled at each split",
    "subsample": "the share of rows for each tree",
    "max_depth": "the limit on depth",
    "tol": "the tolerance",
    **{key: f"the {key.replace('_', ' ')}" for key in ("degree", "kernel", "learning_rate", "loss", "solver")},
}
_CONTAINERS = ("Pipeline", "ColumnTransformer", "FeatureUnion", "make_pipeline", "make_column_selector")
_FEW_VALUES = 6  # more are given as a range, if they are evenly spaced


@dataclass(frozen=True)
class FamilyWords:
    """One family of a run: its last estimator as it is declared, the pipeline steps before that, and its grid."""

    name: str
    spec: Spec
    estimator: Any
    steps: list[Any]
    points: list[dict[str, Any]]

    @classmethod
    def of(cls, result: Result, name: str, spec: Spec) -> "FamilyWords":
        estimator, steps = spec["estimator"], list((spec.get("steps") or {}).values())
        while _class(estimator) == "Pipeline" and estimator.get("steps"):
            *before, estimator = (step for _, step in estimator["steps"])
            steps += before
        points = [each["params"] for each in result["candidates"] if each["family"] == name]
        return cls(name, spec, estimator, steps, points)

    @property
    def kind(self) -> str:
        kind = _class(self.estimator).removesuffix("Regressor").removesuffix("Classifier")
        return "Lasso" if kind == "ElasticNet" and self._fixed.get("l1_ratio") == 1 else kind

    def title(self, in_full: bool = False) -> str:
        """Return what the family is. `in_full` adds its source, its penalty, and the steps before it."""
        words, source, usual = _KINDS.get(self.kind, (_class(self.estimator), "", ""))
        if in_full:
            words += f" ({source})" if source else self._penalty()
            words += f" after {joined(steps)}" if (steps := list(dict.fromkeys(_parts_in(self.steps)))) else ""
        return words if self.name in (usual, _class(self.estimator)) else f"{words} (“{self.name}”)"

    def tuned(self) -> str:
        """Return the parameters that were tuned, with their values; or "" if there is none."""
        if self.spec.get("sample"):  # its declared values, of which the draws may miss some
            grids = self.spec["grid"] if isinstance(self.spec["grid"], list) else [self.spec["grid"]]
            draws = counted(min(self.spec["sample"], len(self.points)), "random draw")
            how = f", in {counted(len(self.points), 'setting')} from {draws} (Bergstra and Bengio 2012)"
        else:
            by_keys: dict[tuple[str, ...], list[dict[str, Any]]] = {}  # a list of grids has points with different keys
            for point in self.points:
                by_keys.setdefault(tuple(key for key in point if key not in self._fixed), []).append(point)
            grids, how = [{key: [each[key] for each in part] for key in keys} for keys, part in by_keys.items()], ""
        each = [
            ", and ".join(f"{self._parameter(key)} over {_values_words(grid[key])}" for key in grid) for grid in grids
        ]
        return "; or else ".join(filter(None, each)) + how

    def fixed(self) -> str:
        """Return the settings that all its candidates share; or "" if none was given."""
        unspoken = {key: value for key, value in _UNSPOKEN.get(self.kind, {}).items() if not self._is_tuned(key)}
        told = {key: value for key, value in self._fixed.items() if (self.kind, key) != ("Lasso", "l1_ratio")}
        settings = {key: value for key, value in (unspoken | told).items() if key != "early_stopping" or value}
        words = joined([f"{self._parameter(key)} at {_value_words(value)}" for key, value in settings.items()])
        return f"{words}, without early stopping" if words and told.get("early_stopping") is False else words

    @cached_property
    def _fixed(self) -> dict[str, Any]:
        """The estimator's arguments that no grid overrides, and a grid's keys that have one value."""
        declared = {key: value for key, value in _arguments(self.estimator).items() if not self._is_tuned(key)}
        first = {} if self.spec.get("sample") else self.points[0]
        return declared | {
            key: value for key, value in first.items() if all((key, value) in each.items() for each in self.points)
        }

    def _is_tuned(self, key: str) -> bool:
        return all(key in point for point in self.points)

    def _penalty(self) -> str:
        """Return the kind of a logistic regression's penalty, which no key needs to name."""
        tuned = {key for point in self.points for key in point} - self._fixed.keys()
        if self.kind != "LogisticRegression" or tuned & {"l1_ratio", "penalty"}:
            return ""
        share = self._fixed.get("l1_ratio") or 0
        kind = self._fixed.get("penalty", {0: "l2", 1: "l1"}.get(share, "elastic net"))
        if kind is None or str(self._fixed.get("C")) == "inf":
            return " without a penalty"
        return f" with {({'l2': 'a ridge (L2)', 'l1': 'a lasso (L1)'}).get(kind, 'an elastic net')} penalty"

    def _parameter(self, key: str) -> str:
        if key == "max_iter":
            return "the number of trees" if self.kind == "HistGradientBoosting" else "the iteration limit"
        units = " (in standard deviations)" if key == "tau" and self.spec["scale"] else ""
        return _PARAMETERS.get(key, key) + units if self.kind in _KINDS else key  # another library may mean otherwise


def _arguments(declared: Any) -> dict[str, Any]:
    is_built = isinstance(declared, Mapping)
    return {key: value for key, value in declared.items() if not key.startswith("_")} if is_built else {}


def _class(declared: Any) -> str:
    return str(declared.get("_target_") if isinstance(declared, Mapping) else declared).rpartition(".")[2]


def _parts_in(declared: Any) -> Iterator[str]:
    """Yield the objects in a part of the config, with their arguments, but not those that only hold others."""
    if isinstance(declared, Mapping) and "_target_" in declared and _class(declared) not in _CONTAINERS:
        yield _value_words(declared)
    elif isinstance(declared, Mapping | list):
        for item in declared.values() if isinstance(declared, Mapping) else declared:
            yield from _parts_in(item)


def _value_words(value: Any) -> str:
    if not (isinstance(value, Mapping) and "_target_" in value):
        return exact_text(value)
    arguments = [*map(_value_words, value.get("_args_", ()))]
    arguments += [f"{key}={_value_words(each)}" for key, each in _arguments(value).items()]
    return f"{_class(value)}({', '.join(arguments)})" if arguments else _class(value)


def _values_words(values: list[Any]) -> str:
    """Return a parameter's values, so that a reader can make them again."""
    values = list({repr(value): value for value in values}.values())
    if len(values) > _FEW_VALUES and all(type(value) in (int, float) and value > 0 for value in values):
        rising = np.sort(values)
        for scale, steps in (("", np.diff(rising)), (" on a log scale", np.diff(np.log(rising)))):
            if np.allclose(steps, steps[0], rtol=1e-3, atol=0):
                ends = f"{exact_text(min(values))} to {exact_text(max(values))}"
                return f"{len(values)} values from {ends}, evenly spaced{scale}"
    return joined(list(map(_value_words, values)))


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
        if native := [name for name, spec in families.items() if spec["encode"] is False]:
            parts.append(f"categories were passed on as such (for {joined(native)})")
    if len(data["categorical"]) < len(data["features"]):
        parts.append(done("numeric columns were scaled to unit variance", "scale"))
    if any(spec.get("steps") or "Pipeline" in repr(spec["estimator"]) for spec in families.values()):
        parts.append("every step of a pipeline was fitted")
    return joined(list(filter(None, parts)))
