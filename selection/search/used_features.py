"""Find the features that a fitted winner depends on, by tracing a mask of used columns back from its last step."""

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder

from selection.core.pipelines import first_steps, is_estimator, is_sampler, last_step
from selection.core.table import Subset

Mask = np.ndarray | None  # of columns; None stands for all of them
_LINEAR = ("sklearn.linear_model", "sklearn.svm", "selection.models.lasso")


def used_features(model: Pipeline) -> Subset:
    """Return the final model's features, without those that a step drops or a linear model gives a zero coefficient."""
    prepare, owners = model[0], model[0].owners()  # the feature that each encoded column comes from
    sizes = _coefficient_sizes(last_step(model))
    used = _before(first_steps(model[-1]), None if sizes is None else sizes > 0)
    if used is None or len(used) != len(owners):
        return tuple(prepare.subset)
    return tuple(np.unique(owners[used]).tolist())


def by_coefficient(model: Pipeline) -> list[int] | None:
    """Return a plain linear model's features, those with the largest coefficients first. None for another model."""
    if (sizes := _coefficient_sizes(model[-1])) is None:
        return None
    return list(dict.fromkeys(model[0].owners()[np.argsort(-sizes, kind="stable")].tolist()))


def unread_columns(estimator: Any) -> list[int]:
    """Return the positions of the input columns that a fitted ColumnTransformer at the estimator's start drops."""
    first = next(iter(first_steps(estimator)), None)
    if not isinstance(first, ColumnTransformer):
        return []
    inputs = first._transformer_to_input_indices
    read = {column for name, branch, _ in first.transformers_ if branch != "drop" for column in inputs[name]}
    return sorted(set(range(first.n_features_in_)) - read)


def _coefficient_sizes(estimator: Any) -> np.ndarray | None:
    """Return a linear model's absolute coefficient for each column, summed over the classes."""
    coefficients = getattr(estimator, "coef_", None) if type(estimator).__module__.startswith(_LINEAR) else None
    if coefficients is None:
        return None
    return np.asarray(abs(coefficients.reshape(-1, coefficients.shape[-1])).sum(axis=0)).ravel()


def _before(steps: list[Any], used: Mask) -> Mask:
    """Return a mask of the inputs of these steps that their `used` outputs depend on."""
    for step in reversed(steps):
        used = _inputs(step, used)
    return used


def _inputs(step: Any, used: Mask) -> Mask:
    """Return a mask of the inputs of one step that its `used` outputs depend on."""
    if isinstance(step, Pipeline):
        return _before([each for _, each in step.steps], used)
    if isinstance(step, ColumnTransformer):
        return _through_branches(step, used)
    if (kept := _kept_columns(step)) is not None:
        kept[kept] = True if used is None else used
        return kept
    if isinstance(step, OneHotEncoder) and used is not None:
        owners = np.repeat(np.arange(step.n_features_in_), step._n_features_outs)
        return np.isin(np.arange(step.n_features_in_), owners[used])
    if not is_estimator(step) or is_sampler(step) or (isinstance(step, FunctionTransformer) and step.func is None):
        return used
    mixes_columns = isinstance(step, Normalizer) or not isinstance(step, OneToOneFeatureMixin)
    return None if mixes_columns or used is None or len(used) != step.n_features_in_ else used


def _kept_columns(step: Any) -> Mask:
    """Return a mask of the columns that a feature selector or a SimpleImputer passes on. None for other steps."""
    if hasattr(step, "get_support"):
        return np.array(step.get_support(), dtype=bool)
    if type(step) is SimpleImputer and not step.add_indicator:
        return np.asarray(step.statistics_ == step.statistics_)  # False for NaN: it drops a column without values
    return None


def _through_branches(picker: ColumnTransformer, used: Mask) -> Mask:
    inputs = np.zeros(picker.n_features_in_, bool)
    for name, branch, _ in picker.transformers_:
        outputs = picker.output_indices_[name]
        if outputs.stop > outputs.start and (used is None or used[outputs].any()):
            needed = _inputs(branch, None if used is None else used[outputs])
            inputs[picker._transformer_to_input_indices[name]] |= True if needed is None else needed
    return inputs
