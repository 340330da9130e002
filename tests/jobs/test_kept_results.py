"""A result is never lost, and is reused only where running again would give it."""

import shutil
import subprocess
import time
from importlib import metadata
from pathlib import Path

import pytest
from helpers import COMMAND, HERE, LEAN, client, own_module, parent_runs, running, wait_for, write
from samples import numbers

from selection.jobs import provenance
from selection.tracking import resuming
from selection.tracking import resuming as unfinished

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
QUICK = "cv.folds=3", "bootstrap=false", *LEAN
OWN = "families=[own]", *QUICK
MODEL = """
from sklearn.linear_model import Ridge

class Own(Ridge):
    def fit(self, X, y):
        {}
        return super().fit(X, y)
"""


def family(statement):
    write("conf/families/own.yaml", "estimator: {_target_: own_model.Own}")
    return own_module("own_model", MODEL.format(statement))


def statuses():
    return sorted(each.info.status for each in parent_runs())


def test_an_edit_of_ones_own_code_runs_the_job_again(cli):
    own_module("own_shift", "BY = 5")
    family("import own_shift, threadpoolctl; y = y + own_shift.BY")
    (old,) = cli.lines("-m", *OWN)
    assert cli.lines("-m", *OWN) == [old] and "threadpoolctl" in old["environment"]["versions"]

    write("own_shift.py", "BY = 0")  # while this process still has the old one
    (stale,) = cli.lines("-m", *OWN)
    assert stale["best"] == old["best"] and "own_shift has changed since it was imported" in cli.err

    own_module("own_shift", "BY = 0")
    (new,) = cli.lines("-m", *OWN)
    assert old["best"]["cv_error"] > 20 and new["best"]["cv_error"] < 1
    assert "Changed: the code of own_shift." in cli("reproduce", old["run_id"], "--allow", "own_model", status=1)


def test_an_edit_before_its_job_in_a_sweep_and_of_a_function_that_hydra_fetches(cli):
    fetched = "{_target_: hydra.utils.get_method, path: own_steps.scaled}"
    step = f"{{_target_: sklearn.preprocessing.FunctionTransformer, func: {fetched}}}"
    write("conf/families/late.yaml", f"steps: {{a: {step}}}\nestimator: {{_target_: sklearn.linear_model.Ridge}}")
    own_module("own_steps", "def scaled(X): return 0 * X")
    family("hook()").hook = lambda: write("own_steps.py", "def scaled(X): return X")
    _, old = cli.lines("-m", "families=[own],[late]", *QUICK)
    assert "own_steps has changed since it was imported" in cli.err
    own_module("own_steps", "def scaled(X): return X")
    assert cli.lines("-m", "families=[late]", *QUICK)[0]["best"]["cv_error"] < old["best"]["cv_error"]


def test_libraries_and_variables_that_can_move_a_number_run_the_job_again(cli, monkeypatch):
    def is_skipped(*settings, upgraded=None):
        monkeypatch.setattr(provenance, "_version", lambda name: "2" if name == upgraded else "1")
        cli("-m", HERE, "families=[linear]", *QUICK, *settings)
        return "skipped" in cli.err

    assert not is_skipped() and is_skipped(upgraded="mlflow")
    assert not is_skipped(upgraded="scikit-learn") and not is_skipped("+hydra.job.env_set.SHIFT=1")


@pytest.mark.parametrize("sweep", [[], ["-m", HERE]])
def test_a_full_disk_loses_no_result_unprinted(cli, monkeypatch, sweep):
    def on_a_full_disk(folder):
        (folder / "artifacts").mkdir(parents=True)
        (folder / "artifacts/result.json").symlink_to("/dev/full")
        return folder

    monkeypatch.setattr("selection.jobs.run.storing.new_folder", on_a_full_disk)
    (result,) = cli.lines("families=[linear]", *QUICK, *sweep, status=1)
    assert result["best"]["cv_error"] > 0 and "the disk is full" in cli.err and statuses() == ["FAILED"]


def test_an_estimator_that_exits_fails_its_job_alone(cli):
    family("raise SystemExit(0)")
    said = cli.fails("-m", "families=[own],[linear]", *QUICK)
    assert "1 of 2 jobs failed" in said and "sys.exit(0)" in said and statuses() == ["FAILED", "FINISHED"]
    assert "sys.exit(0)" in cli.fails(*OWN)


