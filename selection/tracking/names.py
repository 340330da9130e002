"""The names that a run has in MLflow. They are public, and docs/tracking.md lists them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

FORMAT_TAG = "selection.format"
JOB_TAG = "selection.job"
SWEEP_TAG = "selection.sweep"
PROCESS_TAG = "selection.process"
TEST_TAG = "selection.test_rows"
REPRODUCES_TAG = "selection.reproduces"
ERROR_TAG = "selection.error"
PARENT_TAG = "mlflow.parentRunId"

_LONGEST_VALUE = 5_000


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def setting_params(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A group's option goes by the group's name, as on the command line."""
    renamed = {f"{group}.name": group for group in ("cv", "outer", "features")}
    flat = {renamed.get(key, key): value for key, value in flattened(settings)}
    return flat | {"families": list(settings["families"])}


def storable(values: Mapping[str, Any]) -> dict[str, str]:
    """Keys with only the characters that MLflow takes, and values that it will not cut in silence."""
    texts = {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in values.items()
    }
    return {
        re.sub(r"[^\w .-]|^\.", "_", key)[:250]: text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
        for key, text in texts.items()
    }
