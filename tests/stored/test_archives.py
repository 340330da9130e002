"""What a release stored opens, whole, in this one."""

import io
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import client, saved_views
from pages import Page
from pytest import approx

from selection.compat.replays import reads_by_old_rules
from selection.tracking.opening import open_store
from selection.tracking.views import ranked_links

HERE = Path(__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize("fixture", sorted(HERE.glob("format_*.zip")), ids=lambda file: file.stem)
def test_what_a_release_stored_still_opens(cli, fixture, tmp_path, monkeypatch):
    zipfile.ZipFile(fixture).extractall(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    expected = json.loads(Path("expected.json").read_text())
    run_ids = [name for name, entry in expected.items() if "copy_of" not in entry]  # which are not ranked again
    winners = {run["run_id"]: run["best"]["family"] for run in cli.json("compare", *run_ids)["runs"]}
    assert winners.keys() == set(run_ids)
    for run_id, entry in expected.items():
        if winners.get(run_id) in ("forest", "boosting") and not sklearn.__version__.startswith("1.9."):
            continue  # the archives are of 1.9, and 1.10 stores trees and bins columns in another way
        if isinstance(entry, list):  # the first archive holds only numbers
            entry = {"file": "rows.csv", "flags": [], "predictions": "\n".join(map(str, ["prediction", *entry]))}
        assert cli.json("reproduce", run_id, "tracking.enabled=false", *entry["flags"])["reproduction"]["matches"]
        printed = cli("predict", run_id, entry["file"], *entry["flags"])
        now, then = (pd.read_csv(io.StringIO(text)) for text in (printed, entry["predictions"]))
        pd.testing.assert_frame_equal(now, then, rtol=1e-6)


@pytest.mark.slow
def test_a_model_that_this_scikit_learn_cannot_load_names_the_one_that_can(cli, store, monkeypatch):
    run_id = cli.json("families=[linear]", "tracking.plots=false")["run_id"]
    (described,) = Path("mlruns").glob(f"*/{run_id}/artifacts/model/MLmodel")
    described.write_text(described.read_text().replace(f"version: {sklearn.__version__}", "version: 1.2.3"))
    monkeypatch.setattr("skops.io.loads", lambda *_, **__: int(None))
    assert "stored with scikit-learn 1.2.3" in cli.fails("predict", run_id, "new.csv")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["format_1_more.zip", "format_2.zip", "format_3.zip"])
def test_a_pickled_search_predicts_and_keeps_its_results(name):
    zipfile.ZipFile(HERE / name).extractall()
    rows = pd.read_csv("rows.csv")
    for search, predictions, results in pickle.loads(Path("searches.pickle").read_bytes()):
        assert search.predict(rows) == approx(predictions)
        np.testing.assert_equal(search.results_.to_dict("list"), results)
        assert search.fit(rows[["x", "z", "kind"]], rows["y"]).predict(rows) == approx(predictions)


@pytest.mark.slow
def test_a_report_is_written_from_what_an_old_run_stored(cli):
    zipfile.ZipFile(HERE / "format_1_more.zip").extractall()
    run_ids, drawn = list(json.loads(Path("expected.json").read_text())), set()
    for run_id in run_ids:
        cli("report", run_id)
        drawn |= set(Page().figures)
        assert "did not keep it" in Page().text and "An earlier version stored this run" in Page().section("Finding")
        assert len(Page().table("candidates")) and "We predicted" in Page().section("Methods")
    assert drawn == {"grid", "path", "ranking"}
    cli("report", *run_ids)
    assert all(run_id in Page().text for run_id in run_ids)


@pytest.mark.slow
def test_a_report_of_format_2_has_its_figures(cli):
    zipfile.ZipFile(HERE / "format_2.zip").extractall()
    first, *_, last = json.loads(Path("expected.json").read_text())
    for run_id, figures in ((first, {"roc", "importance", "coefficient_path"}), (last, {"path", "permutation"})):
        cli("report", run_id)
        assert figures <= set(Page().figures) and len(Page().table("coefficients"))


@pytest.mark.slow
def test_format_3_has_its_reports_and_serves_its_models(cli):
    import mlflow

    zipfile.ZipFile(HERE / "format_3.zip").extractall()
    expected = json.loads(Path("expected.json").read_text())
    *_, typed, evaluation, export = expected
    assert cli.json("compare", export)["runs"][0]["best"]["family"] == "blend"
    for name in (evaluation, export):
        cli("report", name)
        assert {"roc", "calibration"} <= set(Page().figures) and "blend" in Page().text
    model = mlflow.pyfunc.load_model(str(next(Path("mlruns").glob(f"*/{typed}/artifacts/model"))))
    then = pd.read_csv(io.StringIO(expected[typed]["predictions"]))["prediction"]
    assert model.predict(pd.read_csv("typed.csv")) == approx(then.to_numpy())


@pytest.mark.slow
def test_the_replay_of_a_replay_reads_by_the_first_runs_rules(cli):
    zipfile.ZipFile(HERE / "format_1_files.zip").extractall()
    old = next(iter(json.loads(Path("expected.json").read_text())))
    new = cli.json("data.path=numbered.csv", "data.target=label", "families=[logistic]", "tracking.plots=false")
    for result, is_old in ((cli.json("reproduce", old), True), (new, False)):
        (file,) = Path("mlruns").glob(f"*/{result['run_id']}/artifacts/reading.json")
        assert reads_by_old_rules(json.loads(file.read_bytes())) == is_old


@pytest.mark.slow
def test_old_runs_are_found_by_the_ranked_views():
    zipfile.ZipFile(HERE / "format_1_more.zip").extractall()
    store, found = open_store(None), []
    for experiment in store.experiments():
        ranked_links(store, experiment.experiment_id)
        for view in saved_views(experiment.experiment_id).values():
            found += store.search([experiment.experiment_id], view["searchFilter"])
    assert all(run.data.params["best.family"] in run.data.tags["selection.best"] for run in found)
    assert sorted(run.info.run_id for run in found) == sorted(json.loads(Path("expected.json").read_text()))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "version"), [("format_1_more.zip", "1"), ("format_2.zip", "2")])
