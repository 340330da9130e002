"""Run one config that is no sweep, as a job of Hydra's."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from selection.base.errors import SelectionError
from selection.config.compose import Composed, plain
from selection.config.hydra_adapter import Loader, as_job, run_single
from selection.config.validate import validate
from selection.jobs.output_folder import OutputFolder, launch_id
from selection.jobs.provenance import note_imported_code
from selection.jobs.run import Job, Outcome, execute, objective


def single(loader: Loader, composed: Composed, name: str, show: Callable[[str], None] | None) -> Any:
    """Return the run's result. `show` gets the text to print."""
    config, home = composed.config, Path.cwd()
    outcomes: list[Outcome] = []

    def task(_: DictConfig) -> float:
        prints_summary = show is not None and settings.format == "table"
        job = Job(settings, name, prints_summary=prints_summary, variables=dict(config.hydra.job.env_set))
        with chdir(home):
            outcome = execute(job, lambda outcome: show(outcome.text(settings)) if show else None)
        outcomes.append(outcome)
        if outcome.unstored:
            raise SelectionError(outcome.unstored)
        return objective(outcome.result)

    folder = OutputFolder(config.hydra.run, "hydra.run.dir", launch_id())
    with folder.in_use():
        with as_job(config, 0, lambda: str(folder.path)):
            settings = validate(plain(config), composed.problems)
        if settings.timeout:
            raise SelectionError("timeout applies only to the jobs of a sweep. Add -m, or set timeout=null.")
        note_imported_code(settings)
        run_single(loader, config, task)
    return outcomes[0].result
