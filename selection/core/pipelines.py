"""Inspect and adjust a composite estimator, such as a Pipeline: its parts, seeds, and what they impute or encode."""

import copy
import inspect
from collections.abc import Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, KFold, StratifiedKFold, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.validation import has_fit_parameter

# Imputers and encoders are known by how their class names end.
IMPUTERS, ENCODERS = ("Imputer", "MissingIndicator"), ("Encoder", "Vectorizer")
THRESHOLDED = (TunedThresholdClassifierCV, FixedThresholdClassifier)


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_sampler(step: Any) -> bool:
    """Whether the step is one of imbalanced-learn's, which change the training rows and leave new rows alone."""
    return hasattr(step, "fit_resample")


def last_step(model: Any) -> Any:
    while isinstance(model, Pipeline):
        model = model.steps[-1][1]
    return model


def without_threshold(model: Any) -> Any:
    """Return the fitted model without a wrapper that only sets its decision threshold."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return type(model)([*model.steps[:-1], (name, without_threshold(last))])
    return getattr(model, "estimator_", model.estimator) if isinstance(model, THRESHOLDED) else model


def first_steps(model: Any) -> list[Any]:
    """Return the steps before `last_step`, in order."""
    steps = []
    while isinstance(model, Pipeline):
        steps += [step for _, step in model.steps[:-1] if is_estimator(step)]
        model = model.steps[-1][1]
    return steps


def parts(value: Any) -> Iterator[Any]:
    """Yield every estimator within an estimator or a list, the outermost included."""
    if is_estimator(value):
        yield value
        value = list(value.get_params(deep=False).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from parts(item)


def qualified(model: Any, key: str) -> str:
    """Return a grid's key as `set_params` takes it. A key that names no step of a Pipeline is its last step's."""
    if not isinstance(model, Pipeline) or key in model.get_params(deep=False):
        return key
    if key.partition("__")[0] in model.named_steps:
        return key
    return f"{model.steps[-1][0]}__{qualified(model.steps[-1][1], key)}"


def owner_of(model: Any, key: str) -> tuple[Any, str]:
    """Return the estimator or step that a key belongs to, if there is one, and the parameter's name there."""
    path, _, name = qualified(model, key).rpartition("__")
    return model.get_params().get(path) if path else model, name


def takes_any_parameter(model: Any) -> bool:
    """Whether the constructor takes **kwargs, as XGBoost's and LightGBM's do for their library's parameters."""
    arguments = inspect.signature(type(model).__init__).parameters.values()
    return is_estimator(model) and any(each.kind == each.VAR_KEYWORD for each in arguments)


def takes_weights(model: Any) -> bool:
    """Whether the model can be fitted with row weights. They go to the last step, so no sampler may precede it."""
    if any(map(is_sampler, first_steps(model))):
        return False
    model = last_step(model)
    if isinstance(model, TransformedTargetRegressor):
        return model.regressor is None or has_fit_parameter(model.regressor, "sample_weight")
    if type(model).__name__.startswith(("Voting", "Stacking")):  # they pass the weights on to their members
        members = [member for _, member in model.estimators if is_estimator(member)]
        return all(has_fit_parameter(member, "sample_weight") for member in members)
    return bool(has_fit_parameter(model, "sample_weight"))


def seed_parts(model: Any, seed: int) -> None:
    """Give the seed to every part, and to every part's splitter, that has none."""
    for part in list(parts(model)):
        settings = part.get_params(deep=False)
        if settings.get("random_state", seed) is None:
            part.set_params(random_state=seed)
        splitter = settings.get("cv")
        if getattr(splitter, "random_state", seed) is None and getattr(splitter, "shuffle", True):
            part.cv = copy.copy(splitter)
            part.cv.random_state = seed
        if _shuffles_unseeded(part):
            kind = StratifiedKFold if is_classifier(model) and part.target_type != "continuous" else KFold
            part.set_params(cv=kind(part.cv, shuffle=True, random_state=seed))


def _shuffles_unseeded(part: Any) -> bool:
    """Whether the part is a TargetEncoder that shuffles without a seed, which only a splitter can give it."""
    if not isinstance(part, TargetEncoder) or not isinstance(part.cv, Integral):
        return False
    return getattr(part, "random_state", "deprecated") == "deprecated" and bool(getattr(part, "shuffle", True))


def holds_imputer(values: Any) -> bool:
    return any(map(_is_imputer, parts(values)))


def _is_imputer(part: Any) -> bool:
    return type(part).__name__.endswith(IMPUTERS)


def holds_encoder(values: Any) -> bool:
    return any(isinstance(part, ColumnTransformer) or type(part).__name__.endswith(ENCODERS) for part in parts(values))


def column_pickers(model: Any) -> Iterator[ColumnTransformer]:
    """Yield the ColumnTransformers that get the model's input directly, with no step before them."""
    inner: Iterable[Any] = ()
    if isinstance(model, ColumnTransformer):
        yield model
    elif isinstance(model, Pipeline):
        inner = [step for _, step in model.steps if is_estimator(step)][:1]
    elif isinstance(model, FeatureUnion):
        inner = model.transformer_list
    elif isinstance(model, list | tuple):
        inner = model
    elif is_estimator(model):
        inner = map(model.get_params(deep=False).get, ("estimator", "estimators", "regressor"))
    for each in inner:
        yield from column_pickers(each)


def self_imputed(model: Any, names: Sequence[str]) -> np.ndarray:
    """Return a mask of the columns that reach one of the model's imputers."""
    pickers = list(column_pickers(model))
    inside = {id(part) for part in parts(pickers)}
    if any(_is_imputer(part) and id(part) not in inside for part in parts(model)):
        return np.ones(len(names), bool)
    reached = np.zeros(len(names), bool)
    for picker in pickers:
        rest = np.ones(len(names), bool)
        for _, branch, columns in picker.transformers:
            picked = np.arange(len(names)) if callable(columns) else _positions(columns, names)
            reached[picked] |= holds_imputer(branch)
            rest[picked] = callable(columns)
        reached[rest] |= holds_imputer(picker.remainder)
    return reached


def restrict_columns(model: Any, names: Sequence[str], subset: Sequence[int]) -> None:
    """Point the ColumnTransformers, which were written for all the `names`, at a table of this subset of them."""
    moved = {old: new for new, old in enumerate(subset)}

    def within_subset(columns: Any) -> Any:
        if callable(columns):
            return columns
        positions = [moved[position] for position in _positions(columns, names).tolist() if position in moved]
        return positions[0] if positions and np.isscalar(columns) else positions  # a lone column stays a vector

    for picker in column_pickers(model):
        picker.transformers = [(name, branch, within_subset(columns)) for name, branch, columns in picker.transformers]


def _positions(columns: Any, names: Sequence[str]) -> np.ndarray:
    """Return the positions of a ColumnTransformer's `columns`: a name, a position, a list, a mask or a slice."""
    positions = pd.Series(range(len(names)), index=list(names))
    ends = [columns.start, columns.stop] if isinstance(columns, slice) else np.atleast_1d(columns).tolist()
    key = columns if isinstance(columns, slice) else ends
    by_name = any(isinstance(end, str) for end in ends)
    return np.asarray(positions.loc[key] if by_name else positions.iloc[key], dtype=int)
