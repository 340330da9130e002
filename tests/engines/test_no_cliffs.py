"""Wide tables and blank cells stay on the engines, with the answers of refitting."""

import numpy as np
import pytest
from helpers import searched
from hypothesis import given
from hypothesis import strategies as st
from refitting import assert_same, both, fast_share, mixed_data
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge

from selection import Backward, Family, Forward, PolynomialRegression
from selection.search import narrowing

PENALTIES = {"one": [3], "few": [30, 0.1], "many": np.logspace(3, -2, 12)}


def table(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(5, 2, size=(rows, columns))
    return X, X[:, -1] - X[:, 1] + random.normal(size=rows)


@pytest.mark.parametrize("penalties", PENALTIES)
@pytest.mark.parametrize("shape", [(14, 200), (14, 13), (70, 50)], ids=str)
@pytest.mark.parametrize("cv", [3, "loo"])
@pytest.mark.parametrize("scale", [False, True])
def test_ridge_of_any_shape(penalties, shape, cv, scale):
    if cv == "loo" and shape[0] * len(PENALTIES[penalties]) > 500:
        shape = (20, 6)
    fast, slow = both(Family(Ridge(), {"alpha": PENALTIES[penalties]}, scale), *table(*shape), cv=cv)
    assert_same(fast, slow)
    assert fast_share(fast) == 1


@pytest.mark.parametrize("cv", [2, "loo"])
@pytest.mark.parametrize(
    "model", [Ridge(), LinearRegression(), LogisticRegression(solver="newton-cg", tol=1e-12)], ids=str
)
def test_a_search_in_parts_equals_refitting(model, cv, monkeypatch):
    monkeypatch.setattr(narrowing, "_WIDE", 8)
    monkeypatch.setattr(narrowing, "_ADDED_AT_ONCE", 3)
    X, y = mixed_data(12, 2 * isinstance(model, LogisticRegression), missing=True)
    X[[f"x{place}" for place in range(9)]] = table(12, 9)[0]
    loss = "brier" if isinstance(model, LogisticRegression) else None
    assert_same(*both(Family(model, scale=True), X, y, cv=cv, features=Forward(2), loss=loss), rtol=1e-6)


def test_a_forward_search_on_thousands_of_columns_refits_nothing():
    selection = searched([Family(Ridge(), scale=True)], *table(60, 2500), cv=3, features=Forward(2))
    assert selection.winner.subset == (1, 2499) and fast_share(selection) == 1


@pytest.mark.slow
@given(
    seed=st.integers(0, 1000),
    blanks=st.sampled_from([1, 3, 40]),
    family=st.sampled_from(
        [
            Family(LinearRegression(), scale=True),
            Family(Ridge(), {"alpha": [10, 0.1]}),
            Family(Ridge(), {"alpha": [10, 0.1]}, scale=True),
            Family(PolynomialRegression(), {"degree": [2, 1]}),
        ]
    ),
)
def test_leave_one_out_with_blank_cells_refits_nothing(seed, blanks, family):
    X, y = table(45, 3, seed)
    X.flat[np.random.default_rng(seed).choice(X.size, blanks, replace=False)] = np.nan
    fast, slow = both(family, X, y, cv="loo")
    assert_same(fast, slow)
    assert fast_share(fast) == 1


@pytest.mark.parametrize(("classes", "weights"), [(2, None), (3, "balanced")])
@pytest.mark.parametrize("scale", [False, True])
def test_logistic_regression_with_more_columns_than_rows(classes, weights, scale):
    X, y = table(30, 700)
    X[:, 0] *= 1000
    X[1] = X[2]
    model = LogisticRegression(solver="newton-cg", tol=1e-13, max_iter=10_000, class_weight=weights)
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    fast, slow = both(Family(model, {"C": [0.01, 1]}, scale), X, labels, cv=3, loss="log_loss")
    assert_same(fast, slow, rtol=1e-5)
    assert fast_share(fast) == 1


@pytest.mark.slow
@given(
    seed=st.integers(0, 1000),
    blanks=st.sampled_from([1, 4, 45]),
    family=st.sampled_from([Family(LinearRegression(), scale=True), Family(Ridge(), {"alpha": [10, 0.1]})]),
    method=st.sampled_from([Forward(keep=[0]), Backward()]),
)
def test_a_search_under_leave_one_out_with_blank_cells(seed, blanks, family, method):
    X, y = table(24, 4, seed)
    X[:, 2] += X[:, 0]
    X.flat[4 * (np.random.default_rng(seed).integers(24, size=blanks // 3 + 1)) + seed % 2] = np.nan
    X[:blanks:4, 0] = np.nan
    assert_same(*both(family, X, y, cv="loo", features=method))


@pytest.mark.parametrize("shape", [(40, 6), (15, 120)], ids=str)
def test_ridge_under_leave_one_out_with_blank_cells_takes_one_decomposition(shape, monkeypatch):
    X, y = table(*shape)
    X[::2, 0] = X[3, 1] = np.nan
    slow = searched([family := Family(Ridge(), {"alpha": PENALTIES["many"][:9]})], X, y, cv="loo", engine="refit")
    for route in "gram.GramRoute", "ridge.RidgeRoute":
        monkeypatch.delattr(f"selection.engines.least_squares.{route}.predict")
    assert_same(searched([family], X, y, cv="loo"), slow)


@pytest.mark.parametrize("model", [Lasso(), PLSRegression()], ids=str)
def test_one_cheap_fit_on_a_large_table_is_left_to_its_estimator(model):
    assert searched([Family(model)], *table(700, 400), cv=2).paths[0].engine == "refit"
