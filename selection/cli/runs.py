"""The arguments by which `compare` and `report` name stored runs: their ids, an experiment or a sweep."""

import re
from argparse import Namespace
from typing import TYPE_CHECKING

from selection.base.errors import SelectionError, did_you_mean
from selection.cli.parser import Parser

if TYPE_CHECKING:
    from selection.tracking.stored import StoredRun


def read_with_runs(parser: Parser, arguments: list[str]) -> Namespace:
    """Add the arguments that name runs to the parser, and parse."""
    parser.add_argument("run_ids", nargs="*", metavar="RUN_ID", help="or its first few characters")
    parser.add_argument("--experiment", metavar="NAME", help="all finished runs of an experiment")
    parser.add_argument("--sweep", metavar="ID", help="all finished runs of a sweep, by the id that it printed")
    parser.add_argument("--delta", type=float, default=0.05, help="paired tests err this often (default 0.05)")
    options = parser.read(arguments)
    if not (options.run_ids or options.experiment or options.sweep):
        parser.error("Give run ids, experiment=NAME or sweep=ID")
    return options


def stored_runs(options: Namespace) -> list["StoredRun"]:
    from selection.theory.bounds import check
    from selection.tracking import names
    from selection.tracking.opening import open_store
    from selection.tracking.stored import StoredRun

    check(options.delta)
    store = open_store(options.uri, create=False)
    runs = [StoredRun.by_id(store, run_id) for run_id in options.run_ids]
    found = []
    if options.experiment:
        known = {each.name: each.experiment_id for each in store.experiments()}
        if options.experiment not in known:
            hint = did_you_mean(options.experiment, known)
            raise SelectionError(f"There is no experiment {options.experiment!r} in {store.location}.{hint}")
        found += store.finished_in(known[options.experiment])
    if options.sweep:
        if not re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{4}", options.sweep):
            raise SelectionError(f"{options.sweep!r} is not a sweep's id. They look like 20260131-235959-1a2b.")
        found += store.finished(names.SWEEP_TAG, options.sweep, part=True)
    runs += [StoredRun(store, run) for run in reversed(found)]
    if not runs:
        raise SelectionError(f"No finished run in {store.location} matches. Check the name or id.")
    return list({run.id: run for run in runs}.values())
