"""`selection reproduce`: run a stored run again, and print whether its numbers match."""

import json
import sys
from contextlib import redirect_stdout

from selection.base.errors import SelectionError
from selection.cli.parser import Parser
from selection.data.spec import PATH_KEYS
from selection.report.text import for_terminal


def main(arguments: list[str]) -> int:
    description = "Run a stored run again from its own config and folds. Exits with 0 only if the numbers match."
    parser = Parser("reproduce", description, formats=True)
    parser.add_argument("run_id")
    for key in PATH_KEYS:
        parser.add_argument(f"--data.{key}", metavar="FILE", help="where the file has moved to")
    parser.add_argument("--engine", choices=["auto", "refit"], help="refit audits the run without shortcuts")
    parser.add_argument("--n_jobs", type=int, default=1)
    for key in ("enabled", "model", "plots"):
        parser.add_argument(f"--tracking.{key}", choices=["true", "false"], help="for the new run")
    parser.add_argument("--tracking.artifacts", metavar="PLACE", help="for the new run")
    parser.add_allow("let the stored config build objects from this module")
    options = vars(parser.read(arguments))
    from selection.base.progress import command_line
    from selection.jobs.replay import replay
    from selection.tracking.opening import open_store
    from selection.tracking.stored import StoredRun

    run = StoredRun.by_id(open_store(options["uri"], create=False), options["run_id"])
    paths = {key: options[f"data.{key}"] for key in PATH_KEYS if options[f"data.{key}"]}
    switches = {key: options[f"tracking.{key}"] for key in ("enabled", "model", "plots")}
    tracking = {key: text == "true" for key, text in switches.items() if text}
    places = {"uri": options["uri"], "artifacts": options["tracking.artifacts"]}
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
