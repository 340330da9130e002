"""Child runs: which candidates get one, and the shortcut by which a SQLite store gets them."""

import re
import sqlite3
from contextlib import closing

import pytest
from helpers import LEAN, client
from mlflow import MlflowClient
from samples import numbers, ridges

from selection.tracking import children, record

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def test_the_winner_has_one_even_where_others_have_less_error(cli, monkeypatch):
    monkeypatch.setattr(record, "MOST_CHILDREN", 1)
    result = cli.json(*numbers().write(), *ridges(8, 1).split(), "rule=one_se", *LEAN)
    assert result["best"]["cv_error"] > min(each["cv_error"] for each in result["candidates"])
    experiment = client().get_run(result["run_id"]).info.experiment_id
    (child,) = client().search_runs([experiment], f"tags.`mlflow.parentRunId` = '{result['run_id']}'")
    assert child.data.metrics["cv_error"] == result["best"]["cv_error"]


def rows_of_children(run_id):
    """Every row that the children have in any table, without what differs from run to run."""
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.row_factory = sqlite3.Row
        parent = "SELECT run_uuid FROM tags WHERE key = 'mlflow.parentRunId' AND value = ?"
        ids = [row[0] for row in database.execute(f"{parent} ORDER BY rowid", [run_id])]
        tables = "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = 'run_uuid'"
        rows = [
            (place, table, {key: type(row[key]) if "time" in key else row[key] for key in row.keys()})  # noqa: SIM118
            for (table,) in database.execute(tables).fetchall()
            for place, child in enumerate(ids)
            for row in database.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", [child])
        ]
    return sorted(re.sub("[0-9a-f]{32}", "ID", repr(row)) for row in rows)


def test_children_that_are_inserted_at_once_are_the_rows_that_mlflow_writes(cli, monkeypatch):
    job = "families=[knn,ridge]", "families.knn.grid.n_neighbors=[3,999]", "cv.folds=3", *LEAN
    with monkeypatch.context() as patched:
        patched.setattr(children, "_inserted", lambda *_: False)
        by_mlflow = rows_of_children(cli.json(*job)["run_id"])
    created, create = [], MlflowClient.create_run
    monkeypatch.setattr(MlflowClient, "create_run", lambda *a, **k: created.append(1) or create(*a, **k))
    assert rows_of_children(cli.json(*job)["run_id"]) == by_mlflow and len(by_mlflow) > 100 and len(created) == 1


def test_a_table_with_a_column_that_we_do_not_know_is_left_to_mlflow(cli, monkeypatch):
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.execute("ALTER TABLE params ADD COLUMN kind TEXT")
    created, create = [], MlflowClient.create_run
    monkeypatch.setattr(MlflowClient, "create_run", lambda *a, **k: created.append(1) or create(*a, **k))
    assert len(cli.json("families=[ridge]", "cv.folds=3", *LEAN)["candidates"]) + 1 == len(created)
