"""Start a job's run, unless a sweep can reuse a finished one or wait for another sweep's; and mark abandoned runs.

`job` is a digest of the config, data and code, with which each run is tagged. A running run also has a heartbeat: a
tag with the time, which it keeps renewing. A "kept" result is one that is staged on disk, and not yet uploaded.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import sleep
from typing import Any

from mlflow.exceptions import MlflowException

from selection.base.errors import SelectionError, counted, listing, log, notice
from selection.tracking import names, upload
from selection.tracking.processes import is_alive, is_here, this_process
from selection.tracking.record import Start
from selection.tracking.store import Store
from selection.tracking.tracked import TrackedRun

_SWEEPS_REMEMBERED = 100
_POLL = 0.5  # seconds
BEAT = 15.0  # seconds between heartbeats
_SILENCE = 4 * BEAT  # after which a run on another machine counts as abandoned


@dataclass(frozen=True)
class _InProgress:
    """Another sweep is doing the same job."""

    by: str  # its run's id


def begin(store: Store, experiment: str, start: Start, resuming_sweep: str | None) -> TrackedRun | str:
    """Return the finished run that `resuming_sweep` can reuse, or else the id of a new run."""
    started: list[str] = []
    awaited = None
    try:
        while True:
            with store.translating_errors("written"), store.lock():
                attempt = _try_to_begin(store, experiment, start, resuming_sweep, started)
            if not isinstance(attempt, _InProgress):
                return attempt
            if attempt != awaited:
                log.info(f"Waiting for run {attempt.by}, which does the same job.")
            awaited = attempt
            sleep(_POLL)
    except KeyboardInterrupt:  # which was held back until the run was made
        for run_id in started:
            store.abandon(run_id, "KILLED", "Interrupted.")
        raise


def _try_to_begin(
    store: Store, experiment: str, start: Start, sweep: str | None, started: list[str]
) -> TrackedRun | str | _InProgress:
    job = start["tags"][names.JOB_TAG]
    running = mark_abandoned(store, experiment, job if sweep else None, start["tags"].get(names.SWEEP_TAG))
    if sweep:
        # In this order, a run that finishes between the two questions is seen by one of them.
        other = _other_run_of(job, running)
        if earlier := _finished(store, experiment, job, may_upload=not other):
            add_to_sweep(earlier, sweep)
            return earlier
        if other:
            return _InProgress(other)
    started.append(run_id := store.start(experiment, start))
    # A server has no lock, so two may have started. The later gives way.
    if sweep and not store.location.file and (other := _other_run_of(job, _running(store, experiment), run_id)):
        store.abandon(started.pop(), "KILLED", f"Run {other} does the same job.")
        with suppress(MlflowException):  # a server may let only an experiment's owner delete
            store.client.delete_run(run_id)
        return _InProgress(other)
    return run_id


def _finished(store: Store, experiment: str, job: str, may_upload: bool) -> TrackedRun | None:
    """Return the job's finished run, or None. With `may_upload`, a kept result is uploaded to make one."""
    kept = [folder for folder in upload.pending() if upload.job_of(folder) == job] if may_upload else []
    runs = [TrackedRun(store, run) for run in store.finished(names.JOB_TAG, job, experiment)]
    if complete := next((run for run in runs if run.is_complete()), None):
        for folder in kept:
            if folder.name == complete.id:
                upload.discard(folder)
        return complete
    if kept:
        run_id = upload.upload(store, kept.pop(), again=True)
        notice(f"Uploaded the result that was kept as run {run_id}.")
        return TrackedRun.by_id(store, run_id)
    if runs:
        notice(f"Run {runs[0].id} did this job, but its artifacts are gone or out of reach. The job runs again.")
    return None


