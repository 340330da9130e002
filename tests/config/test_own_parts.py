"""Users' own steps, grids, libraries and losses, from YAML."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import LEAN, client, errors, refusal, untracked, write
from pytest import approx
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

X, Y = load_diabetes(return_X_y=True)
FOLDS = ms.KFold(10, shuffle=True, random_state=0)
RIDGE = "estimator: {_target_: sklearn.linear_model.Ridge}\n"
WITH_PCA = RIDGE + "steps: {pca: {_target_: sklearn.decomposition.PCA}}\n"
BAYES = "data=breast_cancer", "+families.bayes.estimator._target_=sklearn.naive_bayes.GaussianNB", "cv.folds=3"


def own(text):
    write("conf/families/own.yaml", text)
    return "families=[own]"


def mean_score(model, scoring):
    return ms.cross_val_score(model, X, Y, cv=FOLDS, scoring=scoring).mean()


def test_steps_are_tuned_and_swapped_after_the_built_in_preparation():
    grids = "grid: [{pca__n_components: 2..3, alpha: [9]}, {pca: [passthrough], model__alpha: [5]}]\nscale: true"
    result = untracked("data=diabetes", own(WITH_PCA + grids))
    models = [(PCA(2), Ridge(9)), (PCA(3), Ridge(9)), (Ridge(5),)]
    expected = [-mean_score(make_pipeline(StandardScaler(), *steps), "neg_mean_squared_error") for steps in models]
    assert errors(result["candidates"]) == approx(expected, rel=1e-8)
    assert (result["engines"][0]["engine"], result["engines"][0]["refitted"]) == ("least_squares", 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WITH_PCA + "grid: {pca__n_component: [2]}", "PCA has no such parameter. Did you mean 'n_components'?"),
        (WITH_PCA + "grid: {n_components: [2]}", "Did you mean 'pca__n_components'?"),
        (WITH_PCA + "grid: {pca__n_components: [-2]}", "families.own.grid.pca__n_components"),
        (WITH_PCA + "grid: [{alpha: [1]}, {alpha: [-1]}]", "families.own.grid.alpha"),
        (RIDGE + "grid: [1, 2]", "families.own.grid"),
        (RIDGE + "steps: {pca: {n_components: 2}}", "families.own.steps.pca has no _target_"),
        (RIDGE + "steps: {model: {_target_: sklearn.decomposition.PCA}}", "Call the step something else"),
        (RIDGE + "steps: {fit: {_target_: sklearn.svm.SVR}}", "transforms nothing"),
        (RIDGE + "steps: [{_target_: sklearn.decomposition.PCA}]", "families.own.steps"),
    ],
)
def test_a_bad_step_or_grid_is_refused_by_its_key(text, words):
    assert words in refusal(own(text), "dry_run=true")


FILLS = """
estimator:
  _target_: sklearn.pipeline.Pipeline
  steps:
    - [blanks, {_target_: sklearn.impute.SimpleImputer}]
    - [line, {_target_: sklearn.linear_model.Ridge}]
