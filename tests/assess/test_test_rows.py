"""The numbers of the test rows, and which estimate a run leads with."""

import numpy as np
import pytest
import reference as ref
from pytest import approx
from samples import classes, logistics, numbers, ridges, run_on

CASES = {
    "squared_error": (numbers(90, groups=18), ridges(10), ref.ridge(10)),
    "absolute_error": (numbers(), ridges(10), ref.ridge(10)),
    "zero_one": (classes(), logistics(1), ref.logistic(1)),
    "log_loss": (classes(shares=(0.2, 0.5)), logistics(1), ref.logistic(1)),
    "auc_error": (classes(), logistics(1), ref.logistic(1)),
}


@pytest.mark.parametrize("loss", CASES)
def test_the_shipped_model_and_the_best_constant_are_fitted_without_the_test_rows_and_scored_on_them(loss):
    sample, family, model = CASES[loss]
    result = run_on(sample, family, f"loss={loss} cv.folds=3 test.fraction=0.3")
    used, final = ref.split_off_test_rows(sample, 0.3)
    test, scored = result["test"], ref.cross_validate(model, sample, final, loss)
    assert test["rows"] == len(sample) - len(used)
    assert test["error"] == approx(ref.METRICS[loss](scored.y, scored.predicted))
    assert test["baseline_error"] == approx(ref.baseline(sample, final, loss))
    assert (result["data"]["rows"], result["data"]["selection_rows"]) == (len(sample), len(used))
    assert result["best"]["training_error"] == approx(ref.training_error(model, used, loss))


def test_a_test_file_gives_the_estimate_ahead_of_nested_cv_and_the_bootstrap():
    sample, final = numbers(), [(np.arange(45), np.arange(45, 62))]
    used, tested = map(sample.take, final[0])
    tested.write("test.csv")
    result = run_on(used, ridges(10), "data.test_path=test.csv cv.folds=3 cv@outer=kfold outer.folds=2")
    scored = ref.cross_validate(ref.ridge(10), sample, final)
    error, (low, high) = scored.error, scored.interval(scored.error, 0.05)
    assert result["nested"] and result["bootstrap"]
    assert result["estimate"] == approx({"kind": "test", "error": error, "low": low, "high": high, "per": "row"})
    assert (result["test"]["rows"], result["test"]["error"]) == (17, approx(error))
