"""`selection evaluate`: score a stored run's winner on a labelled file, as its test rows would be."""

import json
import sys
from contextlib import redirect_stdout

from selection.base.errors import SelectionError
from selection.cli.new_rows import file_spec, read_with_new_rows
from selection.cli.parser import Parser
from selection.cli.runs import add_data_paths, data_paths, is_run_id, stored_run
from selection.data.spec import FILE_KEYS
from selection.tracking.opening import open_store

_KEYS = (*FILE_KEYS, "missing")


def main(arguments: list[str]) -> int:
    parser = Parser("evaluate", "Score a run's winner on later rows. Nothing is selected or fitted.", formats=True)
    parser.add_argument("--verbose", choices=["true", "false"], default="false")
    parser.add_argument("--tracking.enabled", choices=["true", "false"], help="for an exported file, false by default")
    parser.add_argument("--tracking.artifacts", metavar="PLACE", help="for the new run")
    add_data_paths(parser, "only for a run of an earlier version: where its own file has moved to")
    options = read_with_new_rows(parser, arguments, "needs the target and the winner's columns, in any order", _KEYS)
    run = stored_run(options.run_id, options.uri)
    from selection.jobs.evaluate import Request, evaluate
    from selection.jobs.run import Outcome
    from selection.report.terminal.console import line_width
    from selection.report.terminal.summary import terminal_summary

    spec = file_spec(run.config["data"], options, _KEYS)
    request = Request(options.file, spec.model_dump(include=set(_KEYS)), options.threshold)
    with redirect_stdout(sys.stderr):  # whatever an estimator prints is no result
        evaluation, result = evaluate(run, request, options.allow, data_paths(options))

    def show(outcome: Outcome) -> None:
        summary = terminal_summary(result, outcome.link, options.verbose == "true", line_width())
        print(json.dumps(result, allow_nan=False) if options.format == "json" else summary, flush=True)

    tracking = {"uri": options.uri, "artifacts": vars(options)["tracking.artifacts"]}
    is_wanted = is_run_id(options.run_id) or any(tracking.values())  # a file needs no store
    if (vars(options)["tracking.enabled"] or str(is_wanted).lower()) == "false":
        show(Outcome(result))
        return 0
    from selection.jobs.evaluate.storing import store_evaluation

    outcome = store_evaluation(open_store(options.uri), run, request, evaluation, result, tracking, show)
    if outcome.unstored:
        raise SelectionError(outcome.unstored)
    return 0
