"""List a sweep's jobs, and check them all before any starts."""

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper

from selection.base import limits
from selection.base.errors import SelectionError, counted
from selection.config.compose import compose, plain
from selection.config.overrides import key_of, normalise, parse
from selection.config.schema import Settings
from selection.config.validate import validate
from selection.jobs.launch import run_name


def grid_of(arguments: list[str]) -> list[list[str]]:
    parsed = {key_of(argument): parse(argument) for argument in arguments}  # the command line has the last word
    if continuous := [each.input_line for each in parsed.values() if each.is_interval_sweep()]:
        raise SelectionError(f"{continuous[0]} needs a sweeper that samples. List the values, as in 0.1,1,10.")
    count = 1
    for each in (each for each in parsed.values() if each.is_sweep_override()):
        count *= sum(1 for _ in zip(range(limits.SWEEP_JOBS + 1), each.sweep_iterator(), strict=False))
    if not 0 < count <= limits.SWEEP_JOBS:
        raise SelectionError(f"A sweep has from 1 to {limits.SWEEP_JOBS:,} jobs, and this has {count:,} or more.")
    return [
        [normalise(override) for override in job]
        for job in BasicSweeper.split_arguments(list(parsed.values()), None)[0]
    ]


def checked_jobs(loader: ConfigLoaderImpl, jobs: list[list[str]]) -> list[tuple[list[str], Settings]]:
    checked, problems = [], dict[str, list[str]]()
    for job in jobs:
        try:
            composed = compose(loader, job)
            checked.append((composed.overrides, validate(plain(composed.config), composed.problems)))
        except SelectionError as error:
            problems.setdefault(str(error), []).append(run_name(job))
    if problems:
        lines = [f"{counted(len(names), 'job')}, such as {names[0]}: {problem}" for problem, names in problems.items()]
        raise SelectionError("No job was started.\n" + "\n".join(lines))
    return checked
