"""Facts about estimators' parameters: which direction is simpler (for rule=one_se), and where their range ends."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from selection.core.pipelines import owner_of

_LOWER, _HIGHER = 1, -1  # the sign that sorts the simplest value first
_ANYWHERE = ("sklearn.", "selection.")
_PENALISED = ("linear_model", "kernel_ridge", "neural_network", "naive_bayes", "gaussian_process")
_KERNELS = ("svm", "kernel_ridge", "kernel_approximation")


def _in(*modules: str) -> tuple[str, ...]:
    return tuple(f"sklearn.{module}" for module in modules)


# For each parameter: which values are simpler, and the modules in which the name has that meaning
_SIMPLER = {
    "C": (_LOWER, _ANYWHERE),
    "alpha": (_HIGHER, (*_in(*_PENALISED), "selection.")),
    "ccp_alpha": (_HIGHER, _ANYWHERE),
    "degree": (_LOWER, _ANYWHERE),
    "gamma": (_LOWER, _in(*_KERNELS)),
    "k": (_LOWER, _in("feature_selection")),
    "l2_regularization": (_HIGHER, _ANYWHERE),
    "learning_rate": (_LOWER, _in("ensemble")),
    "max_depth": (_LOWER, _ANYWHERE),
    "max_iter": (_LOWER, _in("ensemble")),
    "max_leaf_nodes": (_LOWER, _ANYWHERE),
    "min_impurity_decrease": (_HIGHER, _ANYWHERE),
    "min_samples_leaf": (_HIGHER, _ANYWHERE),
    "min_samples_split": (_HIGHER, _ANYWHERE),
    "n_components": (_LOWER, _ANYWHERE),
    "n_estimators": (_LOWER, _ANYWHERE),
    "n_knots": (_LOWER, _ANYWHERE),
    "n_neighbors": (_HIGHER, _ANYWHERE),
    "n_nonzero_coefs": (_LOWER, _ANYWHERE),
    "radius": (_HIGHER, _in("neighbors")),
    "reg_param": (_HIGHER, _ANYWHERE),
    "shrinkage": (_HIGHER, _ANYWHERE),
    "strength": (_HIGHER, ("selection.",)),
    "tau": (_HIGHER, _ANYWHERE),
}
_NONE_IS_UNLIMITED = ("max_depth", "max_leaf_nodes", "n_components")


def magnitudes(key: str, values: Sequence[Any]) -> list[float] | None:
    """Return a parameter's values as floats, with infinity for "no limit". None if they are not all numbers."""
    name = key.rpartition("__")[2]
    if name == "random_state":  # a seed names a draw, and has no size
        return None
    if name in _NONE_IS_UNLIMITED:
        values = [math.inf if value is None else value for value in values]
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
        return [float(value) for value in values]
    return None


def complexities(estimator: Any, key: str, values: Sequence[Any]) -> list[float] | None:
    """Return a number for each value that is lower for a simpler model; None if the direction is not known."""
    owner, name = owner_of(estimator, key)
    sizes = magnitudes(key, values)
    if name not in _SIMPLER or sizes is None:
        return None
    sign, modules = _SIMPLER[name]
    # A subclass with a constructor of its own may mean something else by the name.
    defined_in = getattr(type(owner).__init__, "__module__", "")
    return [sign * size for size in sizes] if defined_in.startswith(modules) else None


def can_go_further(estimator: Any, key: str, value: float, downwards: bool) -> bool:
    """Whether the parameter takes values beyond this one, by scikit-learn's `_parameter_constraints`."""
    if value == 0 or math.isinf(value):
        return False
    owner, name = owner_of(estimator, key)
    ranges = [each for each in getattr(owner, "_parameter_constraints", {}).get(name, ()) if hasattr(each, "left")]
    if downwards and value == 1 and any(each.type is Integral for each in ranges):
        return False  # a count
    return not any(value == (each.left if downwards else each.right) for each in ranges)
