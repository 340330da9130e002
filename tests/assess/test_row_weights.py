"""Uneven row weights reach every estimate, interval, metric and caution."""

import numpy as np
import pandas as pd
import pytest
import reference as ref
from helpers import untracked
from pages import artifacts_of
from pytest import approx
from samples import Sample, classes, numbers
from scipy import stats
from sklearn import metrics
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

ROWS = 200
WEIGHTS = np.random.default_rng(0).lognormal(size=ROWS).round(6)
[(TRAIN, TEST)] = ref.hold_out(numbers(ROWS), 0.5)
KISH = WEIGHTS[TEST].sum() ** 2 / np.square(WEIGHTS[TEST]).sum()  # the effective number of test rows
TREE = "+families.tree.estimator._target_=sklearn.tree.DecisionTreeClassifier"


def saved(sample, weights):
    keys = sample.write()
    pd.read_csv("sample.csv").assign(w=weights).to_csv("sample.csv", index=False)
    return *keys, "data.weight=w"


def two_clouds():
    y = np.arange(ROWS) % 2
    return Sample((np.random.default_rng(1).normal(size=(ROWS, 1)) + 50 * y[:, None]).round(6), y)


def test_an_error_rate_counts_as_no_more_trials_than_the_effective_sample_size():
    sample = two_clouds()
    lightest = TEST[np.argsort(WEIGHTS[TEST])[:20]]
    sample.y[lightest] = 1 - sample.y[lightest]  # errors on light rows alone have a flatteringly small spread
    test = untracked(*saved(sample, WEIGHTS), TREE, "test.fraction=0.5")["test"]
    wrong = KISH * WEIGHTS[lightest].sum() / WEIGHTS[TEST].sum()
    assert round(KISH) == len(TEST) / 2 and test["error"] == approx(wrong / KISH)
    assert test["low"] == approx(stats.beta.ppf(0.025, wrong, KISH - wrong + 1))
    assert test["high"] == approx(stats.beta.isf(0.025, wrong + 1, KISH - wrong))


def test_with_no_loss_seen_the_room_left_is_that_of_the_effective_sample_size():
    test = untracked(*saved(two_clouds(), WEIGHTS), TREE, "test.fraction=0.5", "loss=brier")["test"]
    assert (test["error"], test["high"]) == (0, approx(1 - 0.025 ** (1 / KISH)))


def test_regression_metrics_are_scikit_learns():
    X, y = (sample := numbers(ROWS)).X, sample.y
    found = untracked(*saved(sample, WEIGHTS), "families=[linear]", "test.fraction=0.5")["metrics"]
    predicted = LinearRegression().fit(X[TRAIN], y[TRAIN], WEIGHTS[TRAIN]).predict(X[TEST])
    functions = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    assert found == approx(
        {name: function(y[TEST], predicted, sample_weight=WEIGHTS[TEST]) for name, function in functions.items()}
    )


@pytest.mark.parametrize("loss", ["zero_one", "auc_error", "balanced_error"])
def test_the_classes_of_rows_that_weigh_nothing_move_no_number(loss):
    sample, is_light = classes(ROWS), np.arange(ROWS) < 80
    flipped = Sample(sample.X, np.where(is_light, 1 - sample.y, sample.y))
    keys = "families=[logistic]", f"loss={loss}", "cv.stratify=false", "cv.folds=4", "data.positive=1"
    first, second = (untracked(*saved(each, np.where(is_light, 1e-12, WEIGHTS)), *keys) for each in (sample, flipped))
    assert first["bootstrap"]["error"] != approx(first["best"]["cv_error"])
    assert first["bootstrap"]["error"] == approx(second["bootstrap"]["error"])
    assert first["metrics"] == approx(second["metrics"]) and first["surrogates"] == approx(second["surrogates"])


def test_a_class_is_rare_by_its_weight():
    sample = classes(ROWS, shares=(0.5,))
    result = untracked(*saved(sample, np.where(sample.y, 1, 24)), "families=[logistic]")
    assert "'1' is rare (4% of rows)" in {each["name"]: each["text"] for each in result["cautions"]}["rare_class"]


@pytest.mark.slow
def test_importance_is_scikit_learns(cli, store):
    X, y = (sample := numbers(1000)).X, sample.y
    weights = np.square(X[:, 2])  # which doubles that feature's importance
    result = cli.json(*saved(sample, weights), "families=[linear]", "test.fraction=0.5", "tracking.model=false")
    found = pd.read_parquet(artifacts_of(result) / "tables/importance.parquet").set_index("feature")["increase"]
    [(train, test)] = ref.hold_out(sample, 0.5)
    model = LinearRegression().fit(X[train], y[train], weights[train])
    options = {"scoring": "neg_mean_squared_error", "n_repeats": 40, "random_state": 0}
    expected = permutation_importance(model, X[test], y[test], sample_weight=weights[test], **options)
    assert found[sample.names].to_numpy() == approx(expected.importances_mean, rel=0.15, abs=0.05)
