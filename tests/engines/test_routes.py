"""The engines' own routes, options and limits, on awkward data: each gives what refitting gives."""

import numpy as np
import pytest
from awkward import FLAWS, FOLDS, SEEDS, WEIGHTS, awkward_matrix, labelled, raw_predictions
from helpers import searched
from hypothesis import example, given
from hypothesis import strategies as st
from pairs import by_pairs
from refitting import archive, assert_same, both, fast_share, mixed_data
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.datasets import load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.svm import SVC

from selection import (
    Backward,
    Family,
    Forward,
    LocallyWeightedRegression,
    MutualInfo,
    PolynomialRegression,
    SelectionCV,
)
from selection.base import limits
from selection.core.strategies.shuffled import KFold
from selection.core.strategies.time import TimeOrder
from selection.search.procedure import Procedure


def logistic(**options):
    return LogisticRegression(solver="newton-cg", tol=1e-12, max_iter=500, **options)


FAMILIES = {
    "linear": ("least_squares", Family(LinearRegression(), scale=True)),
    "linear_raw": ("least_squares", Family(LinearRegression())),
    "polynomial": ("least_squares", Family(PolynomialRegression(), {"degree": [1, 2]})),
    "ridge": ("least_squares", Family(Ridge(), {"alpha": [30, 0.1]}, scale=True)),
    "ridge_raw": ("least_squares", Family(Ridge(), {"alpha": [30, 0.1]})),
    "lwr": ("local", Family(LocallyWeightedRegression(), {"tau": [5, 1]}, scale=True)),
    "lwr_raw": ("local", Family(LocallyWeightedRegression(), {"tau": [9, 3]})),
    "svm": ("kernel", Family(SVC(tol=1e-9), {"C": [0.3, 10]}, scale=True)),
    "svm_raw": ("kernel", Family(SVC(tol=1e-9, gamma=0.2), {"C": [10, 0.3]})),
    "svm_linear": ("kernel", Family(SVC(tol=1e-4, kernel="linear"), {"C": [0.3, 2]}, scale=True)),
    "logistic": ("logistic", Family(logistic(), {"C": [0.1, 10]}, scale=True)),
}
STRATEGIES = {
    "holdout": "holdout",
    "kfold": KFold(folds=3, repeats=2),
    "loo": "loo",
    "group": "group",
    "time": TimeOrder(folds=2),
}
METHODS = {"all": None, "forward": Forward(2), "backward": Backward(), "mutual_info": MutualInfo([1, 2])}


@pytest.mark.slow
@by_pairs(name=FAMILIES, strategy=STRATEGIES, method=METHODS)
def test_engine_equals_refit_and_really_runs(name, strategy, method):
    engine, family = FAMILIES[name]
    rows = 24 if strategy == "loo" else 60
    X, y = mixed_data(rows, classes=2 * is_classifier(family.estimator))
    groups = np.arange(rows) % 4 if strategy == "group" else None
    loss = "brier" if engine == "logistic" else None
    fast, slow = both(family, X, y, groups, cv=STRATEGIES[strategy], features=METHODS[method], loss=loss)
    assert_same(fast, slow, rtol=1e-6 if engine == "logistic" else 1e-8)
    assert [{each.engine for each in selection.candidates} for selection in (fast, slow)] == [{engine}, {"refit"}]
    # An SVM on the categorical column alone can put rows exactly on its boundary.
    assert fast_share(fast) >= (0.7 if name == "svm_linear" else 0.9 if engine == "kernel" else 1)


