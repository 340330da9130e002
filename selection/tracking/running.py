"""Runs that have not finished: which are abandoned, and which another sweep is at work on."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from selection.base.errors import counted, notice
from selection.tracking import names
from selection.tracking.processes import is_alive, is_here, this_process
from selection.tracking.store import Store

BEAT = 15.0  # seconds
_SILENCE = 4 * BEAT  # after which a run on another machine counts as abandoned


def _running(store: Store, experiment: str) -> list[Any]:
    return store.search([experiment], f"attributes.status = 'RUNNING' and tags.`{names.FORMAT_TAG}` != ''")


def _is_beating(run: Any) -> bool:
    last = float(run.data.tags.get(names.ALIVE_TAG) or run.info.start_time / 1000)
    return time.time() - last < _SILENCE


def mark_abandoned(store: Store, experiment: str, job: str | None = None) -> list[str]:
    """Mark runs whose process is gone. Another machine's is marked only if it is silent, and its `job` met again."""
    marked = []
    for run in _running(store, experiment):
        process = run.data.tags.get(names.PROCESS_TAG, "")
        is_met_again = job is not None and run.data.tags.get(names.JOB_TAG) == job
        if not is_alive(process) if is_here(process) else is_met_again and not _is_beating(run):
            store.abandon(run.info.run_id, "KILLED", "Its process ended before the run finished.")
            marked.append(run.info.run_id)
    if marked:
        notice(f"Marked {counted(len(marked), 'unfinished run')} of a process that is gone as KILLED.")
    return marked


def at_work_on(store: Store, experiment: str, job: str, before: str | None = None) -> str | None:
    """The run of another process that is computing `job`. With `before`, only one that began before that run."""
    runs = [run for run in _running(store, experiment) if run.data.tags.get(names.JOB_TAG) == job]
    for run in sorted(runs, key=lambda run: (run.info.start_time, run.info.run_id)):
        if run.info.run_id == before:
            break
        if run.data.tags.get(names.PROCESS_TAG) != this_process() and _is_beating(run):
            return str(run.info.run_id)
    return None


@contextmanager
def beating(store: Store, run_id: str) -> Iterator[None]:
    """Show other machines that the run goes on."""
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(BEAT):
            with suppress(Exception):  # a store that is down is reported at the upload
                store.client.set_tag(run_id, names.ALIVE_TAG, f"{time.time():.0f}")

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
