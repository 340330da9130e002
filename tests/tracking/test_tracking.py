"""What a run leaves in a real store."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
import yaml
from helpers import LEAN, bound, client, free_port, is_healthy, parent_runs, running, wait_for, write
from pytest import approx

import selection
from selection.jobs import run as runner
from selection.tracking import record

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
ODD = ["<b>x</b>|y", "$a$ ${b}", "=SUM(1)", 'it\'s "so"']


def artifact(run_id, name):
    return Path(client().download_artifacts(run_id, name))


def children(run_id):
    experiment = client().get_run(run_id).info.experiment_id
    return client().search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")


def steps(run_id, key):
    return [point.value for point in sorted(client().get_metric_history(run_id, key), key=lambda point: point.step)]


def birds(rows=60):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"mass": random.integers(10, 99, rows), "isle": random.choice(["north", "south"], rows)})
    frame["wing"], frame["spare"] = random.normal(size=rows).round(2), random.normal(size=rows).round(2)
    frame["bird"] = np.where(frame["mass"] + 40 * (frame["isle"] == "north") > 75, "gull", "tern")
    frame.to_csv("birds.csv", index=False)
    return frame


BIRDS = "data.path=birds.csv", "data.target=bird", "families=[logistic]", "cv.folds=3", "tracking.plots=false"


def test_a_sweep_over_strategies_can_be_read_back(cli):
    results = cli.lines("-m", "experiments=svm_c", "cv=holdout,kfold,loo", "families.svm.grid.C=[0.1,1]", *LEAN)
    runs = {run.info.run_id: run for run in parent_runs()}
    assert len(runs) == 3 and len({run.data.tags["selection.sweep"] for run in runs.values()}) == 1
    for result, strategy, folds in zip(results, ("holdout", "kfold", "loo"), (1, 10, 569), strict=True):
        run = runs[run_id := result["run_id"]]
        assert (run.info.run_name, run.info.status, run.data.params["cv"]) == (f"cv={strategy}", "FINISHED", strategy)
        assert run.data.params["best.features"] == ", ".join(result["best"]["features"])
        assert run.data.metrics["bound/cv_normal"] == bound(result, "cv_normal")["value"]
        assert len(history := steps(run_id, "fold_error")) == folds
        assert np.mean(history) == approx(run.data.metrics["cv_error"])
        assert json.loads(artifact(run_id, "result.json").read_text()) == result
        table = pd.read_csv(artifact(run_id, "tables/fold_errors.csv"))
        for child in children(run_id):
            own = table[table["params"] == f'{{"C": {child.data.params["C"]}}}']["error"]
            assert steps(child.info.run_id, "fold_error") == approx(own.tolist()) and len(own) == folds
        assert len(children(run_id)) == 2


def test_sweeps_over_families_and_over_a_grid_value(cli):
    families = cli.lines("-m", "families=[polynomial],[lwr]", *LEAN)
    costs = cli.lines("experiments=svm_c", "-m", "families.svm.grid.C=0.1,1,10", *LEAN)
    assert [each["best"]["family"] for each in families] == ["polynomial", "lwr"]
    assert [each["best"]["params"]["C"] for each in costs] == [0.1, 1, 10] and len(parent_runs()) == 5


def test_caps_leave_the_tables_complete(cli, monkeypatch):
    monkeypatch.setattr(record, "MOST_CHILDREN", 2)
    monkeypatch.setattr(record, "MOST_STEPS", 5)
    result = cli.json("experiments=forward_search", "families=[ridge]", *LEAN)
    kept = children(run_id := result["run_id"])
    assert len(kept) == 2 and len(steps(run_id, "fold_error")) == 5
    assert result["best"]["cv_error"] in [child.data.metrics["cv_error"] for child in kept]
    assert len(pd.read_parquet(artifact(run_id, "tables/fold_errors.parquet"))) == 55 * 6 * 10
    assert len(pd.read_csv(artifact(run_id, "tables/path.csv"))) == 11
    assert sorted(pd.read_csv(artifact(run_id, "tables/folds.csv"))["row"]) == list(range(442))


def test_a_failed_or_interrupted_run_is_marked(cli, monkeypatch):
    assert "Every candidate failed" in cli.fails("families=[knn]", "families.knn.grid.n_neighbors=999")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner, "run_study", interrupt)
    cli("format=json", status=130)
    runs = {run.info.status: run for run in parent_runs()}
    assert runs.keys() == {"FAILED", "KILLED"} and "n_neighbors" in runs["FAILED"].data.tags["selection.error"]
    assert "has not finished" in cli.fails("reproduce", runs["KILLED"].info.run_id)


def test_reusing_the_test_rows_is_counted(cli):
    options = "families=[linear]", "test.fraction=0.2", *LEAN
    assert "earlier run" not in cli(*options)
    assert "1 earlier run already scored" in cli(*options, "cv=loo", "name=other")
    assert cli.json(*options)["test"]["earlier_runs"] == 2
    assert cli.json(*options, "seed=1")["test"]["earlier_runs"] == 0


@pytest.mark.parametrize(
    ("overrides", "plots"),
    [
        ("experiments=polynomial_degree", "grid fit"),
        ("experiments=mutual_info features.k=[1,5] cv.folds=3 cv@outer=holdout", "grid ranking stability surrogates"),
        ("experiments=backward_search", "path"),
    ],
)
def test_plots(cli, overrides, plots):
    result = cli.json(*overrides.split(), "tracking.model=false")
    drawn = {Path(each.path).stem for each in client().list_artifacts(result["run_id"], "plots")}
    assert drawn == {"fold_errors", "bounds", *plots.split()}


def test_users_text_stays_text(cli):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4)), columns=ODD)
    frame.assign(**{"${y}": np.where(frame.sum(axis=1) > 0, "=1+1", "<i>$^$")}).to_csv("odd.csv", index=False)
    options = "families=[logistic]", "features=mutual_info", "features.k=4", "name=it's ' or 1=1"
    result = cli.json("data.path=odd.csv", "data.target='\\${y}'", *options)
    run_id = result["run_id"]
    assert result["best"]["features"] == ODD and not any("could not be stored" in text for text in result["notices"])
    note = client().get_run(run_id).data.tags["mlflow.note.content"]
    assert not set("<|$") & set(note) and f"selection reproduce {run_id}" in note
    assert yaml.safe_load(artifact(run_id, "config.yaml").read_bytes())["data"]["target"] == "${y}"
    assert "'=SUM(1)" in pd.read_csv(artifact(run_id, "tables/ranking.csv"))["feature"].tolist()
    cli("predict", run_id, "odd.csv", "output=out.csv")
    assert set(pd.read_csv("out.csv")["prediction"]) == {"'=1+1", "<i>$^$"}
    assert "bit for bit" in cli("reproduce", run_id, *LEAN)
    assert run_id in cli("compare", "experiment=it's ' or 1=1")


def test_predict(cli):
    frame = birds()
    run_id = cli.json(*BIRDS, "features=forward", "features.max_features=2")["run_id"]
    write("new.csv", "Export\nISLE;mass\nNorth;95\neast;12\nsouth;NA\n")
    cli("predict", run_id, "new.csv", "-o", "out.csv")
    out = pd.read_csv("out.csv")
    assert out.columns.tolist() == ["prediction", "probability_gull", "probability_tern"]
    assert out["prediction"].tolist() == ["gull", "tern", "tern"] and "'east'" in cli.err
    frame[["mass", "wing"]].to_csv("new.csv", index=False)
    assert "lacks the column 'isle'" in cli.fails("predict", run_id, "new.csv")
    assert "overwrite" in cli.fails("predict", run_id, "new.csv", "output=new.csv")


@pytest.mark.parametrize("family", ["linear", "polynomial", "lwr", "knn", "forest"])
def test_every_shipped_family_is_stored_without_pickle(cli, family):
    result = cli.json(f"families=[{family}]", "cv=holdout", "tracking.plots=false")
    assert (artifact(result["run_id"], "model") / "model.skops").exists()
    write("new.csv", "x\n0.8\n-0.8\n")
    high, low = map(float, cli("predict", result["run_id"], "new.csv").split()[1:])
    assert (high, low) == approx((0, 0) if family == "linear" else (1, -1), abs=0.3)


def test_a_sparse_model_predicts(cli):
    write("d.svm", "".join(f"{i % 2} {1 + i % 2}:{1 + i / 50} 7:{i % 3}\n" for i in range(30)))
    run_id = cli.json("data.path=d.svm", "families=[svm]", "features=mutual_info", "tracking.plots=false")["run_id"]
    assert cli("predict", run_id, write("new.svm", "0 2:1.2\n0 1:1.2\n")).split() == ["prediction", "1", "0"]


def test_the_model_loads_in_a_fresh_process_and_is_served(cli):
    frame = birds()
    run_id = cli.json(*BIRDS)["run_id"]
    expected = [line.split(",")[0] for line in cli("predict", run_id, "birds.csv").splitlines()[1:]]
    assert np.mean(frame["bird"] == expected) > 0.9
    pins = (artifact(run_id, "model") / "requirements.txt").read_text().splitlines()
    assert all("==" in line or line.startswith("selection @ ") for line in pins)
    uri, port = f"runs:/{run_id}/model", free_port()
    script = f"import mlflow, pandas; print(*mlflow.pyfunc.load_model('{uri}').predict(pandas.read_csv('birds.csv')))"
    with running(
        [sys.executable, "-m", "mlflow", "models", "serve", "-m", uri, "--env-manager", "local", "-p", str(port)]
    ):
        assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split() == expected
        wait_for(lambda: is_healthy(port, "ping"))
        rows = frame.drop(columns="bird").to_dict("records")
        answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows}, timeout=60)
        assert answer.json()["predictions"] == expected
        gap = {"dataframe_records": [rows[0] | {"mass": None, "isle": "new"}, rows[1]]}
        assert requests.post(f"http://127.0.0.1:{port}/invocations", json=gap, timeout=60).ok
        as_csv = {"data": Path("birds.csv").read_bytes(), "headers": {"Content-Type": "text/csv"}}
        assert (
            requests.post(f"http://127.0.0.1:{port}/invocations", **as_csv, timeout=60).json()["predictions"]
            == expected
        )
        asked = {"dataframe_records": rows, "params": {"probabilities": True}}
        served = pd.DataFrame(
            requests.post(f"http://127.0.0.1:{port}/invocations", json=asked, timeout=60).json()["predictions"]
        )
        pd.testing.assert_frame_equal(served, pd.read_csv(io.StringIO(cli("predict", run_id, "birds.csv"))))


def test_run_returns_what_the_store_holds():
    result = selection.run(["families=[linear]", *LEAN])
    assert client().get_run(result["run_id"]).data.metrics["cv_error"] == result["best"]["cv_error"]
    assert not list(Path(".selection/pending").iterdir())


def test_the_model_takes_what_pandas_reads(cli):
    import mlflow

    days = pd.date_range("2024-01-01", periods=40)
    frame = pd.DataFrame({"day": days, "code": ["01", "02"] * 20, "y": np.arange(40) + np.tile([0.5, 100.5], 20)})
    frame.to_csv("d.csv", index=False)
    keys = "path=d.csv", "target=y", "columns=[day,code]", "categorical=[code]"
    run_id = cli.json(*(f"data.{key}" for key in keys), "families=[linear]", "tracking.plots=false")["run_id"]
    model = mlflow.pyfunc.load_model(str(artifact(run_id, "model")))
    assert model.predict(pd.read_csv("d.csv")) == approx(frame["y"].to_numpy())
