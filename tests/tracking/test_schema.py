"""Stores that an older or a newer MLflow wrote. The archive's was written by 3.18, the oldest that we allow."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import mlflow
import pytest
import sqlalchemy
from helpers import LEAN, ROOT, client

from selection.tracking import artifact_places, schema
from selection.tracking.location import Location

pytestmark = pytest.mark.slow
OF_3_18 = "f4a9b2c7d1e6"
needs_a_newer_mlflow = pytest.mark.skipif(mlflow.__version__.startswith("3.18."), reason="this is the oldest MLflow")


def sql(statement, file="mlflow.db"):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement).fetchall()


def revision(file="mlflow.db"):
    return sql("SELECT version_num FROM alembic_version", file)[0][0]


@pytest.fixture
def old_runs():
    zipfile.ZipFile(ROOT / "tests/stored/format_2.zip").extractall()
    assert revision() == OF_3_18
    return list(json.loads(Path("expected.json").read_text()))


@needs_a_newer_mlflow
def test_our_own_store_is_migrated_once_after_a_backup(cli, old_runs):
    metrics = sql("SELECT * FROM metrics")
    assert len(cli.json("compare", *old_runs)["runs"]) == len(old_runs)
    (backup,) = Path().glob("mlflow.db.backup-*")
    assert cli.err.count("note: ") == 1 and backup.name in cli.err
    assert revision(backup) == OF_3_18 != revision()
    assert sql("SELECT * FROM metrics") == sql("SELECT * FROM metrics", backup) == metrics
    cli("families=[linear]", *LEAN)
    assert "migrated" not in cli.err and len(list(Path().glob("mlflow.db.backup-*"))) == 1


def test_registering_one_of_our_models_leaves_the_store_ours(cli, store, monkeypatch):
    cli("families=[linear]", "tracking.plots=false")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Location.of(None).uri)
    mlflow.register_model(client().search_logged_models(["1"])[0].model_uri, "chosen")
    assert schema.own_file(Location.of(None)).samefile("mlflow.db")


@needs_a_newer_mlflow
def test_a_migration_that_breaks_off_leaves_the_store_as_it_was(cli, old_runs, monkeypatch):
    def half_way(config, *_):
        config.attributes["connection"].exec_driver_sql("DROP TABLE metrics")
        raise OSError(28, "No space left on device")

    before = Path("mlflow.db").read_bytes()
    monkeypatch.setattr("alembic.command.upgrade", half_way)
    assert "the disk is full" in cli.fails("compare", old_runs[0])
    assert Path("mlflow.db").read_bytes() == before


@needs_a_newer_mlflow
def test_a_read_only_store_is_read_through_a_copy(cli, old_runs, monkeypatch):
    before = Path("mlflow.db").read_bytes()
    monkeypatch.setattr(schema, "is_writable", lambda file: False)  # root may write anything
    assert cli.json("reproduce", old_runs[0], "tracking.enabled=false")["reproduction"]["matches"]
    assert Path("mlflow.db").read_bytes() == before and not list(Path().glob("mlflow.db.backup-*"))


@needs_a_newer_mlflow
@pytest.mark.parametrize(
    "theirs",
    [
        "INSERT INTO runs (run_uuid, experiment_id) VALUES ('theirs', 1)",
        "INSERT INTO trace_info (request_id, experiment_id, timestamp_ms, status) VALUES ('theirs', 1, 0, 'OK')",
        "UPDATE logged_models SET source_run_id = NULL",
        "INSERT INTO model_versions (name, version) VALUES ('a prompt', 1)",
        "DELETE FROM tags",
    ],
)
def test_an_older_store_that_others_use_is_never_changed(cli, old_runs, theirs):
    sql(theirs)
    before = Path("mlflow.db").read_bytes()
    for command in (["compare", old_runs[0]], ["families=[linear]"], ["ui"], ["-m", "seed=0,1"]):
        said = cli.fails(*command)
        assert "older MLflow" in said and f"mlflow db upgrade sqlite:///{Path('mlflow.db').resolve()}" in said
    assert Path("mlflow.db").read_bytes() == before


def test_a_newer_store_is_never_changed(cli, store):
    sql("UPDATE alembic_version SET version_num = 'abcdef012345'")
    sql("DROP TABLE logged_model_tags")  # for which MLflow would start to migrate
    before = Path("mlflow.db").read_bytes()
    said = cli.fails("families=[linear]")
    assert "newer MLflow" in said and "pip install --upgrade" in said and "db upgrade" not in said
    assert Path("mlflow.db").read_bytes() == before


def test_reading_makes_no_store_of_another_database(cli):
    sql("CREATE TABLE orders (id)")
    assert "holds no MLflow store" in cli.fails("compare", "abc")
    assert sql("SELECT name FROM sqlite_master") == [("orders",)]


def test_our_sql_runs_only_after_a_move_and_on_tables_that_it_knows(cli, store, monkeypatch):
    engines = []
    monkeypatch.setattr(
        artifact_places, "create_engine", lambda *a, **k: engines.append(a) or sqlalchemy.create_engine(*a, **k)
    )
    run_id = cli.json("families=[linear]", "tracking.plots=false")["run_id"]
    cli("compare", run_id)
    assert not engines

    sql("ALTER TABLE model_versions RENAME storage_location TO place")
    Path("moved").mkdir()
    for name in ("mlflow.db", "mlruns"):
        Path(name).rename(f"moved/{name}")
    monkeypatch.chdir("moved")
    before = Path("mlflow.db").read_bytes()
    cli("report", run_id)
    assert "still names its old folder" in cli.err and Path("mlflow.db").read_bytes() == before
