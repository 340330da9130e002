"""Every block of docs/recipes.md runs as written, and does what its text says."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, write
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import StandardScaler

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
                if "RUN_ID" in arguments:
                    cli(*(results[-1]["run_id"] if each == "RUN_ID" else each for each in arguments))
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
    assert results[0]["data"]["selection_rows"] == 540 - 24 and results[0]["test"]["last_value_error"] > 0


def optuna(results):
    best = min((result["best"] for result in results), key=lambda best: best["cv_error"])
    found = yaml.safe_load(next(Path(".selection/sweeps").glob("*/optimization_results.yaml")).read_text())
    assert len({result["best"]["params"]["alpha"] for result in results}) == 4
    assert (found["best_value"], *found["best_params"].values()) == (best["cv_error"], best["params"]["alpha"])


RECIPES = dict(zip([clinical, features, steps, log_target, xgboost, time_series, optuna], SECTIONS, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("check", RECIPES)
def test_a_recipe(cli, store, check):
    results = follow(PREAMBLE + RECIPES[check], cli)
    for result in results:
        assert not any(candidate["failure"] for candidate in result["candidates"])
        assert not any("could not be stored" in notice for notice in result["notices"])
    check(results)
