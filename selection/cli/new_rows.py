"""The arguments that `predict` and `evaluate` share: a run, a file of new rows and how it is written, a threshold."""

import csv
import re
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import yaml
from pydantic import ValidationError

from selection.base.errors import SelectionError
from selection.cli.parser import Parser
from selection.config.messages import bad_value, raise_problems
from selection.data.spec import DataSpec

# These say where one file's table lies, or how it was saved, so the training file's do not carry over.
_OF_ONE_FILE = ("format", "header_row", "skip_rows", "sheet", "separator")


def read_with_new_rows(parser: Parser, arguments: list[str], file_help: str, keys: Sequence[str]) -> Namespace:
    """Add these arguments to the parser, with an option for each of the `data` section's `keys`, and parse."""
    parser.add_argument("run_id", help="or an exported file")
    parser.add_argument("file", help=file_help)
    parser.add_argument(
        "--threshold", type=float, metavar="PROBABILITY", help="from which a row is of the positive class"
    )
    parser.add_allow("trust the model's classes from this module, or `pickle`")
    for key in keys:
        parser.add_argument(f"--data.{key}", metavar="VALUE", help="as for a run")
    options = parser.read(arguments)
    if options.threshold is not None and not 0 <= options.threshold <= 1:
        parser.error(f"threshold is {options.threshold:g}, but it must be a probability from 0 to 1, such as 0.3")
    return options


def file_spec(stored: dict[str, Any], options: Namespace, keys: Sequence[str]) -> DataSpec:
    """Return how to read the new file: as the run read its own, except for the `data.…` options given here."""
    carried = {key: stored[key] for key in keys if key in stored and key not in _OF_ONE_FILE}
    given = {key: text for key in keys if (text := getattr(options, f"data.{key}")) is not None}
    try:
        typed = {
            key: yaml.safe_load(given[key])
            for key in given.keys() & {"header", "default_na", "header_row", "skip_rows", "transpose"}
        }
        if "na_values" in given:
            typed["na_values"] = listed(given["na_values"])
    except yaml.YAMLError:
        raise SelectionError(
            "data.header, data.header_row and data.skip_rows take values like false, 3 and [2,9]."
        ) from None
    try:
        return DataSpec.model_validate(carried | given | typed)
    except ValidationError as error:
        raise_problems(bad_value(each, prefix="data.") for each in error.errors())
        raise


def listed(text: str) -> list[str]:
    """Return the items of "[a,b]" or "a,b". An item that holds a comma is quoted."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    quote = "'" if re.search(r"(^|,) *'", inner) else '"'
    return [item.strip() for item in next(csv.reader([inner], quotechar=quote, skipinitialspace=True), [])]
