"""What every registered CV strategy declares is true."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked
from hypothesis import given
from hypothesis import strategies as st

from selection.base.section import config_keys
from selection.core.folds import Scheme
from selection.core.strategies import STRATEGIES
from selection.core.strategies.base import Sample

ROWS = 60
each_strategy = pytest.mark.parametrize("name", STRATEGIES)
any_sample = given(seed=st.integers(0, 1000), classes=st.booleans(), grouped=st.booleans())


def sample(name, seed, classes, grouped):
    labels = np.random.default_rng(seed).permutation(ROWS) % 2 if classes else None
    groups = np.arange(ROWS) // 3 if grouped or STRATEGIES[name].needs_groups else None
    return Sample(ROWS, labels, groups, seed)


@each_strategy
@any_sample
def test_no_row_or_group_is_on_both_sides(name, seed, classes, grouped):
    rows = sample(name, seed, classes, grouped)
    units = np.arange(ROWS) if rows.groups is None else rows.groups
    for train, test in STRATEGIES[name]().split(rows):
        assert not set(units[train]) & set(units[test])


@each_strategy
@any_sample
def test_the_seed_decides_the_folds(name, seed, classes, grouped):
    first, second = (STRATEGIES[name]().split(sample(name, seed, classes, grouped)) for _ in range(2))
    np.testing.assert_equal(list(first), list(second))


@each_strategy
@any_sample
def test_the_folds_are_what_the_theorems_take_them_for(name, seed, classes, grouped):
    strategy = STRATEGIES[name]()
    folds = strategy.split(sample(name, seed, classes, grouped))
    if strategy.time_ordered:
        assert all(train.max() < test.min() for train, test in folds) and not strategy.independent_rows
    if folds.scheme == Scheme.HOLD_OUT:
        assert len(folds) == 1
    if folds.scheme in (Scheme.K_FOLD, Scheme.LEAVE_ONE_OUT):
        assert (np.bincount(folds.held_out, minlength=ROWS) == folds.repeats).all()
    assert folds.repeats >= len(folds.held_out) // ROWS  # or the standard error would count rows twice
    unlabelled = strategy.split(sample(name, seed, False, grouped))
    assert folds.stratified or np.array_equal(folds.held_out, unlabelled.held_out)


@each_strategy
def test_its_file_chooses_it_at_both_levels_and_guarantees_need_independent_rows(name):
    strategy, random = STRATEGIES[name], np.random.default_rng(0)
    pd.DataFrame({"x": random.normal(size=30), "y": random.normal(size=30), "g": np.arange(30) // 2}).to_csv("d.csv")
    file = "data.path=d.csv", "data.target=y", "data.group=g", "families=[linear]", "test.fraction=0.1"
    fewer = ["outer.folds=2", "cv.folds=2"] if "folds" in config_keys(strategy) else []
    result = untracked(*file, f"cv={name}", f"cv@outer={name}", *fewer)
    assert result["cv"]["strategy"] == result["nested"]["cv"]["strategy"] == name
    assert not any("is ignored" in notice for notice in result["notices"])
    guarantees = [each for each in result["bounds"] if each["kind"] == "guarantee" and each["value"] is not None]
    assert bool(guarantees) == strategy.independent_rows
