"""Build a `Family` (an estimator with its grid) from each entry of the config's `families`, and check it."""

from collections.abc import Collection, Iterator
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline

from selection.base.errors import SelectionError
from selection.base.ranges import FORMS
from selection.compat.families import first_tasks
from selection.config.estimators import build, locate
from selection.config.losses import declared_loss
from selection.config.schema import FamilySpec, Settings
from selection.core import pipelines
from selection.core.family import Family, check_gives, checked_size, expand, listed_grids, swapping, with_parts
from selection.core.losses.base import Loss
from selection.core.sampling import is_distribution

TASKS = ("regression", "classification")
_LAST_STEP = "model"


def for_task(name: str, spec: FamilySpec, task: str) -> FamilySpec:
    """Return the spec with the estimator class for this task, where `_target_` gives one for each task."""
    target = spec.estimator["_target_"]
    if not isinstance(target, dict):
        return spec
    if task not in target:
        raise SelectionError(f"families.{name}.estimator._target_ gives no class for {task}.")
    return spec.model_copy(update={"estimator": spec.estimator | {"_target_": target[task]}})


def build_family(name: str, spec: FamilySpec, allowed: Collection[str] | None) -> Family:
    """Build the family. `allowed` lists the modules that a stored config may use; None trusts the config."""
    estimator = build(spec.estimator, f"families.{name}.estimator", allowed)
    grids = [
        {key: build(values, f"families.{name}.grid.{key}", allowed) for key, values in grid.items()}
        for grid in spec.grids
    ]
    if allowed is not None and any(key.split("__")[-1] == "memory" for grid in grids for key in grid):
        raise SelectionError(f"families.{name}.grid sets a cache of pickles, which a stored config may not do.")
    drawn = [key for grid in grids for key, values in grid.items() if spec.sample and any(map(is_distribution, values))]
    if drawn:  # a replay builds only estimators
        raise SelectionError(
            f"families.{name}.grid.{drawn[0]}: only Python's Family draws from a distribution. "
            "Here, give many values to draw from, such as log:0.001..1000:500 or 1..300."
        )
    if spec.steps:
        steps = [(step, _step(name, step, written, allowed)) for step, written in spec.steps.items()]
        estimator = _pipeline([*steps, (_LAST_STEP, estimator)], swapped_in=[list(grid.values()) for grid in grids])
    grid = grids if isinstance(spec.grid, list) else grids[0]
    return Family(estimator, grid, spec.scale, name, impute=spec.impute, encode=spec.encode, sample=spec.sample)


def _step(family: str, name: str, written: Any, allowed: Collection[str] | None) -> Any:
    key = f"families.{family}.steps.{name}"
    if name in (_LAST_STEP, *Pipeline([]).get_params()) or "__" in name:
        raise SelectionError(f"{key}: the name {name!r} would be ambiguous in a grid. Call the step something else.")
    if written in (None, "passthrough"):
        return "passthrough"
    if not isinstance(written, dict) or "_target_" not in written:
        raise SelectionError(f"{key} has no _target_. Name its class, such as sklearn.decomposition.PCA.")
    step = build(written, key, allowed)
    if not hasattr(step, "transform") and not pipelines.is_sampler(step):
        raise SelectionError(f"{key}: {written['_target_']} transforms nothing. A model belongs under `estimator`.")
    return step


def _pipeline(steps: list[tuple[str, Any]], swapped_in: list[Any]) -> Any:
    """Return a Pipeline: imbalanced-learn's, if a step or a grid value that replaces one is a sampler."""
    if any(map(pipelines.is_sampler, pipelines.parts([steps, swapped_in]))):
        return locate("imblearn.pipeline.Pipeline")(steps)  # the sampler came from that library
    return Pipeline(steps)


