"""Metrics and coefficients, beside scikit-learn's on the same rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import LEAN, untracked, write
from pytest import approx
from scipy import optimize, special
from sklearn import metrics as sk
from sklearn import model_selection as ms
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from selection.report.terminal.summary import terminal_summary
from selection.tracking.opening import open_store
from selection.tracking.tracked import TrackedRun

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
ROWS = 150
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.normal(50, 10, ROWS), "b": RANDOM.normal(size=ROWS)})
Y = X["a"] / 10 - X["b"] + RANDOM.normal(size=ROWS)
ILL = np.where(Y > 6, "ill", "well")  # the rarer class sorts first
THREE = pd.qcut(Y, 3, labels=["low", "mid", "top"]).astype(str).to_numpy()
WEIGHTS = RANDOM.lognormal(size=ROWS)
FOLDS = ms.StratifiedKFold(5, shuffle=True, random_state=0)


def table(y, **more):
    X.assign(y=y, **more).to_csv("t.csv", index=False)
    return "data.path=t.csv", "data.target=y", "cv.folds=5"


def family(target, rest=""):
    write("conf/families/own.yaml", f"estimator: {{_target_: sklearn.{target}}}\n{rest}")
    return "families=[own]"


def of_two_classes(y, predicted, probability, weights=None, positive="ill"):
    actual, said, given = y == positive, predicted == positive, {"sample_weight": weights}
    return {
        "accuracy": sk.accuracy_score(actual, said, **given),
        "auc": sk.roc_auc_score(actual, probability, **given),
        "average_precision": sk.average_precision_score(actual, probability, **given),
        "sensitivity": sk.recall_score(actual, said, **given),
        "specificity": sk.recall_score(~actual, ~said, **given),
        "precision": sk.precision_score(actual, said, **given),
        "f1": sk.f1_score(actual, said, **given),
        "brier": sk.brier_score_loss(actual, probability, **given),
        **calibration(actual, probability, weights),
    }


def calibration(happened, probability, weights=None):
    happened, eps = np.asarray(happened, float), np.finfo(float).eps
    log_odds = special.logit(np.clip(np.asarray(probability), eps, 1 - eps))
    given = {"family": sm.families.Binomial(), "var_weights": weights if weights is None else np.asarray(weights)}
    slope = sm.GLM(happened, sm.add_constant(log_odds), **given).fit(start_params=[0, 0], tol=1e-12).params[1]
    excess = lambda shift: np.average(happened - special.expit(log_odds + shift), weights=weights)  # noqa: E731
    return {
        "calibration_slope": slope,
        "calibration_intercept": optimize.brentq(excess, -30, 30),
        "observed_expected": np.average(happened, weights=weights) / np.average(probability, weights=weights),
    }


MODELS = {
    "logistic": (
        ("families=[logistic]", "families.logistic.grid.C=1"),
        make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)),
    ),
    "forest": (
        ("families=[own]",),
        RandomForestClassifier(9, random_state=0),
    ),
}


@pytest.mark.parametrize("loss", ["zero_one", "log_loss", "auc_error"])
@pytest.mark.parametrize("name", MODELS)
def test_held_out_metrics_equal_cross_val_predict_whatever_the_loss(name, loss):
    family("ensemble.RandomForestClassifier", "grid: {n_estimators: [1, 9]}")
    keys, model = MODELS[name]
    result = untracked(*table(ILL), *keys, f"loss={loss}")
    model.set_params(**(result["best"]["params"] if name == "forest" else {}))
    predicted, chances = (ms.cross_val_predict(model, X, ILL, cv=FOLDS, method=m) for m in ("predict", "predict_proba"))
    assert result["metrics"] == approx(of_two_classes(ILL, predicted, chances[:, 0]), rel=1e-5)
    source = result["metrics_source"]
    assert (source["kind"], source["uneven_folds"], source["rows"]) == ("cv", False, ROWS)
    assert source["optimistic"] == (len(result["candidates"]) > 1)
    matrix = sk.confusion_matrix(ILL, predicted)
    assert source["class_counts"] == [
        {"class": label, "rows": matrix[code].sum(), "predicted": matrix[:, code].sum(), "correct": matrix[code, code]}
        for code, label in enumerate(["ill", "well"])
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ((), "cv"),
        (("features=mutual_info", "features.k=1"), "cv"),
        (("cv@outer=kfold", "outer.folds=3"), "outer"),
        (("cv@outer=kfold", "outer.folds=3", "test.fraction=0.3"), "test"),
    ],
)
def test_weighted_metrics_are_those_of_the_stored_predictions_and_reach_mlflow(cli, store, keys, level):
    keys = *table(ILL, w=WEIGHTS), "data.weight=w", "data.positive=Well", "families=[logistic]", *keys, *LEAN
    result = cli.json(*keys)
    run = TrackedRun.by_id(open_store(None), result["run_id"])
    stored = run.table("predictions")
    assert (stored["y"] == ILL[stored["file_row"] - 2]).all()
    assert stored["weight"].to_numpy() == approx(WEIGHTS[stored["file_row"] - 2])
    own = stored[stored["level"] == level]
    expected = of_two_classes(own["y"], own["prediction"], own["probability_well"], own["weight"], "well")
    assert result["metrics"] == approx(expected)
    assert {name: run.run.data.metrics[f"metric/{name}"] for name in expected} == approx(expected)
    assert result["metrics_source"]["optimistic"] == ("optimistic" in run.run.data.tags["selection.metrics"])
    assert result["metrics_source"]["optimistic"] == (level == "cv")


def test_many_classes_get_means_over_the_classes():
    result = untracked(*table(THREE), family("naive_bayes.GaussianNB"))
    chances = ms.cross_val_predict(GaussianNB(), X, THREE, cv=FOLDS, method="predict_proba")
    predicted, classes = ms.cross_val_predict(GaussianNB(), X, THREE, cv=FOLDS), np.unique(THREE)
    each = [of_two_classes(THREE, predicted, chances[:, code], positive=label) for code, label in enumerate(classes)]
    expected = pd.DataFrame(each).mean().to_dict()
    expected |= {"accuracy": sk.accuracy_score(THREE, predicted), "brier": sk.brier_score_loss(THREE, chances)}
    expected |= calibration(predicted == THREE, chances.max(axis=1))  # of the likeliest class
    assert result["metrics"] == approx(expected) and result["data"]["positive"] is None
    named = untracked(*table(THREE), "families=[own]", "data.positive=mid", "loss=f1_error")
    assert named["metrics"]["f1"] == approx(each[1]["f1"]) == 1 - named["best"]["cv_error"]


def test_a_model_without_probabilities_has_no_brier_score_and_stores_its_scores(cli, store):
    result = cli.json(*table(ILL), "families=[svm]", *LEAN)
    stored = TrackedRun.by_id(open_store(None), result["run_id"]).table("predictions")
    assert "brier" not in result["metrics"] and "probability_ill" not in stored
    assert result["metrics"]["auc"] == approx(sk.roc_auc_score(stored["y"] == "ill", stored["score"]))
    assert result["metrics"]["auc"] > 0.7


def test_auc_that_is_pooled_over_single_rows_says_so(cli):
    assert "AUC may be too low" in cli(*table(ILL), "families=[logistic]", "cv=loo", "tracking.enabled=false")


def test_numbers_get_rmse_mae_and_r2():
    result = untracked(*table(Y), "families=[linear]")
    predicted = ms.cross_val_predict(LinearRegression(), X, Y, cv=ms.KFold(5, shuffle=True, random_state=0))
    functions = {"rmse": sk.root_mean_squared_error, "mae": sk.mean_absolute_error, "r2": sk.r2_score}
    assert result["metrics"] == approx({name: function(Y, predicted) for name, function in functions.items()})


def values(result, field="value"):
    return [entry[field] for entry in result["coefficients"]]


def by_hand(result, frame, label=None):
    """The linear predictor, from the entries alone."""
    total = np.zeros(len(frame))
    for entry in result["coefficients"]:
        if label in (None, entry["class"]):
            column = 1 if entry["feature"] is None else frame[entry["feature"]]
            total = total + entry["value"] * (column if entry["level"] is None else column == entry["level"])
    return np.asarray(total)


def test_a_scaled_logistic_model_gives_odds_ratios_of_the_positive_class_in_the_files_units():
    smokes = np.resize(["No", "Yes", "No"], ROWS)
    result = untracked(*table(ILL, smokes=smokes), "families=[logistic]", "families.logistic.grid.C=1e9")
    plain = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(
        X.assign(s=smokes == "Yes"), ILL == "ill"
    )
    assert values(result) == approx([*plain.intercept_, *plain.coef_[0]], rel=1e-5)
    assert values(result, "odds_ratio") == [None, *(approx(each, rel=1e-5) for each in np.exp(plain.coef_[0]))]
    assert values(result, "feature") == [None, "a", "b", "smokes"] and values(result, "level")[-1] == "Yes"
    assert set(values(result, "class")) == {"ill"}


@pytest.mark.parametrize(
    ("target", "rest", "model"),
    [
        ("linear_model.Ridge", "scale: true", make_pipeline(StandardScaler(), Ridge())),
        (
            "linear_model.Ridge",
            "steps: {pca: {_target_: sklearn.decomposition.PCA, n_components: 1}}",
            make_pipeline(PCA(1), Ridge()),
        ),
        ("linear_model.PoissonRegressor", "scale: true", make_pipeline(StandardScaler(), PoissonRegressor())),
    ],
    ids=["scaled", "behind PCA", "log link"],
)
def test_the_coefficients_give_the_models_predictions(target, rest, model):
    result = untracked(*table(Y), family(target, rest))
    inverse = {"identity": np.asarray, "log": np.exp}[result["coefficients"][0]["link"]]
    assert inverse(by_hand(result, X)) == approx(model.fit(X, Y).predict(X))


@pytest.mark.parametrize("rest", ["", "steps: {z: {_target_: sklearn.preprocessing.StandardScaler}}"])
def test_each_level_of_a_category_is_named(rest):
    frame = X.assign(site=np.resize(list("pqr"), ROWS))
    result = untracked(*table(Y, site=frame["site"]), family("linear_model.LinearRegression", rest))
    dummies = pd.get_dummies(frame, drop_first=True)
    assert by_hand(result, frame) == approx(LinearRegression().fit(dummies, Y).predict(dummies))


def test_many_classes_each_get_their_own():
    result = untracked(*table(THREE), "families=[logistic]", "families.logistic.grid.C=1")
    model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(X, THREE)
    ours = np.transpose([by_hand(result, X, label) for label in model.classes_])
    assert ours == approx(model.decision_function(X), abs=1e-5) and not any(values(result, "odds_ratio"))


@pytest.mark.parametrize(
    "keys",
    [
        ("families=[polynomial]", "families.polynomial.grid.degree=2"),
        ("families=[ridge]", "+families.ridge.steps.curve._target_=sklearn.preprocessing.SplineTransformer"),
        ("families=[knn]",),
    ],
)
def test_a_curved_winner_has_none(keys):
    assert untracked(*table(Y), *keys)["coefficients"] is None


def test_the_summary_says_why_there_are_no_p_values(cli):
    text = cli(*table(ILL), "families=[logistic]", "tracking.enabled=false")
    assert "odds ratios for y = ill" in text and "no p-values" in text and "(optimistic" in text


def test_levels_are_set_against_a_named_reference_as_in_treatment_coding():
    size = np.array(["small", "small", "mid", "large", "small"])[np.arange(ROWS) % 5]
    ill = np.where(Y + 2 * (size == "large") + RANDOM.logistic(size=ROWS) > 6, "ill", "well")
    keys = *table(ill, size=size, sex=["f", "m", "m"] * 50), "families=[logistic]", "families.logistic.grid.C=1e9"
    result = untracked(*keys)
    rows = pd.read_csv("t.csv").assign(y=(ill == "ill") * 1)
    expected = sm.formula.logit("y ~ a + b + C(size, Treatment('small')) + sex", rows).fit(disp=0).params
    found = {each["level"]: each["contrast"] for each in result["coefficients"] if each["contrast"]}
    assert found[None]["value"] == approx(expected["Intercept"], rel=1e-3)
    for level, reference in (("large", "small"), ("mid", "small"), ("m", "f")):
        (value,) = expected.filter(like=f"[T.{level}]")
        assert found[level] == {
            "reference": reference,
            "value": approx(value, rel=1e-3),
            "odds_ratio": approx(np.exp(value), rel=1e-3),
        }
    assert found["small"]["odds_ratio"] == 1
    assert f"size=large {found['large']['odds_ratio']:.3g} (against small)" in terminal_summary(result)
