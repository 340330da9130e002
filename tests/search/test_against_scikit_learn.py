"""What our numbers mean, held to scikit-learn and to plain loops."""

from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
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
    mutual_information,
)
from selection.core.folds import Strategy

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
        SelectionCV([Family(LogisticRegression(), {"C": [1, 10]}, scale=True)], cv=2),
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


@pytest.mark.parametrize(
    ("strategy", "classes", "grouped", "splitter"),
    [
        (Strategy("holdout"), False, False, ms.ShuffleSplit(1, test_size=0.3, random_state=7)),
        (Strategy("holdout"), True, False, ms.StratifiedShuffleSplit(1, test_size=0.3, random_state=7)),
        (Strategy("holdout"), True, True, ms.GroupShuffleSplit(1, test_size=0.3, random_state=7)),
        (Strategy("kfold"), False, False, ms.KFold(10, shuffle=True, random_state=7)),
        (Strategy("kfold", stratify=False), True, False, ms.KFold(10, shuffle=True, random_state=7)),
        (Strategy("kfold", 3, 2), True, False, ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=7)),
        (Strategy("kfold", 3), False, True, ms.GroupKFold(3, shuffle=True, random_state=7)),
        (Strategy("kfold", 3), True, True, ms.StratifiedGroupKFold(3, shuffle=True, random_state=7)),
        (Strategy("loo"), False, False, ms.LeaveOneOut()),
        (Strategy("loo"), False, True, ms.LeaveOneGroupOut()),
        (Strategy("group"), False, True, ms.LeaveOneGroupOut()),
        (Strategy("group", 4), False, True, ms.GroupKFold(4)),
        (Strategy("time"), False, False, ms.TimeSeriesSplit(5)),
    ],
)
def test_splits_are_scikit_learns(strategy, classes, grouped, splitter):
    y, groups = np.arange(50) % 2, np.arange(50) % 7 if grouped else None
    ours = strategy.split(50, y if classes else None, groups, seed=7)
    for own, theirs in zip(ours, splitter.split(y, y, groups), strict=True):
        assert [part.tolist() for part in own] == [part.tolist() for part in theirs]


def test_time_splits_keep_groups_whole_and_in_order():
    groups = np.repeat([5, 2, 9, 1, 7, 3], 4)
    for train, test in Strategy("time", 2).split(24, None, groups, 0):
        assert train.max() < test.min() and not set(groups[train]) & set(groups[test])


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


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["zero_one", "log_loss", "brier", "balanced_error", "auc_error"])
def test_classification_losses(loss, classes):
    X, y = load_iris(return_X_y=True)
    X, y = X[y >= 3 - classes][7:, :2], y[y >= 3 - classes][7:]
    model, folds = (
        LogisticRegression(solver="newton-cg", tol=1e-10),
        ms.StratifiedKFold(5, shuffle=True, random_state=0),
    )
    search = SelectionCV([Family(model)], cv=5, loss=loss).fit(X, y)
    chances = ms.cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    if loss == "balanced_error":
        expected = 1 - metrics.balanced_accuracy_score(y, np.unique(y)[chances.argmax(axis=1)])
    elif loss == "auc_error" and classes == 3:
        expected = 1 - metrics.roc_auc_score(y, chances, multi_class="ovr")
    elif loss == "auc_error":
        expected = 1 - metrics.roc_auc_score(y, chances[:, 1])
    else:
        scoring = {"zero_one": "accuracy", "log_loss": "neg_log_loss", "brier": "neg_brier_score"}[loss]
        expected = (loss == "zero_one") - ms.cross_val_score(model, X, y, cv=folds, scoring=scoring).mean()
    assert search.best_error_ == approx(expected, abs=1e-7)
    assert 0 < search.results_["se"][0] < 0.1


def test_a_pooled_loss_has_no_fold_errors_under_leave_one_out():
    X, y = load_iris(return_X_y=True)
    search = SelectionCV([Family(LogisticRegression(), scale=True)], cv="loo", loss="balanced_error").fit(X, y)
    assert np.isnan(fold_errors(search)).all() and 0 < search.best_error_ < 0.1
    assert search._selection.scoring.baseline == approx(2 / 3)


@pytest.mark.parametrize("cv", [ms.LeaveOneOut(), ms.KFold(4)])
@pytest.mark.parametrize("rows", [20, 21])
@pytest.mark.parametrize(
    ("loss", "dummy", "scoring"),
    [
        ("squared_error", DummyRegressor(), MSE),
        ("absolute_error", DummyRegressor(strategy="median"), "neg_mean_absolute_error"),
        (
            "log_loss",
            DummyClassifier(),
            metrics.make_scorer(
                metrics.log_loss, greater_is_better=False, response_method="predict_proba", labels=[0, 1]
            ),
        ),
    ],
)
def test_the_baseline_is_the_best_constant(loss, dummy, scoring, rows, cv):
    X, y = DIABETES[0][:rows], DIABETES[1][:rows]
    y = (y > 120).astype(int) if loss == "log_loss" else y
    search = SelectionCV([Family(dummy)], cv=cv, loss=loss).fit(X, y)
    assert search._selection.scoring.baseline == approx(-ms.cross_val_score(dummy, X, y, cv=cv, scoring=scoring).mean())


