"""Exhaustive search and best subsets, against trying every subset with scikit-learn."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, searched
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from selection import BestSubset, Exhaustive, Family, Forward, SelectionCV, SelectionError
from selection.search.procedure import Procedure

LINEAR, FOLDS = [Family(LinearRegression())], KFold(3)


def correlated(seed, rows=36, features=5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 1)) + random.normal(size=(rows, features))
    return X, X @ random.normal(size=features) + 2 * random.normal(size=rows)


def untidy(seed, features):
    """With a category, missing values, a column far from 0, and perhaps columns that repeat others."""
    X, y = correlated(seed, 45, features)
    random, frame = np.random.default_rng(seed), pd.DataFrame(X).add_prefix("x")
    frame["x0"] = pd.cut(frame["x0"].rank(), 3, labels=["a", "b", "c"])
    frame["x1"] = frame["x1"].mask(random.random(45) < 0.1)
    frame["x2"] = 1e3 * frame["x2"] + 1e6
    if seed % 3 == 0:
        frame["x4"] = [frame["x3"] * 2, frame["x3"] + frame["x2"] / 1e3, 1.0][seed // 3 % 3]
    return frame, y


def design(frame, subset, train):
    columns = pd.get_dummies(frame.iloc[:, list(subset)], dtype=float)
    centred = (columns - columns.iloc[train].mean()).fillna(0)
    return (centred / centred.iloc[train].std().replace(0, 1)).to_numpy()


def training_squares(frame, y, subset, train, weights):
    X, root = np.column_stack([np.ones(len(y)), design(frame, subset, train)])[train], np.sqrt(weights[train])
    fit = np.linalg.lstsq(X * root[:, None], y[train] * root, rcond=1e-9)[0]
    return np.square(root * (X @ fit - y[train])).sum()


def all_errors(selection):
    archive = selection.paths[0].archive
    return {subset: row for scores in archive for subset, row in zip(scores.subsets, scores.errors, strict=True)}


@pytest.mark.parametrize(
    ("estimator", "scale", "cv"),
    [
        (LinearRegression(), False, FOLDS),
        (LinearRegression(), False, LeaveOneOut()),
        (Ridge(5), True, FOLDS),
        (Ridge(5), False, LeaveOneOut()),
        (DecisionTreeRegressor(max_depth=2, random_state=0), False, FOLDS),
    ],
)
def test_every_subset_has_the_error_of_refitting(estimator, scale, cv):
    (X, y), model = correlated(0, 18, 4), make_pipeline(*[StandardScaler()] * scale, estimator)
    selection = searched([Family(estimator, scale=scale)], X, y, cv=cv, features=Exhaustive())
    subsets = [subset for size in range(1, 5) for subset in combinations(range(4), size)]
    expected = {each: np.square(cross_val_predict(model, X[:, each], y, cv=cv) - y).mean() for each in subsets}
    assert {subset: row[0] for subset, row in all_errors(selection).items()} == approx(expected, rel=1e-8)
    assert selection.winner.subset == min(expected, key=expected.get)


@pytest.mark.parametrize("seed", [0, 1, 3, 6])
@pytest.mark.parametrize("family", [LINEAR[0], Family(Ridge(), {"alpha": [10, 0.1]}, scale=True)], ids=["ols", "ridge"])
def test_shared_work_equals_refitting_on_untidy_columns(seed, family):
    (frame, y), method = untidy(seed, 5), Exhaustive(4, keep=["x3"])
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y)) if seed == 1 else None
    fast, plain = (
        SelectionCV([family], features=method, cv=FOLDS, engine=engine).fit(frame, y, sample_weight=weights).path_
        for engine in ("auto", "refit")
    )
    assert fast["features"].tolist() == plain["features"].tolist()
    assert fast["cv_error"].to_numpy() == approx(plain["cv_error"].to_numpy(), rel=1e-7)


def test_it_finds_a_pair_that_forward_search_passes_over():
    random = np.random.default_rng(0)
    common, signal, noise = random.normal(size=(3, 200))
    X = np.column_stack([signal + noise, 10 * common + signal, 10 * common])
    family, y = [Family(LogisticRegression())], signal > 0
    assert SelectionCV(family, features=Exhaustive(2)).fit(X, y).best_features_ == [1, 2]
    assert 0 in SelectionCV(family, features=Forward(2)).fit(X, y).best_features_


@given(st.integers(0, 1000), st.sampled_from([[], [0], [1, 4]]), st.booleans())
def test_best_subsets_have_the_least_training_error_in_each_fold(seed, keep, is_weighted):
    frame, y = untidy(seed, 6)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y)) if is_weighted else np.ones(len(y))
    if is_weighted:  # a missing value's filling depends on them
        frame["x1"] = frame["x1"].fillna(0)
    procedure = Procedure.of(LINEAR, features=BestSubset(keep=keep))
    selection = procedure.on(frame, y, None, FOLDS, weights if is_weighted else None).run()
    step = selection.paths[0].steps[seed % len(selection.paths[0].steps)]
    rivals = [each for each in combinations(range(6), len(step.subset)) if set(keep) <= set(each)]
    for subset, train in ((step.subset, np.arange(len(y))), (step.subset_of(1), selection.problem.folds.train(1))):
        least = min(training_squares(frame, y, each, train, weights) for each in rivals)
        assert subset in rivals and training_squares(frame, y, subset, train, weights) == approx(least, rel=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_pruning_loses_nothing_among_twelve_columns(seed):
    X, y = correlated(seed, 60, 12)
    centred, target = X - X.mean(axis=0), y - y.mean()
    for step in searched(LINEAR, X, y, cv=2, features=BestSubset()).paths[0].steps:
        rivals = combinations(range(12), len(step.subset))
        assert step.subset == min(rivals, key=lambda each: np.linalg.lstsq(centred[:, each], target)[1])


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("data=breast_cancer features=exhaustive", "Set features.max_features to at most 6"),
        ("data=iris features=best_subset", "the target holds classes"),
        ("data=diabetes features=best_subset families=[lasso]", "and not lasso"),
        ("data=diabetes features=best_subset data.rows=10", "more rows than columns"),
    ],
)
def test_what_cannot_be_searched_is_refused(overrides, words):
    assert words in refusal(*overrides.split())


def test_best_subsets_have_a_limit():
    with pytest.raises(SelectionError, match=r"51 features, past the limit of 50(?!.*exhaustive)"):
        searched(LINEAR, *correlated(0, 100, 51), features=BestSubset())
