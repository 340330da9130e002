"""Time-ordered folds, whose first block only trains."""

import numpy as np
from helpers import refusal, untracked
from samples import Sample, numbers


def test_time_order_needs_a_row_more_than_it_has_folds():
    message = refusal(*numbers(8).write(), "families=[linear]", "cv=time", "cv.folds=8")
    assert "Set cv.folds to at most 7." in message


def test_the_chance_error_counts_only_the_classes_that_are_held_out():
    y = np.r_[np.arange(20) % 3, np.arange(40) % 2]  # the third class ends within the block that only trains
    file = Sample(numbers(60).X, y).write()
    result = untracked(*file, "families=[logistic]", "loss=balanced_error", "cv=time", "cv.folds=2")
    assert result["baseline"]["cv_error"] == 0.5
