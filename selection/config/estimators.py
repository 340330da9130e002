"""Build the object that a config names by `_target_`, as Hydra's `instantiate` does, but with nothing interpolated.

A stored config may be a stranger's. So `allowed` lists the modules that it may use, beside the harmless parts of
scikit-learn and of this package; None trusts it wholly. `key` is the config key, for error messages.
"""

import os
import pydoc
import re
import sys
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from omegaconf import OmegaConf

from selection.base.errors import SelectionError, did_you_mean, listing, one_line

TRUSTED = ("sklearn", "selection")
_METRIC_MODULES = (
    *(f"sklearn.metrics._{kind}" for kind in ("regression", "classification", "ranking")),
    *(f"sklearn.feature_selection._{kind}" for kind in ("univariate_selection", "mutual_info")),
)
_HYDRA_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_")
_CONVERSIONS = ("none", "partial", "object", "all")
_COLUMN_SELECTOR = "sklearn.compose._column_transformer.make_column_selector"


def within(name: str, modules: Collection[str]) -> bool:
    """Whether the dotted name is one of the modules, or lies inside one."""
    return any(name == module or name.startswith(f"{module}.") for module in modules)


def search_working_folder() -> None:
    """Add the working folder to the import path: last, so that it shadows nothing."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def locate(name: str) -> Any:
    """Return the object of a dotted name, or None."""
    search_working_folder()
    return pydoc.locate(name)


def build(spec: Any, key: str, allowed: Collection[str] | None, convert: str | None = None) -> Any:
    """Return `spec` with each `_target_` in it built. `convert` is the nearest `_convert_` above it."""
    if isinstance(spec, list):
        return [build(item, key, allowed, convert) for item in spec]
    if not isinstance(spec, dict):
        return None if spec == "None" else spec
    if "_target_" not in spec:
        return {name: build(value, f"{key}.{name}", allowed, convert) for name, value in spec.items()}
    target, deferred = str(spec["_target_"]), spec.get("_partial_", False)
    arguments = arguments_of(spec, key, allowed, convert)
    kind = imported(target, key, allowed)
    if allowed is not None and arguments.get("memory"):
        raise SelectionError(f"{key}.memory would load pickles from a cache, which a stored config may not do.")
    for name, accepted in getattr(kind, "_parameter_constraints", {}).items():  # YAML has no tuples
        if isinstance(arguments.get(name), list) and isinstance(accepted, list) and tuple in accepted:
            arguments[name] = tuple(arguments[name])
    positional = arguments.pop("_args_", ())
    try:
        return partial(kind, *positional, **arguments) if deferred else kind(*positional, **arguments)
    except (Exception, SystemExit) as error:
        known: list[str] = getattr(kind, "_get_param_names", list)()
        unknown = [name for name in arguments if known and name not in known]
        if unknown:
            hint = did_you_mean(unknown[0], known)
            raise SelectionError(f"{key}.{unknown[0]}: {kind.__name__} has no such parameter.{hint}") from None
        raise SelectionError(f"{key}: {target} could not be built. {one_line(error)}") from None


def arguments_of(
    spec: dict[str, Any], key: str, allowed: Collection[str] | None, convert: str | None = None
) -> dict[str, Any]:
    """Return the target's arguments as Hydra would pass them, but in plain lists and dicts by default."""
    convert, is_recursive = spec.get("_convert_", convert), spec.get("_recursive_", True)
    if convert not in (None, *_CONVERSIONS):
        raise SelectionError(f"{key}._convert_ is {convert!r}, but it should be one of {listing(_CONVERSIONS)}.")
    if not isinstance(is_recursive, bool):
        raise SelectionError(f"{key}._recursive_ is {is_recursive!r}, but it should be true or false.")
    arguments = {name: value for name, value in spec.items() if name not in _HYDRA_KEYS}
    if is_recursive:
        arguments = {name: build(value, f"{key}.{name}", allowed, convert) for name, value in arguments.items()}
    if convert == "none" or (convert is None and not is_recursive):
        arguments = {name: _as_container(value) for name, value in arguments.items()}
    return arguments


def _as_container(value: Any) -> Any:
    is_container = isinstance(value, dict | list)
    return OmegaConf.create(as_text(value), flags={"allow_objects": True}) if is_container else value


def as_text(value: Any) -> Any:
    """Return the value with `${…}` escaped, so that OmegaConf does not interpolate it."""
    if isinstance(value, dict):
        return {name: as_text(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [as_text(inner) for inner in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def imported(target: str, key: str, allowed: Collection[str] | None) -> Any:
    """Return the class or function that `target` names, if it is allowed."""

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
        if isinstance(error.value, KeyboardInterrupt):  # pydoc wraps everything
            raise error.value from None
        raise SelectionError(f"{key}._target_: importing {target} failed. {one_line(error)}") from None
    if not callable(kind):
        module, _, name = target.rpartition(".")
        hint = did_you_mean(name, dir(pydoc.locate(module))) if module else ""
        raise SelectionError(f"{key}._target_: {target} was not found.{hint} Check its name, and that it is installed.")
    # A dotted name can walk from a trusted module into whatever that module imports.
    home = str(getattr(kind, "__module__", target))
    is_component = isinstance(kind, type) and any(hasattr(kind, method) for method in ("get_params", "get_n_splits"))
    if allowed is not None and not (
        within(home, allowed) or (within(home, TRUSTED) and is_component) or only_computes(kind)
    ):
        raise refusal(home)
    return kind


def only_computes(function: Any) -> bool:
    """Whether the function is one of scikit-learn's harmless ones: a metric, a feature score or a column selector."""
    home, name = getattr(function, "__module__", ""), getattr(function, "__name__", "_")
    return (home in _METRIC_MODULES and not name.startswith("_")) or f"{home}.{name}" == _COLUMN_SELECTOR


def targets_in(spec: Any) -> Iterator[str]:
    """Yield every `_target_`, at any depth."""
    if isinstance(spec, dict) and isinstance(spec.get("_target_"), str):
        yield spec["_target_"]
    if isinstance(spec, dict | list):
        for inner in spec.values() if isinstance(spec, dict) else spec:
            yield from targets_in(inner)
