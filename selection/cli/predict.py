"""`selection predict`: apply a stored run's final model to a file of new rows, and write the predictions as CSV."""

import csv
import io
import math
import re
import sys
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from selection.base.errors import SelectionError, notice
from selection.cli.parser import Parser
from selection.cli.runs import stored_run
from selection.config.messages import bad_value, raise_problems
from selection.data.spec import FILE_KEYS, DataSpec

# These say where one file's table lies, or how it was saved, so the training file's do not carry over.
_OF_ONE_FILE = ("format", "header_row", "skip_rows", "sheet", "separator")


def main(arguments: list[str]) -> int:
    parser = Parser("predict", "Write a run's predictions for new rows as CSV, one line per row.")
    parser.add_argument("run_id", help="or an exported file")
    parser.add_argument("file", help="needs only the winner's columns, in any order")
    parser.add_argument("--output", "-o", type=Path, help="default: standard output")
    parser.add_argument(
        "--interval", type=float, metavar="SHARE", help="add low and high, which hold this share of new targets"
    )
    parser.add_argument("--keep", metavar="COLUMNS", help="copy these columns of the file, as in 'keep=[id,name]'")
    parser.add_allow("trust the model's classes from this module, or `pickle`")
    for key in FILE_KEYS:
        parser.add_argument(f"--data.{key}", metavar="VALUE", help="as for a run")
    options = parser.read(arguments)
    if options.interval is not None and not 0 < options.interval < 1:
        parser.error(f"interval is {options.interval:g}, but it must lie strictly between 0 and 1, such as 0.9")
    output = options.output
    if output and output.exists() and Path(options.file).exists() and output.samefile(options.file):
        raise SelectionError(f"output={options.output} would overwrite the new data. Name another file.")
    import pandas as pd

    from selection.data.checks.new_rows import notices_on_new_rows
    from selection.data.load import load_like
    from selection.data.parsing.reader import Schema
    from selection.report.stored_tables import write_csv
    from selection.tracking.model import load_model
    from selection.tracking.serving import predictions

    run = stored_run(options.run_id, options.uri)
    if not run.config["tracking"]["model"]:
        raise SelectionError(
            f"Run {run.id} stored no model. Make one with: selection reproduce {options.run_id} tracking.model=true"
        )
    half_width = None if options.interval is None else _half_width(run, options.interval)
    model = load_model(run.artifact("model"), options.allow)
    X, kept = load_like(
        options.file,
        _spec(run.config["data"], options),
        Schema(**run.reading["schema"]),
        run.result["best"]["features"],
        _listed(options.keep or ""),
    )
    if isinstance(X, pd.DataFrame):
        for text in notices_on_new_rows(model[0], X):
            notice(text)
    frame = predictions(model, X)
    point = frame["prediction"]
    is_log_target = bool(run.result["data"]["transform"])
    if is_log_target:
        notice("The predictions are turned back from the log scale, so they are medians, and fall short of the mean.")
    if half_width is not None and is_log_target:
        frame = frame.assign(low=point / math.exp(half_width), high=point * math.exp(half_width))
    elif half_width is not None:
        frame = frame.assign(low=point - half_width, high=point + half_width)
    if clashing := [name for name in kept if name in frame]:
        raise SelectionError(f"keep names {clashing[0]!r}, and so does a column of the output. Rename it in the file.")
    frame = kept.join(frame)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the labels as they were, in any locale
    try:
        write_csv(frame, options.output or sys.stdout)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SelectionError(f"output={options.output} cannot be written ({error}). Name another file.") from None
    return 0


def _half_width(run: Any, coverage: float) -> float:
    """Return the prediction interval's half-width, from the run's held-out residuals. A notice says what it means."""
    from selection.assess.stats.prediction_interval import prediction_interval

    if run.result["data"]["task"] != "regression":
        raise SelectionError(f"interval is for regression, and run {run.id} predicts classes. Remove it.")
    interval = prediction_interval(run.residuals(), coverage)
    data = run.result["data"]
    are_independent = not (run.is_time_ordered or run.config["data"]["group"])
    notice(interval.label(are_independent, on_log_scale=bool(data["transform"]), weighted=bool(data["weight"])))
    return interval.half_width


def _spec(stored: dict[str, Any], options: Any) -> DataSpec:
    """Return how to read the new file: as the run read its own, except for the `data.…` options given here."""
    carried = {key: stored[key] for key in FILE_KEYS if key in stored and key not in _OF_ONE_FILE}
    given = {key: text for key in FILE_KEYS if (text := getattr(options, f"data.{key}")) is not None}
    try:
        typed = {
            key: yaml.safe_load(given[key])
            for key in given.keys() & {"header", "default_na", "header_row", "skip_rows", "transpose"}
        }
        if "na_values" in given:
            typed["na_values"] = _listed(given["na_values"])
    except yaml.YAMLError:
        raise SelectionError(
            "data.header, data.header_row and data.skip_rows take values like false, 3 and [2,9]."
        ) from None
    try:
        return DataSpec.model_validate(carried | given | typed)
    except ValidationError as error:
        raise_problems(bad_value(each, prefix="data.") for each in error.errors())
        raise


def _listed(text: str) -> list[str]:
    """Return the items of "[a,b]" or "a,b". An item that holds a comma is quoted."""
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    quote = "'" if re.search(r"(^|,) *'", inner) else '"'
    return [item.strip() for item in next(csv.reader([inner], quotechar=quote, skipinitialspace=True), [])]
