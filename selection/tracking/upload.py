"""Send a run that is staged on disk to the MLflow store. Doing so twice leaves the same run.

A staged run is a folder with `artifacts/` and `record.json`, which is written last and so marks it complete.
It waits, normally under `PENDING`, until it is uploaded; messages call it a "kept result".
"""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, LoggedModelOutput, Metric
from mlflow.exceptions import MlflowException

from selection.base.errors import SelectionError, notice
from selection.core.result import FORMAT
from selection.report.text import SHORT_ID
from selection.tracking import names, pages
from selection.tracking.artifact_places import repoint
from selection.tracking.children import log_children
from selection.tracking.record import Input, Record
from selection.tracking.store import Store, origin_tags

PENDING = Path(".selection/pending")
_MODEL_METRICS = re.compile(r"estimate.*|(cv|nested|test|baseline)_error|metric/.*")


def pending() -> list[Path]:
    return sorted(file.parent for file in PENDING.glob("*/record.json"))


def read_record(folder: Path) -> Record:
    try:
        record: Record = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    except (OSError, ValueError):
        raise SelectionError(f"{folder} holds no kept result. They are folders under {PENDING}.") from None
    if record["format"] > FORMAT:
        raise SelectionError(f"{folder} was written by a newer version of selection. Upgrade to upload it.")
    return record


def job_of(folder: Path) -> str | None:
    """Return the staged run's job tag: the digest of its config, data and code."""
    try:
        return str(read_record(folder)["start"]["tags"][names.JOB_TAG])
    except SelectionError:  # another job has just uploaded and removed it
        return None


def upload(store: Store, folder: Path, again: bool = False) -> str:
    """Upload the folder, remove it, and return the run's id.

    With `again`, complete what an earlier try has left. Nothing is deleted, as a server may not let this user.
    """
    record = read_record(folder)
    with store.translating_errors("written"):
        run = _existing(store, record["run_id"])
        if run is None:
            run = _restart(store, record, folder)
            record = read_record(folder)
        run_id, experiment = str(run.info.run_id), run.info.experiment_id
        store.client.log_artifacts(run_id, str(folder / "artifacts"))
        tags = record["tags"]
        tags[names.DESCRIPTION_TAG] = pages.finished(tags[names.DESCRIPTION_TAG], store.location, experiment, run_id)
        store.log(run_id, record["params"], record["metrics"], tags, record["time"])
        _log_inputs(store, run_id, record.get("inputs", []))
        log_children(store, run, record, store.children(experiment, run_id) if again else [])
        if "model" in record and (folder / "artifacts/model/MLmodel").exists() and store.has_logged_models:
            with _if_the_server_has_models(store):
                _log_winner(store, run, record, folder / "artifacts/model", again)
        if names.ERROR_TAG in run.data.tags:
            store.client.delete_tag(run_id, names.ERROR_TAG)
        store.client.set_terminated(run_id, "FINISHED")  # last: only a whole run is finished
    discard(folder)
    return run_id


def _log_inputs(store: Store, run_id: str, inputs: list[Input]) -> None:
    datasets = [
        DatasetInput(
            Dataset(each["name"][: names.LONGEST_NAME], each["digest"], "local", json.dumps({"uri": each["uri"]})),
            [InputTag("mlflow.data.context", each["use"])],
        )
        for each in inputs
    ]
    # MLflow looks for the data set and then inserts it, which fails if another job has just done so. Then it is found.
    with suppress(MlflowException):
        store.client.log_inputs(run_id, datasets)
        return
    store.client.log_inputs(run_id, datasets)


def discard(folder: Path) -> None:
    (folder / "record.json").unlink(missing_ok=True)  # first, so that a kill cannot leave half a result
    shutil.rmtree(folder, ignore_errors=True)


def discard_if_incomplete(folder: Path) -> None:
    if not (folder / "record.json").exists():
        discard(folder)


def _existing(store: Store, run_id: str) -> Any:
    """Return the store's run of this id, restored if it was deleted; or None."""
    run = store.run(run_id)
    if run and run.info.lifecycle_stage != "active":
        if (experiment := store.client.get_experiment(run.info.experiment_id)).lifecycle_stage != "active":
            raise SelectionError(f"The experiment {experiment.name!r} was deleted meanwhile. Restore it in MLflow.")
        store.client.restore_run(run_id)
        notice(f"Run {run_id} was deleted before it had finished. It is restored, to hold its result.")
    return run


def _restart(store: Store, record: Record, folder: Path) -> Any:
    """Start a new run for a result that this store does not know, and put its id into the staged files."""
    start = record["start"]
    start["tags"].setdefault(names.FORMAT_TAG, str(record["format"]))  # an earlier release may have staged it
    run_id = store.start(store.experiment(start["experiment"], start.get("artifacts")), start)
    notice(f"This store has no run {record['run_id']}, so its result is stored as run {run_id}.")
    for name in ("artifacts/result.json", "artifacts/summary.md", "artifacts/report.html", "record.json"):
        if (file := folder / name).exists():
            file.write_bytes(file.read_bytes().replace(record["run_id"].encode(), run_id.encode()))
    return store.client.get_run(run_id)


@contextmanager
def _if_the_server_has_models(store: Store) -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        if error.error_code != "ENDPOINT_NOT_FOUND":
            raise
        store.has_logged_models = False
        notice(
            "This server is older than MLflow 3, and has no Models tab. "
            "The final model is among the run's artifacts, as runs:/RUN_ID/model."
        )


def _log_winner(store: Store, run: Any, record: Record, folder: Path, again: bool) -> None:
    """Log the final model in `folder` as an MLflow model. With `again`, complete one that an earlier try began."""
    client, run_id, experiment = store.client, run.info.run_id, run.info.experiment_id
    begun = client.search_logged_models([experiment], f"source_run_id = '{run_id}'") if again else []
    family = re.sub(r"[^\w-]", "_", record["model"])[:100]  # MLflow refuses some marks
    params = names.storable({key: value for key, value in record["params"].items() if key.startswith("best.")})
    shared = {key: value for key, value in record["tags"].items() if key in (names.COMMIT_TAG, names.DESCRIPTION_TAG)}
    tags = origin_tags() | names.storable(shared)
    name = f"{family}-{run_id[:SHORT_ID]}"
    model = begun[0] if begun else client.create_logged_model(experiment, name, run_id, tags, params)
    model_id, beside_run = model.model_id, run.info.artifact_uri.rsplit("/", 2)[0]
    if store.location.is_database and not model.artifact_location.startswith(f"{beside_run}/"):
        repoint(store.location, "logged_models", model_id, f"{beside_run}/models/{model_id}/artifacts")
    client.log_model_artifacts(model_id, str(folder))
    if not (run.outputs and run.outputs.model_outputs):
        client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    metrics = [
        Metric(key, value, record["time"], 0, model_id=model_id)
        for key, value in record["metrics"].items()
        if _MODEL_METRICS.fullmatch(key) and value is not None
    ]
    client.log_batch(run_id, metrics)
    client.finalize_logged_model(model_id, "READY")
