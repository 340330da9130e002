"""What our numbers mean, held to scikit-learn and to plain loops."""

import pickle
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from helpers import searched
from pytest import approx
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from selection import (
    Backward,
    Family,
    Forward,
    LocallyWeightedRegression,
    MutualInfo,
    PolynomialRegression,
    SelectionCV,
    SelectionError,
)

MSE = "neg_mean_squared_error"
TEN = ms.KFold(10, shuffle=True, random_state=0)
DIABETES = load_diabetes(return_X_y=True)


def fold_errors(search):
    return np.array(search.results_["fold_errors"].tolist())


@parametrize_with_checks(
    [
        PolynomialRegression(degree=1),
        LocallyWeightedRegression(tau=3),
        SelectionCV([Family(Ridge(), {"alpha": [1, 0.1]})], cv=2),
        SelectionCV([Family(LogisticRegression(), {"C": [1, 10]})], cv=2),
    ]
)
def test_estimator_checks(estimator, check):
    try:
        check(estimator)
    except SkipTest as skip:  # those that need SCIPY_ARRAY_API
        assert "array_api" in str(skip).lower()


def test_svm_fold_errors_equal_grid_search():
    X, y = load_breast_cancer(return_X_y=True)
    costs, folds = [0.01, 0.1, 1, 10, 100], ms.StratifiedKFold(10, shuffle=True, random_state=0)
    ours = SelectionCV([Family(SVC(), {"C": costs}, scale=True)]).fit(X, y)
    theirs = ms.GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": costs}, cv=folds).fit(X, y)
    assert fold_errors(ours) == approx(1 - np.array([theirs.cv_results_[f"split{i}_test_score"] for i in range(10)]).T)
    assert ours.results_["se"].tolist() == approx(fold_errors(ours).std(axis=1, ddof=1) / np.sqrt(10))
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_a_forest_is_seeded_and_sees_rows_in_the_splitters_order():
    ours = SelectionCV([Family(RandomForestRegressor(5))], cv="holdout", random_state=3).fit(*DIABETES)
    split = ms.ShuffleSplit(1, test_size=0.3, random_state=3)
    theirs = ms.cross_val_score(RandomForestRegressor(5, random_state=3), *DIABETES, cv=split, scoring=MSE)
    assert ours.best_error_ == approx(-theirs[0])


def test_imputation_encoding_and_scaling_stay_inside_the_fold():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.normal(5, 3, 60), "kind": random.choice(list("pqr"), 60), "two": ["u", "v"] * 30})
    X.loc[::6, "a"], X.loc[3, "kind"], X.loc[7, "a"] = np.nan, "once", 500
    y = random.normal(size=60)
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["a"]),
        (OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False), ["kind", "two"]),
    )
    for model in (Ridge(5), LinearRegression(), KNeighborsRegressor(50, weights="distance")):
        with pytest.warns(UserWarning, match="unknown categories"):
            expected = -ms.cross_val_score(make_pipeline(prepare, model), X, y, cv=TEN, scoring=MSE)
        ours = fold_errors(SelectionCV([Family(model, scale=True)]).fit(X, y))[0]
        assert ours == approx(expected, rel=1e-2 if isinstance(model, KNeighborsRegressor) else 1e-8)  # tied distances


def test_standard_errors_of_one_split_and_of_repeats():
    X, y = DIABETES
    train, test = next(ms.ShuffleSplit(1, test_size=0.3, random_state=0).split(X))
    losses = np.square(Ridge().fit(X[train], y[train]).predict(X[test]) - y[test])
    one = SelectionCV([Family(Ridge())], cv="holdout").fit(X, y)
    assert one.results_["se"][0] == approx(losses.std(ddof=1) / np.sqrt(len(test)))
    repeated = SelectionCV([Family(Ridge())], cv=ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)).fit(X, y)
    assert repeated.results_["se"][0] == approx(fold_errors(repeated).std(ddof=1) / 2)


