"""Command-line overrides, made fit for Hydra's grammar."""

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

_TEXT_KEYS = {
    *("name", "tracking.uri", "dask", "data.path", "data.valid_path", "data.test_path", "data.target"),
    *("data.group", "data.sheet", "data.separator", "data.decimal", "data.date_format"),
    *("data.weight", "data.positive", "test.column", "test.value", "tracking.artifacts"),
}
LIST_KEYS = {"data.columns", "data.drop", "data.categorical", "data.na_values", "data.time", "features.keep"}


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), text) + "'"


def quoted_form(override: str) -> str:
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
    is_text = bare in _TEXT_KEYS | LIST_KEYS and not re.search("^['\"]|[\\[,] *['\"]", value)
    try:
        parsed = parse(override)
    except HydraException:
        # Commas could be meant as a sweep, so then the user must say which.
        if is_text and ("," not in value or value == "," or (bare in LIST_KEYS and value.count("[") == 1)):
            return quoted_form(override)
        raise SelectionError(
            f'Hydra cannot parse {override}. If the value is text, quote it inside: "{quoted_form(override)}"'
        ) from None
    if parsed.is_sweep_override():
        return override
    if key in (*GROUPS.values(), "experiments"):
        check_single(key, parsed.value())
    values = parsed.value() if isinstance(parsed.value(), list) else [parsed.value()]
    changed = any(isinstance(item, int | float) for item in values)  # type: ignore[union-attr]
    return quoted_form(override) if is_text and changed else override


def run_name(overrides: Sequence[str]) -> str:
    """The overrides that can change a number, in short."""
    parts = []
    for override in overrides:
        key, value = key_of(override), override.partition("=")[2].replace("'", "")
        if key.split(".")[0].split("/")[0] in (*INCIDENTAL, "hydra", "name"):
            continue
        short = key.removeprefix("families.").replace(".grid.", ".").replace(".estimator.", ".").removeprefix("data.")
        value = Path(value).name if key.endswith("path") else value
        parts.append(value if key in ("experiments", "data.path") else f"{short}={value}")
    return " ".join(parts)