def problems_of(name: str, spec: FamilySpec, loss: Loss | None, allowed: Collection[str] | None) -> list[str]:
    """Return what is wrong with a family for the loss's task, or else for the task with fewer problems."""
    tasks = TASKS if isinstance(spec.estimator["_target_"], dict) else TASKS[:1]
    tasks = (_task(loss.classifies()),) if loss else tasks
    return min((_problems(name, spec, task, loss, allowed) for task in tasks), key=len)


def _problems(name: str, spec: FamilySpec, task: str, loss: Loss | None, allowed: Collection[str] | None) -> list[str]:
    try:
        family = build_family(name, for_task(name, spec, task), allowed)
        bare = expand([Family(family.estimator, name=name)], 0)[0]
        checked_size(family, name)
    except SelectionError as error:
        return [str(error)]
    found = _invalid_params(family.estimator, {}, f"families.{name}" if spec.steps else f"families.{name}.estimator")
    for axes in listed_grids(family.grid, name):
        found += _grid_problems(name, family.estimator, dict(axes), with_values=not found)
    try:
        grid = bare if found else expand([family], 0)[0]
        if loss:
            if loss.classifies() != is_classifier(grid.estimator):
                kind = "classifier" if is_classifier(grid.estimator) else "regressor"
                raise SelectionError(f"loss={loss.name} cannot score the family {name}, a {kind}. Change one of them.")
            check_gives(grid, loss, classes=2)
    except SelectionError as error:
        found.append(str(error))
    return found


def _grid_problems(name: str, estimator: Any, axes: dict[str, list[Any]], with_values: bool) -> list[str]:
    """Return what is wrong with each key of a grid, tried by itself beside the steps that the grid swaps in."""
    found, swaps = [], swapping(axes)
    model = with_parts(estimator, {key: next(filter(pipelines.is_estimator, parts)) for key, parts in swaps.items()})
    for key, values in axes.items():
        try:
            expand([Family(estimator, swaps | {key: values}, name=name)], 0)
        except SelectionError as error:
            found.append(str(error))
            continue
        if with_values and not found:
            refusals = (_invalid_params(model, {key: value}, f"families.{name}.grid.{key}") for value in values)
            found += next(filter(None, refusals), [])
    return found


def _invalid_params(estimator: Any, point: dict[str, Any], key: str) -> list[str]:
    """Return scikit-learn's own complaint about types and ranges, which it would otherwise make at each fit."""
    try:
        model = clone(estimator).set_params(**{pipelines.qualified(estimator, name): point[name] for name in point})
        for part in (model, *pipelines.first_steps(model), pipelines.last_step(model)):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
    except (ValueError, TypeError) as error:
        forms = f" {FORMS}" if any(isinstance(value, str) for value in point.values()) else ""
        return [f"{key}: {error}{forms}"]
    return []


def columns_named_in(declared: Any) -> Iterator[str]:
    """Yield the columns that a part of the config sends, by their names, to a ColumnTransformer's branches."""
    branches = declared.get("transformers") if isinstance(declared, dict) else None
    for branch in branches if isinstance(branches, list) else ():
        if isinstance(branch, list) and len(branch) == 3 and branch[1] != "drop":
            yield from (
                name for name in (branch[2] if isinstance(branch[2], list) else branch[2:]) if isinstance(name, str)
            )
    if isinstance(declared, dict | list):
        for item in declared.values() if isinstance(declared, dict) else declared:
            yield from columns_named_in(item)


def implied_task(settings: Settings, allowed: Collection[str] | None) -> str | None:
    """Return the only task that the loss or the named families can serve, or None if they leave it open."""
    if loss := declared_loss(settings.loss, allowed):
        return _task(loss.classifies())
    fixed = {name: spec for name, spec in settings.families.items() if isinstance(spec.estimator.get("_target_"), str)}
    tasks = {_task(is_classifier(build_family(name, spec, allowed).estimator)) for name, spec in fixed.items()}
    tasks = tasks or first_tasks({name: spec.estimator.get("_target_") for name, spec in settings.families.items()})
    return tasks.pop() if len(tasks) == 1 else None


def _task(classifies: bool) -> str:
    return "classification" if classifies else "regression"
