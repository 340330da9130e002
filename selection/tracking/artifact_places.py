"""Rewrite the artifact paths in MLflow's database, as when a project's folder has moved.

MLflow keeps absolute paths, and has no call to change one. So this is SQL, which runs only if the tables have the
columns that it was written for. `_OWN_…` selects the runs and experiments that this package made.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

from sqlalchemy import Connection, NullPool, create_engine, inspect, text
from sqlalchemy.exc import OperationalError

from selection.base.errors import SelectionError, notice
from selection.tracking import names
from selection.tracking.faults import explained
from selection.tracking.location import Location

OWN_PREFIX = "selection-"  # of the folder of an experiment that we made

# Of each table: the column that names a row, and the one that says where its artifacts are.
_COLUMNS = {
    "experiments": ("experiment_id", "artifact_location"),
    "runs": ("run_uuid", "artifact_uri"),
    "logged_models": ("model_id", "artifact_location"),
}
_ALSO_USED = {
    "tags": ("run_uuid", "key"),
    "runs": ("experiment_id",),
    "logged_models": ("experiment_id", "source_run_id"),
    "model_versions": ("storage_location",),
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
    with _recognised(location) as database:
        _set_path(database, table, row, uri)


def _set_path(database: Connection, table: str, row: object, uri: str) -> None:
    key, column = _COLUMNS[table]
    database.execute(text(f"UPDATE {table} SET {column} = :uri WHERE {key} = :row"), {"uri": uri, "row": row})


@contextmanager
def _recognised(location: Location, wait: int = 20) -> Iterator[Connection]:
    """Yield a transaction on a database that has every column which we use. SQLite waits `wait` seconds for a lock."""
    options = {"timeout": wait} if location.file else {}
    with create_engine(location.uri, poolclass=NullPool, connect_args=options).begin() as database:
        tables = inspect(database)
        for table, columns in (*_COLUMNS.items(), *_ALSO_USED.items()):
            present = tables.get_columns(table) if tables.has_table(table) else []
            if not {each["name"] for each in present}.issuperset(columns):
                raise SelectionError(
                    f"This MLflow's table {table} is unknown to selection, which so cannot change where an "
                    "experiment's artifacts go. Upgrade selection, or start another experiment with name=…"
                )
        yield database


def after_move(store_file: Path, uri: str) -> str | None:
    """Return where the artifacts at `uri` are now, if they were moved or copied along with the store; or else None."""
    _, found, tail = uri.replace("\\", "/").rpartition("/mlruns/")
    folder = store_file.parent / "mlruns" / tail
    if not found or not is_folder(uri) or uri in (folder.as_uri(), folder.as_posix()):
        return None
    # A candidate's run has no folder, but its experiment has.
    must_exist = store_file.parent / "mlruns" / tail.split("/")[0] if tail.startswith(OWN_PREFIX) else folder
    return folder.as_uri() if must_exist.is_dir() else None


def follow_move(location: Location) -> None:
    """Point our rows in a moved SQLite store at the `mlruns` beside it, for MLflow's own tools and for new runs."""
    assert location.file
    ours = {
        "experiments": f"experiment_id IN ({_OWN_EXPERIMENTS})",
        "runs": f"experiment_id IN ({_OWN_EXPERIMENTS}) OR run_uuid IN ({_OWN_RUNS})",
        "logged_models": f"experiment_id IN ({_OWN_EXPERIMENTS}) OR source_run_id IN ({_OWN_RUNS})",
    }
    try:
        with _recognised(location, wait=2) as database:
            for table, (key, column) in _COLUMNS.items():
                rows = database.execute(text(f"SELECT {key}, {column} FROM {table} WHERE {ours[table]}")).all()
                for row, old in rows:
                    if new := after_move(location.file, old):
                        _set_path(database, table, row, new)
                        _follow_in_registry(database, old, new)
    except (SelectionError, OperationalError) as error:
        notice(f"The store has moved, but still names its old folder: {explained(error)}")


def _follow_in_registry(database: Connection, old: str, new: str) -> None:
    """Update the registered models whose files are under the `old` path."""
    update = (
        "UPDATE model_versions SET storage_location = :new || substr(storage_location, length(:old) + 1) "
        "WHERE instr(storage_location || '/', :old || '/') = 1"
    )
    database.execute(text(update), {"new": new, "old": old})
