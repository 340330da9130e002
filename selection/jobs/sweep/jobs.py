"""List a sweep's jobs, and check them all before any starts. A job is given as its list of overrides."""

import os
import pickle
import zlib
from contextlib import suppress
from typing import Any

from omegaconf import DictConfig, OmegaConf

from selection.base import limits
from selection.base.errors import SelectionError, counted
from selection.config.compose import Composed, compose, plain
from selection.config.estimators import as_text
from selection.config.folders import SearchPath
from selection.config.hydra_adapter import Loader, SweepLoader, as_job, combinations, hydra_overrides, parse_sweep
from selection.config.hydra_settings import notice_unhonoured
from selection.config.overrides import normalise, run_name
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.jobs.provenance import note_imported_code
from selection.jobs.run import Job


class JobLoader(SweepLoader):
    """A config loader that composes each job of a sweep as the command line would, in whichever process."""

    def __init__(self, path: SearchPath, folder: str) -> None:
        super().__init__(path)
        self.folder = folder
        # A cache, as composing is slow and Hydra asks for each job twice more. Compressed, a config is 1% as big.
        self._checked: dict[tuple[str, ...], bytes] = {}
        self._jobs: dict[tuple[str, ...], Job] = {}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_checked": {}, "_jobs": {}}

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> DictConfig:
        if packed := self._checked.get(tuple(sweep_overrides)):
            config: DictConfig = pickle.loads(zlib.decompress(packed))
            return config
        return self._composed(master_config, sweep_overrides).config

    def check(self, master: DictConfig, job: list[str], position: int) -> Job:
        """Compose and validate one job, and cache its config."""
        composed = self._composed(master, job)
        config, sweep = composed.config, composed.config.hydra.sweep
        with as_job(config, position, lambda: os.path.join(sweep.dir, str(sweep.subdir))):
            settings = validate(plain(config), composed.problems)
            variables = dict(config.hydra.job.env_set)
        note_imported_code(settings)
        notice_unhonoured(config, is_sweep=True)
        OmegaConf.copy_cache(config, master)  # so that ${now:…} is the same in every job
        self._checked[tuple(job)] = zlib.compress(pickle.dumps(config), 1)
        self._jobs[tuple(job)] = Job(settings, variables=variables)
        return self._jobs[tuple(job)]

    def settings_of(self, master: DictConfig, job: list[str], position: int) -> Settings | None:
        """Return a job's settings; or None if a sweeper has made up one that is not valid."""
        with suppress(SelectionError):
            return (self._jobs.get(tuple(job)) or self.check(master, job, position)).settings
        return None

    def _composed(self, master: DictConfig, job: list[str]) -> Composed:
        with self.path.in_use():
            composed = compose(self, [*hydra_overrides(master), *map(normalise, job)])
        composed.config.hydra.sweep.dir = as_text(self.folder)
        composed.config.hydra.mode = master.hydra.mode
        OmegaConf.copy_cache(master, composed.config)
        return composed


def grid_of(loader: Loader, overrides: list[str]) -> list[list[str]]:
    """Return a job for each combination of the swept values, unless they are too many."""
    parsed = parse_sweep(loader, overrides)
    if continuous := [each.input_line for each in parsed if each.is_interval_sweep()]:
        raise SelectionError(f"{continuous[0]} needs a sweeper that samples. List the values, as in 0.1,1,10.")
    count = 1
    for each in (each for each in parsed if each.is_sweep_override()):
        values = sum(1 for _ in zip(range(limits.SWEEP_JOBS + 1), each.sweep_iterator(), strict=False))
        if not values:
            raise SelectionError(f"{each.input_line} gives no value. glob(…) picks among the options of a group.")
        count *= values
    if count > limits.SWEEP_JOBS:
        raise SelectionError(f"A sweep has from 1 to {limits.SWEEP_JOBS:,} jobs, and this has {count:,} or more.")
    return combinations(parsed)


def checked_jobs(loader: JobLoader, master: DictConfig, jobs: list[list[str]]) -> list[Job]:
    """Return each job with its settings, or raise one error with the problems of all jobs."""
    checked, problems = [], dict[str, list[str]]()
    for position, job in enumerate(jobs):
        try:
            checked.append(loader.check(master, job, position))
        except SelectionError as error:
            problems.setdefault(str(error), []).append(run_name(job))
    if problems:
        lines = [f"{counted(len(names), 'job')}, such as {names[0]}: {problem}" for problem, names in problems.items()]
        raise SelectionError("No job was started.\n" + "\n".join(lines))
    return checked
