"""What the text concludes from the numbers."""

from samples import numbers

UNTRACKED = "tracking.enabled=false"


def test_a_winner_that_equals_the_best_constant_does_not_beat_it(cli):
    constant = "+families.constant.estimator._target_=sklearn.dummy.DummyRegressor"
    assert "does not beat" in cli(*numbers().write(), constant, UNTRACKED)
    assert "does not beat" not in cli(*numbers().write(), "families=[linear]", UNTRACKED)


def test_runs_are_ranked_by_nested_error_only_if_all_have_one(cli):
    sweep = "-m", *numbers().write(), "families=[linear]", "cv.folds=3", UNTRACKED
    assert "Ranked by cv_error" in cli(*sweep, "cv@outer=none,holdout")
    assert "Ranked by nested_error" in cli(*sweep, "cv@outer=holdout", "seed=0,1")
