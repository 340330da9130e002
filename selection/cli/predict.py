"""`selection predict`: apply a stored run's final model to a file of new rows, and write the predictions as CSV."""

import io
import math
import sys
from pathlib import Path
from typing import Any

from selection.base.errors import SelectionError, notice, one_line
from selection.cli.new_rows import file_spec, listed, read_with_new_rows
from selection.cli.parser import Parser
from selection.cli.runs import stored_run
from selection.data.spec import FILE_KEYS


def main(arguments: list[str]) -> int:
    parser = Parser("predict", "Write a run's predictions for new rows as CSV, one line per row.")
    parser.add_argument("--output", "-o", type=Path, help="default: standard output")
    parser.add_argument(
        "--interval", type=float, metavar="SHARE", help="add low and high, which hold this share of new targets"
    )
    parser.add_argument("--keep", metavar="COLUMNS", help="copy these columns of the file, as in 'keep=[id,name]'")
    options = read_with_new_rows(
        parser, arguments, "needs only the columns that the winner uses, in any order", FILE_KEYS
    )
    if options.interval is not None and not 0 < options.interval < 1:
        parser.error(f"interval is {options.interval:g}, but it must lie strictly between 0 and 1, such as 0.9")
    output = options.output
    if output and output.exists() and Path(options.file).exists() and output.samefile(options.file):
        raise SelectionError(f"output={options.output} would overwrite the new data. Name another file.")
    import pandas as pd

    from selection.data.checks.new_rows import notices_on_new_rows, with_stand_ins
    from selection.data.load import load_like
    from selection.data.parsing.reader import Schema
    from selection.jobs.stored_model import stored_model
    from selection.report.stored_tables import write_csv
    from selection.tracking.serving import predictions

    run = stored_run(options.run_id, options.uri)
    model = stored_model(run, options.allow, options.threshold)
    half_width = None if options.interval is None else _half_width(run, options.interval)
    spec, schema = file_spec(run.config["data"], options, FILE_KEYS), Schema(**run.reading["schema"])
    X, kept = load_like(options.file, spec, schema, run.result["best"]["used_features"], listed(options.keep or ""))
    if isinstance(X, pd.DataFrame):
        for text in notices_on_new_rows(model[0], X):
            notice(text)
    X = with_stand_ins(model[0], X)
    try:
        frame = predictions(model, X)
    except Exception as error:  # a user's estimator may fail in any way
        raise SelectionError(
            f"The winner cannot predict these rows: {one_line(error)}\n"
            "Fill or remove any blank cells and new levels that a note above names."
        ) from error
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
