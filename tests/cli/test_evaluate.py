"""`evaluate` gives what the run would have given with the file as its test rows, and is stored beside it."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, bound, client, parent_runs, untracked, write
from pages import Page
from pytest import approx
from sklearn.linear_model import LogisticRegression

from selection.tracking.opening import open_store
from selection.tracking.views import ranked_links

pytestmark = pytest.mark.slow
QUICK = ["data.path=first.csv", "tracking.plots=false", "cv.folds=3"]
RISK = [*QUICK, "data.target=ill", "data.columns=[age,dose,site]", "families=[logistic]", "loss=log_loss"]


def cohort(rows, seed, older=0):
    random = np.random.default_rng(seed)
    age, dose, site = random.normal(60 + older, 10, rows), random.normal(size=rows), random.choice(list("abc"), rows)
    risk = 0.1 * (age - 65) - dose + (site == "b") + random.logistic(size=rows)
    columns = {"age": age.round(3), "dose": dose.round(3), "site": site, "noise": random.normal(size=rows).round(3)}
    columns |= {"ward": 100 * seed + np.arange(rows) % 15, "weight": random.integers(1, 5, rows)}
    columns |= {"day": 1000 * seed + random.permutation(rows), "cost": np.exp(5 + risk / 9).round(3)}
    return pd.DataFrame(columns).assign(ill=np.where(risk > 0, "yes", "no"))


FIRST, LATER = cohort(300, 1), cohort(200, 2, older=8)


@pytest.fixture(autouse=True)
def _files(_in_a_scratch_folder):
    FIRST.to_csv("first.csv", index=False)
    LATER.to_csv("later.csv", index=False)


def saved(frame):
    frame.to_csv("other.csv", index=False)
    return "other.csv"


@pytest.mark.parametrize(
    "settings",
    [
        "data.target=ill families=[logistic] loss=auc_error data.group=ward",
        "data.target=ill families=[svm] data.weight=weight data.positive=no",
        "data.target=site data.columns=[age,dose] families=[knn]",
        "data.target=cost families=[ridge] data.transform=log",
        "data.target=cost families=[linear] data.time=day cv=time",
    ],
)
def test_it_equals_the_run_with_those_test_rows_and_needs_no_training_file(cli, store, settings):
    settings = ["data.columns=[age,dose,site]", *QUICK, *settings.split()]
    run, expected = cli.json(*settings), untracked(*settings, "data.test_path=later.csv")
    Path("first.csv").unlink()
    found = cli.json("evaluate", run["run_id"], "later.csv")
    assert found["test"] == expected["test"] | {"earlier_runs": 0}
    for part in ("estimate", "metrics", "metric_intervals", "metrics_source", "cautions", "coefficients"):
        assert found[part] == expected[part], part
    assert found["bounds"] == [bound(expected, "test_set"), bound(expected, "conformal")]
    assert ("shift" in [each["name"] for each in found["cautions"]]) == (not run["data"]["group"])  # 15 tell little
    assert {each["feature"] for each in found["importance"]} == set(run["best"]["features"])
    assert (found["data"]["source"], found["data"]["rows"]) == ("later.csv", 200)
    assert found["evaluates"] == {"run_id": run["run_id"], "data": run["data"]}


def test_it_is_linked_counts_as_a_look_and_is_never_ranked(cli, store, monkeypatch):
    run = cli.json(*RISK)
    with monkeypatch.context() as patched:
        patched.setattr(LogisticRegression, "fit", None)
        first = cli.json("evaluate", run["run_id"], "later.csv")
        assert "1 earlier run already scored these test rows" in cli("evaluate", run["run_id"], "later.csv")
    assert f"run {run['run_id'][:7]}, chosen on first.csv" in cli.out and "Ranking" not in cli.out
    stored = client().get_run(first["run_id"])
    assert stored.data.tags["selection.evaluates"] == run["run_id"]
    assert stored.data.metrics["metric/auc"] == first["metrics"]["auc"] and "cv_error" not in stored.data.metrics
    assert [each["run_id"] for each in cli.json("compare", "experiment=selection")["runs"]] == [run["run_id"]]
    assert len(ranked_links(open_store(None), stored.info.experiment_id)) == 1
    assert "selection.comparable" not in client().get_run(first["run_id"]).data.tags
    assert "never ranked" in cli.fails("compare", run["run_id"], first["run_id"])
    assert cli.json(*RISK, "data.test_path=later.csv")["test"]["earlier_runs"] == 2


def test_an_exported_run_needs_no_store_and_an_evaluation_travels_and_replays(cli, store, monkeypatch):
    run_id = cli.json(*RISK)["run_id"]
    LATER.to_csv("later.txt", index=False, sep=";", decimal=",")
    evaluation = cli.json("evaluate", run_id, "later.txt", "threshold=0.3", "data.decimal=comma")
    cli("export", run_id)
    cli("export", evaluation["run_id"], "output=scored.zip", "with_data=true")
    cli("reproduce", evaluation["run_id"])
    assert "test error and bounds match bit for bit" in cli.out
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert cli.json("evaluate", "../run.zip", "../later.csv", "threshold=0.3")["metrics"] == evaluation["metrics"]
    assert cli.json("reproduce", "../scored.zip")["reproduction"]["matches"] and not list(Path().iterdir())
    shutil.copy("../mlflow.db", ".")
    client().delete_run(evaluation["run_id"])
    cli("report", cli("upload", "../scored.zip").strip())
    assert "We validated the final model, unchanged, on a test set of 200 rows of later.txt" in Page().text
    assert {"calibration", "decision_curve", "importance", "effects"} <= set(Page().figures)


def test_a_threshold_flags_the_same_rows_in_predict_evaluate_and_the_table(cli, store):
    run_id = cli.json(*RISK, "data.positive=no")["run_id"]
    risks = pd.read_csv(io.StringIO(cli("predict", run_id, "later.csv")), float_precision="round_trip")
    threshold = risks["probability_no"].sort_values().iloc[60]  # which a row has exactly
    flagged, is_positive = risks["probability_no"] >= threshold, LATER["ill"] == "no"
    given = pd.read_csv(io.StringIO(cli("predict", run_id, "later.csv", f"threshold={threshold}")))
    assert (given["prediction"] == "no").tolist() == flagged.tolist() and flagged.sum() == 140
    result = cli.json("evaluate", run_id, "later.csv", f"threshold={threshold}")
    assert result["threshold"] == {"value": threshold, "class": "no", "of": "probability", "tuned": False}
    true, false = (flagged & is_positive).mean(), (flagged & ~is_positive).mean()
    expected = {"sensitivity": true / is_positive.mean(), "specificity": 1 - false / (1 - is_positive.mean())}
    expected["precision"] = true / flagged.mean()
    assert {name: result["metrics"][name] for name in expected} == approx(expected)
    assert pd.read_csv(io.StringIO(cli("predict", result["run_id"], "later.csv"))).equals(given)
    cli("report", result["run_id"])
    table = Page().table("thresholds")
    row = table.loc[(table["threshold"] - threshold).abs().idxmin()]
    expected |= {"flagged": 0.7, "net benefit": true - false * threshold / (1 - threshold)}
    assert row[list(expected)].to_dict() == approx(expected)


def test_bad_files_are_refused_by_their_cause_and_leave_no_run(cli, store):
    run_id = cli.json(*RISK, "data.group=ward")["run_id"]
    cases = {
        "lacks the target, 'ill'": LATER.drop(columns="ill"),
        "the target 'ill' is missing in every row": LATER.assign(ill=None),
        "but in training it held numbers": LATER.assign(dose=["low", "high"] * 100),
        "lacks the column 'dose'": LATER.drop(columns="dose"),
        "'ill' is 'unsure' in row 3, but": LATER.assign(ill=["no", "unsure", *LATER["ill"][2:]]),
        "the rows that the model was trained on": FIRST[::-1][:50][["ill", "site", "dose", "age"]],
        "has rows of ward 100, which the model was trained on": LATER.replace({"ward": {200: 100}}),
    }
    for cause, frame in cases.items():
        assert cause in cli.fails("evaluate", run_id, saved(frame))
    assert "the rows that the model was trained on" in cli.fails("evaluate", run_id, "first.csv")
    assert "is not a run id" in cli.fails("evaluate", "later.csv", run_id)
    assert "from 0 to 1" in cli.fails("evaluate", run_id, "later.csv", "threshold=30")
    assert len(parent_runs()) == 1
    mixed = cli.json("evaluate", run_id, saved(pd.concat([LATER, FIRST[:2]]).drop(columns="ward")))
    assert mixed["cautions"][0]["text"].startswith("2 of 202 test rows also occur in training")
    assert "no column 'ward', so its rows are taken to be independent" in cli.err and not mixed["data"]["group"]


def test_rows_that_are_equal_by_chance_are_no_copies(cli, store):
    for name, rows in (("first.csv", FIRST), ("later.csv", LATER)):
        rows.assign(age=rows["age"] // 10).to_csv(name, index=False)
    run_id = cli.json(*RISK, "data.columns=[age,site]")["run_id"]
    assert "also occur" not in cli("evaluate", run_id, "later.csv", "tracking.enabled=false")
    assert len(parent_runs()) == 1


def test_a_threshold_needs_two_classes_and_probabilities(cli, store):
    for settings, cause in ((["families=[svm]"], "gives none"), (["data.target=cost", "families=[ridge]"], "numbers")):
        run_id = cli.json(*RISK[:-2], *settings)["run_id"]
        assert cause in cli.fails("predict", run_id, "later.csv", "threshold=0.3")


def test_a_sparse_file(cli, store):
    for name, rows in (("first.svm", FIRST), ("later.svm", LATER)):
        write(name, "".join(f"{int(row.ill == 'yes')} 1:{row.age} 3:{row.dose}\n" for row in rows.itertuples()))
    settings = "data.path=first.svm", "families=[logistic]", "tracking.plots=false"
    run_id = cli.json(*settings)["run_id"]
    expected = untracked(*settings, "data.test_path=later.svm")
    assert cli.json("evaluate", run_id, "later.svm")["metrics"] == expected["metrics"]
    write("some.svm", "".join(Path("first.svm").read_text().splitlines(keepends=True)[:20]))
    assert "trained on" in cli.fails("evaluate", run_id, "some.svm")


@pytest.mark.parametrize("archive", ["format_1_more.zip", "format_2.zip"])
def test_a_run_of_an_earlier_format_is_evaluated_with_its_own_data(cli, archive):
    zipfile.ZipFile(ROOT / "tests/stored" / archive).extractall()
    scored = 0
    for run_id, entry in json.loads(Path("expected.json").read_text()).items():
        old = json.loads(next(Path().glob(f"mlruns/*/{run_id}/artifacts/result.json")).read_text())
        rows = pd.read_csv(entry["file"]) if entry["file"] == "rows.csv" else {}
        if old["data"]["target"] in rows and old["loss"] == "squared_error" and scored < 2:
            rows = rows.assign(y=rows["y"] + 1).drop(columns=old["data"].get("group") or [], errors="ignore")
            result = cli.json("evaluate", run_id, saved(rows), *entry["flags"])
            predicted = pd.read_csv(io.StringIO(entry["predictions"]))["prediction"]
            if not (result["data"]["transform"] or result["data"]["weight"]):
                assert result["test"]["error"] == approx(np.square(predicted - rows["y"]).mean())
                scored += 1
    assert scored


def test_the_summary_says_that_risks_are_too_low_and_what_the_later_majority_gets(cli, store):
    run_id = cli.json(*RISK[:-1], "data.columns=[dose,site]")["run_id"]  # without age, which is higher later
    summary, share = " ".join(cli("evaluate", run_id, "later.csv").split()), (LATER["ill"] == "no").mean()
    assert "so the risks are too low" in summary and f'always guessing "yes" gets {share:.1%}' in summary
