"""Scorers and thresholds follow `data.positive`, however the classes sort."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked, write
from pytest import approx
from samples import classes

SAMPLE = classes(150, shares=(0.8,))
LOGISTIC = "estimator: {_target_: sklearn.linear_model.LogisticRegression}"
WRAPPERS = {
    "fixed": f"{{_target_: sklearn.model_selection.FixedThresholdClassifier, threshold: 0.1, {LOGISTIC}}}",
    "tuned": f"{{_target_: sklearn.model_selection.TunedThresholdClassifierCV, scoring: f1, cv: 2, thresholds: 9, "
    f"{LOGISTIC}}}",
}


def keys(rare, common, *more):
    pd.DataFrame(SAMPLE.X).add_prefix("x").assign(y=np.where(SAMPLE.y, rare, common)).to_csv("t.csv", index=False)
    return "data.path=t.csv", "data.target=y", "cv.folds=3", "cv.stratify=false", *more


@pytest.mark.slow
@pytest.mark.parametrize(("rare", "common"), [(0, 1), ("ill", "well")])
@pytest.mark.parametrize(("loss", "metric"), [("recall", "sensitivity"), ("precision", "precision")])
def test_a_scorer_is_of_the_positive_class(rare, common, loss, metric):
    result = untracked(
        *keys(rare, common, f"data.positive={rare}", "families=[logistic]", f"loss={loss}", "test.fraction=0.3")
    )
    assert result["test"]["error"] == approx(1 - result["metrics"][metric])


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_threshold_is_for_the_positive_class(name):
    write("conf/families/own.yaml", f"estimator: {WRAPPERS[name]}")
    usual = untracked(*keys(1, 0, "families=[own]", "loss=f1_error"))
    first = untracked(*keys("bad", "good", "families=[own]", "loss=f1_error", "data.positive=bad"))
    assert first["best"]["cv_error"] == approx(usual["best"]["cv_error"])
    assert any("data.positive aims it" in text for text in untracked(*keys(0, 1, "families=[own]"))["notices"])


@pytest.mark.slow
@pytest.mark.usefixtures("store")
def test_an_aimed_threshold_is_stored_and_predicts(cli):
    write("conf/families/own.yaml", f"estimator: {WRAPPERS['tuned']}")
    run_id = cli.json(*keys("bad", "good", "families=[own]", "data.positive=bad", "tracking.plots=false"))["run_id"]
    said = np.array([line.split(",")[0] for line in cli("predict", run_id, "t.csv").splitlines()[1:]])
    assert np.mean((said == "bad") == SAMPLE.y) > 0.8
