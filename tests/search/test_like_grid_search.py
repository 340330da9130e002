"""`SelectionCV` in GridSearchCV's place."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from pytest import approx
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from selection import Family, Forward, PolynomialRegression, SelectionCV, SelectionError

FOLDS = KFold(4, shuffle=True, random_state=0)
X, Y = (part[:120] for part in load_diabetes(return_X_y=True))
WINE, KINDS = load_wine(return_X_y=True)
WINE = StandardScaler().fit_transform(WINE[:, 2:5])
WEIGHTS = np.random.default_rng(0).lognormal(size=len(KINDS))
RIDGE = Ridge(), {"alpha": [0.01, 0.3, 10]}, X, Y
TWO = GaussianNB(), {"var_smoothing": [1e-9, 1, 5]}, WINE, 1 * (KINDS == 2)
THREE = *TWO[:3], np.array(["a", "b", "c"])[KINDS]
MSE = "neg_mean_squared_error"


def worst_miss(model, X, y):
    return -np.abs(model.predict(X) - y).max()


def both(problem, weights=None, cv=FOLDS, **options):
    model, grid, X, y = problem
    given = {} if weights is None else {"sample_weight": weights[: len(y)]}
    ours = SelectionCV([Family(model, grid)], cv=cv, **options).fit(X, y, **given)
    return ours, GridSearchCV(model, grid, cv=cv, scoring=options.get("scoring", MSE)).fit(X, y, **given)


def assert_alike(ours, theirs, rel=1e-8):
    for key, expected in theirs.cv_results_.items():
        if key.endswith("test_score"):
            assert ours.cv_results_[key] == approx(expected, rel=rel, abs=rel), key
        elif not key.endswith("time"):
            assert list(ours.cv_results_[key]) == list(expected), key
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)
    assert ours.best_score_ == approx(theirs.best_score_, rel=rel)


SCORED = [
    *((RIDGE, name) for name in ("r2", MSE, "neg_root_mean_squared_error", "neg_median_absolute_error")),
    (RIDGE, metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.8, greater_is_better=False)),
    *((TWO, name) for name in ("accuracy", "f1", "roc_auc", "average_precision", "neg_brier_score", "recall")),
    *((THREE, name) for name in ("f1_macro", "roc_auc_ovr", "neg_log_loss", "balanced_accuracy", "matthews_corrcoef")),
    (THREE, metrics.make_scorer(metrics.f1_score, labels=["b"], average="macro")),
]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("problem", "scoring"), SCORED, ids=[str(scoring)[:30] for _, scoring in SCORED])
def test_a_scorer_gives_the_same_results(problem, scoring, weights):
    ours, theirs = both(problem, weights, scoring=scoring)
    assert_alike(ours, theirs)
    assert ours.score(*problem[2:]) == approx(theirs.score(*problem[2:]))


def test_a_function_of_the_model_is_a_scorer_too():
    ours, theirs = both(RIDGE, scoring=worst_miss)
    assert_alike(ours, theirs)
    assert ours.score(X, Y) == approx(theirs.score(X, Y))


def test_without_scoring_the_best_score_is_minus_the_loss():
    ours, theirs = both(RIDGE)
    assert_alike(ours, theirs)
    assert ours.score(X, Y, WEIGHTS[:120]) == approx(metrics.r2_score(Y, ours.predict(X), sample_weight=WEIGHTS[:120]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scoring": "r2", "loss": "squared_error"}, "one of them"),
        ({"scoring": "neg_mean_squard_error"}, "'neg_mean_squared_error'"),
        ({"scoring": "f1"}, "cannot score numbers"),
        ({"scoring": ["r2", MSE]}, "one scorer"),
        ({"scoring": metrics.r2_score}, "make_scorer"),
    ],
)
def test_bad_scoring_is_refused(options, words):
    with pytest.raises(SelectionError, match=words):
        SelectionCV([Family(Ridge())], **options).fit(X, Y)


@pytest.mark.parametrize(
    ("problem", "scoring", "engine"),
    [
        (RIDGE, MSE, "least_squares"),
        ((LinearRegression(), {}, X, Y), MSE, "least_squares"),
        ((PolynomialRegression(), {"degree": [1, 2, 3]}, X[:, 2:4], Y), MSE, "least_squares"),
        ((LogisticRegression(tol=1e-10), {"C": [0.1, 3]}, *TWO[2:]), "neg_log_loss", "logistic"),
        (
            (LogisticRegression(tol=1e-10, class_weight="balanced"), {"C": [0.1, 3]}, *THREE[2:]),
            "neg_log_loss",
            "logistic",
        ),
        ((HistGradientBoostingRegressor(random_state=0), {"max_iter": [2, 5]}, X, Y), MSE, "staged"),
        ((SVR(), {"C": [1, 100]}, X, Y), MSE, "refit"),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_weights_reach_the_fits_and_keep_the_engine(problem, scoring, engine):
    ours, theirs = both(problem, WEIGHTS, scoring=scoring)
    assert_alike(ours, theirs, rel=1e-5 if engine == "logistic" else 1e-8)
    assert set(ours.results_["engine"]) == {engine}
    method = "predict_proba" if engine == "logistic" else "predict"
    assert getattr(ours, method)(problem[2]) == approx(getattr(theirs, method)(problem[2]), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(0.1), make_pipeline(StandardScaler(), Ridge(9))], ids=str)
def test_weighted_leave_one_out_is_one_weighted_mean(model):
    rows, y, weights = X[:40], Y[:40], WEIGHTS[:40]
    key = "ridge__sample_weight" if hasattr(model, "steps") else "sample_weight"
    predicted = cross_val_predict(model, rows, y, cv=LeaveOneOut(), params={key: weights})
    search = SelectionCV([Family(model)], cv="loo").fit(rows, y, sample_weight=weights)
    assert search.best_error_ == approx(metrics.mean_squared_error(y, predicted, sample_weight=weights))
    assert search.results_["engine"][0] == "least_squares"


def test_a_weighted_feature_search_equals_refitting():
    fast, slow = (
        SelectionCV([Family(Ridge(0.1))], features=Forward(3), cv=FOLDS, engine=engine).fit(X, Y, None, WEIGHTS[:120])
        for engine in ("auto", "refit")
    )
    assert fast.path_["changed"].tolist() == slow.path_["changed"].tolist()
    assert fast.path_["cv_error"].to_numpy() == approx(slow.path_["cv_error"].to_numpy(), rel=1e-8)


def test_an_estimator_that_takes_no_weights_is_refused_by_name():
    with pytest.raises(SelectionError, match=r"near.*KNeighborsRegressor takes none"):
        SelectionCV([Family(KNeighborsRegressor(), name="near")]).fit(X, Y, sample_weight=WEIGHTS[:120])


def test_groups_and_weights_are_routed_through_nested_cv():
    given = {"groups": np.arange(120) // 5, "sample_weight": WEIGHTS[:120]}
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        theirs = GridSearchCV(model, RIDGE[1], cv=GroupKFold(3))
        ours = SelectionCV([Family(Ridge(), RIDGE[1])], cv=GroupKFold(3), scoring="r2")
        scores = [cross_val_score(each, X, Y, params=given, cv=GroupKFold(4)) for each in (ours, theirs)]
    assert scores[0] == approx(scores[1])


def test_nested_parameters_are_read_and_set_on_a_clone_alone():
    search = SelectionCV([Family(Ridge(), name="r"), Family(SVR())], features=Forward(3))
    changes = {"families__r__estimator__alpha": 7, "families__SVR__grid": {"C": [2]}, "features__max_features": 1}
    changed = clone(search).set_params(**changes, cv=3)
    assert changes.items() <= changed.get_params().items()
    assert search.get_params()["families__r__estimator__alpha"] == 1 and search.features.max_features == 3
    assert len(changed.fit(X, Y).best_features_) == 1
    with pytest.raises(ValueError, match="features__max_features"):
        search.set_params(features__max_feature=1)


def test_the_path_gives_the_order_of_entry_and_the_support_a_mask():
    frame = pd.DataFrame(X[:, :4], columns=list("abcd"))
    y = frame["d"] * 9 + frame["b"] * 3
    search = SelectionCV([Family(LinearRegression())], features=Forward(2), cv=FOLDS).fit(frame, y)
    assert search.path_["changed"].tolist() == ["d", "b"]
    first = cross_val_score(LinearRegression(), frame[["d"]], y, cv=FOLDS, scoring=MSE).mean()
    assert search.path_["cv_error"][0] == approx(-first)
    assert search.get_support().tolist() == [False, True, False, True]


def test_a_pickle_does_not_grow_with_the_rows():
    random = np.random.default_rng(0)
    small, large = (
        pickle.dumps(SelectionCV([Family(*RIDGE[:2])]).fit(random.normal(size=(rows, 5)), random.normal(size=rows)))
        for rows in (50, 20_000)
    )
    assert len(large) < len(small) + 100 < 5_000


@pytest.mark.parametrize(("names", "words"), [(["a", "a"], "more than one column named 'a'"), (["a", 1], "mix text")])
def test_duplicate_or_mixed_column_names_are_refused(names, words):
    search = SelectionCV([Family(Ridge())])
    with pytest.raises(SelectionError, match=words):
        search.fit(pd.DataFrame(X[:, :2], columns=names), Y)
    with pytest.raises(SelectionError, match=words):
        search.fit(pd.DataFrame(X[:, :2], columns=["a", "b"]), Y).predict(pd.DataFrame(X[:, :2], columns=names))


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(0.1)], ids=str)
def test_rows_that_a_split_holds_out_twice_equal_refitting(model):
    splits = [(np.arange(20, 120), np.r_[:20, :10]), (np.arange(100), np.r_[100:120, 119])]
    assert_alike(*both((model, {}, X, Y), cv=splits))