def test_an_old_run_is_exported_and_keeps_its_format_in_another_store(cli, name, version, monkeypatch):
    zipfile.ZipFile(HERE / name).extractall()
    run_id, entry = next(iter(json.loads(Path("expected.json").read_text()).items()))
    cli("export", run_id, "with_data=true")
    Path("other").mkdir()
    shutil.copy("mlflow.db", "other")  # quicker than a new one
    monkeypatch.chdir("other")
    client().delete_run(run_id)
    new_id = cli("upload", "../run.zip").strip()
    assert new_id != run_id and client().get_run(new_id).data.tags["selection.format"] == version
    assert cli.json("reproduce", new_id, "tracking.enabled=false")["reproduction"]["matches"]
    assert cli("predict", new_id, f"../{entry['file']}") == cli("predict", "../run.zip", f"../{entry['file']}")


@pytest.fixture
def faulty_runs():
    """Runs of format 1, by name, each of which met a fault that has been corrected since."""
    zipfile.ZipFile(HERE / "faults_1.zip").extractall()
    return json.loads(Path("expected.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "status", "named"),
    [
        ("estimates", 0, ["bootstrap estimate", "nested estimate's interval", "betting bound"]),
        ("groups", 0, ["weight groups", "counts groups"]),
        ("unconverged", 0, ["refitted to convergence"]),
        ("repeats", 0, ["void a guarantee"]),
        ("one-class folds", 0, ["bootstrap estimate"]),
        ("ascending grid", 1, ["simplest value in any order"]),
        ("solver noise", 1, ["solver noise"]),
        ("empty column", 1, ["empty in a fold's training rows"]),
    ],
)
def test_a_replay_names_what_has_been_corrected(cli, faulty_runs, name, status, named):
    text = cli("reproduce", faulty_runs[name], "tracking.enabled=false", status=status)
    corrections = [line for line in text.splitlines() if line.startswith("Corrected since")]
    assert all(any(words in line for line in corrections) for words in named), text
    assert status == 0 or len(corrections) == 1
    assert ("Some folds hold one class" in cli.err) == (name == "one-class folds")


@pytest.mark.slow
def test_a_correction_excuses_no_other_difference(cli, faulty_runs):
    file = next(Path("mlruns").glob(f"*/{faulty_runs['estimates']}/artifacts/result.json"))
    result = json.loads(file.read_bytes())
    result["nested"]["error"] *= 1.01
    file.write_text(json.dumps(result))
    assert "nested.error was" in cli("reproduce", faulty_runs["estimates"], "tracking.enabled=false", status=1)


@pytest.mark.slow
def test_an_old_run_gives_a_prediction_interval_from_its_losses(cli, faulty_runs):
    run_id = faulty_runs["estimates"]
    losses = pd.read_parquet(next(Path("mlruns").glob(f"*/{run_id}/artifacts/tables/held_out.parquet")))
    residuals = np.sort(np.sqrt(losses.loc[losses["level"] == "outer", "loss"]))
    out = pd.read_csv(io.StringIO(cli("predict", run_id, "rows.csv", "interval=0.8")))
    assert (out["high"] - out["prediction"]).to_numpy() == approx(residuals[48])  # ⌈0.8 × 61⌉ of 60
