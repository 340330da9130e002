import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR

from selection import (
    LocallyWeightedRegression,
    PolynomialRegression,
)
from selection.models.spline import SplineClassifier
from selection.models.svm import ScaledSVR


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


@given(seed=st.integers(0, 1000), unit=st.floats(1e-6, 1e9))
def test_the_svm_for_numbers_is_scikit_learns_on_the_standardised_target(seed, unit):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(50, 2)), unit * random.normal(7, size=50)
    expected = TransformedTargetRegressor(SVR(tol=1e-9), transformer=StandardScaler()).fit(X, y).predict(X)
    assert ScaledSVR(tol=1e-9).fit(X, y).predict(X) == approx(expected)


def test_the_spline_for_classes_finds_curved_log_odds():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (4000, 2))
    risk = expit(2 * np.sin(2 * X[:, 0]) + X[:, 1] ** 2 - 1)
    model = SplineClassifier().fit(X, np.where(random.random(4000) < risk, "yes", "no"))
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.025
