"""What is too large is refused before it takes the memory or the time."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal
from reading import CLEAN, FRAME, SAME, assert_clean, message, read, saved
from sklearn.model_selection import LeaveOneGroupOut

from selection.base import limits
from selection.config import families
from selection.core.strategies.base import Sample
from selection.core.strategies.leave_out import LeaveOneOut
from selection.data.formats import compressed, libsvm


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zip"])
@pytest.mark.parametrize("held", [10, 1000])
def test_the_unpacked_size(form, held, monkeypatch):
    monkeypatch.setattr(compressed, "_HELD_BYTES", held)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", len(CLEAN.encode()))
    assert_clean(read(SAME[form]))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", len(CLEAN.encode()) - 1)
    assert "unpacks to more than the limit" in message(SAME[form])


def test_the_size_of_formats_that_compress_themselves(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100)
    assert "limit" in message(saved(FRAME.to_excel))
    zeros = pd.DataFrame({"a": np.zeros(200_000), "y": 0.0})
    for content in (zeros.to_parquet(), saved(zeros.to_feather)):
        text = message(content)
        assert text.startswith("d.csv unpacks to") and "100 times its own size" in text
    assert_clean(read(FRAME.to_parquet()))


def test_the_last_libsvm_index_is_within_the_limit():
    assert libsvm.read_libsvm(b"1 5000000:2\n", "d").X[0, 5_000_000] == 2
    assert "past the limit of 5,000,000" in message("1 5000001:2\n0 1:1\n", target=None)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["cv.repeats=1000", "cv.folds=11"], "20,000 rows × 11,000 folds"),
        (["cv=time", "cv.folds=15000"], "Lower cv.folds"),
        (["cv@outer=kfold", "outer.repeats=1000", "outer.folds=20"], "Lower outer.repeats"),
        (["cv@outer=kfold", "outer.folds=110", "cv.folds=100"], "Nested CV's 20,000 rows × 11,000 folds"),
    ],
)
def test_rows_times_folds(overrides, words):
    assert words in refusal("data=two_classes", "families=[logistic]", "dry_run=true", *overrides)


def test_each_group_is_left_out_as_by_scikit_learn():
    groups = np.random.default_rng(0).choice([7, 3, 11, 40], 30)
    ours, theirs = LeaveOneOut().split(Sample(30, groups=groups)), LeaveOneGroupOut().split(groups, groups=groups)
    np.testing.assert_equal(list(ours), list(theirs))


def test_a_grid_is_counted_before_its_values_are_checked(monkeypatch):
    monkeypatch.delattr(families, "_grid_problems")
    text = refusal("families=[ridge]", "families.ridge.grid.alpha=1..9000", "+families.ridge.grid.max_iter=1..9000")
    assert "81,000,000 points, past the limit of 10,000" in text
