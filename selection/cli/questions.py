"""Answer the flags that print something and run nothing: --cfg, --info, --hydra-help and tab completion."""

import io
import os
from collections.abc import Collection
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace

import yaml

from selection.base.errors import SelectionError
from selection.base.secrets import redact
from selection.config.compose import compose, explaining_errors, plain
from selection.config.flags import Arguments
from selection.config.hydra_adapter import Loader, as_job, parse, print_answer
from selection.jobs.launch import root_logger_restored

_SHELLS = ("bash", "zsh", "fish")


def answer(arguments: Arguments, commands: Collection[str]) -> str:
    """Return the text to print for `arguments.question`, which is one of those flags."""
    if arguments.question == "--shell-completion":
        return _completion(arguments, commands)
    if swept := [override for override in arguments.overrides if parse(override).is_sweep_override()]:
        raise SelectionError(f"{arguments.question} shows one job, but {swept[0]} gives several values. Choose one.")
    path, flags = arguments.search_path(), arguments.flags
    with path.in_use(), explaining_errors():
        loader = Loader(path)
        composed = compose(loader, arguments.overrides)
        if flags.get("--cfg") == "":  # our own short form, which resolves
            flags = flags | {"--resolve": ""}
            if "--package" not in flags:
                with as_job(composed.config, 0, lambda: composed.config.hydra.run.dir):
                    return redact(yaml.safe_dump(plain(composed.config), sort_keys=False, allow_unicode=True))
        try:
            return redact(_printed_by_hydra(loader, Arguments(flags, composed.overrides)))
        except SystemExit:
            raise SelectionError(f"--package: the config has no {flags.get('--package')}. See --cfg all.") from None


def _printed_by_hydra(loader: Loader, arguments: Arguments) -> str:
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()), root_logger_restored():
        print_answer(loader, str(arguments.question), arguments.flags, arguments.overrides)
    return printed.getvalue()


def _completion(arguments: Arguments, commands: Collection[str]) -> str:
    """Return the shell's script to install or remove tab completion, or the completions of the line being typed."""
    action, _, shell = " ".join(arguments.overrides).partition("=")
    if action not in ("install", "uninstall", "query") or shell not in _SHELLS:
        raise SelectionError('For tab completion in bash, zsh or fish: eval "$(selection -sc install=bash)"')
    if action != "query":
        return _printed_by_hydra(Loader(), arguments)
    line = os.environ.get("COMP_LINE", "")
    words = line.split()[1:]
    if line.endswith(" ") or not words:
        words.append("")
    *typed, word = words  # the last is the one to complete
    if typed and typed[0] in commands:
        return ""
    choices = [] if typed else [command for command in commands if command.startswith(word)]
    with suppress(Exception, SystemExit):  # half a line need not make sense
        path = replace(Arguments.read(typed), overrides=[]).search_path()
        with path.in_use():
            choices += _printed_by_hydra(Loader(path), arguments).split()
    return ("\n" if shell == "fish" else " ").join(choices) + "\n"
