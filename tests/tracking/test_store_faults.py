"""Stores that are locked, full, slow, or reached by another name."""

import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from helpers import LEAN, client, parent_runs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
RUN = "families=[linear]", "cv.folds=3", "bootstrap=false", *LEAN


@pytest.fixture
def pragma():
    """Set on our connections, before each statement."""
    chosen = []

    def apply(connection, cursor, *_):
        for each in chosen:
            cursor.execute(f"PRAGMA {each}")

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", apply)
    yield chosen.append
    sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", apply)


def one_message(cli, *arguments):
    said = cli.fails(*arguments)
    assert said.count("error: ") == 1 and "SQL:" not in said and "ERROR" not in said
    return said


def test_a_locked_store(cli, pragma):
    pragma("busy_timeout = 50")  # MLflow would wait 20 s
    with closing(sqlite3.connect("mlflow.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "another program holds it locked" in one_message(cli, *RUN)


def test_a_full_store_keeps_and_prints_the_result(cli, pragma):
    pragma("max_page_count = 1")  # as it is now
    said = one_message(cli, *RUN, "families=[polynomial]", "cv.folds=10")
    assert "the disk is full" in said and "selection upload" in said and "polynomial" in cli.out


def test_a_missing_driver(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    said = one_message(cli, "tracking.uri=postgresql://ann@127.0.0.1:1/db")
    assert "pip install '.[postgres]'" in said and "does not answer" not in said


def test_a_slow_server(cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        said = one_message(cli, f"tracking.uri=http://127.0.0.1:{server.getsockname()[1]}")
    assert "within 1 s: it is slow" in said and "Start it" not in said


def test_reading_by_another_path_changes_nothing(cli, monkeypatch):
    run_id = cli.json(*RUN)["run_id"]
    before = Path("mlflow.db").read_bytes()
    Path("sub").mkdir()
    monkeypatch.chdir("sub")
    cli("compare", run_id, "tracking.uri=../mlflow.db")
    assert Path("../mlflow.db").read_bytes() == before


def test_a_move_repoints_only_what_is_ours(cli, tmp_path, monkeypatch):
    experiment = client().create_experiment("theirs", (tmp_path / "mlruns/7").as_uri())
    theirs = client().create_run(experiment).info
    client().log_text(theirs.run_id, "text", "note.txt")
    ours = cli.json(*RUN, "name=theirs")["run_id"]
    shutil.copytree("mlruns", "copy/mlruns")
    shutil.copy("mlflow.db", "copy")
    monkeypatch.chdir("copy")
    cli("compare", ours)
    assert client().get_experiment(experiment).artifact_location == (tmp_path / "mlruns/7").as_uri()
    places = {run.info.run_id: run.info.artifact_uri for run in parent_runs()}
    assert places == {theirs.run_id: theirs.artifact_uri, ours: (Path.cwd() / f"mlruns/7/{ours}/artifacts").as_uri()}


def test_a_data_set_that_another_job_registers_at_the_same_moment_fails_no_run(cli):
    """The other job's row arrives between MLflow's look for it and its own insert."""
    rivals = []

    def register_first(connection, cursor, statement, row, *_):
        if statement.startswith("INSERT INTO datasets") and not rivals:
            with closing(sqlite3.connect("mlflow.db")) as rival, rival:
                rivals.append(rival.execute(statement, ("0" * 32, *row[1:])).rowcount)

    sqlalchemy.event.listen(sqlalchemy.Engine, "before_cursor_execute", register_first)
    try:
        run_id = cli.json("families=[linear]", "cv.folds=3", *LEAN)["run_id"]
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "before_cursor_execute", register_first)
    assert rivals == [1] and len(client().get_run(run_id).inputs.dataset_inputs) == 1