@pytest.mark.thorough
def test_a_queued_job_that_dies_fails_alone(cli, monkeypatch):
    monkeypatch.setattr("submitit.Job._results_timeout_s", 1)  # for a result on a slow network disk
    family("import os; os.kill(os.getpid(), 9)")
    (result,) = cli.lines("-m", "families=[own],[linear]", "hydra/launcher=submitit_local", *QUICK, status=1)
    assert result["best"]["family"] == "linear" and "1 of 2 jobs failed" in cli.err
    assert "families=[own]: it died" in cli.err and "no result" not in cli.err and statuses() == ["FAILED", "FINISHED"]
    assert Path(cli.err.partition("memory: see ")[2].split()[0]).exists()


def test_a_run_that_is_deleted_while_it_computes_keeps_its_id(cli):
    family("hook()").hook = lambda: [client().delete_run(each.info.run_id) for each in parent_runs()]
    result = cli.json(*OWN)
    assert [each.info.run_id for each in parent_runs()] == [result["run_id"]] and statuses() == ["FINISHED"]
    assert "It is restored" in cli.err


def test_a_deleted_run_still_counts_as_a_look_at_the_test_rows(cli):
    tested = "families=[linear]", "test.fraction=0.2", *QUICK
    client().delete_run(cli.json(*tested)["run_id"])
    assert cli.json(*tested)["test"]["earlier_runs"] == 1
    client().delete_experiment(parent_runs()[0].info.experiment_id)
    assert cli.json(*tested, "name=afresh")["test"]["earlier_runs"] == 2


@pytest.mark.parametrize("deleted", ["mlruns", "mlruns/*/*/artifacts/tables"])
def test_a_job_whose_artifacts_are_gone_runs_again_once(cli, deleted):
    sweep = "-m", "families=[linear]", *QUICK
    (old,) = cli.lines(*sweep)
    shutil.rmtree(next(Path().glob(deleted)))
    (new,) = cli.lines(*sweep)
    assert new["run_id"] != old["run_id"] and "artifacts are gone" in cli.err and cli.lines(*sweep) == [new]


def test_data_that_change_in_mid_sweep_are_named_and_ranked_apart(cli):
    data = numbers().write()
    family("hook()").hook = lambda: numbers(seed=1).write()
    tables = cli("-m", *data, *OWN, "seed=0,1")
    assert "sample.csv changed during the sweep: seed=1 read other data than seed=0" in cli.err
    assert tables.count("On sample (") == 2 and "the data differ" in tables


def test_two_equal_sweeps_at_once_run_each_job_once():
    family("import os, time\n        while not os.path.exists('go'): time.sleep(0.05)")
    command = [*COMMAND, "-m", "seed=0,1", *OWN, "format=json"]
    with (
        open("said", "a") as said,
        running(command, stdout=subprocess.PIPE, stderr=said) as first,
        running(command, stdout=subprocess.PIPE, stderr=said) as second,
    ):
        wait_for(lambda: "Waiting for run" in Path("said").read_text())
        Path("go").touch()
        printed = [each.communicate(timeout=120)[0] for each in (first, second)]
    assert printed[0] == printed[1] and printed[0].count(b"\n") == 2 and statuses() == ["FINISHED"] * 2


def test_another_machines_run_is_awaited_until_it_falls_silent(cli, monkeypatch):
    sweep = "-m", HERE, "families=[linear]", *QUICK
    run_id = cli.lines(*sweep)[0]["run_id"]
    client().update_run(run_id, "RUNNING")
    client().set_tag(run_id, "selection.process", "elsewhere 1 1")
    client().set_tag(run_id, "selection.alive", time.time())

    def fall_silent(seconds):
        assert statuses() == ["RUNNING"]
        client().set_tag(run_id, "selection.alive", time.time() - 61)

    monkeypatch.setattr(resuming, "sleep", fall_silent)
    cli(*sweep)
    assert f"Waiting for run {run_id}" in cli.err and statuses() == ["FINISHED", "KILLED"]


def test_a_long_run_shows_that_it_is_alive(cli, monkeypatch):
    monkeypatch.setattr(unfinished, "BEAT", 0.05)
    family("hook()").hook = lambda: wait_for(lambda: "selection.alive" in parent_runs()[0].data.tags)
    run_id = cli.json(*OWN)["run_id"]
    assert float(client().get_run(run_id).data.tags["selection.alive"]) == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize(("origin", "is_own"), [('{"url": "file:///src", "dir_info": {}}', True), (None, False)])
def test_a_package_installed_from_source_counts_by_its_code(monkeypatch, origin, is_own):
    name = f"lab_{is_own}"
    write(f"site-packages/{name}/__init__.py", "")
    write(f"site-packages/{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1")
    write(f"site-packages/{name}-1.dist-info/top_level.txt", name)
    if origin:
        write(f"site-packages/{name}-1.dist-info/direct_url.json", origin)
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    monkeypatch.setattr(provenance, "_providers", metadata.packages_distributions)
    assert (name in provenance.code_behind([name]).own) == is_own
