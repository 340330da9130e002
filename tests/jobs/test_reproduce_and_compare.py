import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import LEAN, client, write
from pytest import approx
from scipy import stats

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
FILE = "data.path=data/d.csv", "data.target=y"


@pytest.fixture(autouse=True)
def _sample(_in_a_scratch_folder):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=list("abcy"))
    write("data/d.csv", frame.assign(y=frame["y"] + 2 * frame["a"]).to_csv(index=False))


def stored(run_id, name):
    return next(Path("mlruns").glob(f"*/{run_id}/artifacts/{name}"))


def edit(run_id, name, change):
    file = stored(run_id, name)
    load, dump = (json.loads, json.dumps) if name.endswith("json") else (yaml.safe_load, yaml.safe_dump)
    change(content := load(file.read_text()))
    file.write_text(dump(content))


def test_bit_for_bit_whatever_n_jobs_and_todays_conf_are(cli):
    options = "families=[ridge,knn]", "families.knn.grid.n_neighbors=3", "features=forward", "cv.folds=3"
    run_id = cli.json(*FILE, *options, "cv@outer=holdout", "test.fraction=0.2", *LEAN)["run_id"]
    write("conf/families/ridge.yaml", "not: [valid")
    again = cli.json("reproduce", run_id, "n_jobs=2")
    assert (again["reproduction"]["matches"], again["reproduction"]["tolerance"]) == (True, 0)
    tags = client().get_run(again["run_id"]).data.tags
    assert (tags["selection.reproduces"], tags["selection.matches"]) == (run_id, "true")


def test_a_run_replays_whose_engine_served_only_the_inner_folds(cli, monkeypatch):
    def with_few_rows(self, subset):
        return self.problem.table.rows < 150

    monkeypatch.setattr("selection.engines.logistic.Logistic.can_solve", with_few_rows)
    keys = "data=iris families=[logistic] loss=log_loss cv.folds=3 cv@outer=kfold outer.folds=2"
    first = cli.json(*keys.split(), *LEAN)
    assert first["engines"][0]["engine"] == "refit" and "bit for bit" in cli("reproduce", first["run_id"])


def test_the_stored_folds_are_used(cli):
    run_id = cli.json(*FILE, "families=[linear]", "bootstrap=false", *LEAN)["run_id"]
    edit(run_id, "result.json", lambda result: result.pop("importance"))  # whose shuffles follow the seed too
    edit(run_id, "config.yaml", lambda config: config.update(seed=99))
    assert "bit for bit" in cli("reproduce", run_id)


@pytest.mark.parametrize(
    "overrides",
    [
        "experiments=polynomial_degree",
        "experiments=lwr_bandwidth",
        "experiments=svm_c",
        "data=iris families=[logistic] loss=log_loss cv.folds=3 families.logistic.estimator.tol=1e-4",
        "data=iris families=[logistic] loss=log_loss cv.folds=3",
    ],
)
def test_an_audit_without_shortcuts(cli, overrides):
    run_id = cli.json(*overrides.split(), *LEAN)["run_id"]
    audit = cli.json("reproduce", run_id, "engine=refit", "tracking.enabled=false")
    assert audit["reproduction"]["matches"] and audit["best"]["engine"] == "refit"


def test_the_first_difference_and_what_changed_are_named(cli):
    run_id = cli.json(*FILE, "families=[ridge]", *LEAN)["run_id"]
    table = pd.read_parquet(file := stored(run_id, "tables/fold_errors.parquet"))
    table.loc[23, "error"] *= 1 + 1e-12
    table.to_parquet(file)
    assert '{"alpha": 100} on ["a", "b", "c"], fold 3' in cli("reproduce", run_id, status=1)
    edit(run_id, "result.json", lambda result: result["environment"]["versions"].update(numpy="1.0"))
    assert "within a relative 1e-06" in cli("reproduce", run_id) and "numpy 1.0 →" in cli.out
    edit(run_id, "result.json", lambda result: result["bounds"][-2].update(value=0.5))
    assert "bound.cv_normal.value was 0.5" in cli("reproduce", run_id, status=1)


def test_changed_and_moved_data(cli):
    run_id = cli.json(*FILE, "families=[linear]", *LEAN)["run_id"]
    shutil.move("data/d.csv", "moved (1).csv")
    assert "data.path=" in cli.fails("reproduce", run_id)
    write("data/d.csv", Path("moved (1).csv").read_text() + "1,2,3,4\n")
    assert "The data have changed" in cli.fails("reproduce", run_id)
    assert "is reproduced" in cli("reproduce", run_id, "data.path=moved (1).csv")


