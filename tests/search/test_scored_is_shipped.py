"""What is scored is what scikit-learn would score, and what is shipped."""

import numpy as np
import pandas as pd
import pytest
from helpers import searched, untracked
from pytest import approx
from sklearn import model_selection as ms
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from selection import Family, LocallyWeightedRegression, PolynomialRegression, SelectionCV
from selection.core.folds import Folds


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_a_default_logistic_regression_on_unscaled_data_ships_as_it_was_scored(load, engine):
    X, y = load(return_X_y=True)
    X, new_X, y, new_y = ms.train_test_split(X, y, random_state=0)
    search = SelectionCV(
        [Family(LogisticRegression())], cv=Folds.validation(len(y), len(new_y)), loss="log_loss", engine=engine
    )
    search.fit(np.vstack([X, new_X]), np.r_[y, new_y])
    assert log_loss(new_y, search.predict_proba(new_X)) == approx(search.best_error_, rel=1e-6)


@pytest.mark.filterwarnings("ignore:Skipping features without any observed values")
@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        PolynomialRegression(),
        LocallyWeightedRegression(),
        KNeighborsRegressor(weights="distance"),
        RandomForestRegressor(3, random_state=0),
        SVC(gamma="auto", tol=1e-6),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_column_that_is_empty_in_training_is_dropped_as_by_scikit_learn(model, engine):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3))
    y = (X[:, 0] > 0).astype(int) if isinstance(model, SVC) else X[:, 0] + random.normal(size=60)
    X[20:, 1], X[:20, 1] = np.nan, 5 + X[:20, 1]
    theirs, folds = make_pipeline(SimpleImputer(), model), ms.KFold(3)
    expected = np.square(ms.cross_val_predict(theirs, X, y, cv=folds) - y).reshape(3, 20).mean(axis=1)
    search = SelectionCV([Family(model)], cv=folds, engine=engine)
    assert search.fit(X, y).results_["fold_errors"][0] == approx(expected)
    assert search.fit(X[20:], y[20:]).predict(X[:20]) == approx(theirs.fit(X[20:], y[20:]).predict(X[:20]))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("seed", range(6))
def test_solver_noise_does_not_choose_among_svms_on_discrete_data(kernel, seed):
    random = np.random.default_rng(seed)
    X = random.integers(2, size=(40, 3)).astype(float)
    y = X[:, 0] + random.normal(size=40) > 0.5
    family = Family(SVC(kernel=kernel), {"C": [0.1, 1, 10, 100]})
    fast, slow = (
        SelectionCV([family], loss="auc_error", cv=4, engine=engine).fit(X, y) for engine in ("auto", "refit")
    )
    assert fast.best_params_ == slow.best_params_
    assert fast.results_["cv_error"].tolist() == approx(slow.results_["cv_error"].tolist(), abs=0.01)


def patients(random, count):
    """Groups of 5 rows, each of one class. The true AUC of x is 0.76."""
    groups = np.repeat(np.arange(count), 5)
    y = (groups % 5 < 2).astype(int)
    return (y + random.normal(size=len(y)))[:, None], y, groups


@pytest.mark.parametrize("cv", ["group", "loo", ms.LeaveOneGroupOut(), ms.LeaveOneOut()], ids=str)
def test_auc_is_not_biased_by_folds_that_hold_one_class(cv):
    weak, errors, pooled = LogisticRegression(C=0.001), [], []
    for seed in range(5):
        X, y, groups = patients(np.random.default_rng(seed), 20)
        errors.append(SelectionCV([Family(weak)], cv=cv, loss="auc_error").fit(X, y, groups).best_error_)
        scores = ms.cross_val_predict(weak, X, y, groups=groups, cv=ms.GroupKFold(20), method="decision_function")
        pooled.append(1 - roc_auc_score(y, scores))
    assert np.mean(errors) == approx(0.24, abs=0.05) and np.mean(pooled) > 0.5


def test_merged_folds_keep_groups_whole_hold_each_row_once_and_are_scored_apart():
    X, y, groups = patients(np.random.default_rng(0), 20)
    selection = searched([Family(LogisticRegression())], X, y, groups, cv="group", loss="auc_error")
    splits = list(selection.problem.folds)
    assert len(splits) == 8 and sorted(np.concatenate([test for _, test in splits])) == list(range(100))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)
    expected = 1 - ms.cross_val_score(LogisticRegression(), X, y, cv=splits, scoring="roc_auc")
    assert (selection.winner.error, selection.winner.se) == approx((expected.mean(), expected.std(ddof=1) / 8**0.5))


def test_in_time_order_auc_is_the_mean_of_the_folds_that_define_it():
    X, y, _ = patients(np.random.default_rng(0), 24)
    y[40:60] = 0
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv("d.csv", index=False)
    run = (
        "families=[logistic]",
        "families.logistic.grid.C=1",
        "families.logistic.scale=false",
        "cv=time",
        "loss=auc_error",
    )
    result = untracked("data.path=d.csv", "data.target=y", *run)
    defined = [split for split in ms.TimeSeriesSplit(5).split(X) if y[split[1]].any()]
    expected = 1 - ms.cross_val_score(LogisticRegression(), X, y, cv=defined, scoring="roc_auc").mean()
    assert len(defined) == 4 and result["estimate"]["error"] == approx(expected)
    assert result["estimate"]["low"] < expected < result["estimate"]["high"]


def test_auc_is_not_biased_by_folds_that_nearly_hold_one_class():
    groups = np.repeat(np.arange(20), 20)
    y = (groups + (np.arange(400) % 20 == 0)) % 2  # one odd row in each group
    X = (0.4 * y + np.random.default_rng(0).normal(size=400))[:, None]
    search = SelectionCV([Family(LogisticRegression(C=0.01))], cv="group", loss="auc_error").fit(X, y, groups)
    assert search.best_error_ == approx(1 - roc_auc_score(y, X[:, 0]), abs=0.03)


@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize(("C", "gamma"), [(1, 1), (0.001, 1e-5)])
def test_svm_scores_that_bunch_keep_their_order(C, gamma, engine):
    X, y = load_breast_cancer(return_X_y=True)
    X, model = (X - X.mean(axis=0)) / X.std(axis=0), SVC(C=C, gamma=gamma, tol=1e-6)
    split = ms.ShuffleSplit(1, test_size=0.3, random_state=0)
    expected = 1 - ms.cross_val_score(model, X, y, cv=split, scoring="roc_auc")[0]
    search = SelectionCV([Family(model)], cv=split, loss="auc_error", engine=engine).fit(X, y)
    assert search.best_error_ == approx(expected, abs=0.005)
