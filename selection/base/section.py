"""Building blocks of the config's schema: the base of its sections, common types, and dataclass fields as keys."""

from dataclasses import field, fields
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Section(BaseModel):
    """A part of the config, such as `data`. It allows no unknown keys, and no silent conversions."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


def _text(value: Any) -> Any:
    """Return a number as text, since YAML and Hydra read a name such as 2024 as a number."""
    return str(value) if isinstance(value, int | float) else value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Text = Annotated[str, BeforeValidator(_text), Field(min_length=1)]
Texts = Annotated[list[Annotated[str, BeforeValidator(_text)]], BeforeValidator(_listed)]
Count = Annotated[int, Field(ge=1)]
Counts = Annotated[list[Count], BeforeValidator(_listed), Field(min_length=1)]


def config_key(written_as: Any, default: Any = None) -> Any:
    """Return a dataclass field that a config can set. `written_as` is the type and range that it must have there."""
    return field(default=default, metadata={"written_as": written_as})


def config_keys(option: Any) -> dict[str, Any]:
    """Return the keys that a CV strategy's or a feature method's class declares, with their types."""
    if "__dataclass_fields__" not in vars(option):  # inherited ones would hide its own
        raise TypeError(f"{option.__name__} must be a @dataclass, so that its keys can be found.")
    return {each.name: each.metadata["written_as"] for each in fields(option) if "written_as" in each.metadata}
