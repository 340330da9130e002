"""Rows that repeat each other are found, and can be kept on one side of every split."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked, write
from hypothesis import given
from hypothesis import strategies as st
from samples import numbers
from scipy import sparse

from selection.config.plan import make_plan
from selection.config.validate import validate
from selection.core.strategies import STRATEGIES
from selection.data.dataset import Rows
from selection.data.splitting.repeats import row_kinds


def names(result):
    return [caution["name"] for caution in result["cautions"]]


@given(seed=st.integers(0, 1000), form=st.sampled_from(["numbers", "missing values", "text", "sparse"]))
def test_equal_rows_and_no_others_share_a_kind(seed, form):
    values = np.random.default_rng(seed).integers(2, size=(40, 6))
    X = pd.DataFrame(values[:, :5].astype(float))
    forms = {
        "missing values": X.replace(0, np.nan),
        "text": X.astype(str).astype("category"),
        "sparse": sparse.csr_matrix(X),
    }
    kinds = row_kinds(Rows(forms.get(form, X), values[:, 5], None, np.arange(40)))
    assert ((kinds[:, None] == kinds) == (values[:, None] == values).all(axis=2)).all()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("grouped", [False, True])
def test_no_split_parts_equal_rows_or_a_group(strategy, grouped):
    grouped |= STRATEGIES[strategy].needs_groups
    rows = pd.DataFrame(numbers(60).X).add_prefix("x").assign(y=numbers(60).y).iloc[np.r_[:60, 0:40:5]]
    rows.assign(site=np.arange(68) // 2).to_csv("d.csv", index=False)
    data = {"path": "d.csv", "target": "y"} | ({"group": "site"} if grouped else {"drop": ["site"]})
    cv = {"name": strategy, "folds": 2}
    config = {"data": data, "cv": cv | {"keep_repeats_together": True}, "outer": cv, "test": {"fraction": 0.2}}
    split = make_plan(validate(config)).data
    splits, used = split.splits, split.splits.used
    inner = zip(splits.outer, splits.inner, strict=True)
    levels = [
        (used, splits.folds),
        (used, splits.outer),
        *((used[np.sort(train)], folds) for (train, _), folds in inner),
    ]
    sides = [(used, splits.test_rows), *((own[train], own[test]) for own, folds in levels for train, test in folds)]
    for labels in [rows["y"].to_numpy(), *([np.arange(68) // 2] if grouped else [])]:
        assert not any(set(labels[one]) & set(labels[other]) for one, other in sides)


def test_kept_together_the_repeats_no_longer_flatter_and_draw_no_caution():
    noise = numbers(30, weights=(0, 0)).take(np.tile(np.arange(30), 3))
    run = *noise.write(), "families=[knn]", "families.knn.grid.n_neighbors=1", "test.fraction=0.2"
    plain, apart = untracked(*run), untracked(*run, "cv.keep_repeats_together=true")
    assert plain["best"]["cv_error"] < 0.2 * plain["baseline"]["cv_error"] < apart["best"]["cv_error"] / 4
    about_repeats = {"repeated_rows", "test_rows_seen"}
    assert about_repeats <= set(names(plain)) and about_repeats.isdisjoint(names(apart))


def test_without_repeats_the_key_changes_nothing():
    plain, apart = (untracked("families=[linear]", f"cv.keep_repeats_together={keep}") for keep in (False, True))
    assert plain == apart


def test_coarse_columns_repeat_by_chance_and_draw_no_caution():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(3, size=(300, 2)), columns=["a", "b"])
    rows.assign(y=rows["a"] + random.normal(size=300) > 1).to_csv("d.csv", index=False)
    model = "families=[logistic]", "families.logistic.grid.C=1"
    assert names(untracked("data.path=d.csv", "data.target=y", *model, "test.fraction=0.3")) == []


def test_a_test_file_that_shares_rows_with_the_training_file():
    numbers().take(np.arange(50, 62)).write("test.csv")
    result = untracked(*numbers().take(np.arange(53)).write(), "data.test_path=test.csv", "families=[linear]")
    assert "3 of 12 test rows" in result["cautions"][0]["text"] and "remove them" in result["cautions"][0]["text"]


def test_repeated_rows_make_no_column_a_copy_of_the_target(caplog):
    write("d.csv", "a,b,y\n" + "".join(f"{i * 7 % 12}.5,{i % 5},{i * i}\n" for i in range(12)) * 5)
    untracked("data.path=d.csv", "data.target=y", "data.task=regression", "dry_run=true")
    assert "copy of the target" not in caplog.text


@pytest.mark.parametrize("columns", [3, 8])
def test_coarse_columns_that_go_together_draw_no_caution(columns):
    random = np.random.default_rng(0)
    party = random.integers(2, size=400)
    votes = party[:, None] ^ (random.random((400, columns + 1)) < 0.12)
    pd.DataFrame(votes[:, 1:]).add_prefix("vote").assign(y=votes[:, 0]).to_csv("d.csv", index=False)
    model = "families=[logistic]", "families.logistic.grid.C=1"
    assert names(untracked("data.path=d.csv", "data.target=y", *model, "test.fraction=0.3")) == []
