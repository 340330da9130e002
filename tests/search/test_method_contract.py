"""What every registered feature method declares is true."""

import numpy as np
import pytest
from helpers import searched, untracked
from pytest import approx
from sklearn.linear_model import Ridge

from selection import Family
from selection.base.section import config_keys
from selection.core.folds import Folds
from selection.search.methods import METHODS

FEATURES = 6
RIDGE = [Family(Ridge(), {"alpha": [10, 1]})]
each_method = pytest.mark.parametrize("name", METHODS)


def noise(seed):
    random = np.random.default_rng(seed)
    return random.normal(size=(40, FEATURES)), random.normal(size=40)


def method_with(name, **keys):
    return METHODS[name](**{key: value for key, value in keys.items() if key in config_keys(METHODS[name])})


def tried(selection):
    return [subset for scores in selection.paths[0].archive for subset in scores.subsets]


@each_method
@pytest.mark.parametrize("keys", [{}, {"max_features": 3}, {"keep": [4]}, {"max_features": 4, "keep": [0, 2]}], ids=str)
def test_it_stays_within_what_it_declares(name, keys):
    method = method_with(name, **keys)
    selection = searched(RIDGE, *noise(0), cv=4, features=method)
    space, subsets = selection.space, tried(selection)
    assert len(subsets) <= method.evaluations(space)
    assert max(map(len, subsets)) <= method.widest(space)
    assert all(set(space.keep) <= set(subset) and list(subset) == sorted(set(subset)) for subset in subsets)
    assert {len(each.subset) for each in selection.contenders()} <= set(space.sizes)


@each_method
def test_it_counts_every_subset_that_held_out_rows_could_make_win(name):
    """The training rows stay, and only the rows that score change."""
    method, (X, y) = method_with(name, max_features=2), noise(0)
    selections = []
    for seed in range(1, 41):
        X[30:], y[30:] = (part[30:] for part in noise(seed))
        selections.append(searched([Family(Ridge())], X, y, cv=Folds.validation(30, 10), features=method))
    assert len({each.winner.subset for each in selections}) <= method.contenders(selections[0].space)
    if not method.adaptive:
        assert all(tried(each) == tried(selections[0]) for each in selections)


@each_method
def test_the_winners_fold_errors_equal_a_plain_loop(name):
    X, y = noise(1)
    selection = searched(RIDGE, X, y, cv=4, features=method_with(name, max_features=3))
    winner, expected = selection.winner, []
    for fold, (train, test) in enumerate(selection.problem.folds):
        columns = X[:, list(winner.step.subset_of(fold))]
        model = Ridge(**winner.params).fit(columns[train], y[train])
        expected.append(np.square(model.predict(columns[test]) - y[test]).mean())
    assert winner.fold_errors == approx(expected)


@each_method
def test_its_file_chooses_it_and_only_a_fixed_set_of_candidates_gets_the_bootstrap(name):
    result = untracked("data=diabetes", "families=[linear]", "cv.folds=3", f"features={name}")
    assert result["features"] == name
    assert (result["bootstrap"] is None) == METHODS[name].adaptive
    assert not result["path"] or result["best"]["features"] in [step["features"] for step in result["path"]]
