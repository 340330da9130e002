"""Each loss and its baseline, held to scikit-learn."""

import numpy as np
import pytest
from helpers import searched
from pytest import approx
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.datasets import load_diabetes, load_iris
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression

from selection import (
    Family,
    SelectionCV,
)
from selection.core.losses import LOSSES

MSE = "neg_mean_squared_error"
TEN = ms.KFold(10, shuffle=True, random_state=0)
DIABETES = load_diabetes(return_X_y=True)


def fold_errors(search):
    return np.array(search.results_["fold_errors"].tolist())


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
    assert searched(search.families, X, y, cv="loo", loss="balanced_error").scoring.baseline == approx(2 / 3)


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
    selection = searched([Family(dummy)], X, y, cv=cv, loss=loss)
    assert selection.scoring.baseline == approx(-ms.cross_val_score(dummy, X, y, cv=cv, scoring=scoring).mean())


def test_the_leave_one_out_baseline_is_not_wrong_on_every_row():
    selection = searched([Family(DummyClassifier())], np.zeros((10, 1)), np.arange(10) % 2, cv="loo")
    assert (selection.winner.error, selection.scoring.baseline) == (1, 0.5)


@pytest.mark.parametrize("scores", [[-np.inf, 0, 1, 2], [0, 1, 2, np.inf], [np.inf] * 4])
def test_infinite_scores_are_ranked(scores):
    assert LOSSES["auc_error"]().error(np.array([1, 0, 0, 1]), np.array(scores)) == 0.5
