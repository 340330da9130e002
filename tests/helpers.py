import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import psutil
import pytest
from warm import Fork

import selection
from selection.cli import main
from selection.search.procedure import Procedure

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "selection"]
HERE = "hydra/launcher=basic"  # keeps a sweep in this process, where patches apply
LEAN = ["tracking.plots=false", "tracking.model=false"]

needs_reference_data = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the public reference data are not in ../shared/data"
)


def untracked(*overrides):
    return selection.run(["tracking.enabled=false", *overrides])


def refusal(*overrides):
    with pytest.raises(selection.SelectionError) as caught:
        untracked(*overrides)
    return str(caught.value)


def searched(families, X, y, groups=None, cv=10, **options):
    """All that `SelectionCV.fit` finds, of which it keeps only the results."""
    return Procedure.of(families, **options).on(X, y, groups, cv).run()


def bound(result, name):
    return next(each for each in result["bounds"] if each["name"] == name)


def errors(entries):
    return [entry["cv_error"] for entry in entries]


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def own_module(name, text):
    """A user's module in the working folder, imported anew."""
    spec = spec_from_file_location(name, Path(write(f"{name}.py", text)).absolute())
    sys.modules[name] = module = module_from_spec(spec)
    exec(compile(text, spec.origin, "exec"), vars(module))
    return module


WAITS = """
import os, time
from sklearn.linear_model import Ridge

class Waits(Ridge):
    def fit(self, X, y):
        open("fitting", "w").close()
        while not os.path.exists("go"):
            time.sleep(0.1)
        return super().fit(X, y)
"""


def waiting_family():
    """The family `waits`, whose fit makes the file `fitting`, and then waits for the file `go`."""
    write("waits.py", WAITS)
    write("conf/families/waits.yaml", "estimator: {_target_: waits.Waits}")


class Cli:
    """The command, run in this process."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments, status=0):
        self.capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        self.out, self.err = self.capsys.readouterr()
        assert code == status, self.out + self.err
        return self.out

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "format=json", status=status))

    def lines(self, *arguments, status=0):
        return [json.loads(line) for line in self(*arguments, "format=json", status=status).splitlines()]

    def fails(self, *arguments):
        self(*arguments, status=1)
        assert "SELECTION_DEBUG" not in self.err and "Traceback" not in self.err
        return self.err


def client(uri=None):
    from mlflow import MlflowClient

    return MlflowClient(uri or f"sqlite:///{Path('mlflow.db').absolute()}")


def parent_runs(uri=None):
    store = client(uri)
    runs = store.search_runs([each.experiment_id for each in store.search_experiments()], max_results=10_000)
    return [run for run in runs if "mlflow.parentRunId" not in run.data.tags]


def saved_views(experiment_id):
    """The state of each view that MLflow's menu lists, by its key."""
    prefix, tags = "mlflow.sharedViewState.", client().get_experiment(experiment_id).tags
    views = {tag.removeprefix(prefix): json.loads(value) for tag, value in tags.items() if tag.startswith(prefix)}
    return {key: json.loads(view["state"]) for key, view in views.items() if view["name"] and view["createdAt"]}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def is_healthy(port, path="health"):
    import requests

    try:
        return requests.get(f"http://127.0.0.1:{port}/{path}", timeout=5).ok
    except requests.RequestException:
        return False


@contextmanager
def running(command, env=None, cold=False, **options):
    """A process that is ended, with all that it started, on leaving.

    `python -m …` is forked from a parent that has imported the libraries. Ask for a `cold` one to test the start.
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    can_fork = sys.platform == "linux" and command[:2] == [sys.executable, "-m"]
    start = Fork if can_fork and not cold else psutil.Popen
    process = start(command, env=os.environ | {"PATH": path} | (env or {}), **options)
    try:
        yield process
    finally:
        kill_tree(process)


def completed(command, env=None, status=0, **options):
    """Run a process to its end, as `running` starts it, and give its `stdout` and `stderr` as text."""
    with running(command, env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        out, err = process.communicate(timeout=600)
    assert process.returncode == status, out + err
    return subprocess.CompletedProcess(command, status, out, err)


def kill_tree(process):
    if process.poll() is None:
        family = [process, *process.children(recursive=True)]
        for each in family:
            try:
                each.kill()
            except psutil.NoSuchProcess:
                continue
        process.wait()
