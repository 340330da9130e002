"""The arguments that name stored runs (by their ids, their exported files, an experiment or a sweep) and their data."""

import os
import re
import zipfile
from argparse import Namespace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from selection.base.errors import SelectionError, did_you_mean
from selection.cli.parser import Parser
from selection.config.keys import DELTA
from selection.data.spec import PATH_KEYS
from selection.tracking.location import Location
from selection.tracking.opening import open_store

if TYPE_CHECKING:
    from selection.tracking.store import Store
    from selection.tracking.stored import StoredRun


def read_with_runs(parser: Parser, arguments: list[str]) -> Namespace:
    """Add the arguments that name runs to the parser, and parse."""
    parser.add_argument("run_ids", nargs="*", metavar="RUN_ID", help="its first few characters, or an exported file")
    parser.add_argument("--experiment", metavar="NAME", help="all finished runs of an experiment")
    parser.add_argument("--sweep", metavar="ID", help="all finished runs of a sweep, by the id that it printed")
    parser.add_argument("--delta", type=float, default=DELTA, help=f"tests err this often (default {DELTA})")
    options = parser.read(arguments)
    if not (options.run_ids or options.experiment or options.sweep):
        parser.error("Give run ids, experiment=NAME or sweep=ID")
    return options


def add_data_paths(parser: Parser, what: str = "where the file has moved to") -> None:
    for key in PATH_KEYS:
        parser.add_argument(f"--data.{key}", metavar="FILE", help=what)


def data_paths(options: Namespace) -> dict[str, str]:
    return {key: os.path.expanduser(path) for key in PATH_KEYS if (path := getattr(options, f"data.{key}"))}


def is_run_id(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{1,32}", name.strip().lower()))


def stored_run(name: str, uri: str | None) -> "StoredRun":
    """Return the run that an id or an exported file names. A file needs no store."""
    return _by_id(open_store(uri, create=False), name) if is_run_id(name) else _from_file(name)


def _by_id(store: "Store", run_id: str) -> "StoredRun":
    from selection.tracking.tracked import TrackedRun

    return TrackedRun.by_id(store, run_id.strip().lower())


def _from_file(name: str) -> "StoredRun":
    file = Path(os.path.expanduser(name))
    if file.suffix.lower() != ".zip" and not zipfile.is_zipfile(file):
        raise SelectionError(
            f"{name!r} is not a run id. Give the one that the run printed, or its start, or an exported file."
        )
    from selection.tracking.exported import ExportedRun

    return ExportedRun.read(file)


def stored_runs(options: Namespace) -> list["StoredRun"]:
    from selection.theory.bounds import check

    check(options.delta)
    store = cache(partial(open_store, options.uri, create=False))  # only if it is needed; each opening asks a server
    runs = [_by_id(store(), name) if is_run_id(name) else _from_file(name) for name in options.run_ids]
    if options.experiment or options.sweep:
        runs += _found_in_store(store(), options)
    if not runs:
        raise SelectionError(f"No finished run in {Location.of(options.uri)} matches. Check the name or id.")
    return list({run.id: run for run in runs}.values())


def _found_in_store(store: "Store", options: Namespace) -> list["StoredRun"]:
    from selection.tracking import names
    from selection.tracking.tracked import TrackedRun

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
    return [TrackedRun(store, run) for run in reversed(found)]
