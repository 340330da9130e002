"""`data.weight`, `data.positive` and `data.transform`, beside plain loops."""

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, bound, refusal, untracked
from pytest import approx
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

ROWS = 120
RANDOM = np.random.default_rng(1)
X = pd.DataFrame(RANDOM.normal(size=(ROWS, 2)), columns=["a", "b"])
Y = (X["a"] + RANDOM.normal(size=ROWS)).to_numpy()
WEIGHTS = RANDOM.lognormal(size=ROWS)
FOLDS = ms.KFold(10, shuffle=True, random_state=0)
KEYS = "data.path=t.csv", "data.target=y"
WEIGHTED = *KEYS, "data.weight=w", "families=[linear]"


def save(y=Y, w=WEIGHTS):
    X.assign(y=y, **({} if w is None else {"w": w})).to_csv("t.csv", index=False)


def weighted_error(model, train, test):
    predicted = model.fit(X.iloc[train], Y[train], sample_weight=WEIGHTS[train]).predict(X.iloc[test])
    return metrics.mean_squared_error(Y[test], predicted, sample_weight=WEIGHTS[test])


def test_weights_reach_every_error_and_its_baseline():
    save()
    result = untracked(*WEIGHTED, "test.fraction=0.25", "cv@outer=kfold", "outer.folds=3")
    used, tested = map(np.sort, next(ms.ShuffleSplit(1, test_size=0.25, random_state=0).split(X)))
    outer = ms.KFold(3, shuffle=True, random_state=0)
    for model, on_folds, field in (
        (LinearRegression(), "best", "error"),
        (DummyRegressor(), "baseline", "baseline_error"),
    ):
        for splitter, found in (FOLDS, result[on_folds]["cv_error"]), (outer, result["nested"][field]):
            assert found == approx(np.mean([weighted_error(model, used[a], used[b]) for a, b in splitter.split(used)]))
        assert result["test"][field] == approx(weighted_error(model, used, tested))
    assert result["best"]["training_error"] == approx(weighted_error(LinearRegression(), used, used))
    assert result["data"]["features"] == ["a", "b"] and result["best"]["engine"] == "least_squares"


@pytest.mark.parametrize("keys", [(), ("cv=loo",), ("test.fraction=0.3",), ("cv@outer=kfold",)])
@pytest.mark.parametrize("loss", ["squared_error", "zero_one", "auc_error", "mcc_error"])
def test_equal_weights_change_no_estimate(keys, loss):
    save(Y if loss == "squared_error" else Y > 0, w=1)
    keys = *KEYS, *keys, f"loss={loss}", "families=[ridge]" if loss == "squared_error" else "families=[logistic]"
    assert untracked(*keys, "data.weight=w")["estimate"] == approx(untracked(*keys, "data.drop=w")["estimate"])


def test_uneven_weights_widen_the_interval():
    save(w=WEIGHTS**2)
    weighted, plain = (
        untracked(*WEIGHTED[:2], key, WEIGHTED[3])["estimate"] for key in ("data.weight=w", "data.drop=w")
    )
    assert weighted["high"] / weighted["low"] > 1.2 * plain["high"] / plain["low"]


def test_no_guarantee_is_claimed_for_weighted_rows():
    save(Y > 0)
    result = untracked(*KEYS, "data.weight=w", "families=[logistic]", "cv=holdout", "test.fraction=0.2")
    assert [each["name"] for each in result["bounds"] if each["value"] is not None] == ["cv_normal"]
    assert all("weights" in bound(result, name)["reason"] for name in ("test_set", "finite_class", "binomial", "vc"))


@pytest.mark.slow
def test_the_default_takes_only_families_with_weights_and_an_engine_without_them_declines():
    save(Y > 0)
    planned = {each["family"]: each for each in untracked(*KEYS, "data.weight=w", "dry_run=true")["families"]}
    assert "weights" in planned["svm"]["reason"] and planned["logistic"]["engine"] == "logistic"
    save()
    assert "lwr" not in [each["family"] for each in untracked(*KEYS, "data.weight=w", "dry_run=true")["families"]]
    assert "LocallyWeightedRegression takes none" in refusal(*KEYS, "data.weight=w", "families=[lwr]")


