"""Spread a sweep's jobs over worker processes on this machine, as many at once as the cores and the memory allow.

Each job gets an equal share of both. One that finds its share of memory too small says so before it fits anything.
From then on fewer jobs run at once, each with more cores for its folds.
"""

import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cloudpickle
import joblib
import pyarrow
import sklearn
from omegaconf import DictConfig

from selection.base.isolation import Worker, cause_of_death
from selection.base.progress import at_the_command_line
from selection.base.resources import PROCESS_BYTES, NeedsMemory, Share, cores_for, free_memory, within
from selection.config.hydra_adapter import hydra_state, job_returned, run_in_sweep, take_hydra_state
from selection.data.load import bytes_to_read
from selection.jobs.run import objective
from selection.jobs.sweep.jobs import JobLoader
from selection.jobs.sweep.ledger import Ledger, Report
from selection.jobs.sweep.task import Task

_TICK = 0.1  # seconds between looks at the clock

Lose = Callable[[int, list[str], str], None]  # takes the position and overrides of a job without a report, and why


@dataclass
class _Job:
    """A job that waits, or that a worker has."""

    position: int
    overrides: list[str]
    cores: int  # the most that its `n_jobs` allows
    memory: int  # the least bytes that it is known to need
    timeout: float | None
    started: float = 0.0

    @property
    def is_overdue(self) -> bool:
        return self.timeout is not None and time.monotonic() - self.started > self.timeout


@dataclass
class Pool:
    """A launcher for Hydra's sweeper. Its workers stay warm from one batch of jobs to the next."""

    loader: JobLoader
    master: DictConfig
    task: Task
    ledger: Ledger
    lose: Lose
    _memory: int = field(default_factory=lambda: free_memory())
    _idle: list[Worker] = field(default_factory=list)
    _running: dict[Future[Report], tuple[_Job, Worker]] = field(default_factory=dict)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[Any]:
        """Run a batch of jobs, and return each one's error as Hydra expects it."""
        batch = dict(enumerate(map(list, job_overrides), initial_job_idx))
        logging.getLogger("hydra").info(f"Launching {len(batch)} jobs locally")  # as Hydra's own launcher does
        waiting = deque(self._job(*each) for each in batch.items() if each[0] not in self.task.finished)
        at_once = min(len(waiting), self._cores(waiting))
        while waiting or self._running:
            if waiting:
                at_once = max(1, min(at_once, self._memory // waiting[0].memory))
            if waiting and len(self._running) < at_once:
                self._start(waiting.popleft(), at_once)
            else:
                waiting.extendleft(reversed(self._wait()))
        return [job_returned(objective(self.ledger.reports[at]["result"]), job) for at, job in batch.items()]

    def close(self) -> None:
        """End every worker."""
        while self._running:
            self._running.popitem()[1][1].kill()
        while self._idle:
            self._idle.pop().dismiss()

    def _job(self, position: int, overrides: list[str]) -> _Job:
        settings = self.loader.settings_of(self.master, overrides, position)
        if settings is None:  # its worker says what is wrong with it
            return _Job(position, overrides, sys.maxsize, PROCESS_BYTES, None)
        memory = PROCESS_BYTES + bytes_to_read(settings.data)
        return _Job(position, overrides, cores_for(settings.n_jobs), memory, settings.timeout)

    def _cores(self, jobs: Sequence[_Job]) -> int:
        """Return how many jobs the cores allow at once. With joblib's launcher, its own key says, if it is set."""
        if (named := self.master.hydra.launcher.get("n_jobs", -1)) != -1:
            return int(joblib.effective_n_jobs(named))
        return min([cores_for("auto"), *(job.cores for job in jobs)])

    def _start(self, job: _Job, at_once: int) -> None:
        share = Share(max(1, min(job.cores, cores_for("auto")) // at_once), self._memory // at_once, at_once == 1)
        config = cloudpickle.dumps(self.loader.load_sweep_config(self.master, job.overrides))
        worker = self._free_worker(at_once)
        shows_bar = share.is_alone and at_the_command_line.get()
        future = worker.submit(_work, self.task, config, job.position, share, shows_bar)
        job.started = time.monotonic()
        self._running[future] = job, worker

    def _free_worker(self, at_once: int) -> Worker:
        """Return an idle worker, after making up their number: of those that have died, or that are too many."""
        for worker in [each for each in self._idle if each.has_ended()]:
            self._idle.remove(worker)
            worker.kill()
        while len(self._idle) + len(self._running) > at_once:
            self._idle.pop().dismiss()
        while len(self._idle) + len(self._running) < at_once:
            self._idle.insert(0, Worker(partial(_take_settings, packed_settings())))
        return self._idle.pop()

    def _wait(self) -> list[_Job]:
        """Wait a moment, and account for the jobs that have ended. Return those that must wait for more memory."""
        wait(self._running, _TICK, FIRST_COMPLETED)
        returned = []
        for future, (job, worker) in list(self._running.items()):
            if not future.done() and worker.has_ended():
                worker.kill()  # what it started, so that its executor sees the death
            if not future.done() and not job.is_overdue:
                continue
            del self._running[future]
            if not future.done():
                worker.kill()
                self.lose(job.position, job.overrides, f"it ran for longer than timeout={job.timeout:g} seconds")
                continue
            self._idle.append(worker)
            try:
                self.ledger.take(future.result())
            except BrokenExecutor:
                self.lose(job.position, job.overrides, cause_of_death(self._idle.pop().kill()))
            except NeedsMemory as need:
                job.memory = need.args[0]
                returned.append(job)
        return returned


def packed_settings() -> bytes:
    """Return the libraries' settings in this process, for a worker. They may hold a script's functions and classes."""
    return bytes(cloudpickle.dumps((hydra_state(), sklearn.get_config())))


def _take_settings(packed: bytes) -> None:
    of_hydra, of_sklearn = cloudpickle.loads(packed)
    take_hydra_state(of_hydra)
    sklearn.set_config(**of_sklearn)


def _work(task: Task, config: bytes, position: int, share: Share, shows_bar: bool) -> Report:
    """Run one job in a worker."""
    at_the_command_line.set(shows_bar)
    pyarrow.set_cpu_count(share.cores)
    with within(share):
        report: Report | Exception = run_in_sweep(cloudpickle.loads(config), position, task.report)
    if isinstance(report, Exception):
        raise report
    return report
