"""The base of every config section: no unknown keys, and no silent conversions."""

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
