"""A real `mlflow server` on PostgreSQL, with proxied artifacts."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import (
    COMMAND,
    LEAN,
    free_port,
    is_healthy,
    kill_tree,
    parent_runs,
    running,
    wait_for,
    waiting_family,
    write,
)

PASSWORD = "s3cret-Pw"
INITDB = next(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))), None) or shutil.which("initdb")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.servers,
    pytest.mark.skipif(INITDB is None, reason="PostgreSQL is not installed"),
]


@pytest.fixture(scope="module")
def database():
    owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        write(f"{folder}/password", PASSWORD)
        if owner:
            shutil.chown(folder, "nobody")
        setup = [
            INITDB,
            "-D",
            "data",
            "-U",
            "ann",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(setup, check=True, capture_output=True, cwd=folder, **owner)
        programs = Path(INITDB).parent
        server = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F"]
        with running(server, cwd=folder, **owner):
            wait_for(
                lambda: (
                    subprocess.run([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]).returncode == 0
                )
            )
            yield f"postgresql+psycopg2://ann:{PASSWORD}@127.0.0.1:{port}/postgres"


@pytest.fixture(scope="module")
def serve(database, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")

    def command(port):
        store = ["--backend-store-uri", database, "--artifacts-destination", str(folder / "artifacts")]
        mlflow = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "-p", str(port), "--workers", "1"]
        return running([*mlflow, *store], {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}, cwd=folder)

    command.folder = folder
    return command


def test_every_command_works_through_a_server_that_goes_down(cli, serve, monkeypatch):
    port = free_port()
    uri = f"http://ann:{PASSWORD}@127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    waiting_family()
    with serve(port) as server:
        wait_for(lambda: is_healthy(port))
        first, second = (each["run_id"] for each in cli.lines("-m", "families=[linear],[lwr]", "tracking.plots=false"))
        said = cli.err + cli("compare", first, second) + cli("reproduce", second, *LEAN) + cli("ui")
        assert " beats " in said and "bit for bit" in said
        assert float(cli("predict", second, write("new.csv", "x\n0.8\n")).split()[1]) == pytest.approx(1, abs=0.2)
        with running([*COMMAND, "families=[waits]", "name=outage", *LEAN], stderr=subprocess.PIPE, text=True) as job:
            wait_for(Path("fitting").exists)
            kill_tree(server)
            Path("go").touch()
            said += job.communicate(timeout=120)[1]
            assert job.returncode == 1 and "selection upload" in said
    with serve(port):
        wait_for(lambda: is_healthy(port))
        uploaded = cli("upload").strip()
        assert {run.info.run_id: run.info.status for run in parent_runs(uri)}[uploaded] == "FINISHED"
        assert PASSWORD not in said + repr(parent_runs(uri))
    assert not Path("mlruns").exists() and list(serve.folder.glob(f"artifacts/*/{uploaded}/artifacts/result.json"))


def test_a_password_reaches_the_database_and_nothing_else(cli, database, tmp_path):
    sweep = ("-m", "families=[linear]", "seed=0,1", "name=direct", f"tracking.uri={database}", "tracking.plots=false")
    said = cli(*sweep) + cli.err + cli("--cfg", f"tracking.uri={database}")
    runs = [run for run in parent_runs(database) if run.data.params["name"] == "direct"]
    assert len(runs) == 2 and PASSWORD not in said + repr(runs)
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert files and not any(PASSWORD.encode() in file.read_bytes() for file in files)


def test_no_user_of_a_database_gets_anothers_artifacts(cli, database, tmp_path, monkeypatch):
    def run_as(user, *arguments):
        (tmp_path / user).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / user)
        run_id = cli.json(*arguments, "tracking.plots=false", f"tracking.uri={database}")["run_id"]
        (artifacts,) = tmp_path.glob(f"*/**/{run_id}/artifacts")
        return run_id, artifacts.relative_to(tmp_path).parts[0], "tracking.artifacts" in cli.err

    run = "families=[linear]", "cv.folds=3", "name=team"
    assert run_as("ann", *run, "tracking.model=false")[1:] == ("ann", True)
    assert run_as("bob", *run)[1:] == ("bob", True)
    assert list(tmp_path.glob("bob/mlruns/*/models/*/artifacts/MLmodel")) and not list(tmp_path.glob("ann/**/MLmodel"))
    run_id, *where = run_as("bob", *run, "tracking.model=false", f"tracking.artifacts={tmp_path / 'shared'}")
    assert where == ["shared", False] and run_as("ann", "reproduce", run_id)[1] == "ann"
    assert "refuses the connection" in cli.fails(f"tracking.uri={database.replace(PASSWORD, 'wrong')}")
