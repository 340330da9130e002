"""Time-ordered folds, whose first block only trains."""

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, refusal, untracked
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import Sample, numbers

from selection.config.plan import make_plan
from selection.config.validate import validate


def test_time_order_needs_a_row_more_than_it_has_folds():
    message = refusal(*numbers(8).write(), "families=[linear]", "cv=time", "cv.folds=8")
    assert "Set cv.folds to at most 7." in message


def test_the_chance_error_counts_only_the_classes_that_are_held_out():
    y = np.r_[np.arange(20) % 3, np.arange(40) % 2]  # the third class ends within the block that only trains
    file = Sample(numbers(60).X, y).write()
    result = untracked(*file, "families=[logistic]", "loss=balanced_error", "cv=time", "cv.folds=2")
    assert result["baseline"]["cv_error"] == 0.5


def panel(sizes, **more):
    day = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    pd.DataFrame({"day": day, "x": numbers(len(day)).X[:, 0], "y": numbers(len(day)).y, **more}).to_csv(
        "p.csv", index=False
    )
    return "data.path=p.csv", "data.target=y", "data.time=day", "cv=time", "families=[linear]"


def sides_of(config):
    """The days on the two sides of each split."""
    data = make_plan(validate(config)).data
    days, splits = data.dataset.rows.times, data.splits
    used = days[splits.used]
    yield used, days[splits.test_rows]
    for folds in filter(None, (splits.folds, splits.outer)):
        yield from ((used[train], used[test]) for train, test in folds)
    for (rows, _), inner in zip(splits.outer or (), splits.inner, strict=True):
        yield from ((used[rows][train], used[rows][test]) for train, test in inner)


@settings(max_examples=20)
@given(
    sizes=st.lists(st.integers(4, 12), min_size=14, max_size=20),
    fraction=st.floats(0.05, 0.3),
    cv=st.sampled_from([{}, {"gap": 2}, {"window": 30}, {"keep_repeats_together": True}]),
)
def test_no_time_is_on_both_sides_of_a_split(sizes, fraction, cv):
    panel(sizes)
    data = {"path": "p.csv", "target": "y", "time": "day"}
    splitting = {"cv": {"name": "time", **cv}, "outer": {"name": "time", "folds": 2}, "test": {"fraction": fraction}}
    sides = list(sides_of({"data": data, **splitting}))
    assert len(sides) > 5 and all(earlier.max() < later.min() for earlier, later in sides)
    assert len(sides[0][1]) >= fraction * sum(sizes)


def test_few_times_give_fewer_folds_and_one_is_refused():
    result = untracked(*panel([20, 20, 20]))
    assert result["cv"]["folds"] == 2 and "rows of one time stay together" in result["notices"][0]
    assert untracked(*panel([20] * 5), "cv@outer=time")["nested"]["cv"]["folds"] == 3
    assert "so 100 of 120 are test rows" in untracked(*panel([1] * 20 + [100]), "test.fraction=0.1")["notices"][0]
    assert "cv=time needs two times" in refusal(*panel([40]))
    assert "test.fraction needs two times" in refusal(*panel([40]), "test.fraction=0.2")


def test_groups_that_last_throughout_are_kept_whole_with_a_notice():
    result = untracked(*panel([20] * 6, firm=np.arange(120) % 12), "data.group=firm")
    assert result["cv"]["folds"] == 5 and "The groups overlap in time" in result["notices"][0]


@pytest.mark.slow
def test_a_replay_of_a_split_through_a_time_names_the_correction(cli, store, monkeypatch):
    keys = *panel([10] * 7), *LEAN
    assert "Corrected" not in cli("reproduce", cli.json(*keys)["run_id"], "tracking.enabled=false")
    with monkeypatch.context() as released:
        released.setattr("selection.core.strategies.time.moments", lambda rows, *_: np.arange(rows))
        run_id = cli.json(*keys)["run_id"]
    assert "start a new one: a time split now keeps" in cli("reproduce", run_id, "tracking.enabled=false")