grid: {blanks__add_indicator: [true, false], blanks__strategy: [most_frequent, median, mean]}
"""
KERNELS = """
estimator: {_target_: sklearn.svm.SVR}
grid: [{kernel: [rbf], gamma: [0.2, 2]}, {kernel: [linear], C: [0.05, 5]}]
"""


@pytest.mark.parametrize(
    ("text", "model", "blanks"),
    [(FILLS, Pipeline([("blanks", SimpleImputer()), ("line", Ridge())]), 12), (KERNELS, SVR(), 0)],
    ids=["a pipeline that fills blanks", "a list of grids"],
)
def test_a_family_written_as_for_grid_search_gives_its_errors(text, model, blanks):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.lognormal(size=(60, 2)).round(1), columns=["dose", "age"])
    y = (rows["dose"] - rows["age"] / 2 + random.normal(0, 0.3, 60)).round(3)
    rows.loc[rows["dose"].nlargest(blanks).index, "dose"] = np.nan  # so that a blank tells of the target
    rows.assign(y=y).to_csv("rows.csv", index=False)
    search = ms.GridSearchCV(model, yaml.safe_load(text)["grid"], cv=FOLDS, scoring="neg_mean_squared_error")
    expected = -search.fit(rows, y).cv_results_["mean_test_score"]
    found = errors(untracked(own(text), "data.path=rows.csv", "data.target=y")["candidates"])
    assert sorted(found) == approx(sorted(expected), abs=5e-5)
    assert np.diff(sorted(expected)).min() > 1e-3  # each setting matters


def labelled_table():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.normal(size=90), "site": random.choice(list("pqr"), 90)})
    frame["y"] = np.where(frame["a"] + random.normal(size=90) > 0.7, "yes", "no")
    frame.loc[::9, "a"] = np.nan
    frame.to_csv("t.csv", index=False)
    return "data.path=t.csv", "data.target=y", "cv.folds=3"


def test_labels_that_yaml_made_into_booleans_must_be_quoted():
    text = (
        "estimator: {_target_: sklearn.linear_model.LogisticRegression}\ngrid: {class_weight: [null, {no: 1, yes: 5}]}"
    )
    assert "quote them" in refusal(*labelled_table(), own(text))
    result = untracked(*labelled_table(), own(text.replace("no:", "'no':").replace("yes:", "'yes':")))
    assert None not in errors(result["candidates"])


LOGISTIC = "estimator: {_target_: sklearn.linear_model.LogisticRegression}\n"
STORED = {
    "lightgbm": "estimator: {_target_: lightgbm.LGBMClassifier, verbose: -1, min_child_samples: 3, n_jobs: 1}\n"
    "grid: {feature_fraction: [0.5, 1.0]}\nimpute: false\nencode: false",
    "imblearn": LOGISTIC + "steps: {more: {_target_: imblearn.over_sampling.SMOTE}}\ngrid: {more__k_neighbors: [1, 3]}",
    "xgboost": LOGISTIC
    + "steps: {z: null}\ngrid: [{C: 1}, {model: {_target_: xgboost.XGBClassifier, subsample: 0.5}}]",
    "sklearn": LOGISTIC + "steps: {best: {_target_: sklearn.feature_selection.SelectKBest, k: 1, score_func: "
    "{_target_: sklearn.feature_selection.f_classif, _partial_: true}}}",
}


@pytest.mark.thorough
@pytest.mark.parametrize("module", STORED)
def test_a_nested_library_is_recorded_pinned_replayed_and_predicts(cli, store, module):
    result = cli.json(*labelled_table(), own(STORED[module]))
    assert not [notice for notice in result["notices"] if "could not" in notice or "pickle" in notice]
    library = {"imblearn": "imbalanced-learn", "sklearn": "scikit-learn"}.get(module, module)
    (name,) = [name for name in result["environment"]["versions"] if name.startswith(library)]
    pins = Path(client().download_artifacts(result["run_id"], "model/requirements.txt", ".")).read_text()
    assert f"{name}=={result['environment']['versions'][name]}" in pins
    allow = () if module == "sklearn" else ("--allow", module)
    assert "bit for bit" in cli("reproduce", result["run_id"], *allow)
    cli("predict", result["run_id"], "t.csv", "output=p.csv", *allow)
    assert set(pd.read_csv("p.csv")["prediction"]) == {"no", "yes"}


@pytest.mark.parametrize(
    ("name", "shown", "scoring", "top"),
    [
        ("neg_mean_absolute_error", "absolute_error", "neg_mean_absolute_error", 0),
        ("r2", "squared_error", "neg_mean_squared_error", 0),
        ("explained_variance", "1-explained_variance", "explained_variance", 1),
        ("neg_median_absolute_error", "median_absolute_error", "neg_median_absolute_error", 0),
    ],
)
def test_a_scorers_name_is_a_loss(name, shown, scoring, top):
    result = untracked("data=diabetes", "families=[linear]", f"loss={name}")
    assert result["loss"] == shown
    assert result["best"]["cv_error"] == approx(top - mean_score(LinearRegression(), scoring))


def test_the_poisson_deviance_is_scikit_learns():
    family = own("estimator: {_target_: sklearn.linear_model.PoissonRegressor}")
    result = untracked("data=diabetes", family, "loss=poisson_deviance")
    assert result["best"]["cv_error"] == approx(-mean_score(PoissonRegressor(), "neg_mean_poisson_deviance"))
    assert "0 or more" in refusal("loss=poisson_deviance")


def cancer_splits(method):
    rows, y = load_breast_cancer(return_X_y=True)
    folds = list(ms.StratifiedKFold(3, shuffle=True, random_state=0).split(rows, y))
    return y, ms.cross_val_predict(GaussianNB(), rows, y, cv=folds, method=method), [test for _, test in folds]


def test_matthews_correlation_is_scikit_learns_on_the_pooled_rows():
    y, predicted, _ = cancer_splits("predict")
    assert untracked(*BAYES, "loss=mcc_error")["best"]["cv_error"] == approx(
        1 - metrics.matthews_corrcoef(y, predicted)
    )


def test_a_function_in_the_working_folder_is_a_loss_that_replays(cli, store):
    write("costs.py", "def late(y, said, price):\n    return price * (y - said).clip(0) + (said - y).clip(0)\n")
    result = cli.json("data=diabetes", "families=[linear]", "loss._target_=costs.late", "loss.price=3", *LEAN)
    assert result["loss"] == "costs.late(price=3)" and result["best"]["engine"] == "least_squares"
    pinball = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.75)
    assert result["best"]["cv_error"] == approx(4 * mean_score(LinearRegression(), pinball))
    assert result["baseline"]["cv_error"] == approx(
        4 * metrics.mean_pinball_loss(Y, 0 * Y + np.quantile(Y, 0.75), alpha=0.75), rel=0.02
    )
    assert "--allow costs" in cli.fails("reproduce", result["run_id"])
    assert "bit for bit" in cli("reproduce", result["run_id"], "--allow", "costs")


@pytest.mark.slow
@pytest.mark.parametrize("more", [(), ("test.fraction=0.3",), ("cv@outer=kfold", "outer.folds=3")])
def test_a_score_is_negated_and_lies_inside_its_interval(more):
    keys = "loss._target_=sklearn.metrics.roc_auc_score", "loss.needs=probability", "loss.greater_is_better=true"
    result, (y, chances, tests) = untracked(*BAYES, *keys, *more), cancer_splits("predict_proba")
    assert -1.1 < result["estimate"]["low"] < result["estimate"]["error"] < result["estimate"]["high"] < -0.9
    expected = -np.mean([metrics.roc_auc_score(y[test] == 0, chances[test, 0]) for test in tests])
    assert result["test"] or result["best"]["cv_error"] == approx(expected)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (("loss._target_=sklearn.metrics.r2_score",), "greater_is_better"),
        (("loss._target_=sklearn.metrics.nothing",), "was not found"),
        (("loss.alpha=1",), "no _target_"),
        (("loss._target_=sklearn.metrics.max_error", "loss.needs=odds"), "loss.needs"),
        (("loss._target_=sklearn.metrics.max_error", "loss.power=2"), "power"),
        (("loss=f1_marco",), "Did you mean"),
    ],
)
def test_a_bad_loss_is_refused_before_any_fit(keys, words):
    assert words in refusal("data=diabetes", "dry_run=true", *keys)


_CALLER = """
import json, logging, os, sys, warnings
import selection, sklearn.linear_model, urllib3
{before}
def state():
    loggers = [logging.getLogger(name) for name in ("", "selection", "urllib3")]
    return [dict(os.environ), list(sys.path), os.getcwd(), [(each.level, len(each.handlers)) for each in loggers]]
before = state()
selection.run(["families=[linear]", "tracking.plots=false"])
after = state()
import mlflow
print(json.dumps([before, after, logging.getLogger("mlflow").level]))
"""


@pytest.mark.thorough
@pytest.mark.parametrize("before", ["", "import mlflow"])
def test_a_run_leaves_its_callers_environment_as_it_was(store, before):
    only = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    command = [sys.executable, "-c", _CALLER.format(before=before)]
    before, after, level = json.loads(subprocess.run(command, env=only, capture_output=True, check=True).stdout)
    assert after == before and level == 20
