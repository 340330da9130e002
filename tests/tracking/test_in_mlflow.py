"""What MLflow's own pages and functions find in a run."""

import getpass
import io
import json
import shutil
import subprocess
import uuid
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from helpers import LEAN, client, write
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from pages import artifacts_of
from pytest import approx
from samples import classes, numbers, ridges

from selection import SelectionError
from selection.tracking.location import Location

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def test_the_winner_is_a_logged_model_that_is_registered_and_survives_a_move(cli, tmp_path, monkeypatch):
    import mlflow

    Path("project").mkdir()
    shutil.move("mlflow.db", "project")
    monkeypatch.chdir("project")
    result = cli.json(*classes().write(), "families=[logistic]", "test.fraction=0.3", "tracking.plots=false")
    run = client().get_run(result["run_id"])
    (model,) = client().search_logged_models([run.info.experiment_id])
    assert (model.source_run_id, str(model.status)) == (result["run_id"], "READY")
    assert [output.model_id for output in run.outputs.model_outputs] == [model.model_id]
    metrics = {each.key: each.value for each in model.metrics}
    assert (metrics["estimate"], metrics["metric/auc"]) == (result["test"]["error"], result["metrics"]["auc"])
    assert len(client().get_metric_history(result["run_id"], "cv_error")) == 1

    def use(folder):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")

    use(Path.cwd())
    mlflow.register_model(model.model_uri, "chosen")
    monkeypatch.chdir(shutil.move(tmp_path / "project", tmp_path / "moved"))
    use(Path.cwd())
    expected = pd.read_csv(io.StringIO(cli("predict", result["run_id"], "sample.csv")))
    for uri in (model.model_uri, "models:/chosen/1", f"runs:/{result['run_id']}/model"):
        loaded, rows = mlflow.pyfunc.load_model(uri), pd.read_csv("sample.csv")
        assert loaded.predict(rows).tolist() == expected["prediction"].tolist()
        pd.testing.assert_frame_equal(loaded.predict(rows, {"probabilities": True}), expected)
        assert mlflow.sklearn.load_model(uri).predict_proba(rows)[:, 1] == approx(expected["probability_1"])


def test_mlflows_own_fields_are_filled(cli):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    numbers(seed=1).write("later.csv")
    result = cli.json(*numbers().write(), "data.test_path=later.csv", "families=[linear]", *LEAN)
    run = client().get_run(result["run_id"])
    assert (run.info.user_id, run.data.tags["mlflow.source.name"]) == (getpass.getuser(), "selection")
    assert run.data.tags["mlflow.source.git.commit"] == subprocess.getoutput("git rev-parse HEAD")
    datasets = {each.tags[0].value: json.loads(each.dataset.source)["uri"] for each in run.inputs.dataset_inputs}
    assert datasets == {"training": str(Path("sample.csv").absolute()), "testing": str(Path("later.csv").absolute())}


def test_names_differ_at_the_start_and_the_winner_stands_out(cli):
    results = [cli.json(*numbers().write(), *ridges(1000, 1, 100).split(), *LEAN) for _ in range(2)]
    runs = [client().get_run(result["run_id"]) for result in results]
    assert [run.info.run_name[:7] for run in runs] == [result["run_id"][:7] for result in results]
    query = f"tags.`mlflow.parentRunId` = '{runs[0].info.run_id}' and tags.`selection.winner` = 'true'"
    assert [child.info.run_name for child in client().search_runs([runs[0].info.experiment_id], query)] == [
        "winner: ridge alpha=1"
    ]
    table = pd.read_csv(artifacts_of(results[0]) / "tables/fold_errors.csv")
    assert [json.loads(params)["alpha"] for params in table["params"][::10]] == [1, 1000, 100]
    assert table["error"][:10].mean() == approx(results[0]["best"]["cv_error"])


