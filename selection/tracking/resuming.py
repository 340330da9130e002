"""Start a job's run, unless it has finished before or another sweep is at work on it; and mark abandoned runs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import sleep
from typing import Any

from selection.base.errors import counted, log, notice
from selection.tracking import names, upload
from selection.tracking.processes import is_alive, is_here, this_process
from selection.tracking.record import Start
from selection.tracking.store import Store
from selection.tracking.stored import StoredRun

_SWEEPS_REMEMBERED = 100
_POLL = 0.5  # seconds
BEAT = 15.0  # seconds
_SILENCE = 4 * BEAT  # after which a run on another machine counts as abandoned


@dataclass(frozen=True)
class _Taken:
    by: str  # the run of another sweep


def begin(store: Store, experiment: str, start: Start, resuming_sweep: str | None) -> StoredRun | str:
    """The finished run that `resuming_sweep` takes over, or else the id of a new one."""
    started: list[str] = []
    awaited = None
    try:
        while True:
            with store.translating_errors("written"), store.lock():
                turn = _try_to_begin(store, experiment, start, resuming_sweep, started)
            if not isinstance(turn, _Taken):
                return turn
            if turn != awaited:
                log.info(f"Waiting for run {turn.by}, in which another sweep does the same job.")
            awaited = turn
            sleep(_POLL)
    except KeyboardInterrupt:  # which was held back until the run was made
        for run_id in started:
            store.abandon(run_id, "KILLED", "Interrupted.")
        raise


def _try_to_begin(
    store: Store, experiment: str, start: Start, sweep: str | None, started: list[str]
) -> StoredRun | str | _Taken:
    job = start["tags"][names.JOB_TAG]
    for abandoned in mark_abandoned(store, experiment, job if sweep else None):
        upload.discard_if_incomplete(upload.PENDING / abandoned)
    if sweep:
        # In this order, a run that finishes between the two questions is seen by one of them.
        other = at_work_on(store, experiment, job)
        if earlier := _finished(store, experiment, job, may_upload=not other):
            _join(earlier, sweep)
            return earlier
        if other:
            return _Taken(other)
    started.append(run_id := store.start(experiment, start))
    # A server has no lock, so two may have started. The later gives way.
    if sweep and (other := at_work_on(store, experiment, job, before=run_id)):
        store.abandon(started.pop(), "KILLED", f"Run {other} does the same job.")
        store.client.delete_run(run_id)
        return _Taken(other)
    return run_id


def _finished(store: Store, experiment: str, job: str, may_upload: bool) -> StoredRun | None:
    """The job's finished run, if there is one or a kept result makes one."""
    kept = [folder for folder in upload.pending() if upload.job_of(folder) == job] if may_upload else []
    runs = [StoredRun(store, run) for run in store.finished(names.JOB_TAG, job, experiment)]
    if whole := next((run for run in runs if run.is_whole()), None):
        for folder in kept:
            if folder.name == whole.id:
                upload.discard(folder)
        return whole
    if kept:
        run_id = upload.upload(store, kept.pop(), again=True)
        notice(f"Uploaded the result that was kept as run {run_id}.")
        return StoredRun.by_id(store, run_id)
    if runs:
        notice(f"Run {runs[0].id} did this job, but its artifacts are gone or out of reach. The job runs again.")
    return None


def _join(run: StoredRun, sweep: str) -> None:
    sweeps = dict.fromkeys([*run.run.data.tags.get(names.SWEEP_TAG, "").split(), sweep])
    run.store.log(run.id, tags={names.SWEEP_TAG: " ".join(list(sweeps)[-_SWEEPS_REMEMBERED:])})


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