@pytest.mark.parametrize(("method", "direction"), [(Forward(3), "forward"), (Backward(3), "backward")])
def test_search_follows_sequential_feature_selector(method, direction):
    theirs = SequentialFeatureSelector(
        LinearRegression(), n_features_to_select=3, direction=direction, scoring=MSE, cv=TEN
    )
    ours = SelectionCV([Family(LinearRegression())], features=method).fit(*DIABETES)
    assert ours.best_features_ == theirs.fit(*DIABETES).get_support(indices=True).tolist()


@pytest.mark.parametrize("method", [Forward, Backward, MutualInfo])
def test_a_kept_feature_is_in_the_winner(method):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    search = SelectionCV([Family(LinearRegression())], features=method(max_features=2, keep=["sex"])).fit(X, y)
    assert len(search.best_features_) == 2 and "sex" in search.best_features_


def test_a_data_frames_columns_go_by_their_labels():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[1, 2, 3])
    X[2] = pd.to_timedelta(np.arange(30), unit="D")
    search = SelectionCV([Family(LinearRegression())], features=Forward(2, keep=[1])).fit(X, np.arange(30))
    assert search.best_features_ == [1, 2] and search.predict(X[[3, 2, 1]]) == approx(np.arange(30), abs=1e-9)


def test_ties_go_to_fewer_features_and_then_to_declared_order():
    X = np.random.default_rng(0).normal(size=(40, 3))
    families = [Family(PolynomialRegression(), {"degree": [1, 2]}), Family(LinearRegression())]
    search = SelectionCV(families, features=Backward()).fit(X, 3 * X[:, 1] + 1)
    assert (search.best_family_, search.best_params_, search.best_features_) == (
        "PolynomialRegression",
        {"degree": 1},
        [1],
    )


def test_one_se_takes_the_smallest_subset_within_reach():
    best, simple = (
        SelectionCV([Family(LinearRegression())], features=Forward(), rule=r).fit(*DIABETES) for r in ("best", "one_se")
    )
    limit = best.best_error_ + best.results_["se"][0]
    steps = searched([Family(LinearRegression())], *DIABETES, features=Forward()).paths[0].steps
    assert tuple(simple.best_features_) == next(step.subset for step in steps if step.errors[0] <= limit)
    assert len(simple.best_features_) < len(best.best_features_)


def test_a_failed_fit_is_recorded_and_cannot_win():
    search = SelectionCV([Family(KNeighborsRegressor(), {"n_neighbors": [5000, 5]})]).fit(*DIABETES)
    assert search.best_params_ == {"n_neighbors": 5}
    assert "n_neighbors" in search.results_["failure"][0] and np.isnan(search.results_["cv_error"][0])
    with pytest.raises(SelectionError, match=r"Every candidate failed.*n_neighbors"):
        SelectionCV([Family(KNeighborsRegressor(5000))]).fit(*DIABETES)


def test_it_works_inside_a_pipeline_and_cross_val_score():
    X, y = load_iris(return_X_y=True)
    ours = make_pipeline(StandardScaler(), SelectionCV([Family(SVC(), {"C": [0.01, 1]})], cv=ms.StratifiedKFold(3)))
    theirs = make_pipeline(StandardScaler(), ms.GridSearchCV(SVC(), {"C": [0.01, 1]}, cv=3))
    assert ms.cross_val_score(ours, X, y) == approx(ms.cross_val_score(theirs, X, y))


def test_a_pickle_keeps_the_results_and_not_the_training_data():
    X, y = DIABETES
    search = SelectionCV([Family(Ridge(), {"alpha": [1, 0.1]})], features=Forward(3)).fit(X, y)
    pickled = pickle.dumps(search)
    pd.testing.assert_frame_equal(pickle.loads(pickled).results_, search.results_)
    assert len(pickled) < X.nbytes / 4
