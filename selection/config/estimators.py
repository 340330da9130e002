"""A `_target_` and its arguments → an object. Nothing is interpolated, and imports can be restricted."""

import os
import pydoc
import sys
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from selection.base.errors import SelectionError, did_you_mean, one_line

TRUSTED = ("sklearn", "selection")
_FORMULAS = (
    *(f"sklearn.metrics._{kind}" for kind in ("regression", "classification", "ranking")),
    *(f"sklearn.feature_selection._{kind}" for kind in ("univariate_selection", "mutual_info")),
)
_COLUMN_SELECTOR = "sklearn.compose._column_transformer.make_column_selector"


def within(name: str, modules: Collection[str]) -> bool:
    return any(name == module or name.startswith(f"{module}.") for module in modules)


def locate(name: str) -> Any:
    """The object of a dotted name, or None. The working folder is searched last, so that it shadows nothing."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    return pydoc.locate(name)


def build(spec: Any, key: str, allowed: Collection[str] | None) -> Any:
    """With `allowed`, build only estimators, and only from those modules, scikit-learn and our own."""
    if isinstance(spec, list):
        return [build(item, key, allowed) for item in spec]
    if not isinstance(spec, dict):
        return None if spec == "None" else spec
    arguments = {name: build(value, f"{key}.{name}", allowed) for name, value in spec.items()}
    if "_target_" not in spec:
        return arguments
    target, deferred = str(arguments.pop("_target_")), arguments.pop("_partial_", False)
    kind = imported(target, key, allowed)
    if allowed is not None and arguments.get("memory"):
        raise SelectionError(f"{key}.memory would load pickles from a cache, which a stored config may not do.")
    for name, accepted in getattr(kind, "_parameter_constraints", {}).items():  # YAML has no tuples
        if isinstance(arguments.get(name), list) and isinstance(accepted, list) and tuple in accepted:
            arguments[name] = tuple(arguments[name])
    positional = arguments.pop("_args_", ())
    try:
        return partial(kind, *positional, **arguments) if deferred else kind(*positional, **arguments)
    except Exception as error:
        known: list[str] = getattr(kind, "_get_param_names", list)()
        unknown = [name for name in arguments if known and name not in known]
        if unknown:
            hint = did_you_mean(unknown[0], known)
            raise SelectionError(f"{key}.{unknown[0]}: {kind.__name__} has no such parameter.{hint}") from None
        raise SelectionError(f"{key}: {target} could not be built. {one_line(error)}") from None


def imported(target: str, key: str, allowed: Collection[str] | None) -> Any:
    def refusal(module: str) -> SelectionError:
        return SelectionError(
            f"{key} names {target}, which is not an estimator of scikit-learn's or our own. A stored config is "
            f"someone's code: if you trust it, add --allow {module.split('.')[0]}"
        )

    if allowed is not None and (not within(target, (*TRUSTED, *allowed)) or "__" in target):
        raise refusal(target)
    try:
        kind = locate(target)
    except pydoc.ErrorDuringImport as error:
        raise SelectionError(f"{key}._target_: importing {target} failed. {one_line(error)}") from None
    if not callable(kind):
        module, _, name = target.rpartition(".")
        hint = did_you_mean(name, dir(pydoc.locate(module))) if module else ""
        raise SelectionError(f"{key}._target_: {target} was not found.{hint} Check its name, and that it is installed.")
    # A dotted name can walk from a trusted module into whatever that module imports.
    home = str(getattr(kind, "__module__", target))
    is_part = isinstance(kind, type) and any(hasattr(kind, method) for method in ("get_params", "get_n_splits"))
    if allowed is not None and not (
        within(home, allowed) or (within(home, TRUSTED) and is_part) or only_computes(kind)
    ):
        raise refusal(home)
    return kind


def only_computes(function: Any) -> bool:
    """scikit-learn's metrics, its scores of features, and its way to pick columns."""
    home, name = getattr(function, "__module__", ""), getattr(function, "__name__", "_")
    return (home in _FORMULAS and not name.startswith("_")) or f"{home}.{name}" == _COLUMN_SELECTOR


def targets_in(spec: Any) -> Iterator[str]:
    """Every `_target_`, at any depth."""
    if isinstance(spec, dict) and isinstance(spec.get("_target_"), str):
        yield spec["_target_"]
    for inner in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        yield from targets_in(inner)
