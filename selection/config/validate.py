"""Find every problem of a config at once, before any data are read."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.base.ranges import grid_values
from selection.config.families import problems_of
from selection.config.folders import options
from selection.config.keys import GROUPS
from selection.config.messages import bad_value, key_path, keys_of, raise_problems, unknown_key
from selection.config.schema import FamilySpec, Settings
from selection.core.strategies import STRATEGIES


def validate(raw: dict[str, Any], problems: Collection[str] = (), allowed: Collection[str] | None = None) -> Settings:
    """`allowed` are the modules that estimators may come from; None trusts the config."""
    found, settings = list(problems), None
    try:
        settings = Settings.model_validate(raw)
    except ValidationError as error:
        found += map(_worded, error.errors())
    found += _conflicts(raw)
    if isinstance(raw.get("families"), dict):
        found += _family_problems(raw, allowed)
    raise_problems(found)
    assert settings
    return settings


def _worded(error: Mapping[str, Any]) -> str:
    if error["type"] != "extra_forbidden":
        return bad_value(error)
    path = key_path(error)
    if path[0] == "families":
        return unknown_key(error, list(keys_of(FamilySpec, f"families.{path[1]}.")))
    return unknown_key(error, [*keys_of(Settings), "experiments"])


def _conflicts(raw: dict[str, Any]) -> Iterator[str]:
    def value(section: str, key: str) -> Any:
        return raw[section].get(key) if isinstance(raw.get(section), dict) else None

    if value("test", "fraction") and value("data", "test_path"):
        yield "test.fraction and data.test_path both give a test set. Keep one."
    cv, outer = (STRATEGIES.get(str(value(section, "name"))) for section in ("cv", "outer"))
    for section, strategy in (("cv", cv), ("outer", outer)):
        if strategy and strategy.needs_groups and not value("data", "group"):
            yield f"{GROUPS[section]}={strategy.name} needs data.group, the column that names each row's group."
    if isinstance(raw.get("cv"), dict) and value("cv", "name") is None:
        yield f"cv.name is not set. Choose one with cv=NAME: {listing(options('cv'))}."
    if cv and outer and cv.time_ordered and not outer.time_ordered:
        yield f"cv={cv.name} inside shuffled outer folds would train on the future. Use cv@outer={cv.name}."


def _family_problems(raw: dict[str, Any], allowed: Collection[str] | None) -> Iterator[str]:
    for name, family in raw["families"].items():
        if not isinstance(family, dict) or not isinstance(estimator := family.get("estimator", {}), dict):
            continue
        if "_target_" not in estimator:
            if name not in (known := options("families")):
                yield f"families.{name} has no estimator._target_, and is no family's file.{did_you_mean(name, known)}"
            continue
        grid = {}
        for key, written in family["grid"].items() if isinstance(family.get("grid"), dict) else ():
            try:
                grid[str(key)] = grid_values(written)
            except SelectionError:
                continue  # the schema reports it
        yield from problems_of(name, FamilySpec(estimator=estimator, grid=grid), raw.get("loss"), allowed)
