"""Run one job of a sweep, post its report to the ledger (the list of all reports), and return its error to Hydra."""

from contextlib import chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path

from omegaconf import DictConfig

from selection.base.errors import SelectionError, one_line
from selection.base.resources import NeedsMemory
from selection.base.secrets import redact
from selection.config.compose import plain
from selection.config.folders import SearchPath
from selection.config.hydra_adapter import JobFailed, current_job, job_overrides, parse
from selection.config.overrides import key_of, run_name
from selection.config.validate import validate
from selection.jobs.provenance import note_imported_code
from selection.jobs.run import Job, execute, objective
from selection.jobs.sweep.ledger import Report, add_outcome, is_here, looks_of, new_report, post, variation_in
from selection.report.terminal.console import notices_into
from selection.tracking.names import PLACE_TAG


@dataclass(frozen=True)
class Task:
    """The function that a launcher calls with each job's config, perhaps on another machine."""

    sweep: str  # its id
    ledger: Path  # its folder
    home: Path  # the working folder of the launch
    path: SearchPath
    swept: list[str]  # the keys that the sweep varies
    finished: dict[int, float]  # by position: the errors of the jobs that have finished before, and are reported

    def __call__(self, config: DictConfig) -> float:
        if (position := int(current_job().job.num)) in self.finished:
            return self.finished[position]
        report = self.report(config)
        post(report, self.ledger)
        if report["result"] is None:
            raise JobFailed(report["failure"])
        return objective(report["result"])

    def report(self, config: DictConfig) -> Report:
        """Run the job, and return its report."""
        hydra = current_job()
        position, name = int(hydra.job.num), job_name(job_overrides(), self.swept)
        report, looks = new_report(position, name), looks_of(self.ledger, position)
        # Another process may have no terminal, so its notices go back with its report.
        notices = nullcontext() if is_here(self.ledger) else notices_into(report["notices"])
        with chdir(self.home), self.path.in_use(), notices:
            try:
                settings = validate(plain(config))
                note_imported_code(settings)
                tags = {PLACE_TAG: f"{self.sweep} {position}"}
                job = Job(settings, name, self.sweep, tags, variables=dict(hydra.job.env_set), looks=looks)
                outcome = execute(job, lambda outcome: add_outcome(report, outcome, settings))
                report["failure"], report["variation"] = outcome.unstored, variation_in(outcome)
            except NeedsMemory:
                raise
            except Exception as error:
                report["failure"] = redact(str(error) if isinstance(error, SelectionError) else one_line(error))
        return report


def job_name(overrides: list[str], swept: list[str]) -> str:
    """Return a job's name, made of the overrides that the sweep varies, or of all if it varies none."""
    varied = [override for override in overrides if key_of(override) in swept]
    of_hydra = [
        override.lstrip("+").removeprefix("hydra.") for override in varied if parse(override).is_hydra_override()
    ]
    return " ".join([run_name(varied or overrides), *of_hydra]).strip()