def test_the_leave_one_out_baseline_is_not_wrong_on_every_row():
    search = SelectionCV([Family(DummyClassifier())], cv="loo").fit(np.zeros((10, 1)), np.arange(10) % 2)
    assert (search.best_error_, search._selection.scoring.baseline) == (1, 0.5)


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
def test_kept_features_are_in_every_subset(method):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    search = SelectionCV([Family(LinearRegression())], features=method(max_features=2, keep=["sex"])).fit(X, y)
    assert len(search.best_features_) == 2 and "sex" in search.best_features_
    assert all(1 in subset for scores in search._selection.paths[0].archive for subset in scores.subsets)


def test_the_filter_ranks_inside_each_fold():
    X, y = DIABETES
    ranked = SelectKBest(lambda X, y: mutual_information(X, y, regression=True), k=4)
    expected = -ms.cross_val_score(make_pipeline(ranked, LinearRegression()), X, y, cv=TEN, scoring=MSE)
    search = SelectionCV([Family(LinearRegression())], features=MutualInfo(k=4)).fit(X, y)
    assert fold_errors(search)[0] == approx(expected)
    assert search.best_features_ == ranked.fit(X, y).get_support(indices=True).tolist()


@given(seed=st.integers(0, 1000), values=st.sampled_from([2, 5, 10, 11, 500]), classes=st.integers(2, 4))
def test_mutual_information_equals_counting(seed, values, classes):
    random = np.random.default_rng(seed)
    X, y = (random.integers(values, size=(83, 4)) * (random.random((83, 4)) < 0.7), random.integers(classes, size=83))
    edges = [np.minimum(np.quantile(x, np.arange(1, 10) / 10), x[x < x.max()].max()) for x in X.T]
    codes = [x if len(set(x)) <= 10 else np.searchsorted(cuts, x) for x, cuts in zip(X.T, edges, strict=True)]
    expected = [metrics.mutual_info_score(x, y) / np.log(2) for x in codes]
    assert mutual_information(X, y) == approx(expected, abs=1e-12)
    assert mutual_information(sparse.csr_array(X), y) == approx(expected, abs=1e-12)


def test_the_filter_sees_a_column_that_is_mostly_its_largest_value():
    rare = np.arange(500) < 30
    x = rare * np.linspace(1, 2, 500)
    whole = metrics.mutual_info_score(rare, rare) / np.log(2)
    assert mutual_information(np.column_stack([x, -x]), rare) == approx([whole, whole])
    assert mutual_information(rare[:, None], 1.0 - rare, regression=True) == approx([whole])


def test_a_data_frames_columns_go_by_their_labels():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[1, 2, 3])
    X[2] = pd.to_timedelta(np.arange(30), unit="D")
    search = SelectionCV([Family(LinearRegression())], features=Forward(2, keep=[1])).fit(X, np.arange(30))
    assert search.best_features_ == [1, 2] and search.predict(X[[3, 2, 1]]) == approx(np.arange(30), abs=1e-9)


def test_missing_is_a_value_of_its_own_to_the_filter():
    X = pd.DataFrame({"number": [1, np.nan, 1, np.nan], "text": ["a", None, "a", None], "none": [1, 1, 2, 2]})
    assert mutual_information(X, [0, 1, 0, 1]) == approx([1, 1, 0])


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
    steps = best._selection.paths[0].steps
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


@given(seed=st.integers(0, 1000), degree=st.integers(1, 3))
def test_polynomial_spans_all_monomials_and_keeps_indicators_linear(seed, degree):
    random = np.random.default_rng(seed)
    X, y = np.column_stack([random.normal(size=(60, 2)), random.integers(2, size=60)]), random.normal(size=60)
    design = np.column_stack([PolynomialFeatures(degree).fit_transform(X[:, :2]), X[:, 2]])
    expected = design[50:] @ np.linalg.lstsq(design[:50], y[:50])[0]
    assert PolynomialRegression(degree).fit(X[:50], y[:50]).predict(X[50:]) == approx(expected)


@given(seed=st.integers(0, 1000), tau=st.floats(0.8, 50), columns=st.sampled_from([1, 2, 3, 16]))
def test_local_regression_equals_a_plain_loop(seed, tau, columns):
    random = np.random.default_rng(seed)
    X, y, queries = random.random((50, columns)), random.normal(size=50), random.random((5, columns))
    expected = []
    for query in queries:
        root = np.exp(-np.square(X - query).sum(axis=1) / (4 * tau**2))
        expected.append(np.linalg.lstsq(np.column_stack([root, (X - query) * root[:, None]]), y * root)[0][0])
    assert LocallyWeightedRegression(tau).fit(X, y).predict(queries) == approx(expected, abs=1e-10)
    twice = np.column_stack([X, X]), np.column_stack([queries, queries])  # repeated columns only add distance
    assert LocallyWeightedRegression(tau * np.sqrt(2)).fit(twice[0], y).predict(twice[1]) == approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("tau", "query", "nearest"), [(1e-300, 1.2, 5), (1e-3, 1.9, 7), (1, 1e9, 7), (1, -1e100, None)]
)
def test_a_tiny_bandwidth_or_a_far_query_gives_a_weighted_mean(tau, query, nearest):
    predicted = LocallyWeightedRegression(tau).fit([[0], [1], [2]], [3, 5, 7]).predict([[query]])[0]
    assert 3 <= predicted <= 7 and nearest in (None, predicted)
