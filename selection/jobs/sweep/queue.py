"""Watch the jobs that submitit has queued. Hydra's launcher gives up at the first that dies, and never cancels any."""

import math
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any
from unittest.mock import patch

from omegaconf import DictConfig

from selection.base.interrupts import before_forced_exit
from selection.base.paths import shown
from selection.base.processes import MARK
from selection.config.hydra_adapter import job_returned
from selection.jobs.sweep.pool import Lose
from selection.jobs.sweep.task import Task

_BY_STATE = {  # SLURM's
    "CANCELLED": "it was cancelled",
    "TIMEOUT": "it ran for longer than hydra.launcher.timeout_min",
    "OUT_OF_MEMORY": "it needed more memory than hydra.launcher.mem_gb",
}


class QueuedTask(Task):
    """A job under submitit, which is warned by a signal before its time is up.

    submitit's handler raises an error wherever the job then is. Inside a fit, that would pass for the fit's failure.
    """

    def __call__(self, config: DictConfig) -> float:
        import submitit

        warning = signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"]
        requeue: Any = signal.getsignal(warning)

        def go_on_unless_requeued(*caught: Any) -> None:
            try:
                with suppress(submitit.core.utils.UncompletedJobError):
                    requeue(*caught)
            except SystemExit:
                os._exit(1)

        signal.signal(warning, go_on_unless_requeued)
        return super().__call__(config)


@contextmanager
def watching_queue(finished: dict[int, float], lose: Lose) -> Iterator[None]:
    """Queue only the jobs that are not `finished`, and let one that dies fail alone. On leaving, cancel the rest."""
    import submitit

    queued: dict[int, Any] = {}  # by position

    class Awaited:
        """One job, as the launcher asks for its result. If it died, that is an infinite error."""

        def __init__(self, position: int, overrides: list[str]) -> None:
            self.position, self.overrides = position, overrides

        def results(self) -> Any:
            if self.position in finished:
                return [job_returned(finished[self.position], self.overrides)]
            outcome = _outcome(queued[self.position])
            del queued[self.position]
            if isinstance(outcome, str):
                lose(self.position, self.overrides, outcome)
                return [job_returned(math.inf, self.overrides)]
            return outcome

    class Executor(submitit.AutoExecutor):
        """An executor that keeps track of the jobs that it submits."""

        def map_array(self, launcher: Any, *columns: Any) -> Any:
            overrides, _, positions, *_ = columns  # of the launcher's arguments
            to_do = {at: row for at, *row in zip(positions, *columns, strict=True) if at not in finished}
            if to_do:
                with _unmarked() if self.cluster == "slurm" else nullcontext():
                    jobs = super().map_array(launcher, *zip(*to_do.values(), strict=True))
                queued.update(zip(to_do, jobs, strict=True))
            return list(map(Awaited, positions, overrides))

    def cancel() -> None:
        jobs = list(queued.values())
        with suppress(OSError):
            if jobs and isinstance(jobs[0], submitit.SlurmJob):
                _cancel_on_slurm({job.job_id.partition("_")[0] for job in jobs})
            else:
                for job in jobs:
                    job.cancel(check=False)

    try:
        with patch.object(submitit, "AutoExecutor", Executor), before_forced_exit(cancel):  # the launcher has no hook
            yield
    finally:
        cancel()


def _cancel_on_slurm(arrays: set[str]) -> None:
    """Cancel these arrays of jobs. Those that run get SIGHUP, as they ignore SIGTERM and would go on for 30 seconds."""
    for options in (["--state=PENDING"], ["--state=RUNNING", "--signal=HUP"], []):
        subprocess.run(["scancel", *options, *arrays], stderr=subprocess.DEVNULL, check=False)


def _unmarked() -> Any:
    """Return a context whose processes may outlive this one: a cluster's jobs are its own to end."""
    return patch.dict(os.environ, {name: value for name, value in os.environ.items() if MARK not in name}, clear=True)


def _outcome(job: Any) -> list[Any] | str:
    """Wait for a job, and return its results; or why it has none."""
    from submitit.core.utils import UncompletedJobError

    job.wait()
    # submitit would wait a quarter of a minute for each result that cannot come.
    if not job.paths.result_pickle.exists() and (cause := _BY_STATE.get(job.state.partition(" ")[0].rstrip("+"))):
        return cause
    try:
        return list(job.results())
    except UncompletedJobError:
        return f"it died, or ran out of time or memory: see {shown(job.paths.stderr)}"
