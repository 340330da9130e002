"""The argument parser of the sub-commands, which takes `key=value` as a run does, and `--key value` as well."""

import argparse
import re
from typing import NoReturn

from selection.base.errors import SelectionError


class Parser(argparse.ArgumentParser):
    """A parser that raises its errors. `store` adds the option --tracking.uri, and `formats` adds --format."""

    def __init__(self, command: str, description: str, *, store: bool = True, formats: bool = False) -> None:
        epilog = "Any --key VALUE can be written key=VALUE."
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            f"selection {command}", None, description, epilog, formatter_class=formatter, allow_abbrev=False
        )
        if store:
            self.add_argument(
                "--tracking.uri", dest="uri", help="the store (default: MLFLOW_TRACKING_URI, or ./mlflow.db)"
            )
        if formats:
            self.add_argument("--format", choices=["table", "json"], default="table")

    def add_allow(self, what: str) -> None:
        self.add_argument("--allow", action="append", default=[], metavar="MODULE", help=what)

    def read(self, arguments: list[str]) -> argparse.Namespace:
        """Parse the arguments, with each `key=value` of a known option read as `--key=value`."""
        flags = []
        for argument in arguments:
            match = re.fullmatch(r"([\w.]+)=(['\"]?)(.*)\2", argument, re.DOTALL)
            known = match and f"--{match[1]}" in self._option_string_actions
            flags.append(f"--{match[1]}={match[3]}" if match and known else argument)
        return self.parse_intermixed_args(flags)

    def error(self, message: str) -> NoReturn:
        raise SelectionError(f"{message}. See {self.prog} --help")
