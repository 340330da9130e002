"""The `selection` command."""

import contextlib
import gc
import io
import os
import signal
import sys
from importlib import import_module

from selection import __version__
from selection.base.errors import SelectionError, did_you_mean, one_line
from selection.base.secrets import redact
from selection.report.terminal import notices_to_stderr
from selection.report.text import for_terminal
from selection.tracking import quieten_mlflow

COMMANDS = {
    "report": "write a run's report, or its tables and figures for a paper",
    "compare": "rank runs, with paired differences",
    "reproduce": "run a stored run again, and check that its numbers match",
    "predict": "apply a run's winner to new rows",
    "bounds": "sample-size and bound calculator",
    "ui": "open the store in MLflow's UI",
    "upload": "send results that were kept while the store was down",
}
_MANY_MODULES = 50
_USAGE = """\
usage: selection [-m] [key=value ...]
       selection COMMAND ...

Choose a model and its features by cross-validation, and log the evidence to MLflow.

examples:
  selection                                    the default experiment
  selection experiments=svm_c
  selection data.path=penguins.csv data.target=species
  selection data=diabetes 'families=[linear,ridge]' features=forward cv=loo
  selection -m experiments=svm_c cv=holdout,kfold,loo seed=0,1,2

options:
  -m, --multirun  one run for each combination of comma-separated values
  --cfg           print every key with its value, and stop (dry_run=true also reads the data)
  --version

commands, each with its own --help:
{commands}

groups, to which conf/ and experiments/ in the working folder add:
{groups}"""


def command() -> int:
    """`main`, in a process of its own."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running job is marked
    _spare_imports_from_collection()
    try:
        return main(sys.argv[1:])
    finally:
        gc.freeze()  # or they are searched once more on exit


def _spare_imports_from_collection() -> None:
    """Imports make a million lasting objects. Searching them for cycles would be a quarter of a run's time."""
    modules = len(sys.modules)

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules + _MANY_MODULES:
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(100_000, 5, 10)
    gc.callbacks.append(freeze_after_imports)


def main(arguments: list[str]) -> int:
    quieten_mlflow()
    try:
        with notices_to_stderr():
            return _dispatch(arguments)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
        return 141
    except Exception as error:
        if os.environ.get("SELECTION_DEBUG"):
            raise
        unexpected = f"{one_line(error)} (SELECTION_DEBUG=1 shows where)"
        print(
            f"error: {for_terminal(redact(str(error) if isinstance(error, SelectionError) else unexpected))}",
            file=sys.stderr,
        )
        return 1


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    if first in COMMANDS:
        return int(import_module(f"selection.cli.{first}").main(arguments[1:]))
    if first == "help" or {"-h", "--help"} & set(arguments):
        print(_help())
    elif "--version" in arguments:
        print(f"selection {__version__}")
    elif first.isalpha():
        raise SelectionError(f"{first!r} is not a command.{did_you_mean(first, COMMANDS)} See selection --help")
    elif "--cfg" in arguments:
        print(_composed([argument for argument in arguments if argument not in ("--cfg", "job", "--resolve")]), end="")
    else:
        _launch(arguments)
    return 0


def _launch(arguments: list[str]) -> None:
    from selection.base.progress import command_line
    from selection.jobs.launch import SWEEP_FLAGS, launch

    if flags := [argument for argument in arguments if argument.startswith("-") and argument not in SWEEP_FLAGS]:
        raise SelectionError(f"{flags[0]} is not an option. Settings are written key=value; see selection --help")
    results = sys.stdout
    # Whatever an estimator or a launcher prints is no result.
    with command_line(), contextlib.redirect_stdout(sys.stderr):
        launch(arguments, lambda text: print(text, file=results, flush=True))


def _help() -> str:
    from selection.config.folders import options

    groups = ("experiments", "data", "families", "features", "cv")
    return _USAGE.format(
        commands="\n".join(f"  {name:<12}{purpose}" for name, purpose in COMMANDS.items()),
        groups="\n".join(f"  {group:<12}{', '.join(options(group))}" for group in groups),
    )


def _composed(overrides: list[str]) -> str:
    import yaml

    from selection.config.compose import compose, plain
    from selection.config.hydra_adapter import make_loader
    from selection.config.overrides import normalise

    config = plain(compose(make_loader(), [normalise(override) for override in overrides]).config)
    return redact(yaml.safe_dump(config, sort_keys=False, allow_unicode=True))
