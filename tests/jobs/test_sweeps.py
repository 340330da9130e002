"""Sweeps through faults, launchers and a Dask cluster."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import COMMAND, HERE, LEAN, client, completed, free_port, parent_runs, running, untracked, wait_for, write
from mlflow import MlflowClient

from selection.jobs.run import objective

pytestmark = pytest.mark.slow
SWEEP = "-m", "families=[linear]", "seed=0,1,2", *LEAN
SLOW = """
import os, pathlib, time
from sklearn.linear_model import Ridge

class Slow(Ridge):
    def fit(self, X, y):
        pathlib.Path(os.environ["SIGNS"], f"fitting-{os.getpid()}").touch()
        time.sleep(float(os.environ["PAUSE"]))
        return super().fit(X, y)
"""


def numbers(results):
    return [(each["best"], each["candidates"], each["bounds"]) for each in results]


def slow_family(monkeypatch, pause):
    write("slow_models.py", SLOW)
    write("conf/families/slow.yaml", "estimator: {_target_: slow_models.Slow}\ngrid: {alpha: 1..3}")
    monkeypatch.setenv("SIGNS", os.getcwd())
    monkeypatch.setenv("PAUSE", str(pause))


def fitting():
    return [int(file.name.split("-")[1]) for file in Path().glob("fitting-*")]


def test_every_job_is_validated_before_the_first_starts(cli):
    text = cli.fails("-m", "families=[linear]", "cv.folds=5,1", "seed=0,1")
    assert "No job was started" in text and "2 jobs" in text and not Path("mlflow.db").exists()


def test_a_failing_job_stops_no_other_and_all_causes_are_shown(cli, store):
    text = cli.fails("-m", "families=[knn]", "families.knn.grid.n_neighbors=999,3", "cv.folds=500,5", *LEAN)
    assert "3 of 4 jobs failed" in text and "only 300 rows" in text and "Every candidate failed" in text
    assert "[4/4] knn.n_neighbors=3 cv.folds=5" in text and " left]" in text and "knn, 3 neighbours" in cli.out


def test_resume(cli, store):
    write("d.csv", "x,y\n" + "".join(f"{i},{i * i % 7}.5\n" for i in range(30)))
    sweep = *SWEEP, "data.path=d.csv", "data.target=y"
    first = cli.lines(*sweep)
    assert cli.lines(*sweep, "n_jobs=2") == first and cli.err.count("skipped") == 3
    assert len(cli.json("compare", next(word for word in cli.err.split() if word.startswith("sweep=")))["runs"]) == 3
    cli(*sweep, "resume=false")
    cli(*(each for each in sweep if each not in ("-m", "seed=0,1,2")))  # a single run always runs
    assert len(parent_runs()) == 7
    write("d.csv", Path("d.csv").read_text() + "1,2\n")
    cli(*sweep)
    assert "skipped" not in cli.err


@pytest.mark.parametrize(("sent", "marked_at_once"), [(signal.SIGINT, True), (signal.SIGKILL, False)])
def test_a_stopped_sweep_is_marked_and_resumed(cli, store, monkeypatch, ctrl_c, sent, marked_at_once):
    slow_family(monkeypatch, pause=600)
    sweep = "-m", "families=[linear],[slow]", "n_jobs=1", *LEAN
    with running([*COMMAND, *sweep]) as process:
        wait_for(fitting)
        process.send_signal(sent)
        process.wait(60)
    assert sorted(run.info.status for run in parent_runs()) == ["FINISHED", "KILLED" if marked_at_once else "RUNNING"]
    monkeypatch.setenv("PAUSE", "0")
    cli(*sweep)
    assert sorted(run.info.status for run in parent_runs()) == ["FINISHED", "FINISHED", "KILLED"]


@pytest.mark.thorough
def test_ctrl_c_under_a_launcher_marks_the_running_jobs(store, monkeypatch):
    slow_family(monkeypatch, pause=600)
    sweep = "-m", "families=[slow]", "seed=0,1,2", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", *LEAN
    with running([*COMMAND, *sweep]) as process:
        wait_for(lambda: len(fitting()) == 2)
        process.terminate()
        assert process.wait(60) == 130
    assert [run.info.status for run in parent_runs()] == ["KILLED"] * 2


@pytest.mark.parametrize(("during", "status"), [("log_batch", "KILLED"), ("log_artifacts", "FINISHED")])
def test_ctrl_c_waits_for_a_write_to_the_store(cli, store, monkeypatch, ctrl_c, during, status):
    write_for_real = getattr(MlflowClient, during)

    def interrupted(*arguments):
        monkeypatch.setattr(MlflowClient, during, write_for_real)
        signal.raise_signal(signal.SIGINT)
        return write_for_real(*arguments)

    monkeypatch.setattr(MlflowClient, during, interrupted)
    cli(*SWEEP, HERE, status=130)
    assert [run.info.status for run in parent_runs()] == [status]


def test_jobs_started_at_once_on_a_fresh_store_all_finish():
    commands = [[*COMMAND, "families=[linear]", f"seed={seed}", *LEAN] for seed in range(3)]
    with ExitStack() as stack:
        jobs = [stack.enter_context(running(command)) for command in commands]
        assert [job.wait() for job in jobs] == [0] * 3
    assert [run.info.status for run in parent_runs()] == ["FINISHED"] * 3


@pytest.mark.parametrize("finish", ["upload", "upload elsewhere", "resume"])
def test_a_result_outlives_a_store_that_fails(cli, store, monkeypatch, finish):
    sweep = "-m", HERE, "families=[ridge]", "seed=0", *LEAN
    with monkeypatch.context() as broken:
        broken.setattr(MlflowClient, "set_terminated", lambda *_: (_ for _ in ()).throw(OSError("disk full")))
        assert "selection upload" in cli.fails(*sweep) and "ridge, alpha" in cli.out
    uri = f"sqlite:///{Path('other.db' if finish == 'upload elsewhere' else 'mlflow.db').absolute()}"
    cli(*sweep) if finish == "resume" else cli("upload", f"tracking.uri={uri}")
    (run,) = parent_runs(uri)
    assert run.info.status == "FINISHED" and not list(Path(".selection/pending").iterdir())
    assert len(client(uri).search_runs([run.info.experiment_id])) == 1 + 6
    assert "bit for bit" in cli("reproduce", run.info.run_id, f"tracking.uri={uri}")


@pytest.mark.thorough
@pytest.mark.parametrize("scheme", ["http", "postgresql"])
@pytest.mark.parametrize("silent", [False, True])
def test_a_store_that_is_down_is_named_without_its_password(cli, scheme, silent):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if silent:
            server.listen()
        text = cli.fails(f"tracking.uri={scheme}://ann:s3cret@127.0.0.1:{server.getsockname()[1]}/db")
    assert "does not answer" in text and "s3cret" not in text


@pytest.mark.thorough
@pytest.mark.parametrize(
    "launcher",
    [
        "hydra/launcher=joblib +hydra.callbacks.any._target_=hydra.experimental.callback.Callback",  # joblib's own
        "hydra/launcher=submitit_local",
    ],
)
def test_a_launcher_gives_the_serial_results(cli, store, launcher):
    write("d.csv", "x,y\n" + "".join(f"{i},{i * i % 7}.5\n" for i in range(30)))
    write("conf/families/own.yaml", "estimator: {_target_: sklearn.linear_model.Ridge}")
    sweep = ("-m", "data.path=d.csv", "data.target=y", "families=[own]", "cv.folds=3,99,5", "resume=false", *LEAN)
    serial = cli.lines(*sweep, HERE, status=1)
    done = completed([*COMMAND, *sweep, "format=json", *launcher.split()], status=1)
    launched = sorted(map(json.loads, done.stdout.splitlines()), key=lambda each: each["cv"]["folds"])
    assert numbers(launched) == numbers(serial) and len(serial) == 2
    assert "cv.folds=99: cv.folds is 99" in done.stderr and len(parent_runs()) == 4


OWN_SWEEPER = """
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper

