"""The metrics in MLflow are the result's numbers."""

import json
from pathlib import Path

import pytest
import reference as ref
from helpers import LEAN, client
from pytest import approx
from samples import classes

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]
RUN = (
    "families=[logistic] families.logistic.grid.C=[0.02,1] features=mutual_info features.k=2 loss=brier "
    "cv.folds=4 cv@outer=kfold outer.folds=3 test.fraction=0.25"
)


@pytest.fixture
def result(cli):
    return cli.json(*classes().write(), *RUN.split(), *LEAN)


def steps(run_id, name):
    history = client().get_metric_history(run_id, name)
    return {metric.step: metric.value for metric in history}


def fold_errors(C):
    used, _ = ref.split_off_test_rows(classes(), 0.25)
    splits = ref.k_fold(used, 4, stratified=True)
    scored = ref.cross_validate_choice(lambda rows: (ref.logistic(C), ref.top_features(rows, 2)), used, splits, "brier")
    return dict(enumerate(scored.fold_errors))


def test_a_runs_metrics_are_the_numbers_of_its_result(result):
    best, nested = result["best"], result["nested"]
    outer_errors = [fold["error"] for fold in nested["folds"]]
    expected = {
        "cv_error": best["cv_error"],
        "cv_se": best["se"],
        "training_error": best["training_error"],
        "n_features": 2,
        "baseline_error": result["baseline"]["cv_error"],
        "bootstrap_error": result["bootstrap"]["error"],
        "nested_error": nested["error"],
        "nested_se": nested["se"],
        "procedure_error": nested["error"],
        "stability": nested["stability"],
        "test_error": result["test"]["error"],
        "estimate": result["test"]["error"],
        "estimate_low": result["test"]["low"],
        "estimate_high": result["test"]["high"],
        "class_count": result["metrics_source"]["class_counts"][-1]["rows"],
        **{f"metric/{name}": value for name, value in result["metrics"].items()},
        "fold_error": approx(fold_errors(best["params"]["C"])[3]),
        "outer_fold_error": outer_errors[-1],
        **{f"bound/{each['name']}": each["value"] for each in result["bounds"] if not each["reason"]},
        **{f"risk/{name}": risk for name, risk in result["surrogates"].items()},
    }
    assert client().get_run(result["run_id"]).data.metrics == expected
    assert steps(result["run_id"], "fold_error") == approx(fold_errors(best["params"]["C"]))
    assert steps(result["run_id"], "outer_fold_error") == dict(enumerate(outer_errors))


def test_each_child_run_has_its_candidates_numbers(result):
    experiment = client().get_run(result["run_id"]).info.experiment_id
    children = client().search_runs([experiment], f"tags.`mlflow.parentRunId` = '{result['run_id']}'")
    children.sort(key=lambda child: float(child.data.params["C"]))
    for child, candidate in zip(children, result["candidates"], strict=True):
        assert child.data.metrics["cv_error"] == candidate["cv_error"]
        assert child.data.metrics["cv_se"] == candidate["se"]
        assert steps(child.info.run_id, "fold_error") == approx(fold_errors(candidate["params"]["C"]))


def test_the_stored_result_is_the_printed_one(result):
    assert json.loads(Path(client().download_artifacts(result["run_id"], "result.json", ".")).read_text()) == result
