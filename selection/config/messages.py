"""Put pydantic's errors into words that name the key and the fix. `predict` uses them too, without the search code."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from selection.base.errors import SelectionError, did_you_mean
from selection.config.keys import GROUPS


def raise_problems(problems: Iterable[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    distinct = list(dict.fromkeys(problems))
    if len(distinct) == 1:
        raise SelectionError(distinct[0])
    if distinct:
        lines = "\n".join(f"  - {problem}" for problem in distinct)
        raise SelectionError(f"The config has {len(distinct)} problems:\n{lines}")


def key_path(error: Mapping[str, Any]) -> list[str]:
    """Return the parts of the key of one of pydantic's errors, without positions in lists."""
    return [part for part in error["loc"] if isinstance(part, str)]


def keys_of(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if isinstance(field.default, BaseModel):
            yield from keys_of(type(field.default), f"{prefix}{name}.")


def unknown_key(error: Mapping[str, Any], known: list[str]) -> str:
    """Return the message for pydantic's error about an unknown key, with the nearest of the `known` ones."""
    path, given = key_path(error), error["input"]
    if len(path) == 1 and path != ["experiment"]:  # a misspelt section: name the whole key that was written
        while isinstance(given, dict) and len(given) == 1:
            ((name, given),) = given.items()
            path.append(str(name))
    key = ".".join(path)
    last = key.split(".")[-1]
    in_other_sections = [other for other in known if other.split(".")[-1] == last and last != "name"]
    hint = did_you_mean(key, in_other_sections or known)
    if in_other_sections and not hint:
        hint = f" Did you mean {in_other_sections[0]!r}?"
    return f"{key} is not a key.{hint}"


def bad_value(error: Mapping[str, Any], prefix: str = "") -> str:
    """Return the message for pydantic's error about a value."""
    key, given = prefix + ".".join(key_path(error)), error["input"]
    if error["type"] in ("model_type", "dict_type"):
        choose = f" To choose an option, write {GROUPS[key]}=NAME." if key in GROUPS else ""
        return f"{key} is {given!r}, but it must hold `key: value` settings.{choose}"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    wanted = error["msg"].replace("Input should", "it should").replace(" after validation, not 0", "")
    choices = [word.strip("',") for word in wanted.split() if word.startswith("'")]
    return f"{key} is {given!r}, but {wanted[0].lower()}{wanted[1:]}.{did_you_mean(str(given), choices)}"
