"""List a sweep's jobs, and check them all before any starts."""

from selection.base import limits
from selection.base.errors import SelectionError, counted
from selection.config.compose import compose, plain
from selection.config.hydra_adapter import Loader, combinations, parse
from selection.config.overrides import key_of, normalise, run_name
from selection.config.schema import Settings
from selection.config.validate import validate


def grid_of(arguments: list[str]) -> list[list[str]]:
    overrides = list({key_of(argument): argument for argument in arguments}.values())  # the last word counts
    parsed = [parse(override) for override in overrides]
    if continuous := [each.input_line for each in parsed if each.is_interval_sweep()]:
        raise SelectionError(f"{continuous[0]} needs a sweeper that samples. List the values, as in 0.1,1,10.")
    count = 1
    for each in (each for each in parsed if each.is_sweep_override()):
        count *= sum(1 for _ in zip(range(limits.SWEEP_JOBS + 1), each.sweep_iterator(), strict=False))
    if not 0 < count <= limits.SWEEP_JOBS:
        raise SelectionError(f"A sweep has from 1 to {limits.SWEEP_JOBS:,} jobs, and this has {count:,} or more.")
    return [[normalise(override) for override in job] for job in combinations(overrides)]


def checked_jobs(loader: Loader, jobs: list[list[str]]) -> list[tuple[list[str], Settings]]:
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
