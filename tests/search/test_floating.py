"""Floating search, against mlxtend's."""

import numpy as np
import pytest
from helpers import searched
from mlxtend.feature_selection import SequentialFeatureSelector
from pytest import approx
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold

from selection import Backward, Family, Forward

FOLDS = KFold(3)


def entangled(seed):
    """Columns that stand in for each other, so that an early choice is later regretted."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(60, 4)) @ random.normal(size=(4, 8)) + 0.4 * random.normal(size=(60, 8))
    return X, X @ random.normal(size=8) + random.normal(size=60)


def path(selection):
    return {len(step.subset): (step.subset, approx(step.least_error)) for step in selection.paths[0].steps}


@pytest.fixture(autouse=True)
def _a_version_that_mlxtend_reads(monkeypatch):
    """It compares versions as text, and so takes scikit-learn 1.10 to be older than 1.4."""
    monkeypatch.setattr("mlxtend.feature_selection.utilities.sklearn_version", "1.9", raising=False)


def peers_path(estimator, X, y, scoring, **options):
    peer = SequentialFeatureSelector(estimator, floating=True, scoring=scoring, cv=FOLDS, **options).fit(X, y)
    return {size: (tuple(sorted(each["feature_idx"])), -each["avg_score"]) for size, each in peer.subsets_.items()}


@pytest.mark.slow
@pytest.mark.parametrize(("method", "options"), [(Forward, {"k_features": 8}), (Backward, {"forward": False})])
def test_the_path_is_mlxtends(method, options):
    floated = 0
    for seed in range(5):
        (X, y), linear = entangled(seed), [Family(LinearRegression())]
        ours = searched(linear, X, y, cv=FOLDS, features=method(floating=True))
        assert path(ours) == peers_path(LinearRegression(), X, y, "neg_mean_squared_error", **options)
        assert not any(scores.refitted.any() for scores in ours.paths[0].archive)
        plain = searched(linear, X, y, cv=FOLDS, features=method())
        floated += [step.subset for step in ours.paths[0].steps] != [step.subset for step in plain.paths[0].steps]
    assert floated >= 2


def test_the_same_for_a_classifier_with_a_kept_feature():
    (X, y), model = entangled(1), LogisticRegression(tol=1e-10, max_iter=1000)
    ours = searched([Family(model)], X, y > 0, cv=FOLDS, features=Forward(6, [2], floating=True), loss="log_loss")
    expected = peers_path(model, X, y > 0, "neg_log_loss", k_features=6, fixed_features=(2,))
    assert path(ours) == expected and ours.paths[0].engine == "logistic"
