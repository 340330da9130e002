"""What a plan makes of an experiment's file, and of the outer folds."""

from helpers import untracked, write
from samples import classes


def test_an_experiments_own_key_outranks_its_defaults_list():
    write("experiments/both.yaml", "defaults:\n  - override /cv: holdout\ncv: loo\n")
    assert untracked("experiments=both", "dry_run=true")["cv"]["strategy"] == "loo"


def test_folds_are_merged_for_auc_when_only_the_outer_folds_leave_one_out(caplog):
    run = *classes(20).write(), "families=[logistic]", "loss=auc_error", "cv.folds=2", "dry_run=true"
    untracked(*run, "cv@outer=holdout")
    assert "are merged" not in caplog.text
    assert untracked(*run, "cv@outer=loo")["outer"]["folds"] == 8 and "are merged" in caplog.text
