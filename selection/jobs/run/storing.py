"""Stage a result on disk and upload it; or mark its run, and say why it is not stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from selection.base.errors import SelectionError, notice, one_line
from selection.base.interrupts import before_forced_exit
from selection.base.paths import new_folder
from selection.core.result import Result
from selection.report.text import SHORT_ID
from selection.tracking import record
from selection.tracking.faults import explained

if TYPE_CHECKING:
    from selection.tracking.store import Store


@contextmanager
def abandoning_on_error(store: "Store", run_id: str) -> Iterator[None]:
    """Mark the run as killed or failed, if the block is interrupted or fails."""
    from selection.tracking import upload

    try:
        with before_forced_exit(partial(_abandon, store, run_id, "KILLED", "Interrupted.")):
            yield
    except BaseException as error:
        status, why = (
            ("KILLED", "Interrupted.") if isinstance(error, KeyboardInterrupt) else ("FAILED", one_line(error))
        )
        _abandon(store, run_id, status, why)
        upload.discard_if_incomplete(upload.PENDING / run_id)
        raise


def store_result(
    store: "Store",
    uri: str | None,
    result: Result,
    fold_errors: list[np.ndarray],
    start: record.Start,
    write_artifacts: Callable[[Path], None],
) -> str | None:
    """Write the run to disk, and upload it. Return why that failed, or None. `uri` is the store, if it was named."""
    from selection.tracking import upload

    run_id = str(result["run_id"])
    folder = upload.PENDING / run_id
    try:
        folder = new_folder(folder)
        write_artifacts(folder / "artifacts")
        record.stage(result, fold_errors, start, folder)
    except OSError as error:
        upload.discard(folder)  # first, as marking the run needs room on the disk
        why = f"The result is printed, but run {run_id} could not be written to {folder}: {explained(error)}"
        _abandon(store, run_id, "FAILED", why)
        return why
    try:
        upload.upload(store, folder)
    except SelectionError as error:
        command = "selection upload" if folder.parent == upload.PENDING else f"selection upload {folder}"
        if uri:
            command += f" tracking.uri={store.location}"
        next_step = f"The result is kept in {folder}. Send it later with: {command}"
        _abandon(store, run_id, "FAILED", str(error), next_step)
        return f"{error}\n{next_step}"
    return None


def _abandon(store: "Store", run_id: str, status: str, why: str, next_step: str | None = None) -> None:
    if link := store.abandon(run_id, status, why, next_step):
        notice(f"Run {run_id[:SHORT_ID]} is marked {status}: {link}")
