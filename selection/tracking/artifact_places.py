"""Rewrite the artifact paths in MLflow's database, as when a project's folder has moved.

MLflow keeps absolute paths, and has no call to change one. The SQL here is written for its tables, which is why
MLflow is pinned to one minor version. `_OWN_…` selects the runs and experiments that this package made.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlparse

from selection.tracking import names
from selection.tracking.location import Location

OWN_PREFIX = "selection-"  # of the folder of an experiment that we made

# Of each table: the column that names a row, and the one that says where its artifacts are.
_COLUMNS = {
    "experiments": ("experiment_id", "artifact_location"),
    "runs": ("run_uuid", "artifact_uri"),
    "logged_models": ("model_id", "artifact_location"),
}
_OWN_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{names.FORMAT_TAG}'"
_OWN_EXPERIMENTS = f"SELECT experiment_id FROM experiments WHERE artifact_location LIKE '%/mlruns/{OWN_PREFIX}%'"


def as_uri(place: str) -> str:
    """Return a folder's file:// URI. A URI is returned as it is, without a final slash."""
    return place.rstrip("/") if "://" in place else Path(place).expanduser().resolve().as_uri()


def is_folder(uri: str) -> bool:
    scheme = urlparse(uri).scheme
    return scheme == "file" or len(scheme) < 2  # one letter is a drive


def repoint(location: Location, table: str, row: str, uri: str) -> None:
    """Set the artifact path of one run or model. A new one inherits its experiment's, which may be another user's."""
    from sqlalchemy import NullPool, create_engine, text

    key, column = _COLUMNS[table]
    options = {"timeout": 20} if location.file else {}
    with create_engine(location.uri, poolclass=NullPool, connect_args=options).begin() as database:
        database.execute(text(f"UPDATE {table} SET {column} = :uri WHERE {key} = :row"), {"uri": uri, "row": row})


def after_move(store_file: Path, uri: str) -> str | None:
    """Return where the artifacts at `uri` are now, if they were moved or copied along with the store; or else None."""
    _, found, tail = uri.replace("\\", "/").rpartition("/mlruns/")
    folder = store_file.parent / "mlruns" / tail
    if not found or not is_folder(uri) or uri in (folder.as_uri(), folder.as_posix()):
        return None
    # A candidate's run has no folder, but its experiment has.
    must_exist = store_file.parent / "mlruns" / tail.split("/")[0] if tail.startswith(OWN_PREFIX) else folder
    return folder.as_uri() if must_exist.is_dir() else None


def follow_move(file: Path) -> None:
    """Point our rows in a moved SQLite store at the `mlruns` beside it. Only MLflow's own tools need this."""
    if not os.access(file, os.W_OK):
        return
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file, timeout=2)) as database, database:
        ours = {
            "experiments": f"experiment_id IN ({_OWN_EXPERIMENTS})",
            "runs": f"experiment_id IN ({_OWN_EXPERIMENTS}) OR run_uuid IN ({_OWN_RUNS})",
            "logged_models": f"experiment_id IN ({_OWN_EXPERIMENTS}) OR source_run_id IN ({_OWN_RUNS})",
        }
        here = f"{(file.parent / 'mlruns').as_uri()}/"
        for table, (key, column) in _COLUMNS.items():
            elsewhere = f"SELECT {key}, {column} FROM {table} WHERE ({ours[table]}) AND instr({column}, ?) != 1"
            for row, old in database.execute(elsewhere, [here]).fetchall():
                if new := after_move(file, old):
                    database.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", [new, row])
                    _follow_in_registry(database, old, new)


def _follow_in_registry(database: sqlite3.Connection, old: str, new: str) -> None:
    """Update the registered models whose files are under the `old` path."""
    database.execute(
        "UPDATE model_versions SET storage_location = :new || substr(storage_location, length(:old) + 1) "
        "WHERE instr(storage_location || '/', :old || '/') = 1",
        {"new": new, "old": old},
    )
