"""The lasso, component and spline models, against scikit-learn and their own optimality conditions."""

import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from selection.models import components, spline
from selection.models.components import PCRRegressor, PLSRegressor
from selection.models.lasso import ElasticNetClassifier, ElasticNetRegressor, estimators
from selection.models.spline import SplineRegressor

SEEDS = st.integers(0, 1000)
SHAPES = st.sampled_from([(40, 6), (25, 150)])
REGRESSORS = [
    ElasticNetRegressor(0.1),
    ElasticNetRegressor(0.1, 0.4),
    PLSRegressor(),
    PCRRegressor(),
    SplineRegressor(),
]


def correlated(seed, shape):
    random = np.random.default_rng(seed)
    X = random.normal(2, 1, shape) + random.normal(size=(shape[0], 1))
    return X, X[:, 0] - 2 * X[:, 1] + random.normal(size=len(X))


@given(seed=SEEDS, shape=SHAPES, strength=st.sampled_from([0.6, 0.05]), ratio=st.sampled_from([1, 0.3]))
def test_the_elastic_net_equals_scikit_learns(seed, shape, strength, ratio):
    X, y = correlated(seed, shape)
    y /= y.std()
    l1 = strength * np.abs((y - y.mean()) @ X).max() / len(y)
    expected = ElasticNet(l1 / ratio, l1_ratio=ratio, tol=1e-13, max_iter=100_000).fit(X, y)
    for rows in (X, sparse.csr_matrix(X)):
        model = ElasticNetRegressor(strength, ratio).fit(rows, y)
        assert model.alpha_ == approx(l1)
        assert [*model.coef_, model.intercept_] == approx([*expected.coef_, expected.intercept_], abs=1e-5)


@given(seed=SEEDS, shape=SHAPES, classes=st.integers(2, 4), ratio=st.sampled_from([1, 0.3]))
def test_the_classifier_meets_the_conditions_for_a_minimum(seed, shape, classes, ratio):
    X, signal = correlated(seed, shape)
    y = np.argsort(np.argsort(signal)) * classes // len(X)
    model = ElasticNetClassifier(0.03, ratio).fit(X, y)
    residuals = (np.eye(classes)[y] - model.predict_proba(X))[:, -len(model.coef_) :]
    l1, used = model.alpha_, model.coef_ != 0
    descent = residuals.T @ X / len(y) - l1 * (1 - ratio) / ratio * model.coef_
    assert residuals.mean(axis=0) == approx(0, abs=1e-7)
    assert descent[used] == approx(l1 * np.sign(model.coef_[used]), abs=1e-6) and used.any()
    assert np.abs(descent).max() < l1 + 1e-6


@pytest.mark.parametrize("model", [ElasticNetRegressor(), ElasticNetClassifier()], ids=str)
def test_a_strength_of_1_is_the_least_that_leaves_no_feature(model):
    X, y = correlated(0, (40, 6))
    used = [np.count_nonzero(model.set_params(strength=each).fit(X, (y > -2) * 1).coef_) for each in (1, 0.999)]
    assert used == [0, 1]


@given(seed=SEEDS, shape=SHAPES, count=st.integers(1, 6))
def test_components_equal_scikit_learns(seed, shape, count):
    X, y = correlated(seed, shape)
    pls, pcr = PLSRegression(count, scale=False), make_pipeline(PCA(count, svd_solver="full"), LinearRegression())
    for ours, theirs in (PLSRegressor(count), pls), (PCRRegressor(count), pcr):
        assert ours.fit(X[5:], y[5:]).predict(X[:5]) == approx(theirs.fit(X[5:], y[5:]).predict(X[:5]))


@pytest.mark.parametrize("model", REGRESSORS, ids=str)
def test_a_setting_means_the_same_in_any_units(model):
    X, y = correlated(0, (40, 6))
    expected = 1e6 * clone(model).fit(X, y).predict(X) + 7
    if getattr(model, "l1_ratio", 1) == 1:  # an L2 part relies on `scale: true`
        X = 1e-3 * X + 50
    assert clone(model).fit(X, 1e6 * y + 7).predict(X) == approx(expected)


def test_a_spline_finds_additive_curves_and_stays_level_beyond_the_data():
    X = np.random.default_rng(0).uniform(-2, 2, (400, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
    model = SplineRegressor(alpha=0.001).fit(X, y)
    assert model.predict(X) == approx(y, abs=0.05)
    assert model.predict([[-1e9, 1e9]]) == approx(model.predict([[X[:, 0].min(), X[:, 1].max()]]))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model", [*REGRESSORS[1:3], PCRRegressor(10), SplineRegressor(), ElasticNetClassifier()], ids=str
)
def test_scikit_learns_own_checks_pass(model):
    assert [each["check_name"] for each in check_estimator(model, on_fail=None) if each["status"] == "failed"] == []


@pytest.mark.parametrize("module", [estimators, components, spline], ids=lambda module: module.__name__)
def test_examples_print_what_they_show(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed
