"""Read-only folders, as in a container, and Windows's paths."""

import ctypes
import json
import ntpath
import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
import sqlalchemy
from helpers import COMMAND, LEAN, ROOT, untracked, write

from selection.base import paths
from selection.tracking.artifact_places import after_move, is_folder
from selection.tracking.location import sqlite_uri

CHATTY = """
import ctypes, multiprocessing
from sklearn.linear_model import Ridge

class Chatty(Ridge):
    def fit(self, X, y):
        ctypes.CDLL(None).puts(b"from C")
        with multiprocessing.get_context("fork").Pool(1) as pool:  # which ends its worker by SIGTERM
            pool.map(abs, [1])
        return super().fit(X, y)
"""


def make_read_only(*folders):
    for folder in folders:
        for path in (Path(folder), *Path(folder).rglob("*")):
            path.chmod(path.stat().st_mode & ~0o222)


def run_without_privilege(arguments, cwd, env=None):
    """Root can write anywhere, unless it gives that up."""
    prctl, drop, write_anywhere = ctypes.CDLL(None).prctl, 24, 1
    options = {"cwd": cwd, "env": env, "preexec_fn": lambda: prctl(drop, write_anywhere, 0, 0, 0)}
    assert subprocess.run(["touch", "probe"], capture_output=True, **options).returncode != 0
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)


linux = pytest.mark.skipif(sys.platform != "linux", reason="gives up root's privilege as Linux does")


@pytest.mark.thorough
@linux
def test_a_sweep_where_only_the_store_and_temporary_files_can_be_written(store, tmp_path):
    for name in ("selection", "conf"):
        shutil.copytree(ROOT / name, f"site/{name}", ignore=shutil.ignore_patterns("__pycache__"))
    write("work/chatty.py", CHATTY)
    write("work/conf/families/chatty.yaml", "estimator: {_target_: chatty.Chatty}")
    for name in ("home", "tmp"):
        Path(name).mkdir()
    make_read_only("site", "work", "home")
    places = {"PYTHONPATH": "site", "HOME": "home", "TMPDIR": "tmp"}
    env = {"PATH": os.environ["PATH"]} | {name: str(tmp_path / place) for name, place in places.items()}
    sweep = "-m", "families=[chatty,lwr]", "seed=0,1", "cv.folds=3", "tracking.uri=../mlflow.db", "tracking.model=false"
    done = run_without_privilege([*sweep, "format=json"], "work", env)
    assert done.returncode == 0, done.stderr
    assert [json.loads(line)["seed"] for line in done.stdout.splitlines()] == [0, 1]
    assert "from C" in done.stderr and "Matplotlib" not in done.stderr
    assert len(list(Path("mlruns").glob("*/*/artifacts/plots"))) == 2
    assert sorted(name.split("-")[1] for name in os.listdir("tmp")) == ["matplotlib", "numba"]


@linux
@pytest.mark.slow
def test_a_store_that_was_moved_and_is_read_only_can_be_read(cli, store):
    run_id = cli.json("families=[linear]", "cv.folds=3", *LEAN)["run_id"]
    Path("archive").mkdir()
    for name in ("mlflow.db", "mlruns"):
        shutil.move(name, "archive")
    make_read_only("archive")
    done = run_without_privilege(["reproduce", run_id, "tracking.enabled=false"], "archive")
    assert "is reproduced" in done.stdout, done.stderr


def test_a_cache_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    paths.private_cache("numba").chmod(0o777)
    assert paths.private_cache("numba") is None


def test_configs_on_another_drive_than_the_working_folder(monkeypatch):
    def from_another_drive(file):
        return ntpath.relpath(f"C:{file}", "D:\\project")

    monkeypatch.setattr(
        paths, "os", SimpleNamespace(path=SimpleNamespace(relpath=from_another_drive), fspath=os.fspath)
    )
    assert untracked("families=[linear]", "cv.folds=3")["best"]["family"] == "linear"


@pytest.mark.parametrize(
    ("folder", "path", "steps"),
    [
        (r"C:\work", r"c:\work\data\d.csv", ["data", "d.csv"]),
        (r"C:\work", r"D:\d.csv", None),
        (r"\\lab\share\work", r"\\lab\share\d.csv", ["..", "d.csv"]),
        (r"C:\work", r"\\lab\share\d.csv", None),
        ("/work", "/work/a\\b.csv", ["a\\b.csv"]),
    ],
)
def test_the_way_from_a_stored_folder_to_its_data(folder, path, steps):
    assert paths.steps_between(folder, path) == steps


@pytest.mark.parametrize("written", [r"D:\my work\100%\mlflow.db", r"\\lab\share\mlflow.db"])
def test_a_store_on_windows(written, tmp_path):
    file = PureWindowsPath(written)
    assert ntpath.normpath(sqlalchemy.make_url(sqlite_uri(file)).database) == written
    (here := tmp_path / "mlruns/selection-1").mkdir(parents=True)
    for place in (file.parent / "mlruns/selection-1").as_uri(), str(file.parent / "mlruns/selection-1"):
        assert is_folder(place) and after_move(tmp_path / "mlflow.db", place) == here.as_uri()
