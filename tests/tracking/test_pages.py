"""The descriptions of runs and experiments in MLflow, and the views that they link to."""

import html
import re
import shlex
from pathlib import Path

import pytest
from helpers import LEAN, client, parent_runs, saved_views
from samples import numbers

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
RUN = "families=[ridge]", "cv.folds=3", *LEAN
FAILING = "+families.ridge.estimator.solver=lbfgs"  # which needs positive=true, as only the fit finds


def description(run_id):
    return html.unescape(client().get_run(run_id).data.tags["mlflow.note.content"]).splitlines()


def test_a_replay_says_that_it_matched_and_is_no_new_look_at_the_test_rows(cli, monkeypatch, tmp_path):
    run_id = cli.json(*RUN, "test.fraction=0.3")["run_id"]
    _, *command = shlex.split(description(run_id)[-1].removeprefix("**Reproduce:** "))
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    replay = cli.json(*command)
    monkeypatch.chdir(tmp_path)
    lines = description(replay["run_id"])
    assert lines[0].startswith(f"**Replay:** matches run {run_id[:7]} bit for bit. **Report:**")
    assert replay["test"]["earlier_runs"] == 0 and "already scored" not in "".join(lines)
    assert cli.json(*RUN, "test.fraction=0.3", "rule=one_se")["test"]["earlier_runs"] == 1


def test_a_replay_says_that_it_did_not_match(cli):
    run_id = cli.json(*RUN)["run_id"]
    (config,) = Path("mlruns").glob(f"*/{run_id}/artifacts/config.yaml")
    config.write_text(config.read_text().replace("loss: squared_error", "loss: absolute_error"))
    lines = description(cli.json("reproduce", run_id, status=1)["run_id"])
    assert "DOES NOT MATCH" in lines[0] and any("First difference" in line for line in lines)


def test_a_failed_run_has_a_link_a_cause_and_a_next_step(cli):
    said = cli.fails(*RUN, FAILING)
    (run,) = parent_runs()
    assert f"/runs/{run.info.run_id}?" in said
    assert [line.split("**")[1] for line in description(run.info.run_id)[:2]] == ["Failed:", "Next:"]
    assert "Every candidate failed" in description(run.info.run_id)[0]


def test_a_sweep_whose_jobs_all_failed_links_to_them(cli):
    key = re.search(r"Runs: \S+viewStateShareKey=(\S+)", cli.fails("-m", *RUN, FAILING, "seed=0,1"))[1]
    assert "selection compare" not in cli.err
    shown = client().search_runs(["1"], saved_views("1")[key]["searchFilter"])
    assert [run.info.status for run in shown] == ["FAILED"] * 2


def test_an_experiments_description_links_to_its_views_unless_a_user_wrote_it(cli):
    def text():
        return client().get_experiment("1").tags["mlflow.note.content"]

    cli(*RUN)
    cli(*RUN, *numbers().write("a [b](c).csv")[1:], "data.path='a [b](c).csv'")
    assert sorted(re.findall(r"\]\(#/experiments/1/runs\S+=(\S+)\)", text())) == sorted(saved_views("1"))
    assert len(saved_views("1")) == 2 and "](c)" not in text()
    client().set_experiment_tag("1", "mlflow.note.content", own := f"For the paper.  \n{text()}")
    cli(*RUN, "loss=absolute_error")
    assert text() == own and len(saved_views("1")) == 3
