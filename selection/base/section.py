"""The base of every config section: no unknown keys, and no silent conversions."""

from dataclasses import field, fields
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def _text(value: Any) -> Any:
    """YAML and Hydra read a name such as 2024 as a number."""
    return str(value) if isinstance(value, int | float) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Text = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Texts = Annotated[list[Annotated[str, BeforeValidator(_text)]], BeforeValidator(_listed)]
Count = Annotated[int, Field(ge=1)]
Counts = Annotated[list[Count], BeforeValidator(_listed), Field(min_length=1)]


def config_key(written_as: Any, default: Any = None) -> Any:
    """A dataclass field that a config can set, with the type and range that it must have there."""
    return field(default=default, metadata={"written_as": written_as})


def config_keys(option: Any) -> dict[str, Any]:
    """The keys that a strategy or a feature method declares, with their types."""
    if "__dataclass_fields__" not in vars(option):  # inherited ones would hide its own
        raise TypeError(f"{option.__name__} must be a @dataclass, so that its keys can be found.")
    return {each.name: each.metadata["written_as"] for each in fields(option) if "written_as" in each.metadata}
