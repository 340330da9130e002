"""Run one job of a sweep, post its report to the ledger (the list of all reports), and return its error to Hydra."""

import math
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path

from omegaconf import DictConfig

from selection.base.errors import SelectionError, one_line
from selection.base.secrets import redact
from selection.config.compose import plain
from selection.config.folders import SearchPath
from selection.config.hydra_adapter import JobFailed, current_job, job_overrides, parse
from selection.config.overrides import key_of, run_name
from selection.config.validate import validate
from selection.core.json_values import as_json
from selection.core.result import DryRun, Result
from selection.jobs.run import Job, Outcome, execute
from selection.jobs.sweep.ledger import Report, is_here, post
from selection.report.compare.ranking import comparable_error
from selection.report.terminal.console import notices_into
from selection.tracking.names import setting_params


def objective(result: Result | DryRun | None) -> float:
    """Return the error that a sweeper may minimise: the nested one or else the CV error, and never the test error."""
    return comparable_error(result) if result and "best" in result else math.inf


@dataclass(frozen=True)
class Task:
    """The function that a launcher calls with each job's config, perhaps on another machine."""

    sweep: str  # its id
    ledger: Path  # its folder
    home: Path  # the working folder of the launch
    path: SearchPath
    swept: list[str]  # the keys that the sweep varies

    def __call__(self, config: DictConfig) -> float:
        hydra = current_job()
        name = job_name(job_overrides(), self.swept)
        report = Report(
            position=int(hydra.job.num),
            name=name,
            settings={},
            result=None,
            skipped=False,
            text=None,
            failure=None,
            notices=[],
        )

        def record(outcome: Outcome) -> None:
            report.update({"result": outcome.result, "skipped": outcome.skipped})
            if settings.format == "json" or settings.dry_run or settings.verbose:
                report["text"] = outcome.text(settings)

        # Another process may have no terminal, so its notices go back with its report.
        notices = nullcontext() if is_here(self.ledger) else notices_into(report["notices"])
        with chdir(self.home), self.path.in_use(), notices:
            try:
                settings = validate(plain(config))
                report["settings"] = as_json(setting_params(settings.model_dump()))
                job = Job(settings, name, self.sweep, variables=dict(hydra.job.env_set))
                report["failure"] = execute(job, record).unstored
            except Exception as error:
                report["failure"] = redact(str(error) if isinstance(error, SelectionError) else one_line(error))
            post(report, self.ledger)
        if report["result"] is None:
            raise JobFailed(report["failure"])
        return objective(report["result"])


def job_name(overrides: list[str], swept: list[str]) -> str:
    """Return a job's name, made of the overrides that the sweep varies, or of all if it varies none."""
    varied = [override for override in overrides if key_of(override) in swept]
    of_hydra = [
        override.lstrip("+").removeprefix("hydra.") for override in varied if parse(override).is_hydra_override()
    ]
    return " ".join([run_name(varied or overrides), *of_hydra]).strip()
