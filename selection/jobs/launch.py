"""Overrides → one run, or a sweep."""

from collections.abc import Callable, Sequence
from typing import Any

from hydra.types import RunMode

from selection.base.errors import SelectionError
from selection.base.ranges import FORMS
from selection.config.compose import compose, plain
from selection.config.hydra_adapter import make_loader, parse
from selection.config.overrides import LIST_KEYS, normalise, quoted_form, run_name
from selection.config.validate import validate
from selection.jobs.caller import environment_restored
from selection.jobs.run import Job, execute
from selection.jobs.sweep import sweep

SWEEP_FLAGS = ("-m", "--multirun")


def run(overrides: Sequence[str] = ()) -> Any:
    """Run a config as the command does.

    Parameters
    ----------
    overrides : list of str, optional
        What would follow `selection` on the command line, without the shell's quotes.

    Returns
    -------
    dict or list of dict
        The object that `format=json` prints. A sweep, which "-m" asks for or an experiment declares,
        gives a list of them.

    Raises
    ------
    SelectionError
        For bad input, or a failed job.

    Examples
    --------
    >>> import selection
    >>> result = selection.run(["data=iris", "families=[logistic]", "tracking.enabled=false"])
    >>> result["best"]["family"], result["data"]["rows"]
    ('logistic', 150)
    """
    if isinstance(overrides, str):
        raise SelectionError(f"run takes a list of overrides, such as run({overrides.split()!r}).")
    with environment_restored():
        return launch(list(overrides), show=None)


def launch(arguments: list[str], show: Callable[[str], None] | None) -> Any:
    """`show` gets what belongs on standard output, as it becomes known."""
    overrides = [normalise(argument) for argument in arguments if argument not in SWEEP_FLAGS]
    loader = make_loader()
    swept = [override for override in overrides if parse(override).is_sweep_override()]
    composed = compose(loader, overrides, RunMode.MULTIRUN if swept else RunMode.RUN)
    hydra = composed.config.hydra
    declared = hydra.mode == RunMode.MULTIRUN or (hydra.mode is None and hydra.sweeper.get("params"))
    if len(overrides) < len(arguments) or declared:
        return sweep(loader, overrides, show or (lambda text: None))
    if swept:
        raise SelectionError(
            f"{swept[0]} gives several values. For one run of each, add -m. {_other_form(swept[0])}".strip()
        )
    settings = validate(plain(composed.config), composed.problems)
    prints_summary = show is not None and settings.format == "table"
    outcome = execute(Job(settings, run_name(overrides), prints_summary=prints_summary))
    if show:
        show(outcome.text(settings))
    if outcome.unstored:
        raise SelectionError(outcome.unstored)
    return outcome.result


def _other_form(override: str) -> str:
    """What else the commas may have been meant as."""
    key, _, value = override.partition("=")
    if ".grid." in key or key in ("families", "features.k", *LIST_KEYS):
        return FORMS if "(" in value else f"For a list, write '{key}=[{value}]'."
    if key.startswith("data.") or key == "name":
        return f'For text, write "{quoted_form(override)}"'
    return ""
