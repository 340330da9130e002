"""Watch the jobs that submitit has queued. Hydra's launcher gives up at the first that dies, and never cancels any."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

from selection.base.interrupts import before_forced_exit
from selection.config.hydra_adapter import job_returned


@contextmanager
def watching_queue(crashes: list[str]) -> Iterator[None]:
    """Let a job that dies fail alone, with its reason added to `crashes`. On leaving, cancel the jobs still queued."""
    import submitit

    queued: list[Any] = []

    class Queued:
        """A submitit job that gives an infinite error if it died, where it would raise."""

        def __init__(self, job: Any) -> None:
            self.job = job

        def results(self) -> Any:
            try:
                results = self.job.results()
            except submitit.core.utils.UncompletedJobError:
                crashes.append(f"job {self.job.job_id} died, or ran out of time or memory: see {self.job.paths.stderr}")
                results = [job_returned(math.inf)]
            queued.remove(self.job)
            return results

    class Executor(submitit.AutoExecutor):
        """An executor that keeps track of the jobs that it submits."""

        def map_array(self, *arguments: Any) -> Any:
            queued.extend(jobs := super().map_array(*arguments))
            return [Queued(job) for job in jobs]

    def cancel() -> None:
        for job in queued.copy():
            with suppress(OSError):
                job.cancel(check=False)

    try:
        with patch.object(submitit, "AutoExecutor", Executor), before_forced_exit(cancel):  # the launcher has no hook
            yield
    finally:
        cancel()
