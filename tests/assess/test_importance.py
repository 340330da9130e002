"""Permutation importance, the effect curves and the coefficient path equal plain fits."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked, write
from hypothesis import given
from hypothesis import strategies as st
from pages import Page, artifacts_of
from pytest import approx
from samples import Sample, classes, numbers
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import StandardScaler

from selection.assess.probing.workload import DRAWN, DRAWN_POINTS, ROUGH_POINTS, ROUGH_ROWS, Workload
from selection.report.wording.importance import what_matters

FEW_TREES = "families=[boosting]", "families.boosting.grid={max_leaf_nodes:[8],max_iter:[60]}", "cv.folds=3"


def stored(cli, name, sample, *settings):
    result = cli.json(*sample.write(), "tracking.model=false", *settings)
    return pd.read_parquet(artifacts_of(result) / f"tables/{name}.parquet")


def importance(sample, *settings):
    return pd.DataFrame(untracked(*sample.write(), *settings)["importance"]).set_index("feature")


@pytest.mark.parametrize(
    ("sample", "settings", "model", "scoring"),
    [
        (numbers(1000), ["families=[linear]"], LinearRegression(), "neg_mean_squared_error"),
        (classes(1000), ["families=[logistic]", "loss=auc_error"], LogisticRegression(), "roc_auc"),
    ],
)
def test_on_test_rows_it_is_scikit_learns(sample, settings, model, scoring):
    table = importance(sample, "test.fraction=0.5", *settings)
    train, test = next(ShuffleSplit(1, test_size=0.5, random_state=0).split(sample.X))
    model.fit(sample.X[train], sample.y[train])
    expected = permutation_importance(
        model, sample.X[test], sample.y[test], scoring=scoring, n_repeats=40, random_state=0
    )
    assert table.loc[sample.names, "increase"].to_numpy() == approx(expected.importances_mean, rel=0.15, abs=0.005)
    assert table.index[0] == "x2"


@pytest.mark.parametrize(
    "settings", ["cv=holdout cv@outer=loo", "cv=loo", "cv.repeats=2", "features=f_test features.k=3"]
)
def test_on_folds_it_is_twice_the_variance_that_a_feature_explains(settings):
    sample = numbers(80 if "loo" in settings else 400, weights=(-3, 0, 6))
    table = importance(sample, "families=[linear]", *settings.split()).loc[sample.names]
    expected = 2 * np.square([3, 0, 6]) * sample.X.var(axis=0)
    assert table["increase"].to_numpy() == approx(expected, rel=0.25, abs=0.1)
    assert (table["low"] < expected).all() and (expected - 0.05 < table["high"]).all()
    assert table["direction"].tolist()[::2] == ["down", "up"]


@pytest.mark.parametrize("settings", ["cv@outer=kfold", "cv=kfold", "cv=holdout", "cv=time"])
def test_a_model_that_only_remembers_its_rows_has_no_important_feature(settings):
    table = importance(numbers(300, weights=(0, 0)), "families=[knn]", "families.knn.grid.n_neighbors=[1]", settings)
    assert np.abs(table["increase"]).max() < 0.6  # on its training rows it would be 2


def test_a_feature_of_whole_groups_is_lent_by_other_groups():
    random, site = np.random.default_rng(0), np.arange(600) % 6
    X = np.c_[np.arange(6.0)[site], random.normal(size=600)]
    sample = Sample(X, X @ [3, 1] + random.normal(size=600), site)
    result = untracked(*sample.write(), *FEW_TREES[:2], "cv=group")
    assert "x0 ↑" in what_matters(result) and result["importance"][0]["increase"] > 20
    assert result["importance"][0]["high"] is not None


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_in_the_sample_and_counts_as_it_does_in_all_rows(seed):
    sample = classes(6000, shares=(0.99,), weights=(2, *[0] * 29))
    result = untracked(*sample.write(), "families=[logistic]", "loss=auc_error", "cv.folds=3", f"seed={seed}")
    first = result["importance"][0]
    assert result["importance_source"]["rows"] < 400 and first["feature"] == "x0"
    assert first["increase"] == approx(result["metrics"]["auc"] - 0.5, abs=0.1)


def test_two_held_out_rows_give_no_interval_and_constant_columns_go_with_none():
    X = np.c_[numbers(6).X[:, :2], np.ones((6, 2))]
    result = untracked(*Sample(X, numbers(6).y).write(), "families=[ridge]", "cv=holdout")
    assert {each["low"] for each in result["importance"]} <= {None, 0}
    X = np.c_[numbers().X, np.ones((62, 2))]
    assert untracked(*Sample(X, numbers().y).write(), "families=[ridge]")["importance_source"]["correlated"] == []


@pytest.mark.thorough
def test_the_interval_is_as_wide_as_the_importance_varies_between_samples():
    numbers(300, weights=(2, 0)).write("first.csv")
    found = []
    for seed in range(1, 25):
        numbers(100, weights=(2, 0), seed=seed).write("later.csv")
        files = "data.path=first.csv", "data.test_path=later.csv", "data.target=y"
        found.append(untracked(*files, "families=[linear]", "cv=holdout", f"seed={seed}")["importance"][0])
    table = pd.DataFrame(found)
    assert (table["high"] - table["low"]).mean() == approx(2 * 2.09 * table["increase"].std(), rel=0.3)


def test_a_boosted_curve_is_mixed_only_where_it_turns_and_a_category_has_no_direction():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.uniform(-1, 1, (900, 4)), columns=["rises", "falls", "turns", "steps"])
    rows["kind"] = random.choice(list("abc"), 900)
    rows["y"] = rows.eval("2 * rises - falls + 3 * turns ** 2") + (rows["steps"] > 0.6) + (rows["kind"] == "b")
    rows.assign(y=rows["y"] + random.normal(0, 0.7, 900)).to_csv("t.csv", index=False)
    result = untracked("data.path=t.csv", "data.target=y", *FEW_TREES)
    directions = {each["feature"]: each["direction"] for each in result["importance"]}
    assert directions == {"rises": "up", "falls": "down", "turns": "mixed", "steps": "up", "kind": None}
    assert what_matters(result).startswith("rises ↑, turns ↕, falls ↓, ")


@pytest.mark.parametrize("family", ["logistic", "svm"])
def test_the_direction_is_for_the_positive_class_and_many_classes_have_none(family):
    settings = f"families=[{family}]", "cv.folds=3"
    found = [importance(classes(), *settings, f"data.positive={label}").loc["x2", "direction"] for label in (0, 1)]
    assert found == ["down", "up"]
    assert importance(classes(shares=(0.3, 0.6)), *settings)["direction"].isna().all()


@pytest.mark.slow
def test_the_effect_curves_are_scikit_learns_and_correlated_features_are_named(cli, store):
    X, y = classes(200).X.copy(), classes(200).y
    X[:, 1] = (X[:, 2] + 0.3 * X[:, 1]).round(6)
    result = cli.json(*Sample(X, y).write(), *FEW_TREES, "families.boosting.grid.max_iter=[8]", "tracking.model=false")
    cli("report", result["run_id"], "export=paper", "output=report.html")
    options = {"min_samples_leaf": 10, "max_features": 0.5, "max_leaf_nodes": 8, "max_iter": 8, "random_state": 0}
    model = HistGradientBoostingClassifier(**options).fit(X, y)
    curves = pd.read_csv("paper/effects.csv").groupby("feature")
    for name, curve in curves:
        column, grid = int(name[1]), curve["value"].to_numpy()
        expected = partial_dependence(model, X, [column], custom_values={column: grid}, method="brute")
        assert curve["mean prediction"].to_numpy() == approx(expected["average"][0], abs=0.01)
        assert (grid[0], grid[-1]) == approx((X[:, column].min(), X[:, column].max()))
    assert len(curves) == 4 and "strongly correlated: x2 and x1" in Page().text
    exported = pd.read_csv("paper/importance.csv")
    assert exported["increase, low"].tolist() == approx([each["low"] for each in result["importance"]])


def test_what_a_lasso_drops_has_none_and_one_feature_has_no_ranking():
    sample = numbers(weights=(3, 0, 0, 0))
    table = importance(sample, "families=[lasso]", "families.lasso.grid.strength=[0.5]")
    assert table.index[0] == "x0" and (table[["increase", "low", "high"]][1:] == 0).all(axis=None) and len(table) == 4
    assert untracked(*sample.write(), "families=[linear]", "data.columns=[x0]")["importance"] is None


def test_on_wide_sparse_data_the_largest_coefficients_are_measured_and_the_rest_are_counted():
    random = np.random.default_rng(0)
    rows = [sorted({*random.integers(2, 3000, 30).tolist(), *[1] * (row % 2)}) for row in range(200)]
    write("t.svm", "".join(f"{int(1 in row)} {' '.join(f'{at}:1' for at in row)}\n" for row in rows))
    result = untracked("data.path=t.svm", "families=[logistic]", "families.logistic.grid.C=[1]", "loss=log_loss")
    measured = [each for each in result["importance"] if each["feature"] in result["best"]["used_features"]]
    assert result["importance"][0]["feature"] == "c1" and result["importance"][0]["direction"] == "up"
    assert 0 < result["importance_source"]["unmeasured"] == len(result["best"]["used_features"]) - len(measured)


@given(st.floats(8, 500), st.floats(1e-6, 1e-4), st.integers(2, 5000), st.integers(20, 10**6))
def test_the_counted_predictions_stay_within_their_share_of_a_default_run(search, per_row, features, held_out):
    work = Workload.within(search, 0.5, per_row, list(range(features)), held_out)
    drawn = min(len(work.features), DRAWN)
    predictions = len(work.features) * work.repeats * min(work.rows, held_out) + drawn * DRAWN_POINTS * work.curve_rows
    predictions += (len(work.features) - drawn) * ROUGH_POINTS * ROUGH_ROWS
    assert predictions * per_row + 0.5 * work.refits <= 0.15 * search


@pytest.mark.slow
def test_the_coefficient_path_is_per_standard_deviation(cli, store):
    sample = numbers()
    table = stored(cli, "coefficient_path", sample, "families=[ridge]").set_index(["value", "term"])["coefficient"]
    for alpha in (1000, 10, 0.01):
        expected = Ridge(alpha).fit(StandardScaler().fit_transform(sample.X), sample.y).coef_
        assert table[alpha][sample.names].to_numpy() == approx(expected)
