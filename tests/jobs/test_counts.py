"""What a run counts in its data, and what a dry run says that it would do."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked
from samples import classes, logistics, numbers, ridges, run_on
from sklearn.linear_model import Ridge


def file_with_missing_values():
    """Of 62 rows, 3 have no target. The others have 7 missing values, in 5 rows."""
    frame = pd.DataFrame(numbers().X, columns=list("abcd")).assign(y=numbers().y)
    frame.loc[[0, 1, 2], "y"] = np.nan
    frame.loc[[2, 10, 11, 12, 13], "a"] = np.nan
    frame.loc[[12, 13, 14], "b"] = np.nan
    frame.to_csv("missing.csv", index=False)
    return "data.path=missing.csv", "data.target=y", "families=[linear]"


def test_rows_without_a_target_are_dropped_and_other_missing_values_are_counted():
    data = untracked(*file_with_missing_values())["data"]
    assert (data["rows"], data["selection_rows"], data["missing_values"]) == (59, 59, 7)
    assert (data["dropped_rows"], list(data["dropped"].values())) == (3, [3])


def test_rows_are_counted_by_why_they_were_dropped_and_by_their_use():
    plan = untracked(*file_with_missing_values(), "data.missing=drop", "test.fraction=0.25", "dry_run=true")
    data = plan["data"]
    assert (data["dropped_rows"], list(data["dropped"].values()), data["missing_values"]) == (8, [3, 5], 0)
    assert (data["rows"], data["selection_rows"], plan["test_rows"]) == (54, 40, 14)


def test_a_dry_run_lists_the_grid_and_counts_both_levels_of_folds():
    folds = "cv.folds=4 cv.repeats=2 cv@outer=kfold outer.folds=3 outer.stratify=false"
    plan = run_on(classes(), logistics(0.5, 2), folds, "dry_run=true")
    cv, outer = plan["cv"], plan["outer"]
    assert (plan["format"], plan["dry_run"], plan["test_rows"], plan["subsets"]) == (3, True, 0, 1)
    assert plan["data"]["classes"] == [0, 1]
    assert plan["families"][0]["grid"] == [{"C": 0.5}, {"C": 2}]
    assert (cv["folds"], cv["stratified"], cv["validation_rows"]) == (8, True, 0)
    assert (outer["folds"], outer["stratified"], outer["validation_rows"]) == (3, False, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "subsets"),
    [
        ("features=forward features.max_features=2 cv@outer=kfold outer.folds=2", 4 + 3),
        ("features=backward features.keep=[x1]", 1 + 3 + 2 + 1),
        ("features=mutual_info features.k=[1,3]", 2),
    ],
    ids=["nested forward", "backward", "filter"],
)
def test_a_dry_run_foretells_the_fits_that_refitting_makes(settings, subsets, monkeypatch):
    overrides = *numbers().write(), *ridges(10, 1).split(), "cv.folds=3", "engine=refit", *settings.split()
    plan, fitted, fit = untracked(*overrides, "dry_run=true"), [], Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda model, X, y: fitted.append(model) or fit(model, X, y))
    monkeypatch.setattr("selection.assess.explain.on_folds.importances", lambda study: None)  # which it cannot foretell
    untracked(*overrides)
    assert (plan["subsets"], plan["fits"]) == (subsets, len(fitted))
