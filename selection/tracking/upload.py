"""Send a staged run to the store. Doing so twice leaves the same run."""

import json
import shutil
from pathlib import Path
from typing import Any

from mlflow.exceptions import MlflowException

from selection.base.errors import SelectionError
from selection.core.result import FORMAT
from selection.tracking import names
from selection.tracking.record import Record
from selection.tracking.store import Store

PENDING = Path(".selection/pending")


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
    try:
        return str(read_record(folder)["start"]["tags"][names.JOB_TAG])
    except SelectionError:  # another job has just uploaded and removed it
        return None


def upload(store: Store, folder: Path, again: bool = False) -> str:
    """Returns the run's id, and removes the folder. `again` allows for an earlier try, or another store."""
    record = read_record(folder)
    with store.translating_errors("written"):
        run = _existing(store, record["run_id"])
        if run is None:
            run = _restart(store, record, folder)
            record = read_record(folder)
        run_id, experiment = str(run.info.run_id), run.info.experiment_id
        for child in store.children(experiment, run_id) if again else ():
            store.client.delete_run(child.info.run_id)
        store.client.log_artifacts(run_id, str(folder / "artifacts"))
        store.log(run_id, record["params"], record["metrics"], record["tags"], record["time"])
        for child in record["children"]:
            tags = {names.PARENT_TAG: run_id} | ({names.ERROR_TAG: child["failure"]} if child["failure"] else {})
            child_id = store.client.create_run(
                experiment, run_name=child["name"][: names.LONGEST_NAME], tags=tags
            ).info.run_id
            store.log(child_id, child["params"], child["metrics"], at=record["time"])
            store.client.set_terminated(child_id, "FAILED" if child["failure"] else "FINISHED")
        if names.ERROR_TAG in run.data.tags:
            store.client.delete_tag(run_id, names.ERROR_TAG)
        store.client.set_terminated(run_id, "FINISHED")  # last: only a whole run is finished
    discard(folder)
    return run_id


def discard(folder: Path) -> None:
    (folder / "record.json").unlink(missing_ok=True)  # first, so that a kill cannot leave half a result
    shutil.rmtree(folder, ignore_errors=True)


def discard_if_incomplete(folder: Path) -> None:
    if not (folder / "record.json").exists():
        discard(folder)


def _existing(store: Store, run_id: str) -> Any:
    try:
        run = store.client.get_run(run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run if run.info.lifecycle_stage == "active" else None


def _restart(store: Store, record: Record, folder: Path) -> Any:
    start = record["start"]
    run_id = store.start(store.experiment(start["experiment"]), start["name"], start["params"], start["tags"])
    for name in ("artifacts/result.json", "artifacts/summary.md", "record.json"):
        (folder / name).write_bytes((folder / name).read_bytes().replace(record["run_id"].encode(), run_id.encode()))
    return store.client.get_run(run_id)