@pytest.mark.parametrize("cv", ["holdout", 4, "loo"])
@pytest.mark.parametrize("name", FAMILIES)
def test_missing_values_and_many_classes(name, cv):
    family = FAMILIES[name][1]
    X, y = mixed_data(45, classes=3 * is_classifier(family.estimator), missing=True)
    fast, slow = both(family, X, y, cv=cv)
    assert_same(fast, slow)
    is_on_an_open_boundary = (name, cv) == ("svm", "holdout")  # at one C, optimal intercepts differ on a row's label
    assert fast_share(fast) == (0.5 if is_on_an_open_boundary else 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear", "polynomial", "ridge", "lwr"])
@given(seed=SEEDS, flaw=FLAWS, cv=FOLDS, scale=st.booleans())
@example(seed=632, flaw="ties", cv="loo", scale=True)  # equally distant rows, at a tiny τ
def test_regression_engines_on_awkward_data(name, seed, flaw, cv, scale):
    random = np.random.default_rng(seed)
    X, y = awkward_matrix(random, 16, flaw), random.normal(size=16)
    grid = {"polynomial": {"degree": [1, 2, 4]}, "ridge": {"alpha": [1e-6, 1, 1e8]}}.get(name)
    grid = {"tau": [1e-8, 0.07, 0.4, 1e8]} if name == "lwr" else grid
    fast, slow = raw_predictions(Family(FAMILIES[name][1].estimator, grid, scale), X, y, cv)
    np.testing.assert_allclose(fast, slow, rtol=1e-8, atol=1e-8)


@pytest.mark.slow
@given(seed=SEEDS, flaw=FLAWS, cv=FOLDS, classes=st.integers(2, 3), separable=st.booleans(), weights=WEIGHTS)
@example(seed=369, flaw="none", cv=3, classes=3, separable=True, weights=None)  # a warm start that saturates
def test_logistic_probabilities_on_awkward_data(seed, flaw, cv, classes, separable, weights):
    family = Family(logistic(class_weight=weights), {"C": [1e-6, 1, 1e4]}, scale=True)
    fast, slow = raw_predictions(family, *labelled(seed, flaw, classes, separable), cv, "log_loss")
    np.testing.assert_allclose(fast, slow, atol=1e-6, rtol=0)


@pytest.mark.slow
@given(
    seed=SEEDS, flaw=FLAWS, cv=FOLDS, separable=st.booleans(), weights=WEIGHTS, scale=st.booleans(),
    kernel=st.sampled_from([{"gamma": "scale"}, {"gamma": 0.5}, {"gamma": "auto"}, {"kernel": "linear"}]),
)  # fmt: skip
@example(  # libsvm takes one end of the range of optimal intercepts
    seed=3238, flaw="scales", cv="loo", separable=False, weights=None, scale=True, kernel={"kernel": "linear"}
)
def test_svm_labels_differ_only_at_the_boundary(seed, flaw, cv, separable, weights, scale, kernel):
    X, y = labelled(seed, flaw, 2, separable)
    scale |= "kernel" in kernel and flaw in ("outlier", "scales")  # libsvm itself would take minutes
    costs = [1e-5, 0.1, 1, 3 if "kernel" in kernel else 3000]
    tol = 1e-5 if "kernel" in kernel else 1e-6  # below it, libsvm's single precision can stall for minutes
    family = Family(SVC(tol=tol, class_weight=weights, **kernel), {"C": costs}, scale)
    fast_score, slow_score = raw_predictions(family, X, y, cv, "auc_error")
    np.testing.assert_allclose(fast_score, slow_score, atol=1e-3, rtol=1e-3)
    (labels,) = raw_predictions(family, X, y, cv, modes=["auto"])
    same_folds = Procedure.of([family]).on(X, y, None, cv).problem.folds  # auc_error would merge single rows
    (scores,) = raw_predictions(family, X, y, same_folds, "auc_error", modes=["refit"])
    assert np.abs(scores[labels != (scores >= 0)]).max(initial=0) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("cv", [3, "loo"])
@pytest.mark.parametrize("method", [None, Forward(), Backward()])
@pytest.mark.parametrize("name", ["linear", "ridge", "ridge_raw"])
def test_more_columns_than_rows(name, method, cv):
    random = np.random.default_rng(1)
    assert_same(*both(FAMILIES[name][1], random.normal(size=(6, 8)), random.normal(size=6), cv=cv, features=method))


@pytest.mark.parametrize("name", ["svm", "svm_raw", "logistic", "polynomial", "lwr"])
@pytest.mark.parametrize("cv", [3, "loo"])
def test_sparse_data(name, cv):
    X = sparse.random(30, 3, density=0.7, random_state=0, format="csr")
    fast, slow = both(FAMILIES[name][1], X, np.arange(30) % 2, cv=cv)
    assert_same(fast, slow)
    assert fast_share(fast) > 0.9


def test_many_classes_leave_one_out_from_the_full_solution():
    X, y = mixed_data(45, classes=3)
    fast, slow = both(FAMILIES["svm_raw"][1], X, y, cv="loo")
    assert_same(fast, slow)
    assert fast_share(fast) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear", "ridge", "ridge_raw", "logistic"])
@pytest.mark.parametrize("cv", [4, "loo"])
def test_more_levels_than_indicators(name, cv, monkeypatch):
    monkeypatch.setattr(limits, "LEVELS", 3)
    X, y = mixed_data(40, classes=2 * (name == "logistic"))
    X["kind"] = np.resize(list("pqrst"), 40)
    assert_same(*both(FAMILIES[name][1], X, y, cv=cv, features=Forward()))


@pytest.mark.parametrize(
    ("estimator", "option"),
    [
        (LinearRegression(fit_intercept=False), "fit_intercept=False"),
        (LinearRegression(positive=True), "positive=True"),
        (Ridge(solver="lsqr"), "solver='lsqr'"),
        (SVC(kernel="poly"), "kernel='poly'"),
        (SVC(break_ties=True), "break_ties=True"),
        (SVC(max_iter=5000), "max_iter=5000"),
        (LogisticRegression(solver="liblinear"), "solver='liblinear'"),
        (LogisticRegression(max_iter=50), "max_iter=50"),
        (LogisticRegression(fit_intercept=False), "fit_intercept=False"),
    ],
)
def test_an_option_that_is_not_modelled_declines(estimator, option):
    (path,) = searched([Family(estimator)], *mixed_data(30, 2 * is_classifier(estimator)), cv=3).paths
    assert path.engine == "refit" and f"does not model {option}" in path.reason


@pytest.mark.parametrize("cv", [10, "loo"])
def test_an_intercept_that_rounding_decides_is_left_to_refit(cv):
    X, y = load_wine(return_X_y=True)
    weights = "balanced" if cv == 10 else {0: 1 / 15, 1: 1 / 18, 2: 1 / 12}
    X, y = (X, y) if cv == 10 else (X[::4] / X.std(axis=0), y[::4])
    assert_same(*both(Family(SVC(tol=1e-6, class_weight=weights, gamma=0.05), {"C": [0.01, 1]}, cv == 10), X, y, cv=cv))


def test_a_subclass_is_refitted():
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 1

    assert SelectionCV([Family(Shifted())], cv=3).fit(*mixed_data(30)).results_["engine"][0] == "refit"


def test_a_kernel_past_the_memory_budget_falls_back(monkeypatch):
    monkeypatch.setattr(limits, "KERNEL_BYTES", 1000)
    (path,) = searched([Family(SVC())], *mixed_data(30, 2), cv=3).paths
    assert path.engine == "refit" and "memory budget" in path.reason


def test_gram_matrices_in_several_parts(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 8 * 5 * 5 * 7)
    fast, slow = both(FAMILIES["ridge"][1], *mixed_data(24), cv="loo", features=Forward())
    assert_same(fast, slow)
    assert fast_share(fast) == 1


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["auto", "refit"])
@pytest.mark.parametrize("name", ["polynomial", "lwr", "svm", "logistic"])
def test_n_jobs_changes_no_bit(name, engine):
    family = FAMILIES[name][1]
    X, y = mixed_data(60, 2 * is_classifier(family.estimator), missing=True)
    for method in Forward(2), MutualInfo([1, 2]):
        one, two = (searched([family], X, y, cv=4, features=method, engine=engine, n_jobs=n) for n in (1, 2))
        np.testing.assert_array_equal(archive(one, "fold_errors"), archive(two, "fold_errors"))
