"""The `selection` command: set up the process, and hand the arguments to a sub-command's module or to a run."""

import contextlib
import gc
import io
import os
import signal
import sys
from importlib import import_module

from selection import __version__
from selection.base.errors import SelectionError, did_you_mean, one_line
from selection.base.paths import private_cache
from selection.base.processes import end_descendants, leave_no_orphans
from selection.base.secrets import redact
from selection.cli import stopping
from selection.report.terminal.console import notices_to_stderr
from selection.report.text import for_terminal
from selection.tracking import quieten_mlflow

COMMANDS = {
    "report": "write a run's report, or its tables and figures for a paper",
    "compare": "rank runs, with paired differences",
    "reproduce": "run a stored run again, and check that its numbers match",
    "predict": "apply a run's winner to new rows",
    "evaluate": "score a run's winner on later rows that have the target",
    "bounds": "sample-size and bound calculator",
    "ui": "open the store in MLflow's UI",
    "export": "write a run as one file, which other commands take for its id",
    "upload": "add an exported run to the store, or results kept while it was down",
}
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
  and Hydra's: --cfg job|hydra|all, --package, --resolve, --info, --config-dir, --config-path, --config-name
  Tab completion: eval "$(selection -sc install=bash)"

commands, each with its own --help:
{commands}

groups, to which conf/ and experiments/ in the working folder add:
{groups}"""


def command() -> int:
    """Set up this process's streams, signals and garbage collector, and run `main`. This is the entry point."""
    if sys.stdout and sys.stderr and not any(map(_names_standard_output, sys.argv)):
        _reserve_standard_output()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running job is marked
    if sys.argv[1:2] != ["ui"]:  # which handles Ctrl-C itself
        stopping.listen()
        leave_no_orphans()
    if not os.access(os.path.expanduser("~"), os.W_OK) and (folder := private_cache("matplotlib")):
        os.environ.setdefault("MPLCONFIGDIR", str(folder))  # or it complains, and lists all fonts on every run
    # Workers that Ctrl-C ends leave semaphores to Python's tracker, which removes them and would say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    import_module("selection.base.lasting_imports")
    try:
        status = main(sys.argv[1:])
        if status == stopping.INTERRUPTED:
            end_descendants()
        return status
    finally:
        gc.freeze()  # or all objects are searched for cycles once more on exit


def _names_standard_output(argument: str) -> bool:
    """Whether the argument's value is the standard output, as in output=/dev/stdout."""
    try:
        return os.path.samestat(os.stat(argument.rpartition("=")[2]), os.fstat(1))
    except (OSError, ValueError):
        return False


def _reserve_standard_output() -> None:
    """Keep standard output for results: what compiled code and workers write to descriptor 1 goes to standard error."""
    results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)
    sys.stdout = sys.__stdout__ = results  # type: ignore[misc]


def main(arguments: list[str]) -> int:
    """Run the command line, print any error as a short message, and return the exit status."""
    quieten_mlflow()
    stopping.reported.clear()
    try:
        with notices_to_stderr():
            return _dispatch(arguments)
    except KeyboardInterrupt:
        stopping.say_interrupted()
        return stopping.INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again on exit
        return 141  # 128 + SIGPIPE
    except Exception as error:
        if os.environ.get("SELECTION_DEBUG"):
            raise
        unexpected = f"{one_line(error)} (SELECTION_DEBUG=1 shows where)"
        message = str(error) if isinstance(error, SelectionError) else unexpected
        print(f"error: {for_terminal(redact(message))}", file=sys.stderr)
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
    else:
        _launch(arguments)
    return 0


def _launch(words: list[str]) -> None:
    from selection.config.flags import Arguments

    arguments = Arguments.read(words)
    if arguments.question:
        from selection.cli.questions import answer

        print(answer(arguments, COMMANDS), end="")
        return
    from selection.base.progress import command_line
    from selection.jobs.launch import launch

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
