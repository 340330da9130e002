"""Watch the jobs that submitit has queued. Hydra's launcher gives up at the first that dies, and never cancels any."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

from selection.base.interrupts import before_forced_exit
from selection.base.paths import shown
from selection.base.processes import MARK
from selection.config.hydra_adapter import job_returned
from selection.jobs.sweep.pool import Lose

_BY_STATE = {  # SLURM's
    "CANCELLED": "it was cancelled",
    "TIMEOUT": "it ran for longer than hydra.launcher.timeout_min",
    "OUT_OF_MEMORY": "it needed more memory than hydra.launcher.mem_gb",
}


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
            job = queued[self.position]
            try:
                results = job.results()
            except (submitit.core.utils.UncompletedJobError, submitit.core.utils.FailedJobError):
                lose(self.position, self.overrides, _cause_of_death(job))
                results = [job_returned(math.inf, self.overrides)]
            del queued[self.position]
            return results

    class Executor(submitit.AutoExecutor):
        """An executor that keeps track of the jobs that it submits."""

        def map_array(self, launcher: Any, *columns: Any) -> Any:
            overrides, _, positions, *_ = columns  # of the launcher's arguments
            to_do = {at: row for at, *row in zip(positions, *columns, strict=True) if at not in finished}
            if to_do:
                with _unmarked() if self.cluster == "slurm" else patch.dict(os.environ):
                    jobs = super().map_array(launcher, *zip(*to_do.values(), strict=True))
                queued.update(zip(to_do, jobs, strict=True))
            return list(map(Awaited, positions, overrides))

    def cancel() -> None:
        for job in list(queued.values()):
            with suppress(OSError):
                job.cancel(check=False)

    try:
        with patch.object(submitit, "AutoExecutor", Executor), before_forced_exit(cancel):  # the launcher has no hook
            yield
    finally:
        cancel()


def _unmarked() -> Any:
    """Return a context whose processes may outlive this one: a cluster's jobs are its own to end."""
    return patch.dict(os.environ, {name: value for name, value in os.environ.items() if MARK not in name}, clear=True)


def _cause_of_death(job: Any) -> str:
    state = job.state.partition(" ")[0]  # as in "CANCELLED by 1000"
    log = f": see {shown(job.paths.stderr)}" if job.paths.stderr.exists() else ""
    return _BY_STATE.get(state, f"it died, or ran out of time or memory{log}")
