"""Real servers that CI does not install: MLflow 2.22, MLflow with accounts, and S3. `.ci/versions` runs this file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    COMMAND,
    LEAN,
    client,
    free_port,
    is_healthy,
    kill_tree,
    parent_runs,
    running,
    wait_for,
    waiting_family,
    write,
)
from mlflow import MlflowClient

from selection.tracking import opening

RUN = "families=[ridge]", "families.ridge.grid.alpha=[1,2,3]", "cv.folds=3", "tracking.plots=false"
QUIET = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
PASSWORD = "twelve-letters"
AUTH = f"""
[mlflow]
default_permission = READ
database_uri = sqlite:///auth.db
admin_username = admin
admin_password = {PASSWORD}
authorization_function = mlflow.server.auth:authenticate_request_basic_auth
auth_cache_ttl_seconds = 600
"""


def server(port, *options):
    Path("server").mkdir(exist_ok=True)
    store = "--backend-store-uri", "sqlite:///mlflow.db"
    return ["-m", "mlflow", "server", "--host", "127.0.0.1", "-p", str(port), "--workers", "1", *store, *options]


def every_command_works(cli, first, second, *store):
    assert len(cli.json("compare", first, second[:8], *store)["runs"]) == 2
    assert "bit for bit" in cli("reproduce", first, *store)
    predicted = cli("predict", first, write("new.csv", "x\n0.8\n"), *store)
    cli("export", first, *store)
    assert cli("predict", "run.zip", "new.csv") == predicted


def test_a_server_of_mlflow_2(cli, monkeypatch):
    port, old = free_port(), Path(os.environ["MLFLOW_2_PYTHON"])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
    with running([old, *server(port)], {"PATH": f"{old.parent}{os.pathsep}{os.environ['PATH']}"}, cwd="server"):
        wait_for(lambda: is_healthy(port))
        first, second = (each["run_id"] for each in cli.lines("-m", *RUN, "seed=0,1"))
        assert cli.err.count("older than MLflow 3") == 1 and "could not" not in cli.err and "viewState" in cli.err
        assert [run.info.status for run in parent_runs(uri)] == ["FINISHED"] * 2
        every_command_works(cli, first, second)
        import mlflow
        import pandas as pd

        assert len(mlflow.pyfunc.load_model(f"runs:/{first}/model").predict(pd.read_csv("new.csv"))) == 1


@pytest.fixture
def accounts(monkeypatch):
    """Ann owns the experiment, Bob may edit it, and Eve may read it. Gives a function that logs one of them in."""
    from mlflow.server.auth.client import AuthServiceClient

    def log_in(user):
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", user)
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", PASSWORD)

    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"http://127.0.0.1:{port}")
    log_in.uri = uri
    command = [sys.executable, *server(port, "--app-name", "basic-auth")]
    env = {"MLFLOW_AUTH_CONFIG_PATH": os.path.abspath(write("auth.ini", AUTH)), "MLFLOW_FLASK_SERVER_SECRET_KEY": "x"}
    with running(command, QUIET | env, cwd="server"):
        wait_for(lambda: is_healthy(port))
        log_in("admin")
        for user in ("ann", "bob", "eve"):
            AuthServiceClient(uri).create_user(user, PASSWORD)
        log_in("ann")
        AuthServiceClient(uri).grant_user_permission(
            "bob", "experiment", client(uri).create_experiment("selection"), "EDIT"
        )
        yield log_in


def test_an_editor_recovers_what_another_user_left(cli, accounts):
    waiting_family()
    sweep = "-m", "families=[linear],[waits]", *LEAN
    with running([*COMMAND, *sweep], stderr=subprocess.PIPE) as anns:
        wait_for(Path("fitting").exists)
        kill_tree(anns)
    Path("go").touch()
    accounts("bob")
    cli(*sweep)
    assert "skipped" in cli.err and "Marked 1 unfinished run" in cli.err
    found = [(run.info.user_id, run.info.status) for run in parent_runs(accounts.uri)]
    assert sorted(found) == [("ann", "FINISHED"), ("ann", "KILLED"), ("bob", "FINISHED")]


def test_an_editor_completes_an_upload_that_broke_off(cli, accounts, monkeypatch):
    def down(*_):
        raise ConnectionError("down")

    accounts("bob")
    with monkeypatch.context() as patched:
        patched.setattr(MlflowClient, "finalize_logged_model", down)
        assert "selection upload" in cli.fails(*RUN)
    run = client(accounts.uri).get_run(cli("upload").strip())
    assert run.info.status == "FINISHED" and len(client(accounts.uri).search_runs([run.info.experiment_id])) == 1 + 3
    assert [str(each.status) for each in client(accounts.uri).search_logged_models([run.info.experiment_id])] == [
        "READY"
    ]

    with monkeypatch.context() as patched:  # a result that was kept for another store
        patched.setattr(MlflowClient, "finalize_logged_model", down)
        cli.fails(*RUN, "tracking.uri=local.db")
    assert client(accounts.uri).get_run(cli("upload").strip()).info.status == "FINISHED"


def test_a_reader_reads_and_is_told_what_is_not_allowed(cli, accounts, monkeypatch):
    first, second = (each["run_id"] for each in cli.lines("-m", *RUN, "seed=0,1"))
    every_command_works(cli, first, second)
    accounts("eve")
    assert len(cli.json("compare", first, second)["runs"]) == 2 and "selection: http" in cli("ui")
    assert "bit for bit" in cli("reproduce", first, "tracking.enabled=false")
    assert "EDIT permission" in cli.fails(*RUN) and "There is no run" in cli.fails("report", "0" * 32)
    cli("-m", *RUN, "seed=0,1")
    assert cli.err.count("skipped") == 2
    assert cli.json(*RUN, "name=eves")["run_id"]
    monkeypatch.delenv("MLFLOW_TRACKING_PASSWORD")
    assert "needs a login" in cli.fails("compare", first)


def test_artifacts_in_a_bucket(cli, store, monkeypatch):
    import boto3

    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    keys = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "test")
    local = {"MLFLOW_S3_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in (keys | local).items():
        monkeypatch.setenv(name, value)
    with running([sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]):
        wait_for(lambda: is_healthy(port, ""))
        said = cli.fails(*RUN, "tracking.artifacts=s3://team/runs")
        assert "NoSuchBucket" in said and "selection upload" in said
        assert [run.info.status for run in parent_runs()] == ["FAILED"]
        s3 = boto3.client("s3", endpoint_url=endpoint)
        s3.create_bucket(Bucket="team")
        first = cli("upload").strip()
        opening.open_store(None).experiment("local")  # whose own artifacts are in a folder
        second = cli.json(*RUN, "name=local", "tracking.artifacts=s3://team/runs")["run_id"]
        every_command_works(cli, first, second)
        stored = [each["Key"] for each in s3.list_objects_v2(Bucket="team")["Contents"]]
        (key,) = [key for key in stored if key.endswith(f"{second}/artifacts/result.json")]
        assert json.load(s3.get_object(Bucket="team", Key=key)["Body"])["run_id"] == second
        assert sum("/models/" in key and key.endswith("MLmodel") for key in stored) == 3 and not Path("mlruns").exists()
