"""The engines that read a path from one fit give what refitting gives, on awkward data too."""

import numpy as np
import pytest
from awkward import FLAWS, FOLDS, SEEDS, awkward_matrix, labelled, raw_predictions
from helpers import searched
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx
from refitting import assert_same, both, fast_share, mixed_data
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from selection import Family, SelectionCV
from selection.base import limits
from selection.models.components import PCRRegressor, PLSRegressor
from selection.models.lasso import ElasticNetClassifier, ElasticNetRegressor
from selection.models.spline import SplineRegressor

CONVERGED = {"tol": 1e-14, "max_iter": 1_000_000}
REGRESSORS = {
    "lasso": (ElasticNetRegressor(), {"strength": [0.01, 2, 0.3], "l1_ratio": [1, 0.5]}),
    "scikit-learn's lasso": (Lasso(**CONVERGED), {"alpha": [0.3, 0.02]}),
    "scikit-learn's elastic net": (ElasticNet(**CONVERGED), {"alpha": [0.3, 0.02]}),
    "pls": (PLSRegressor(), {"n_components": [1, 2, 9]}),
    "scikit-learn's pls": (PLSRegression(), {"n_components": [1, 2], "scale": [True, False]}),
    "pcr": (PCRRegressor(), {"n_components": [1, 2, 9]}),
    "spline": (SplineRegressor(n_knots=4), {"alpha": np.logspace(-3, 3, 9)}),
    "neighbours": (KNeighborsRegressor(), {"n_neighbors": [1, 2, 4, 7], "weights": ["uniform", "distance"]}),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REGRESSORS)
@given(seed=SEEDS, flaw=FLAWS, cv=st.sampled_from(["holdout", 3]), scale=st.booleans())
@example(seed=9203, flaw="nearly collinear", cv=3, scale=True)  # a last component that is almost rounding
def test_regressors_on_awkward_data(name, seed, flaw, cv, scale):
    random = np.random.default_rng(seed)
    X, y = awkward_matrix(random, 16, flaw), random.normal(size=16)
    fast, slow = raw_predictions(Family(*REGRESSORS[name], scale), X, y, cv)
    tolerance = 1e-6 if "lasso" in name or "net" in name else 1e-8
    np.testing.assert_allclose(fast, slow, rtol=tolerance, atol=tolerance)


@pytest.mark.slow
@given(seed=SEEDS, flaw=FLAWS, classes=st.integers(2, 4), separable=st.booleans())
def test_l1_probabilities_on_awkward_data(seed, flaw, classes, separable):
    family = Family(ElasticNetClassifier(), {"strength": [0.001, 2, 0.3], "l1_ratio": [1, 0.5]}, scale=True)
    fast, slow = raw_predictions(family, *labelled(seed, flaw, classes, separable), 2, "log_loss")
    np.testing.assert_allclose(fast, slow, atol=1e-5, rtol=0)


# On tiny tables SAGA may never converge, or stop before its intercept has. So these are fixed and larger.
@pytest.mark.parametrize("weights", [None, "balanced", {"x": 0.3, "y": 1}], ids=str)
@pytest.mark.parametrize(("classes", "ratio"), [(2, 1), (2, 0.4), (3, 1), (3, 0.4)])
def test_l1_logistic_equals_saga(classes, weights, ratio):
    model = LogisticRegression(solver="saga", l1_ratio=ratio, class_weight=weights, tol=1e-12, max_iter=100_000)
    fast, slow = both(Family(model, {"C": [0.5, 3]}, scale=True), *mixed_data(90, classes), cv=3, loss="log_loss")
    assert_same(fast, slow, rtol=1e-6)
    assert fast_share(fast) > 0.4


@pytest.mark.slow
@given(seed=SEEDS, flaw=FLAWS, cv=FOLDS, classes=st.integers(2, 3), loss=st.sampled_from(["zero_one", "brier"]))
def test_votes_of_neighbours_on_awkward_data(seed, flaw, cv, classes, loss):
    grid = {"n_neighbors": [1, 2, 4], "weights": ["distance" if seed % 2 else "uniform"]}
    model = KNeighborsClassifier(algorithm="brute" if seed % 3 else "auto")
    fast, slow = raw_predictions(Family(model, grid), *labelled(seed, flaw, classes, False), cv, loss)
    np.testing.assert_allclose(fast, slow, atol=1e-9)


def test_neighbours_on_discrete_data_equal_grid_search_without_a_refit():
    random = np.random.default_rng(0)
    X, y, grid = random.integers(4, size=(200, 2)), random.integers(3, size=200), {"n_neighbors": range(1, 12)}
    selection = searched([Family(KNeighborsClassifier(), grid)], X, y, cv=KFold(4))
    expected = GridSearchCV(KNeighborsClassifier(), grid, cv=KFold(4)).fit(X, y).cv_results_["mean_test_score"]
    assert [each.error for each in selection.candidates] == approx(1 - expected) and fast_share(selection) == 1


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("form", ["wide", "sparse", "missing values and levels"])
def test_regressors_on_other_tables(name, form):
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 90))
    y = X[:, :3].sum(axis=1) + random.normal(size=40)
    X = {
        "wide": X,
        "sparse": sparse.csr_matrix(X * (X > 0.5)),
        "missing values and levels": mixed_data(40, missing=True)[0],
    }[form]
    fast, slow = both(Family(*REGRESSORS[name], scale=True), X, y, cv=4)
    assert_same(fast, slow, rtol=1e-7)
    assert fast_share(fast) >= (0.5 if name == "scikit-learn's lasso" else 1)