class Lowest(Sweeper):
    def __init__(self, **options):
        pass

    def setup(self, **wiring):
        self.launcher = Plugins.instance().instantiate_launcher(**wiring)

    def sweep(self, arguments):
        jobs = [[*arguments[:-1], f"families.lwr.grid.tau={tau}"] for tau in (10, 0.1)]
        open("returned", "w").write(repr([job.return_value for job in self.launcher.launch(jobs, 0)]))
"""


@pytest.mark.thorough
def test_another_sweeper_gets_each_jobs_error():
    write("hydra_plugins/lowest.py", OWN_SWEEPER)
    sweep = "-m", "hydra.sweeper._target_=hydra_plugins.lowest.Lowest", "tracking.enabled=false", "format=json"
    command = [*COMMAND, *sweep, "families=[lwr]", "families.lwr.grid.tau=interval(0.1,10)"]
    lines = completed(command).stdout.splitlines()
    errors = [json.loads(line)["best"]["cv_error"] for line in lines]
    assert json.loads(Path("returned").read_text()) == errors and errors[1] < errors[0]


def test_a_job_returns_its_error_and_never_the_test_sets():
    plain, nested = (untracked("test.fraction=0.2", f"cv@outer={outer}") for outer in ("null", "holdout"))
    assert (objective(plain), objective(nested)) == (plain["best"]["cv_error"], nested["nested"]["error"])


@pytest.mark.thorough
def test_a_dask_cluster_that_loses_a_worker(monkeypatch):
    slow_family(monkeypatch, pause=0)
    serial = untracked("families=[slow,polynomial,lwr]")
    Path(f"fitting-{os.getpid()}").unlink()
    address, env = f"tcp://127.0.0.1:{free_port()}", {"PAUSE": "0.4", "PYTHONPATH": os.getcwd()}
    dask = [sys.executable, "-m", "dask"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    scheduler = [*dask, "scheduler", "--host", address, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker += ["--dashboard-address", "127.0.0.1:0"]
    command = [*COMMAND, "families=[slow,polynomial,lwr]", f"dask={address}", "tracking.enabled=false", "format=json"]
    with (
        running(scheduler, env),
        running(worker, env) as first,
        running(worker, env) as second,
        running(command, env, stdout=subprocess.PIPE) as job,
    ):
        wait_for(lambda: {first.pid, second.pid} <= set(fitting()))
        assert job.poll() is None
        first.kill()
        output = job.communicate(timeout=120)[0]
    assert numbers([json.loads(output)]) == numbers([serial])