def finished_by_request(store: Store, name: str) -> dict[str, list[TrackedRun]]:
    """Return the finished runs of the experiment of this name, newest first, by the key of what was asked for."""
    with store.translating_errors("read"):
        experiment = store.client.get_experiment_by_name(name)
    if experiment is None or experiment.lifecycle_stage != "active":
        return {}
    mark_abandoned(store, experiment.experiment_id)
    by_request: dict[str, list[TrackedRun]] = {}
    for run in store.finished_in(experiment.experiment_id):
        request = run.data.tags.get(names.REQUEST_TAG)
        if request and not (upload.PENDING / run.info.run_id).exists():  # `begin` sees to what is left on disk
            with suppress(SelectionError):  # it is of a newer release
                by_request.setdefault(request, []).append(TrackedRun(store, run))
    return by_request


def add_to_sweep(run: TrackedRun, sweep: str) -> None:
    sweeps = dict.fromkeys([*run.run.data.tags.get(names.SWEEP_TAG, "").split(), sweep])
    with run.store.translating_errors("written"):
        try:
            run.store.client.set_tag(run.id, names.SWEEP_TAG, " ".join(list(sweeps)[-_SWEEPS_REMEMBERED:]))
        except MlflowException as error:
            if error.error_code != "PERMISSION_DENIED":
                raise
            notice(f"Your account may not add run {run.id} to this sweep, so compare it by its id.")


def _running(store: Store, experiment: str) -> list[Any]:
    return store.search([experiment], f"attributes.status = 'RUNNING' and {names.OUR_RUNS}")


def _has_heartbeat(run: Any) -> bool:
    last = float(run.data.tags.get(names.ALIVE_TAG) or run.info.start_time / 1000)
    return time.time() - last < _SILENCE


def mark_abandoned(store: Store, experiment: str, job: str | None = None, sweep: str | None = None) -> list[Any]:
    """Mark runs whose process is gone as killed, and return the others that are running.

    Another machine's run is marked only if its heartbeat has stopped, and it is a run of `job`. Those of other jobs
    of `sweep` are left to the process that runs it, which knows why they ended.
    """
    running, gone = _running(store, experiment), []
    for run in running:
        process = run.data.tags.get(names.PROCESS_TAG, "")
        is_same_job = job is not None and run.data.tags.get(names.JOB_TAG) == job
        if sweep and run.data.tags.get(names.SWEEP_TAG) == sweep and not is_same_job:
            continue
        if not is_alive(process) if is_here(process) else (is_same_job and not _has_heartbeat(run)):
            gone.append(run)
    if links := _end(store, gone, "KILLED", "Its process ended before the run finished."):
        notice(
            f"Marked {counted(len(links), 'unfinished run')} of a process that is gone as KILLED: {listing(links, 3)}"
        )
    return [run for run in running if run not in gone]


def end_runs_of(store: Store, sweep: str, status: str, why: str, position: int | None = None) -> list[str]:
    """Give this status to all the sweep's unfinished runs, or to one job's, on any machine. Return their links."""
    experiments = [each.experiment_id for each in store.experiments()]
    place = f"{sweep} {'%' if position is None else position}"
    runs = store.search(experiments, f"attributes.status = 'RUNNING' and tags.`{names.PLACE_TAG}` LIKE '{place}'")
    return _end(store, runs, status, why)


def _end(store: Store, runs: list[Any], status: str, why: str) -> list[str]:
    """Mark the runs, remove what they had half written, and return the links to those that could be marked."""
    links = []
    for run in runs:
        if link := store.abandon(run.info.run_id, status, why):
            upload.discard_if_incomplete(upload.PENDING / run.info.run_id)
            links.append(link)
    return links


def _other_run_of(job: str, running: list[Any], before: str | None = None) -> str | None:
    """Return the id of another process's live run of `job`. With `before`, only one that began before that run."""
    runs = [run for run in running if run.data.tags.get(names.JOB_TAG) == job]
    for run in sorted(runs, key=lambda run: (run.info.start_time, run.info.run_id)):
        if run.info.run_id == before:
            break
        if run.data.tags.get(names.PROCESS_TAG) != this_process() and _has_heartbeat(run):
            return str(run.info.run_id)
    return None


@contextmanager
def heartbeat(store: Store, run_id: str) -> Iterator[None]:
    """Keep renewing a tag while the block runs, to show other machines that the run goes on."""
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