def test_components_of_nearly_dependent_columns():
    random = np.random.default_rng(0)
    curves = np.exp(-np.square(np.linspace(0, 1, 30) - random.random((80, 4, 1))) * 9).sum(axis=1)
    X, y = curves + random.normal(0, 1e-5, curves.shape), curves[:, 7] ** 2
    for model in PLSRegressor(), PCRRegressor():
        fast, slow = both(Family(model, {"n_components": range(1, 16)}, scale=True), X, y, cv=4)
        assert_same(fast, slow)
        assert fast_share(fast) == 1


ENSEMBLES = [
    (ensemble.HistGradientBoostingRegressor(max_features=0.5, min_samples_leaf=5), "max_iter"),
    (ensemble.HistGradientBoostingClassifier(min_samples_leaf=5), "max_iter"),
    (ensemble.HistGradientBoostingRegressor(early_stopping=True, n_iter_no_change=1, learning_rate=1), "max_iter"),
    (ensemble.GradientBoostingRegressor(subsample=0.7), "n_estimators"),
    (ensemble.GradientBoostingClassifier(), "n_estimators"),
    (ensemble.RandomForestClassifier(), "n_estimators"),
    (ensemble.ExtraTreesRegressor(), "n_estimators"),
]


@pytest.mark.parametrize(("model", "key"), ENSEMBLES, ids=str)
def test_the_first_trees_are_the_smaller_ensemble(model, key):
    tasks = [(2, "auc_error"), (3, "log_loss"), (3, "zero_one")] if is_classifier(model) else [(0, None)]
    for classes, loss in tasks:
        fast, slow = both(Family(model, {key: [7, 1, 3]}), *mixed_data(90, classes, missing=True), cv=2, loss=loss)
        assert_same(fast, slow, rtol=1e-12)
        assert fast_share(fast) == 1


@pytest.mark.parametrize("model", [Lasso(0.02), LogisticRegression(solver="saga", l1_ratio=1)], ids=str)
def test_scikit_learns_sparse_models_ship_as_they_were_scored(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 6)) + 3 * random.normal(size=(80, 1))
    y = X[:, 0] - X[:, 1] + random.normal(size=80)
    y = y > 0 if is_classifier(model) else y
    search = SelectionCV([Family(model)], cv=3).fit(X, y)
    expected = clone(model).set_params(tol=1e-13, max_iter=1_000_000).fit(X, y)
    assert search.results_["engine"][0] != "refit"
    assert search.best_estimator_[-1].coef_ == approx(expected.coef_, abs=1e-6)
    assert search.best_estimator_[-1].intercept_ == approx(expected.intercept_, abs=1e-6)


@pytest.mark.parametrize("model", [ElasticNetRegressor(), ElasticNetClassifier()], ids=str)
def test_a_path_past_its_limit_fails_as_refitting_does_and_is_not_walked_again(model, monkeypatch):
    monkeypatch.setattr(limits, "LASSO_COEFFICIENTS", 40)
    X = np.random.default_rng(0).normal(size=(90, 400))
    y = X[:, 0] > 0 if is_classifier(model) else X[:, 0] + X[:, 1:].mean(axis=1) * 9
    fast, slow = both(Family(model, {"strength": [0.8, 0.001], "l1_ratio": [0.5]}), X, y, cv=3)
    assert [each.failure for each in fast.candidates] == [each.failure for each in slow.candidates]
    assert "strength=0.001 is too weak" in fast.candidates[1].failure and fast_share(fast) == 1


def test_scikit_learns_lasso_keeps_its_own_solver_on_large_sparse_data():
    X = sparse.random(1200, 1200, density=0.002, format="csr", random_state=0)
    assert searched([Family(Lasso())], X, np.arange(1200.0), cv=2).paths[0].engine == "refit"


@pytest.mark.parametrize("model", [PLSRegressor(2), PCRRegressor(2), PLSRegressor(9), PCRRegressor(9)], ids=str)
def test_a_component_winner_equals_a_plain_fit(model):
    random = np.random.default_rng(0)
    X, y = awkward_matrix(random, 30, "collinear") + 5, random.normal(size=30)
    assert SelectionCV([Family(model)], cv=3).fit(X, y).predict(X) == approx(clone(model).fit(X, y).predict(X))


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("known", [[], [1.0], [0.7] * 7], ids=str)
def test_a_column_that_is_empty_or_constant_in_a_fold(name, known):
    X, y = mixed_data(40)
    X["rare"] = known + [np.nan] * (40 - len(known))
    fast, slow = both(Family(*REGRESSORS[name], scale=name != "scikit-learn's pls"), X, y, cv=KFold(3))
    assert_same(fast, slow, rtol=1e-6)
    assert not any(each.failure for each in fast.candidates)


def test_a_lasso_with_several_solutions_is_converged_in_every_fold():
    X, y = mixed_data(60)
    X["kind"], grid = np.resize(list("pqrs"), 60), {"alpha": [0.1, 0.01, 0.001]}
    converged = searched([Family(Lasso(**CONVERGED), grid)], X, y, cv=3, engine="refit")
    assert_same(searched([Family(Lasso(), grid)], X, y, cv=3), converged, rtol=1e-7)


@pytest.mark.parametrize("loss", ["zero_one", "auc_error"])
def test_exact_boosting_predicts_a_single_row_of_text_labels(loss):
    X, y = mixed_data(14, classes=2)
    family = Family(ensemble.GradientBoostingClassifier(random_state=0), {"n_estimators": [1, 3]})
    assert_same(*both(family, X, y, cv=LeaveOneOut(), loss=loss))
