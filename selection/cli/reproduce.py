"""`selection reproduce`: run a stored run again, and print whether its numbers match."""

import json
import sys
from contextlib import redirect_stdout

from selection.base.errors import SelectionError
from selection.cli.parser import Parser
from selection.cli.runs import add_data_paths, data_paths, is_run_id, stored_run
from selection.report.text import for_terminal


def main(arguments: list[str]) -> int:
    description = "Run a stored run again from its own config and folds. Exits with 0 only if the numbers match."
    parser = Parser("reproduce", description, formats=True)
    parser.add_argument("run_id", help="or an exported file")
    add_data_paths(parser)
    parser.add_argument("--engine", choices=["auto", "refit"], help="refit audits the run without shortcuts")
    parser.add_argument("--n_jobs", type=int, default=1)
    for key in ("enabled", "model", "plots"):
        parser.add_argument(f"--tracking.{key}", choices=["true", "false"], help="for the new run")
    parser.add_argument("--tracking.artifacts", metavar="PLACE", help="for the new run")
    parser.add_allow("let the stored config build objects from this module")
    parsed = parser.read(arguments)
    options, paths = vars(parsed), data_paths(parsed)
    run = stored_run(options["run_id"], options["uri"])
    from selection.base.progress import command_line
    from selection.jobs.replay import replay

    switches = {key: options[f"tracking.{key}"] for key in ("enabled", "model", "plots")}
    tracking = {key: text == "true" for key, text in switches.items() if text}
    places = {"uri": options["uri"], "artifacts": options["tracking.artifacts"]}
    if not is_run_id(options["run_id"]):  # a file's replay needs no store, unless a tracking key asks for one
        tracking.setdefault("enabled", bool(tracking) or any(places.values()))
    with command_line(), redirect_stdout(sys.stderr):
        verdict, outcome = replay(run, paths, options["engine"], options["n_jobs"], tracking | places, options["allow"])
    if options["format"] == "json":
        print(json.dumps({**outcome.result, "reproduction": vars(verdict)}))
    else:
        print(for_terminal(verdict.text()))
        if outcome.link:
            print(f"New run: {outcome.result.get('run_id')}\n{outcome.link}")
    if outcome.unstored:
        raise SelectionError(outcome.unstored)
    return 0 if verdict.matches else 1
