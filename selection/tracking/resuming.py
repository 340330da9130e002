"""Start a job's run, unless it has finished before or another sweep is about to finish it."""

from dataclasses import dataclass
from time import sleep

from selection.base.errors import log, notice
from selection.tracking import names, upload
from selection.tracking.record import Start
from selection.tracking.running import at_work_on, mark_abandoned
from selection.tracking.store import Store
from selection.tracking.stored import StoredRun

_SWEEPS_REMEMBERED = 100
_POLL = 0.5  # seconds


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
