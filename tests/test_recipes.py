"""Every block of docs/recipes.md runs as written, and does what its text says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, write
from pages import artifacts_of
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import StandardScaler

from selection.tracking.model import load_model

PAGE = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
PREAMBLE, *SECTIONS = re.split(r"^## ", PAGE, flags=re.MULTILINE)


def follow(text, cli):
    """The results of the runs that the text starts."""
    results = []
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, flags=re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(block, {})
        elif language == "yaml":
            write(block.splitlines()[0].removeprefix("# "), block)
        else:
            for _, *arguments in map(shlex.split, block.splitlines()):
                ids = {"EVALUATION_ID" if each["evaluates"] else "RUN_ID": each["run_id"] for each in results}
                arguments = [ids.get(each, each) for each in arguments]
                if arguments[0] in ("predict", "report"):
                    cli(*arguments)
                else:
                    results += cli.lines(*arguments)
    return results


def clinical(results):
    assert results[0]["metrics_source"]["kind"] == "nested" and results[0]["coefficients"][2]["odds_ratio"] > 1
    patients, risks = pd.read_csv("patients.csv"), pd.read_csv("risks.csv")
    assert risks["probability_relapse"].mean() == approx((patients["outcome"] == "relapse").mean(), abs=0.01)
    X = np.c_[StandardScaler().fit_transform(patients[["age", "marker"]]), pd.get_dummies(patients["site"])]
    tuned = TunedThresholdClassifierCV(LogisticRegression(), random_state=0).fit(X, patients["outcome"])
    assert results[2]["best"]["family"] == "threshold"
    assert pd.read_csv("flags.csv")["prediction"].tolist() == tuned.predict(X).tolist()
    assert results[2]["threshold"] == {
        "value": approx(tuned.best_threshold_, abs=1e-3),
        "class": "well",
        "of": "probability",
        "tuned": True,
    }
    assert results[2]["coefficients"][2]["odds_ratio"] > 1


def validation(results):
    developed, validated = results
    assert (developed["data"]["rows"], validated["test"]["rows"]) == (2856, 406)
    model, later = load_model(artifacts_of(developed) / "model", []), pd.read_csv("gbsg.csv")
    risk, event = model.predict_proba(later)[:, 1], later["event"] == "yes"
    table = pd.read_csv("validation/metrics.csv", index_col="metric")
    assert table.loc["AUC", "value"] == approx(roc_auc_score(event, risk))
    assert table.loc["observed / expected (event = yes)", "value"] == approx(event.sum() / risk.sum())
    assert table.loc["sensitivity (event = yes)", "value"] == approx((risk >= 0.3)[event].mean())
    assert (table["value, low"] < table["value"]).all() and (table["value"] < table["value, high"]).all()
    for name in ("roc.pdf", "calibration.pdf", "decision_curve.pdf", "effects.pdf", "thresholds.tex", "methods.md"):
        assert Path("validation", name).stat().st_size
    assert (developed["importance"][0]["feature"], developed["importance"][0]["direction"]) == ("nodes", "up")


def features(results):
    assert {"age", "bmi", "s5"} <= set(results[0]["best"]["features"]) and results[0]["estimate"]
    assert results[1]["best"]["features"] == ["age", "marker"] and results[1]["permutation"]["p"] == 0.05


def steps(results):
    assert results[0]["best"]["family"] == "encoded_ridge"
    assert {used["engine"] for used in results[0]["engines"]} == {"least_squares"}


def log_target(results):
    prices, predicted = pd.read_csv("houses.csv")["price"], pd.read_csv("prices.csv")
    assert prices.between(predicted["low"], predicted["high"]).mean() == approx(0.9, abs=0.06)


def xgboost(results):
    assert results[0]["metrics"]["auc"] > 0.7 and "probability_relapse" in pd.read_csv("boosted.csv")


def time_series(results):
    assert results[0]["data"]["selection_rows"] == 552 - 56 - 24 and results[0]["test"]["last_value_error"] > 0
    before, power = pd.read_csv("ahead.csv"), pd.read_csv("power.csv")
    power.loc[len(power) - 24 :, "demand"] += 1000  # what is not yet known when the last row is forecast
    power.to_csv("power.csv", index=False)
    exec(re.search(r"```python\n(.*?)```", RECIPES[time_series], re.DOTALL)[1], {})
    assert pd.read_csv("ahead.csv").drop(columns="demand").to_numpy()[-1, 2:].astype(float) == approx(
        before.drop(columns="demand").to_numpy()[-1, 2:].astype(float)
    )


def free_text(results):
    assert results[0]["metrics"]["auc"] > 0.85 and not results[0]["data"]["left_out"]
    assert not any("'review'" in notice for notice in results[0]["notices"])
    assert (pd.read_csv("liked.csv")["prediction"] == pd.read_csv("reviews.csv")["liked"]).mean() > 0.85


def optuna(results):
    best = min((result["best"] for result in results), key=lambda best: best["cv_error"])
    found = yaml.safe_load(next(Path(".selection/sweeps").glob("*/optimization_results.yaml")).read_text())
    assert len({result["best"]["params"]["alpha"] for result in results}) == 4
    assert (found["best_value"], *found["best_params"].values()) == (best["cv_error"], best["params"]["alpha"])


RECIPES = dict(
    zip(
        [clinical, validation, features, steps, free_text, log_target, xgboost, time_series, optuna],
        SECTIONS,
        strict=True,
    )
)


@pytest.mark.slow
@pytest.mark.parametrize("check", RECIPES)
def test_a_recipe(cli, store, check):
    results = follow(PREAMBLE + RECIPES[check], cli)
    for result in results:
        assert not any(candidate["failure"] for candidate in result["candidates"])
        assert not any("could not be stored" in notice for notice in result["notices"])
    check(results)
