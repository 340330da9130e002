"""A Pipeline's columns keep their places and types, also where it needs help."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from pytest import approx
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.impute import MissingIndicator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import hinge_loss, make_scorer, r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

from selection import Family, Forward, SelectionCV, SelectionError

FOLDS = KFold(4, shuffle=True, random_state=0)
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"kind": RANDOM.choice(list("xyz"), 80), "a": RANDOM.normal(size=80), "b": RANDOM.normal(size=80)})
Y = X["a"] + 2 * X["b"] + (X["kind"] == "x") + RANDOM.normal(0, 0.1, 80)


def ridge_on(*branches, **options):
    return make_pipeline(make_column_transformer(*branches, **options), Ridge())


def ours(model, X, y=Y, **options):
    return SelectionCV([Family(model)], scoring="r2", cv=FOLDS, **options).fit(X, y)


def plain(model, X, y=Y, **options):
    return approx(cross_val_score(model, X, y, cv=FOLDS, **options).mean())


@pytest.mark.parametrize(
    ("strict", "lenient"),
    [
        (OneHotEncoder(), OneHotEncoder(handle_unknown="ignore")),
        (OrdinalEncoder(), OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
    ],
)
def test_a_rare_level_neither_fails_nor_moves_the_columns(strict, lenient):
    rare = X.assign(kind=["once", *X["kind"][1:]])
    search = ours(ridge_on((strict, [0]), (StandardScaler(), [1, 2])), rare)
    assert search.best_score_ == plain(ridge_on((lenient, [0]), (StandardScaler(), [1, 2])), rare)
    assert np.isfinite(search.predict(X.assign(kind="new"))).all()


def test_a_search_cannot_win_with_a_column_that_the_pipeline_drops():
    search = ours(ridge_on((StandardScaler(), [0])), X[["a", "b"]], features=Forward())
    assert search.best_features_ == ["a"]


def test_text_that_is_passed_through_gets_indicators():
    search = ours(ridge_on((StandardScaler(), ["a"]), remainder="passthrough"), X)
    assert search.best_score_ == plain(
        ridge_on((StandardScaler(), ["a"]), (OneHotEncoder(), ["kind"]), remainder="passthrough"), X
    )


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_dates_reach_a_step_as_dates(zone):
    dated = X.assign(when=pd.date_range("2024-01-01", periods=80, freq="7h", tz=zone))
    hours = FunctionTransformer(lambda frame: frame["when"].dt.hour.to_frame())
    model, y = ridge_on((hours, ["when"]), ("passthrough", ["a", "b"])), Y + dated["when"].dt.hour
    assert ours(model, dated, y).best_score_ == plain(model, dated, y)


def test_dates_that_are_passed_through_become_days():
    dated, model = (
        X.assign(when=pd.date_range("2024-01-01", periods=80)),
        ridge_on((OneHotEncoder(), ["kind"]), remainder="passthrough"),
    )
    assert ours(model, dated).best_score_ == plain(model, X.assign(when=np.arange(80)))


def test_an_indicator_of_missing_values_sees_them():
    gapped, model = X.assign(b=X["b"].where(X["b"] < 0)), ridge_on((MissingIndicator(), ["b"]), ("passthrough", ["a"]))
    assert ours(model, gapped).best_score_ == plain(model, gapped)


def test_the_values_of_a_dropped_column_are_not_kept():
    named = X.assign(id=[f"patient{row}" for row in range(80)])
    model = ridge_on((OneHotEncoder(), ["kind"]), ("passthrough", ["a", "b"]))
    search = ours(model, named)
    assert b"patient7" not in pickle.dumps(search)
    assert search.predict(named) == approx(model.fit(named, Y).predict(named))


@pytest.mark.parametrize(
    "scoring",
    ["average_precision", make_scorer(hinge_loss, greater_is_better=False, response_method="decision_function")],
)
def test_a_scorer_gets_the_scores_of_three_classes(scoring):
    wine, kinds = load_wine(return_X_y=True)
    wine, model = StandardScaler().fit_transform(wine[:, 2:5]), LogisticRegression(tol=1e-9)
    search = SelectionCV([Family(model)], scoring=scoring, cv=FOLDS).fit(wine, kinds)
    assert search.best_score_ == plain(model, wine, kinds, scoring=scoring)


@pytest.mark.parametrize("kind", [VotingRegressor, StackingRegressor])
def test_an_ensemble_passes_weights_on(kind):
    model, numbers, weights = kind([("line", LinearRegression()), ("ridge", Ridge(30))]), X[["a", "b"]], np.exp(X["a"])
    search = SelectionCV([Family(model)], cv=FOLDS).fit(numbers, Y, sample_weight=weights)
    assert search.predict(numbers) == approx(model.fit(numbers, Y, sample_weight=weights).predict(numbers))


def test_a_request_for_weights_that_would_be_ignored_is_refused():
    with sklearn.config_context(enable_metadata_routing=True):
        cases = {
            "Ridge": (Ridge().set_fit_request(sample_weight=False), None),
            "StandardScaler": (make_pipeline(StandardScaler().set_fit_request(sample_weight=True), Ridge()), None),
            "the scorer": (Ridge(), make_scorer(r2_score).set_score_request(sample_weight=False)),
        }
        for name, (model, scoring) in cases.items():
            with pytest.raises(SelectionError, match=f"{name} requests"):
                SelectionCV([Family(model)], scoring=scoring).fit(X, Y, sample_weight=np.ones(80))


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_xgboost_keeps_its_importances(labels):
    numbers, codes, model = X[["a", "b"]], 1 * (Y > 0), XGBClassifier(n_estimators=5, n_jobs=1, random_state=0)
    search = SelectionCV([Family(model)], cv=2).fit(numbers, np.take(labels, codes))
    assert search.best_estimator_[-1].feature_importances_ == approx(model.fit(numbers, codes).feature_importances_)


def test_sparse_rows_are_predicted_when_transformers_give_frames():
    matrix = sparse.csr_matrix(X[["a", "b"]])
    with sklearn.config_context(transform_output="pandas"):
        assert ours(Ridge(tol=1e-10), matrix).predict(matrix) == approx(Ridge(tol=1e-10).fit(matrix, Y).predict(matrix))
