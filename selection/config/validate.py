"""Find every problem of a config at once, before any data are read."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from selection.base.errors import SelectionError, did_you_mean, listing
from selection.base.ranges import grid_values
from selection.config.schema import FamilySpec, Settings
from selection.config.source import GROUPS, options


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
    if found := list(dict.fromkeys(found)):
        many = f"The config has {len(found)} problems:\n" + "\n".join(f"  - {problem}" for problem in found)
        raise SelectionError(found[0] if len(found) == 1 else many)
    assert settings
    return settings


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{name}.")


def _worded(error: Mapping[str, Any]) -> str:
    path, given = [part for part in error["loc"] if isinstance(part, str)], error["input"]
    key = ".".join(path)
    if error["type"] == "extra_forbidden":
        while isinstance(given, dict) and len(given) == 1 and len(path) == 1 and path[0] != "experiment":
            (name, given), *_ = given.items()
            key += f".{name}"
        known = [*_keys(Settings), "experiments"]
        if path[0] == "families":
            known = list(_keys(FamilySpec, f"families.{path[1]}."))
        elsewhere = [other for other in known if other.split(".")[-1] == key.split(".")[-1] != "name"]
        hint = did_you_mean(key, elsewhere or known) or "".join(f" Did you mean {e!r}?" for e in elsewhere[:1])
        return f"{key} is not a key.{hint}"
    if error["type"] in ("model_type", "dict_type"):
        choose = f" To choose an option, write {GROUPS[key]}=NAME." if key in GROUPS else ""
        return f"{key} is {given!r}, but it must hold `key: value` settings.{choose}"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    wanted = error["msg"].replace("Input should", "it should").replace(" after validation, not 0", "")
    choices = [word.strip("',") for word in wanted.split() if word.startswith("'")]
    return f"{key} is {given!r}, but {wanted[0].lower()}{wanted[1:]}.{did_you_mean(str(given), choices)}"


def _conflicts(raw: dict[str, Any]) -> Iterator[str]:
    def value(section: str, key: str) -> Any:
        return raw[section].get(key) if isinstance(raw.get(section), dict) else None

    if value("test", "fraction") and value("data", "test_path"):
        yield "test.fraction and data.test_path both give a test set. Keep one."
    for section in ("cv", "outer"):
        if value(section, "name") == "group" and not value("data", "group"):
            yield f"{GROUPS[section]}=group needs data.group, the column that names each row's group."
    if isinstance(raw.get("cv"), dict) and value("cv", "name") is None:
        yield f"cv.name is not set. Choose one with cv=NAME: {listing(options('cv'))}."
    if value("cv", "name") == "time" and value("outer", "name") not in (None, "time"):
        yield "cv=time inside shuffled outer folds would train on the future. Use cv@outer=time."


def _family_problems(raw: dict[str, Any], allowed: Collection[str] | None) -> Iterator[str]:
    for name, family in raw["families"].items():
        if not isinstance(family, dict) or not isinstance(estimator := family.get("estimator", {}), dict):
            continue
        if "_target_" not in estimator:
            if name not in (known := options("families")):
                yield f"families.{name} has no estimator._target_, and is no family's file.{did_you_mean(name, known)}"
            continue
        from selection.config.families import problems_of  # imports scikit-learn

        grid = {}
        for key, written in family["grid"].items() if isinstance(family.get("grid"), dict) else ():
            try:
                grid[str(key)] = grid_values(written)
            except SelectionError:
                continue  # the schema reports it
        yield from problems_of(name, FamilySpec(estimator=estimator, grid=grid), raw.get("loss"), allowed)