def test_a_row_of_weight_0_is_dropped_and_counted():
    save(w=np.r_[0, 0, WEIGHTS[2:]])
    assert untracked(*WEIGHTED)["data"]["dropped"] == {"a weight of 0": 2}


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        (np.r_[1, -1, WEIGHTS[2:]], "negative weight in row 3"),
        (np.r_[np.nan, WEIGHTS[1:]], "no value in row 2"),
        (0, "0 in every row"),
        ("heavy", "holds no numbers"),
    ],
    ids=["negative", "missing", "zero", "text"],
)
def test_bad_weights_are_refused(weights, words):
    save(w=weights)
    assert words in refusal(*WEIGHTED)


@pytest.mark.slow
def test_compare_pairs_weighted_runs_by_their_weights_and_no_others_with_them(cli, store):
    save()
    keys = [WEIGHTED, (*WEIGHTED, "data.columns=[b]"), (*KEYS, "data.drop=w", "families=[linear]")]
    results = [cli.json(*each, *LEAN) for each in keys]
    runs = {run["run_id"]: run for run in cli.json("compare", *(result["run_id"] for result in results))["runs"]}
    pairs = [runs[result["run_id"]]["paired"] for result in results]
    assert pairs[1]["difference"] == approx(results[1]["best"]["cv_error"] - results[0]["best"]["cv_error"])
    assert pairs[0] is None and pairs[2] is None


@pytest.mark.parametrize(
    ("labels", "key", "positive"),
    [
        (["a", "z"], "null", "a"),
        (["z", "a"], "null", "z"),
        (["no", "yes"], "YES", "yes"),
        (["No", "Yes"], "true", "Yes"),
        ([1, 2], "2.0", 2),
        ([1, 0], "0", 0),
    ],
)
@pytest.mark.parametrize(("loss", "score"), [("f1_error", "predict"), ("ap_error", "predict_proba")])
def test_the_positive_class_is_the_rarer_unless_it_is_named(labels, key, positive, loss, score):
    y = np.where(Y > 0.8, *labels)
    save(y, w=None)
    bayes = "+families.bayes.estimator._target_=sklearn.naive_bayes.GaussianNB"
    result = untracked(*KEYS, bayes, f"loss={loss}", f"data.positive={key}", "cv.folds=3")
    folds = list(ms.StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    said = ms.cross_val_predict(GaussianNB(), X, y == positive, cv=folds, method=score)
    function, said = (metrics.f1_score, said) if score == "predict" else (metrics.average_precision_score, said[:, 1])
    assert result["data"]["positive"] == positive
    assert result["best"]["cv_error"] == approx(1 - function(y == positive, said))


def test_a_positive_class_that_is_not_there_is_refused():
    save(np.where(Y > 0, "a", "b"))
    assert "Use one of: 'a', 'b'" in refusal(*KEYS, "data.positive=c")
    assert "is for numbers" in refusal(*KEYS, "data.transform=log")
    save()
    assert "data.positive names a class" in refusal(*KEYS, "data.positive=1")


def test_a_log_target_is_selected_on_the_log_and_predicted_in_its_own_units(cli, store):
    save(np.exp(Y), w=None)
    result = cli.json(*KEYS, "data.transform=log", "families=[linear]", "tracking.plots=false")
    errors = ms.cross_val_score(LinearRegression(), X, Y, cv=FOLDS, scoring="neg_mean_squared_error")
    assert result["best"]["cv_error"] == approx(-errors.mean()) and "medians" in cli.err
    cli("predict", result["run_id"], "t.csv", "interval=0.9", "output=p.csv")
    predicted = pd.read_csv("p.csv")
    assert predicted["prediction"].to_numpy() == approx(np.exp(LinearRegression().fit(X, Y).predict(X)))
    residuals = np.sort(np.abs(Y - ms.cross_val_predict(LinearRegression(), X, Y, cv=FOLDS)))
    assert np.log(predicted["high"] / predicted["low"]).to_numpy() == approx(2 * residuals[108])  # ⌈0.9 × 121⌉
    assert "medians" in cli.err and "bit for bit" in cli("reproduce", result["run_id"])


def test_a_log_target_of_0_or_less_is_refused_by_row():
    save(np.r_[1, 0, -2, np.exp(Y[3:])])
    assert "0 or less in row 3, 4" in refusal(*KEYS, "data.transform=log")
