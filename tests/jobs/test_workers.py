"""A sweep's workers: they give what a serial sweep gives, fail alone, and keep to the cores and the memory."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import sklearn
from helpers import (
    COMMAND,
    HERE,
    LEAN,
    completed,
    own_module,
    parent_runs,
    refusal,
    running,
    untracked,
    wait_for,
    write,
)
from troubles import forget, is_gone, signed, troubled_families

from selection.base import isolation, resources
from selection.jobs.sweep import pool

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
QUICK = "cv.folds=3", *LEAN


@pytest.fixture(autouse=True)
def _families():
    troubled_families()


@pytest.fixture
def cores(monkeypatch):
    """Make the sweep's process believe in so many cores."""

    def believe(count):
        monkeypatch.setattr(pool, "cores_for", lambda n_jobs: count if n_jobs == "auto" else min(n_jobs, count))

    return believe


def without_ids_and_times(text):
    return re.sub(r"\d{8}-\d{6}-[0-9a-f]{4}|\b[0-9a-f]{32}\b|Run [0-9a-f]{7}|, \d+:\d\d left", "", text)


@pytest.mark.parametrize("output", ["format=json", "format=table"])
def test_the_output_is_the_serial_sweeps_though_the_first_job_ends_last(cli, monkeypatch, cores, output):
    cores(2)
    shutil.copy("mlflow.db", "empty.db")
    write("conf/families/fails.yaml", "estimator: {_target_: sklearn.neighbors.KNeighborsRegressor, n_neighbors: 999}")
    sweep = "-m", "families=[Late],[fails],[ridge],[Last]", "test.fraction=0.2", "cv.gap=1", *QUICK, output
    serial = cli(*sweep, HERE, "tracking.uri=empty.db", status=1), cli.err
    Path("last.sign").unlink()
    forget()
    monkeypatch.setenv("OVERTAKEN", "1")
    spread = cli(*sweep, status=1), cli.err
    assert list(map(without_ids_and_times, spread)) == list(map(without_ids_and_times, serial))
    assert len({run.data.tags["selection.process"] for run in parent_runs()}) == 2
    if output == "format=json":
        assert [json.loads(line)["test"]["earlier_runs"] for line in spread[0].splitlines()] == [0, 1, 2]


@pytest.mark.thorough
def test_the_death_of_a_spawned_worker_is_seen_though_its_fork_lives(cli, monkeypatch):
    monkeypatch.setattr(isolation, "_FORKS", False)
    monkeypatch.setattr(isolation, "_servers", set())
    assert "its process was killed" in cli.fails("-m", "families=[Killed]", "timeout=60", *QUICK)


@pytest.mark.parametrize("how", ["n_jobs=1", "hydra/launcher=joblib"])
def test_a_job_whose_process_dies_fails_alone_and_by_name(cli, how):
    sweep = "-m", "families=[Segfault],[linear],[Killed],[Stops],[ridge]", how, *QUICK
    assert [each["best"]["family"] for each in cli.lines(*sweep, status=1)] == ["linear", "ridge"]
    causes = cli.err.partition("3 of 5 jobs failed:\n")[2].splitlines()
    assert causes[0] == "  - families=[Segfault]: its process crashed (Segmentation fault)"
    assert causes[1].startswith("  - families=[Killed]: its process was killed, as when memory runs out")
    assert causes[2] == "  - families=[Stops]: its process ended, with exit status 0"
    runs = {run.info.run_name: run for run in parent_runs()}
    assert sorted(run.info.status for run in runs.values()) == ["FAILED"] * 3 + ["FINISHED"] * 2
    assert "Segmentation fault" in runs["families=[Segfault]"].data.tags["selection.error"]
    (fork,) = signed()
    wait_for(lambda: is_gone(fork), 10)


def test_a_job_that_hangs_is_ended_with_all_that_it_started(cli):
    sweep = "-m", "families=[Hangs],[linear]", "n_jobs=1", "timeout=4", *QUICK
    (result,) = cli.lines(*sweep, status=1)
    assert "families=[Hangs]: it ran for longer than timeout=4 seconds" in cli.err
    assert sorted(run.info.status for run in parent_runs()) == ["FAILED", "FINISHED"]
    assert len(signed()) == 2 and all(map(is_gone, signed()))
    assert cli.lines("-m", "families=[linear]", *QUICK) == [result]  # the timeout is no part of the job


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("", "only to the jobs of a sweep"),
        (f"-m {HERE}", "names a launcher"),
        ("-m experiments=named", "names a launcher"),
        ("-m hydra/launcher=submitit_local", "hydra.launcher.timeout_min"),
        ("-m +hydra.callbacks.any._target_=hydra.experimental.callback.Callback", "has callbacks"),
        ("-m families=[notebook]", "this program has loaded (__main__)"),
    ],
)
def test_a_timeout_that_cannot_be_enforced_is_refused(monkeypatch, words, reason):
    write("experiments/named.yaml", "defaults:\n  - override /hydra/launcher: basic")
    write("conf/families/notebook.yaml", "estimator: {_target_: __main__.Own}")
    monkeypatch.setattr(sys.modules["__main__"], "Own", sklearn.linear_model.Ridge, raising=False)
    assert reason in refusal("timeout=5", *words.split())


