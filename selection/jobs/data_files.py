"""Find the data files that a stored run read, wherever they have gone, and check them by their hashes."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path, PureWindowsPath

from selection.base.errors import SelectionError
from selection.base.paths import steps_between
from selection.compat.replays import reads_by_old_rules, refitted_families
from selection.config.plan import StoredInputs
from selection.core.result import DataFacts
from selection.data import frames
from selection.data.formats.files import file_hash, part_hash
from selection.data.parsing.reader import Precedent
from selection.data.spec import PATH_KEYS
from selection.tracking.exported import DATA
from selection.tracking.split_file import load_splits
from selection.tracking.stored import StoredRun


def data_files(run: StoredRun, given: Mapping[str, str]) -> dict[str, str]:
    """Return the path of each file that the run read, by its key. `given` has those that the user points to."""
    read = [key for key in PATH_KEYS if run.config["data"][key]]
    if unread := [key for key in given if key not in read]:
        raise SelectionError(f"Run {run.id} read no data.{unread[0]}, so there is no file to point to.")
    return {key: _with_its_hash(run, key, [given[key]] if key in given else _found(run, key)) for key in read}


def _found(run: StoredRun, key: str) -> list[str]:
    """Return the files that may be it: within the run, moved with the store or the project, or where it was."""
    stored, beside = run.config["data"][key], run.store_file and run.store_file.parent
    is_exported = not PureWindowsPath(stored).root  # such a run has only the file's name
    if is_exported:
        top, within = (frames.FOLDER, frames.FILE) if stored == frames.ARTIFACT else (DATA, f"{key}/{stored}")
        places = [run.artifact(top) / within] if run.has(top) else [Path(stored), Path(beside or "", stored)]
    else:
        moves = [(run.reading["store_folder"], beside), (run.reading["folder"], Path.cwd())]
        routes = [(now, steps_between(then, stored)) for then, now in moves if then and now]
        places = [*(Path(os.path.normpath(now.joinpath(*steps))) for now, steps in routes if steps), Path(stored)]
    if present := [str(place) for place in places if place.exists()]:
        return present
    or_ask = ", or ask for an export with_data=true" if is_exported else ""
    raise SelectionError(f"Run {run.id} read {stored}, which is not there now. Point to it with data.{key}=…{or_ask}")


def is_same_data(facts: DataFacts, key: str, of_file: str) -> bool:
    """Whether a file with this hash is the one that a run read as `key`, whole or one worksheet of it."""
    return facts["hashes"][key] in (of_file, part_hash(of_file, facts["guessed"].get("sheet", "")))


def _with_its_hash(run: StoredRun, key: str, paths: list[str]) -> str:
    for path in paths:
        if is_same_data(run.result["data"], key, file_hash(path, f"data.{key}")):
            return path
    raise SelectionError(
        f"The data have changed: {paths[0]} has another hash than the file that run {run.id} read. "
        f"Point to the original with data.{key}=…"
    )


def stored_inputs(run: StoredRun, allowed: Collection[str]) -> StoredInputs:
    """Return what a plan needs, beside the run's config, to read and split the data as the run did."""
    facts, test = run.result["data"], run.result["test"]
    kinds, old_rules = run.reading["schema"]["kinds"], reads_by_old_rules(run.reading)
    precedent = Precedent(facts["features"], facts["left_out"], kinds, facts["guessed"], old_rules)
    splits, looks = load_splits(run.artifact("splits.npz")), test["earlier_runs"] if test else None
    refitted = refitted_families(run.result)
    return StoredInputs(run.id, splits, facts["hashes"]["path"], allowed, refitted, precedent, run.draws, looks)
