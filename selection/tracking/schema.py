"""Check a database's schema before MLflow opens it, since MLflow would migrate an older one without asking.

A migration locks out everyone who has an older MLflow. So only a SQLite file that holds nothing but our own runs
is migrated. Alembic, which MLflow migrates with, names each version of the schema by a `revision`.
"""

import atexit
import os
import shlex
import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from functools import cache
from pathlib import Path

import mlflow
import sqlalchemy
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from selection.base.errors import SelectionError, notice
from selection.tracking import names
from selection.tracking.location import Location

_INSTALLED = f"MLflow {mlflow.__version__}"
# These read only schemas that are older than the installed one, and so can no longer change.
_OUR_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{names.FORMAT_TAG}'"
_THEIR_CHILDREN = f"SELECT run_uuid FROM tags WHERE key = '{names.PARENT_TAG}' AND value IN ({_OUR_RUNS})"
_ASKED = {"runs", "tags", "logged_models", "model_versions", "trace_info"}
_HOLDS_ONLY_OURS = f"""
    SELECT EXISTS ({_OUR_RUNS})
    AND NOT EXISTS (SELECT 1 FROM runs WHERE run_uuid NOT IN ({_OUR_RUNS} UNION {_THEIR_CHILDREN}))
    AND NOT EXISTS (SELECT 1 FROM logged_models WHERE coalesce(source_run_id, '') NOT IN ({_OUR_RUNS}))
    AND NOT EXISTS (SELECT 1 FROM model_versions WHERE coalesce(run_id, '') NOT IN ({_OUR_RUNS}))
    AND NOT EXISTS (SELECT 1 FROM trace_info)
"""


def is_current(location: Location, may_be_empty: bool) -> bool:
    """Whether the database has the installed MLflow's schema, or none yet. Raise an error if its schema is newer."""
    with sqlalchemy.create_engine(location.uri, poolclass=sqlalchemy.NullPool).connect() as database:
        revision = MigrationContext.configure(database).get_current_revision()
        if revision is None and sqlalchemy.inspect(database).has_table("runs"):
            return False  # from before MLflow had revisions
    if revision is None and not may_be_empty:
        raise SelectionError(f"{location} holds no MLflow store. Name the store with tracking.uri=…")
    if revision is not None and revision not in _revisions():
        raise SelectionError(
            f"The store at {location} was written by a newer MLflow than this {_INSTALLED}, and is left as it is. "
            "Upgrade MLflow here: pip install --upgrade 'mlflow<4'"
        )
    return revision in (None, _revisions()[0])


@cache
def _revisions() -> list[str]:
    """Return the revisions that the installed MLflow knows, with its own first."""
    scripts = ScriptDirectory(str(Path(mlflow.__file__).parent / "store" / "db_migrations"))
    return [script.revision for script in scripts.walk_revisions()]


def own_file(location: Location) -> Path:
    """Return the file of an older store that may be migrated. For any other, raise an error that says how to."""
    if (file := location.file) and _holds_only_ours(file):
        return file
    raise SelectionError(
        f"The store at {location} was written by an older MLflow than this {_INSTALLED}. Others may use it, so it is "
        f"left as it is. To upgrade the store, back it up and run: mlflow db upgrade {shlex.quote(str(location))}\n"
        f"All its users then need {_INSTALLED}. Or name another store with tracking.uri=…"
    )


def _holds_only_ours(file: Path) -> bool:
    with closing(sqlite3.connect(file, timeout=20)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return tables >= _ASKED and bool(database.execute(_HOLDS_ONLY_OURS).fetchone()[0])


def is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)


def migrate(file: Path) -> None:
    """Back the store up, and migrate it. A copy is migrated and written back at once, so a kill does no harm."""
    backup = file.with_name(f"{file.name}.backup-{datetime.now():%Y%m%d-%H%M%S}")
    with closing(sqlite3.connect(file, timeout=20)) as database:
        # The lock is kept until the end, or what another program wrote meanwhile would be lost.
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        with closing(sqlite3.connect(_migrated_copy(database))) as migrated:
            _copy(database, backup)
            shutil.copymode(file, backup)
            migrated.backup(database)
    notice(
        f"{file.name} is migrated to the schema of {_INSTALLED}, which an older MLflow cannot open. "
        f"The store as it was is kept as {backup.name}."
    )


def read_only_copy(file: Path) -> Location:
    """Return the location of a migrated copy, through which a store that cannot be written is read."""
    with closing(sqlite3.connect(file, timeout=20)) as database:
        copy = _migrated_copy(database)
    copy.chmod(0o400)  # what was written to it would be lost
    notice(f"{file.name} is read-only, and older than {_INSTALLED}, so a migrated copy is read.")
    return Location.of_file(copy)


def _migrated_copy(database: sqlite3.Connection) -> Path:
    """Return a temporary file with the database in the installed schema."""
    from mlflow.db import commands

    folder = tempfile.mkdtemp(prefix="selection-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    _copy(database, copy := Path(folder, "mlflow.db"))
    commands.main(["upgrade", Location.of_file(copy).uri], standalone_mode=False)
    return copy


def _copy(database: sqlite3.Connection, file: Path) -> None:
    with closing(sqlite3.connect(file)) as copy:
        database.backup(copy)
