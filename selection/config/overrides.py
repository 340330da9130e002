"""Make the command line's `key=value` overrides fit Hydra's grammar, and shorten them into a run's name."""

import re
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from hydra.errors import HydraException

from selection.base import limits
from selection.base.errors import SelectionError
from selection.base.secrets import withhold
from selection.config.hydra_adapter import parse
from selection.config.keys import GROUPS, INCIDENTAL, check_single

_TEXT_KEYS = {  # whose values are text, even if they look like numbers
    *("name", "tracking.uri", "dask", "data.path", "data.valid_path", "data.test_path", "data.target"),
    *("data.group", "data.sheet", "data.separator", "data.decimal", "data.date_format"),
    *("data.weight", "data.positive", "test.column", "test.value", "tracking.artifacts"),
}
LIST_KEYS = {"data.columns", "data.drop", "data.categorical", "data.na_values", "data.time", "features.keep"}


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    """Return the text in single quotes, escaped as Hydra's grammar needs."""
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), text) + "'"


def quoted_form(override: str) -> str:
    """Return the override with its value quoted, or with each item quoted if it is a list."""
    key, _, value = override.partition("=")
    if key.lstrip("+") not in _TEXT_KEYS and value.startswith("[") and value.endswith("]"):
        return f"{key}=[{','.join(quoted(item.strip()) for item in value[1:-1].split(','))}]"
    return f"{key}={quoted(value)}"


def normalise(override: str) -> str:
    """Quote names and paths where Hydra would refuse or change them, and explain what it cannot parse."""
    key, equals, value = override.partition("=")
    if not equals and not override.startswith("~"):
        raise SelectionError(
            f"{override!r} is not key=value. Quote an argument that holds spaces; a data file goes in data.path=…"
        )
    if max(accumulate((mark in "[{(") - (mark in "]})") for mark in value), default=0) > limits.YAML_DEPTH:
        raise SelectionError(f"{key} is nested more than {limits.YAML_DEPTH} deep. Flatten it.")
    bare = key.lstrip("+")
    if bare == "outer" or bare in (*GROUPS.values(), "experiments"):
        key = GROUPS.get(bare, bare)
        value = re.sub(r"\bnull\b", "none", value)  # Hydra cannot override a group with null
    override = f"{key}{equals}{withhold(value) if bare == 'tracking.uri' else value}"
    is_unquoted_text = bare in _TEXT_KEYS | LIST_KEYS and not re.search("^['\"]|[\\[,] *['\"]", value)
    try:
        parsed = parse(override)
    except HydraException:
        # Commas could be meant as a sweep, so then the user must say which.
        if is_unquoted_text and ("," not in value or value == "," or (bare in LIST_KEYS and value.count("[") == 1)):
            return quoted_form(override)
        raise SelectionError(
            f'Hydra cannot parse {override}. If the value is text, quote it inside: "{quoted_form(override)}"'
        ) from None
    if parsed.is_sweep_override():
        return override
    if key in (*GROUPS.values(), "experiments"):
        check_single(key, parsed.value())
    values = parsed.value() if isinstance(parsed.value(), list) else [parsed.value()]
    has_numbers = any(isinstance(item, int | float) for item in values)  # type: ignore[union-attr]
    return quoted_form(override) if is_unquoted_text and has_numbers else override


def run_name(overrides: Sequence[str]) -> str:
    """Return a run's name: the overrides that can change a number, shortened."""
    parts = []
    for override in overrides:
        key, value = key_of(override), override.partition("=")[2].replace("'", "")
        if key.split(".")[0].split("/")[0] in (*INCIDENTAL, "hydra", "name"):
            continue
        short = key.removeprefix("families.").replace(".grid.", ".").replace(".estimator.", ".").removeprefix("data.")
        value = Path(value).name if key.endswith("path") else value
        parts.append(value if key in ("experiments", "data.path") else f"{short}={value}")
    return " ".join(parts)
