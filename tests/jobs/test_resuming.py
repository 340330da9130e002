"""A resumed sweep finds its finished jobs without doing their work again, and only where nothing has changed."""

from pathlib import Path

import pytest
from helpers import HERE, LEAN, own_module, write
from mlflow import MlflowClient
from samples import numbers

from selection.config import plan
from selection.jobs.sweep import jobs

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
SWEEP = "-m", "cv.folds=3", *LEAN


def test_the_store_is_asked_as_often_for_five_jobs_as_for_one_and_no_data_are_parsed(cli, monkeypatch):
    sweep = *SWEEP, HERE, *numbers().write(), "families=[linear]"
    first = cli.lines(*sweep, "seed=range(5)")
    searches, search = [], MlflowClient.search_runs
    monkeypatch.setattr(MlflowClient, "search_runs", lambda *a, **k: searches.append(1) or search(*a, **k))
    monkeypatch.setattr(plan, "load", None)
    assert cli.lines(*sweep, "seed=0") == first[:1]
    for_one = len(searches)
    assert cli.lines(*sweep, "seed=range(5)") == first and len(searches) == 2 * for_one


def test_only_unfinished_jobs_are_queued_and_keep_their_numbers(cli, monkeypatch):
    from submitit.local.local import LocalExecutor

    sweep = *SWEEP, "families=[linear]", "seed=${hydra:job.num}"
    cli(*sweep, HERE, "rule=best,best")
    submitted, submit = [], LocalExecutor._submit_command  # noqa: SLF001
    monkeypatch.setattr(LocalExecutor, "_submit_command", lambda *a: submitted.append(1) or submit(*a))
    results = cli.lines(*sweep, "hydra/launcher=submitit_local", "rule=best,best,best")
    assert [each["seed"] for each in results] == [0, 1, 2] and len(submitted) == 1


def test_an_edit_of_a_default_familys_file_runs_the_job_again(cli):
    sweep = *SWEEP, HERE, *numbers().write()
    for alpha, is_skipped in (1, False), (1, True), (2, False):
        write("conf/families/ridge.yaml", f"estimator: {{_target_: sklearn.linear_model.Ridge, alpha: {alpha}}}")
        cli(*sweep)
        assert ("skipped" in cli.err) == is_skipped


def test_data_that_are_changed_and_changed_back_find_each_their_own_run(cli):
    sweep = *SWEEP, HERE, "families=[linear]"
    first, second = (cli.lines(*sweep, *numbers(seed=seed).write()) for seed in (0, 1))
    assert first != second and cli.lines(*sweep, *numbers(seed=0).write()) == first


def test_an_edit_of_code_that_is_added_to_a_default_family_runs_the_job_again(cli):
    sweep = *SWEEP, "+families.linear.steps.own._target_=own_step.Step"
    for edit, is_skipped in ("", False), ("", True), ("# edited", False):
        if not is_skipped:
            own_module("own_step", f"from sklearn.preprocessing import StandardScaler as Step {edit}")
        cli(*sweep)
        assert ("skipped" in cli.err) == is_skipped


def test_code_that_is_edited_while_a_job_reads_its_data_is_not_taken_for_the_code_that_ran(cli, monkeypatch):
    source = "from sklearn.linear_model import Ridge as Own"
    write("conf/families/own.yaml", "estimator: {_target_: edited.Own}")
    own_module("edited", source)
    load = plan.load
    with monkeypatch.context() as patched:
        patched.setattr(jobs, "note_imported_code", lambda settings: None)  # a worker imports it anew
        patched.setattr(plan, "load", lambda *a: write("edited.py", f"{source}  # edited") and load(*a))
        cli(*SWEEP, "families=[own]")
    own_module("edited", f"{source}  # edited")
    cli(*SWEEP, "families=[own]")
    assert "skipped" not in cli.err


def test_a_single_run_that_a_sweep_reuses_is_still_a_look_at_the_test_rows(cli):
    cli(*SWEEP[1:], "families=[ridge]", "test.fraction=0.2")
    _, second = cli.lines(*SWEEP, HERE, "families=[ridge],[linear]", "test.fraction=0.2")
    assert "skipped" in cli.err and second["test"]["earlier_runs"] == 1


def test_finished_jobs_are_sought_in_the_store_that_their_variables_name(cli):
    Path("mlflow.db").rename("other.db")
    cli(*SWEEP, HERE, "families=[linear]", "+hydra.job.env_set.MLFLOW_TRACKING_URI=other.db")
    assert not Path("mlflow.db").exists()
