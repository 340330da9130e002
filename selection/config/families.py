"""The `families` section → `Family` objects."""

from collections.abc import Collection
from typing import Any

from sklearn.base import clone, is_classifier

from selection.base.errors import SelectionError
from selection.base.ranges import FORMS
from selection.config.estimators import build
from selection.config.schema import FamilySpec, Settings
from selection.core.family import Family, check_gives, expand
from selection.core.losses import LOSSES

TASKS = ("regression", "classification")


def _task(classifies: bool) -> str:
    return "classification" if classifies else "regression"


def for_task(name: str, spec: FamilySpec, task: str) -> FamilySpec:
    """`_target_` may give one class per task."""
    target = spec.estimator["_target_"]
    if not isinstance(target, dict):
        return spec
    if task not in target:
        raise SelectionError(f"families.{name}.estimator._target_ gives no class for {task}.")
    return spec.model_copy(update={"estimator": spec.estimator | {"_target_": target[task]}})


def build_family(name: str, spec: FamilySpec, allowed: Collection[str] | None) -> Family:
    estimator = build(spec.estimator, f"families.{name}.estimator", allowed)
    grid = {key: build(values, f"families.{name}.grid.{key}", allowed) for key, values in spec.grid.items()}
    if allowed is not None and any(key.split("__")[-1] == "memory" for key in grid):
        raise SelectionError(f"families.{name}.grid sets a cache of pickles, which a stored config may not do.")
    return Family(estimator, grid, spec.scale, name, impute=spec.impute, encode=spec.encode)


def problems_of(name: str, spec: FamilySpec, loss: Any, allowed: Collection[str] | None) -> list[str]:
    """What is wrong with a family whatever the task turns out to be."""
    tasks = TASKS if isinstance(spec.estimator["_target_"], dict) else TASKS[:1]
    return min((_problems(name, spec, task, str(loss), allowed) for task in tasks), key=len)


def _problems(name: str, spec: FamilySpec, task: str, loss: str, allowed: Collection[str] | None) -> list[str]:
    try:
        family = build_family(name, for_task(name, spec, task), allowed)
        bare = expand([Family(family.estimator, name=name)], 0)[0]
    except SelectionError as error:
        return [str(error)]
    axes = dict(family.grid or {})
    found = _refused(family.estimator, {}, f"families.{name}.estimator")
    for key, values in axes.items():
        try:
            expand([Family(family.estimator, {key: values}, name=name)], 0)
        except SelectionError as error:
            found.append(str(error))
            continue
        refusals = (_refused(family.estimator, {key: value}, f"families.{name}.grid.{key}") for value in values)
        found += [] if found else next(filter(None, refusals), [])
    try:
        grid = bare if found else expand([family], 0)[0]
        if loss in LOSSES:
            if LOSSES[loss].classifies() != is_classifier(grid.estimator):
                kind = "classifier" if is_classifier(grid.estimator) else "regressor"
                raise SelectionError(f"loss={loss} cannot score the family {name}, a {kind}. Change one of them.")
            check_gives(grid, LOSSES[loss](), classes=2)
    except SelectionError as error:
        found.append(str(error))
    return found


def _refused(estimator: Any, point: dict[str, Any], key: str) -> list[str]:
    """scikit-learn's own check of types and ranges, which it would otherwise make at each fit."""
    if not hasattr(estimator, "_parameter_constraints"):
        return []
    try:
        clone(estimator).set_params(**point)._validate_params()
    except (ValueError, TypeError) as error:
        forms = f" {FORMS}" if any(isinstance(value, str) for value in point.values()) else ""
        return [f"{key}: {error}{forms}"]
    return []


def implied_task(settings: Settings, allowed: Collection[str] | None) -> str | None:
    """The only task that the loss or the named families can serve."""
    if settings.loss:
        return _task(LOSSES[settings.loss].classifies())
    fixed = {name: spec for name, spec in settings.families.items() if isinstance(spec.estimator.get("_target_"), str)}
    tasks = {_task(is_classifier(build_family(name, spec, allowed).estimator)) for name, spec in fixed.items()}
    return tasks.pop() if len(tasks) == 1 else None
