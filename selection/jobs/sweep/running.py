"""Hand a sweep's jobs to their launcher, and account for those whose process ends, which cannot do so themselves."""

from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hydra.errors import HydraException
from omegaconf import DictConfig

from selection.base.errors import SelectionError, counted, listing, notice
from selection.base.interrupts import before_forced_exit
from selection.base.processes import descendants, end_descendants
from selection.base.secrets import redact
from selection.config.hydra_adapter import run_sweep
from selection.config.hydra_settings import is_queued
from selection.config.overrides import normalise
from selection.jobs.sweep.jobs import JobLoader
from selection.jobs.sweep.ledger import Ledger, new_report
from selection.jobs.sweep.pool import Pool
from selection.jobs.sweep.queue import watching_queue
from selection.jobs.sweep.task import Task, job_name
from selection.tracking.faults import explained

if TYPE_CHECKING:
    from selection.tracking.store import Store


@dataclass
class Running:
    """A sweep whose jobs run."""

    loader: JobLoader
    master: DictConfig
    task: Task
    ledger: Ledger
    store: "Store | None"
    has_lost_a_job: bool = False

    def to_its_end(self, arguments: list[str], has_workers: bool) -> str | None:
        """Run the jobs. Return why the sweep broke off, or None."""
        earlier_processes = descendants()

        def clear_up(why: str = "Interrupted.") -> None:
            end_descendants(but=earlier_processes)
            for text in self._mark_runs("KILLED", why):
                notice(text)

        try:
            with before_forced_exit(clear_up), self._launcher(has_workers) as launcher:
                run_sweep(self.loader, self.master, self.task, arguments, launcher)
        except (KeyboardInterrupt, BrokenPipeError):
            clear_up()
            raise
        except HydraException:  # a wrong setting of Hydra's
            raise
        except Exception as error:
            clear_up("Its sweep broke off.")
            return redact(explained(error))
        return None

    def _launcher(self, has_workers: bool) -> AbstractContextManager[Pool | None]:
        """Return a context that gives our own launcher, or None for the config's."""
        if has_workers:
            return closing(Pool(self.loader, self.master, self.task, self.ledger, self._lose))
        return watching_queue(self.task.finished, self._lose) if is_queued(self.master) else nullcontext()

    def _lose(self, position: int, overrides: list[str], why: str) -> None:
        report = new_report(position, job_name(list(map(normalise, overrides)), self.task.swept), why)
        report["notices"] = self._mark_runs("FAILED", f"{why[0].upper()}{why[1:]}.", position)
        self.has_lost_a_job = True
        self.ledger.take(report)

    def _mark_runs(self, status: str, why: str, position: int | None = None) -> list[str]:
        """Mark the sweep's unfinished runs, or one job's. Return the notice that says so, if there were any."""
        if self.store:
            from selection.tracking.resuming import end_runs_of

            with suppress(SelectionError):
                if links := end_runs_of(self.store, self.task.sweep, status, why, position):
                    return [f"Marked {counted(len(links), 'run')} as {status}: {listing(links, 3)}"]
        return []