@pytest.mark.thorough
@pytest.mark.parametrize("words", ["-m seed=0,1", "n_jobs=2"])
def test_killing_the_command_leaves_no_process(words):
    with running([*COMMAND, "families=[Hangs]", "tracking.enabled=false", *words.split()]) as process:
        wait_for(lambda: len(signed()) >= 2)
        started = [each.pid for each in process.children(recursive=True)]
        process.kill()
    assert set(signed()) & set(started)
    wait_for(lambda: all(map(is_gone, [*started, *signed()])), 30)


@pytest.mark.parametrize(("n_jobs", "jobs", "at_once", "each"), [("auto", 4, 3, 1), (2, 3, 2, 1), ("auto", 1, 1, 3)])
def test_jobs_and_their_folds_share_the_cores(monkeypatch, cores, n_jobs, jobs, at_once, each):
    cores(3)
    monkeypatch.setenv("MEETING", str(at_once))
    untracked("-m", "families=[Meets]", f"seed=range({jobs})", f"n_jobs={n_jobs}", "cv=holdout")
    assert list(signed().values()) == [str(each)] * at_once


def test_jobs_that_would_not_fit_in_memory_together_run_in_turn(monkeypatch, cores):
    """These small data hide a forest that is forecast at 3 GB. Only a job that has read them can tell."""
    cores(3)
    monkeypatch.setattr(pool, "free_memory", lambda: 5 * 10**9)
    monkeypatch.setenv("MEETING", "1")
    results = untracked("-m", "families=[RandomForestLike]", "seed=0,1,2", "cv=holdout")
    assert [each["seed"] for each in results] == [0, 1, 2] and set(signed().values()) == {"3"}


SCRIPT = """
import dataclasses, multiprocessing, pathlib, sys, threading
import selection
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

@dataclasses.dataclass
class Bounds:
    delta: float = 0.01

open("runs", "a").write("x")
sys.path.append(pathlib.Path("elsewhere"))
ConfigStore.instance().store(group="bounds", name="own", node=Bounds)
OmegaConf.register_new_resolver("twice", lambda number: 2 * number)
sweep = ["-m", "+bounds=own", "seed=${twice:21}", "tracking.enabled=false", "cv.folds=2"]
for result in selection.run([*sweep, "families=[Forks]"]):
    print(result["seed"], result["delta"], "troubled" in sys.modules and not sys.modules["troubled"].fitted_here)
multiprocessing.set_start_method("spawn")
OmegaConf.register_new_resolver("locked", lambda lock=threading.Lock(): 0)
print(len(selection.run([*sweep, "families=[linear]"])))
"""


@pytest.mark.thorough
def test_a_script_needs_no_guard_and_its_settings_reach_the_workers(tmp_path):
    """Its TMPDIR is too long for the fork server's socket, so the worker is spawned, as on macOS."""
    (long := tmp_path / ("x" * 100)).mkdir()
    done = completed([sys.executable, write("script.py", SCRIPT)], {"TMPDIR": str(long)})
    assert done.stdout.split() == ["42", "0.01", "True", "1"] and Path("runs").read_text() == "x"
    assert "Traceback" not in done.stderr and done.stderr.count("cannot be sent to a worker") == 1


def test_code_that_a_program_has_imported_runs_as_the_program_has_left_it():
    source = "from sklearn.linear_model import Ridge\nBY = 0\nclass Shifted(Ridge):\n"
    module = own_module("shifted", f"{source}    def predict(self, X): return super().predict(X) + BY")
    write("conf/families/shifted.yaml", "estimator: {_target_: shifted.Shifted}")
    module.BY = 10
    assert all(each["best"]["cv_error"] > 90 for each in untracked("-m", "families=[shifted]", "seed=0,1"))


def test_a_container_s_limit_counts(monkeypatch, tmp_path):
    write("groups/memory.max", "1000")
    write("groups/memory.stat", "anon 400\nfile 500\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path / "groups")
    assert resources.free_memory() == 600
    write("groups/memory.max", "max")
    assert resources.free_memory() > 10**6


def test_code_that_a_new_worker_finds_edited_gets_a_notice(cli):
    source = "import os\nfrom sklearn.linear_model import Ridge\nclass Own(Ridge):\n    def fit(self, X, y):\n"
    edits = "        if self.alpha == 2:\n            open(__file__, 'a').write('# edited')\n            os._exit(1)\n"
    write("changing.py", f"{source}{edits}        return super().fit(X, y)\n")
    write("conf/families/own.yaml", "estimator: {_target_: changing.Own, alpha: 1}")
    cli("-m", "families=[own]", "families.own.estimator.alpha=1,2,3", "n_jobs=1", "tracking.enabled=false", status=1)
    assert re.search("changing changed during the sweep: .*alpha=3 ran other code than .*alpha=1", cli.err)