def test_a_unique_prefix_names_a_run(cli, monkeypatch):
    def run_with_ids(*starts):
        """Of the run, and of its child."""
        ids, create = iter(starts), SqlAlchemyStore.create_run

        def creating(*arguments, **options):
            with monkeypatch.context() as patched:
                patched.setattr(uuid, "uuid4", partial(uuid.UUID, next(ids).ljust(32, "0")))
                return create(*arguments, **options)

        with monkeypatch.context() as patched:
            patched.setattr(SqlAlchemyStore, "create_run", creating)
            patched.setattr("selection.tracking.children._inserted", lambda *_: False)
            return cli.json("families=[linear]", *LEAN)["run_id"]

    first, _ = run_with_ids("abc1", "abc11"), run_with_ids("abd2", "e")
    assert [run["run_id"] for run in cli.json("compare", "ABC1")["runs"]] == [first]
    assert "2 run ids start with ab" in cli.fails("reproduce", "ab")
    assert "one candidate" in cli.fails("report", "abc11") and "No run id" in cli.fails("predict", "abf", "new.csv")


def test_links_use_the_port_of_a_living_ui_only():
    location = Location.of(None)
    with location.served_on(5077):
        assert Location.of(None).link("1").startswith("http://127.0.0.1:5077/")
        left_behind = (
            Path("mlflow.db.ui").read_text().rsplit(" ", 1)[0] + " 1"
        )  # by a process that started at another time
    Path("mlflow.db.ui").write_text(left_behind)
    assert location.link("1").startswith("http://127.0.0.1:5000/")


def test_the_served_model_reads_flags_spellings_and_missing_values_as_predict_does(cli):
    import mlflow

    rows = "".join(
        f"{row % 7},{'TRUE' if row % 2 else 'FALSE'},{'abc'[row % 3]},{row % 7 + 5 * (row % 2) + row % 3}.5\n"
        for row in range(40)
    )
    write("t.csv", "x,flag,kind,y\n" + rows)
    result = cli.json("data.path=t.csv", "data.target=y", "families=[linear]", "tracking.plots=false")
    write("new.csv", "x,flag,kind\n1,TRUE,B\n?,FALSE,c\nNA,TRUE,\n")
    expected = pd.read_csv(io.StringIO(cli("predict", result["run_id"], "new.csv")))["prediction"].to_numpy()
    model = mlflow.pyfunc.load_model(str(artifacts_of(result) / "model"))
    for options in ({}, {"dtype": object, "keep_default_na": False}):
        assert model.predict(pd.read_csv("new.csv", **options)) == approx(expected)
    of_another_model = mlflow.types.Schema([mlflow.types.ColSpec("double", "x")])
    assert of_another_model.pandas_types() == [float]  # only our own model's schema takes any type


def test_a_served_model_reads_dates_units_and_flags_as_in_training(cli):
    import mlflow

    rows = (f"{row % 28 + 1:02}/0{row % 3 + 1}/2024,{row % 2 == 0},{row % 7}%,{row % 5},{row}.5" for row in range(40))
    write("t.csv", "\n".join(["day,member,load,x,y", *rows]))
    keys = "data.columns=[day,member,load,x]", "data.na_values=[-9,lost]", "families=[linear]", "tracking.plots=false"
    result = cli.json("data.path=t.csv", "data.target=y", *keys)
    write("new.csv", "day,member,load,x\n01/02/2024,1,3%,-9\n02/03/2024,0,lost,2\n")
    write("clean.csv", "day,member,load,x\n2024-02-01,True,3,\n2024-03-02,False,,2\n")
    answer = cli("predict", result["run_id"], "clean.csv")
    assert cli("predict", result["run_id"], "new.csv") == answer
    expected = pd.read_csv(io.StringIO(answer))["prediction"].to_numpy()

    folder = artifacts_of(result) / "model"
    model = mlflow.pyfunc.load_model(str(folder))
    for file in ("new.csv", "clean.csv"):
        for options in ({}, {"dtype": object}):
            assert model.predict(pd.read_csv(file, **options)) == approx(expected)
    one_row = pd.read_csv("clean.csv")[:1]
    assert model.predict(one_row.assign(load=0.5)) == model.predict(one_row.assign(load="0.5%"))
    with pytest.raises(SelectionError, match="06/23/2024"):
        model.predict(pd.read_csv("new.csv").assign(day=["01/02/2024", "06/23/2024"]))
    (folder / "reading.json").unlink()  # as in format 2
    assert mlflow.pyfunc.load_model(str(folder)).predict(pd.read_csv("clean.csv")) == approx(expected)
