"""Overrides → one run, or a sweep."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hydra.types import RunMode

from selection.base.errors import SelectionError
from selection.base.ranges import FORMS
from selection.config.compose import compose, make_loader, plain
from selection.config.overrides import LIST_KEYS, key_of, normalise, parse, quoted_form
from selection.config.schema import INCIDENTAL
from selection.config.validate import validate

SWEEP_FLAGS = ("-m", "--multirun")


def run(overrides: Sequence[str] = ()) -> Any:
    """Run a config as the command does, and return the object that `format=json` prints.

    A sweep (with "-m" among the overrides, or declared by the experiment) returns a list of them.
    Bad input, or a failed job, raises SelectionError.
    """
    if isinstance(overrides, str):
        raise SelectionError(f"run takes a list of overrides, such as run({overrides.split()!r}).")
    return launch(list(overrides), show=lambda text: None)


def launch(arguments: list[str], show: Callable[[str], None]) -> Any:
    """`show` gets what belongs on standard output, as it becomes known."""
    overrides = [normalise(argument) for argument in arguments if argument not in SWEEP_FLAGS]
    loader = make_loader()
    swept = [override for override in overrides if parse(override).is_sweep_override()]
    composed = compose(loader, overrides, RunMode.MULTIRUN if swept else RunMode.RUN)
    hydra = composed.config.hydra
    declared = hydra.mode == RunMode.MULTIRUN or (hydra.mode is None and hydra.sweeper.get("params"))
    if len(overrides) < len(arguments) or declared:
        from selection.jobs.sweep import sweep

        return sweep(loader, overrides, show)
    if swept:
        key, _, value = swept[0].partition("=")
        other = f'For text, write "{quoted_form(swept[0])}"' if key.startswith("data.") or key == "name" else ""
        if ".grid." in key or key in ("families", "features.k", *LIST_KEYS):
            other = f"For a list, write '{key}=[{value}]'." if "(" not in value else FORMS
        raise SelectionError(f"{swept[0]} gives several values. For one run of each, add -m. {other}".strip())
    settings = validate(plain(composed.config), composed.problems)
    from selection.jobs.run import Job, execute

    outcome = execute(Job(settings, run_name(overrides)))
    show(outcome.text(settings.format))
    if outcome.unstored:
        raise SelectionError(outcome.unstored)
    return outcome.result


def run_name(overrides: Sequence[str]) -> str:
    """The overrides that can change a number, in short."""
    parts = []
    for override in overrides:
        key, value = key_of(override), override.partition("=")[2].replace("'", "")
        if key.split(".")[0].split("/")[0] in (*INCIDENTAL, "hydra", "name"):
            continue
        short = key.removeprefix("families.").replace(".grid.", ".").replace(".estimator.", ".").removeprefix("data.")
        value = Path(value).name if key.endswith("path") else value
        parts.append(value if key in ("experiments", "data.path") else f"{short}={value}")
    return " ".join(parts)
