"""What the text concludes from the numbers."""

from samples import numbers

UNTRACKED = "tracking.enabled=false"


def test_a_winner_that_equals_the_best_constant_does_not_beat_it(cli):
    constant = "+families.constant.estimator._target_=sklearn.dummy.DummyRegressor"
    assert "does not beat" in cli(*numbers().write(), constant, UNTRACKED)
    assert "does not beat" not in cli(*numbers().write(), "families=[linear]", UNTRACKED)
