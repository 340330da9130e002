"""The names of a run's tags and params in MLflow. They are public, and docs/runs.md lists them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from selection.config.keys import INCIDENTAL

FORMAT_TAG = "selection.format"
JOB_TAG = "selection.job"  # a digest of the config, data and code
REQUEST_TAG = "selection.request"  # a digest of the config as it was given, and of the code
SWEEP_TAG = "selection.sweep"  # the ids of the sweeps that made or reused the run
PLACE_TAG = "selection.place"  # the id of the sweep that made the run, and the job's position in it
PROCESS_TAG = "selection.process"
ALIVE_TAG = "selection.alive"  # the time of the last heartbeat
TEST_TAG = "selection.test_rows"  # their hash
REPRODUCES_TAG = "selection.reproduces"
EVALUATES_TAG = "selection.evaluates"  # on an evaluation: the run whose winner it scored
MATCHES_TAG = "selection.matches"
DATA_TAG = "selection.data"
DATA_HASH_TAG = "selection.data_hash"
METRICS_TAG = "selection.metrics"
VERSION_TAG = "selection.version"
ERROR_TAG = "selection.error"
WINNER_TAG = "selection.winner"
COMPARABLE_TAG = "selection.comparable"  # the same for runs with the same data and loss
EXPORTED_TAG = "selection.exported_from"  # on a run that came from a file: the id that it had
# What the terminal shows, as text. MLflow's table cuts a long number at its end, exponent and all.
CV_TEXT_TAG = "selection.cv"
NESTED_TEXT_TAG = "selection.nested"
ESTIMATE_TEXT_TAG = "selection.estimate"
BASELINE_TEXT_TAG = "selection.baseline"
BEST_TEXT_TAG = "selection.best"
PROCEDURE_TEXT_TAG = "selection.procedure"
USER_TAG = "mlflow.user"
PARENT_TAG = "mlflow.parentRunId"
COMMIT_TAG = "mlflow.source.git.commit"
DESCRIPTION_TAG = "mlflow.note.content"

PROCEDURE_METRIC = "procedure_error"  # what ranks a run: its estimate, or the mean over its sweep's seeds

OUR_RUNS = f"tags.`{FORMAT_TAG}` != ''"  # a search filter, which leaves out child runs

LONGEST_NAME = 250  # of a run, or of a key
_LONGEST_VALUE = 5_000


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value


def setting_params(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that can change a number, by dotted keys. `cv.name` becomes `cv`, as on the command line."""
    renamed = {f"{group}.name": group for group in ("cv", "outer", "features")}
    relevant = {key: value for key, value in settings.items() if key not in INCIDENTAL}
    flat = {renamed.get(key, key): value for key, value in flattened(relevant)}
    return flat | {"families": list(settings["families"])}


def storable(values: Mapping[str, Any]) -> dict[str, str]:
    """Return the values as text, cut visibly where too long, under keys with only the characters that MLflow takes."""
    texts = {
        key: ", ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in values.items()
    }
    return {
        storable_key(key): text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
        for key, text in texts.items()
    }


def storable_key(key: str) -> str:
    return re.sub(r"[^\w .-]|^\.", "_", key)[:LONGEST_NAME]
