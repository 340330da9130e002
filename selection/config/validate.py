"""Find every problem of a config at once, before any data are read, and name its key and its fix."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.base.ranges import grid_values
from selection.config.families import problems_of
from selection.config.folders import options
from selection.config.keys import GROUPS
from selection.config.losses import declared_loss
from selection.config.messages import bad_value, key_path, keys_of, raise_problems, unknown_key
from selection.config.schema import FamilySpec, Settings
from selection.core.losses.base import Loss
from selection.core.strategies import STRATEGIES


def validate(raw: dict[str, Any], problems: Collection[str] = (), allowed: Collection[str] | None = None) -> Settings:
    """Return the settings, or raise all problems. With `allowed`, objects are built only from trusted modules."""
    found, settings = list(problems), None
    try:
        settings = Settings.model_validate(raw)
    except ValidationError as error:
        found += map(_message_for, error.errors())
    found += _conflicts(raw)
    try:
        loss = declared_loss(raw.get("loss"), allowed)
    except SelectionError as error:
        found, loss = [*found, str(error)], None
    if isinstance(raw.get("families"), dict):
        found += _family_problems(raw, loss, allowed)
    raise_problems(found)
    assert settings
    return settings


def _message_for(error: Mapping[str, Any]) -> str:
    if error["type"] != "extra_forbidden":
        return bad_value(error)
    path = key_path(error)
    if path[0] == "families":
        return unknown_key(error, list(keys_of(FamilySpec, f"families.{path[1]}.")))
    return unknown_key(error, [*keys_of(Settings), "experiments"])


def _conflicts(raw: dict[str, Any]) -> Iterator[str]:
    def value(section: str, key: str) -> Any:
        return raw[section].get(key) if isinstance(raw.get(section), dict) else None

    tests = [key for key in ("test.fraction", "test.column", "data.test_path") if value(*key.split("."))]
    if len(tests) > 1:
        yield f"{tests[0]} and {tests[1]} both give a test set. Keep one."
    if value("test", "value") is not None and value("test", "column") is None:
        yield "test.value needs test.column, the column in which it flags the test rows."
    cv, outer = (STRATEGIES.get(str(value(section, "name"))) for section in ("cv", "outer"))
    for section, strategy in (("cv", cv), ("outer", outer)):
        if strategy and strategy.needs_groups and not value("data", "group"):
            yield f"{GROUPS[section]}={strategy.name} needs data.group, the column that names each row's group."
    if isinstance(raw.get("cv"), dict) and value("cv", "name") is None:
        yield f"cv.name is not set. Choose one with cv=NAME: {listing(options('cv'))}."
    if cv and outer and cv.time_ordered and not outer.time_ordered:
        yield f"cv={cv.name} inside shuffled outer folds would train on the future. Use cv@outer={cv.name}."


def _family_problems(raw: dict[str, Any], loss: Loss | None, allowed: Collection[str] | None) -> Iterator[str]:
    for name, family in raw["families"].items():
        if not isinstance(family, dict) or not isinstance(estimator := family.get("estimator", {}), dict):
            continue
        if "_target_" not in estimator:
            if name not in (known := options("families")):
                yield f"families.{name} has no estimator._target_, and is no family's file.{did_you_mean(name, known)}"
            continue
        steps, grid = family.get("steps"), family.get("grid")
        grids = [_valid_axes(each) for each in (grid if grid and isinstance(grid, list) else [grid])]
        sample = None if family.get("sample") is None else 1  # the schema checks the number
        steps = steps if isinstance(steps, dict) else {}
        spec = FamilySpec.model_construct(estimator=estimator, steps=steps, grid=grids, sample=sample)
        yield from problems_of(name, spec, loss, allowed)


def _valid_axes(grid: Any) -> dict[str, list[Any]]:
    """Return the grid without the keys whose values cannot be read, which the schema reports."""
    axes = {}
    for key, written in grid.items() if isinstance(grid, dict) else ():
        with suppress(SelectionError):
            axes[str(key)] = grid_values(written)
    return axes