def test_a_project_folder_that_has_moved(cli, tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "né w (2) 100%"
    old.mkdir()
    for name in ("data", "mlflow.db"):
        shutil.move(name, old)
    monkeypatch.chdir(old)
    run_id = cli.json(*FILE, "families=[linear]", "tracking.plots=false")["run_id"]
    monkeypatch.chdir(tmp_path)
    old.rename(new)
    assert "bit for bit" in cli("reproduce", run_id, f"tracking.uri={new / 'mlflow.db'}")
    monkeypatch.chdir(new)
    assert len(cli("predict", run_id, "data/d.csv").split()) == 61
    assert not old.exists() and len(list(new.glob("mlruns/*/*/artifacts/result.json"))) == 2


@pytest.mark.parametrize(
    "estimator",
    [
        {"_target_": "pathlib.Path.touch", "self": "ran"},
        {"_target_": "sklearn.datasets._base.os.mkdir", "path": "ran"},
        {"_target_": "sklearn.datasets.get_data_home", "data_home": "ran"},
        {"_target_": "sklearn.linear_model.Ridge", "alpha": {"_target_": "os.mkdir", "path": "ran"}},
    ],
)
def test_a_stored_config_cannot_run_other_code(cli, estimator):
    run_id = cli.json(*FILE, "families=[linear]", *LEAN)["run_id"]
    edit(run_id, "config.yaml", lambda config: config["families"]["linear"].update(estimator=estimator))
    assert "--allow" in cli.fails("reproduce", run_id) and not Path("ran").exists()


def test_the_users_own_estimator_needs_a_flag(cli, monkeypatch):
    write("own_models.py", "from sklearn.linear_model import Ridge\nclass Own(Ridge): pass\n")
    write("conf/families/own.yaml", "estimator: {_target_: own_models.Own}")
    run_id = cli.json(*FILE, "families=[own]", "tracking.plots=false")["run_id"]
    for command in (["reproduce", run_id], ["predict", run_id, "data/d.csv"]):
        monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry != str(Path.cwd())])  # as if new
        monkeypatch.delitem(sys.modules, "own_models")
        assert "--allow own_models" in cli.fails(*command)
        assert cli(*command, "--allow", "own_models")


def test_runs_that_cannot_be_opened(cli):
    run_id = cli.json(*FILE, "families=[linear]", *LEAN)["run_id"]
    child = client().search_runs(["1"], f"tags.mlflow.parentRunId = '{run_id}'")[0].info.run_id
    assert "not a run id" in cli.fails("reproduce", "' or 1=1")
    assert "There is no run" in cli.fails("reproduce", "0" * 32)
    assert f"Use its parent, {run_id}" in cli.fails("compare", child)
    assert "not made by selection" in cli.fails("compare", client().create_run("0").info.run_id)
    assert "stored no model" in cli.fails("predict", run_id, "data/d.csv")
    assert "There is no store" in cli.fails("compare", run_id, "tracking.uri=absent.db")
    client().set_tag(run_id, "selection.format", "99")
    assert "Upgrade" in cli.fails("reproduce", run_id)


def test_paired_differences(cli):
    results = cli.lines("-m", "families=[polynomial]", "families.polynomial.grid.degree=1,7,8", "cv=loo", *LEAN)
    compared = cli.json("compare", *(each["run_id"] for each in results), "plot=curve.png")
    best, near, far = compared["runs"]
    assert [each["settings"] for each in (best, near, far)] == [
        {"families.polynomial.grid.degree": [d]} for d in (7, 8, 1)
    ]
    losses = [pd.read_parquet(stored(each["run_id"], "tables/fold_errors.parquet"))["error"] for each in (near, best)]
    differences = losses[0] - losses[1]
    expected = stats.t.interval(0.95, 299, differences.mean(), stats.sem(differences) * np.sqrt(1 + 300 / 299))
    assert (near["paired"]["low"], near["paired"]["high"]) == approx(expected)
    assert (near["paired"]["differs"], far["paired"]["differs"]) == (False, True)
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")


def test_outer_folds_pair_where_inner_ones_differ(cli):
    cli("-m", *FILE, "families=[ridge]", "cv=holdout,kfold", "cv@outer=kfold", "outer.folds=3", *LEAN)
    sweep = next(word for word in cli.err.split() if word.startswith("sweep="))
    compared = cli.json("compare", sweep, "plot=rows.svg")
    assert compared["ranked_by"] == "nested_error" and compared["runs"][1]["paired"]["folds"] == "outer"


def test_why_runs_cannot_be_paired(cli):
    first = cli.json("families=[linear]", *LEAN)["run_id"]
    for overrides, words in [
        (["cv=loo"], "not rivals"),
        (["loss=absolute_error"], "the losses differ"),
        (FILE, "the data differ"),
    ]:
        assert words in cli("compare", first, cli.json("families=[linear]", *overrides, *LEAN)["run_id"])
    assert len(cli.json("compare", "experiment=selection")["runs"]) == 4
