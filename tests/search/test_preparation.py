"""What `impute` and `encode` hand to an estimator, and the features that a winner uses."""

import numpy as np
import pandas as pd
import pytest
from helpers import untracked
from pytest import approx
from refitting import mixed_data
from samples import numbers
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

from selection import Family, SelectionCV


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_boosting_gets_missing_values_and_categories_as_they_are(engine):
    X, y = mixed_data(120, missing=True)
    X["kind"], y = X["kind"].fillna("s"), y + 3 * X["a"].isna()
    model = HistGradientBoostingRegressor(min_samples_leaf=3, random_state=0)
    family = Family(model, {"max_iter": [3, 9]}, impute=False, encode=False)
    search = SelectionCV([family], cv=KFold(3), engine=engine).fit(X, y)
    raw, model = X.astype({"kind": "category"}), model.set_params(max_iter=9)
    expected = -cross_val_score(model, raw, y, cv=KFold(3), scoring="neg_mean_squared_error").mean()
    assert search.results_["cv_error"][1] == approx(expected)
    assert search.predict(X) == approx(model.fit(raw, y).predict(raw))


def test_an_estimator_that_takes_no_missing_values_says_so():
    with pytest.raises(ValueError, match="NaN"):
        SelectionCV([Family(Ridge(), impute=False)], cv=3).fit(*mixed_data(30, missing=True))


@pytest.mark.slow
def test_a_boosting_winner_predicts_without_flags_on_new_levels_and_missing_values(cli):
    X, y = mixed_data(120, 2, missing=True)
    X.assign(y=y, code=[f"c{row % 40}" for row in range(120)]).to_csv("rows.csv", index=False)
    keys = "data.path=rows.csv data.target=y families=[boosting] families.boosting.grid.max_iter=[5,9] cv.folds=2"
    run_id = cli.json(*keys.split(), "tracking.plots=false")["run_id"]
    pd.DataFrame({"a": [np.nan, 1], "b": [0.5, 2], "kind": ["p", "new"], "code": "c1"}).to_csv("new.csv", index=False)
    assert [line[0] in "xy" for line in cli("predict", run_id, "new.csv").splitlines()[1:]] == [True, True]
    assert "passed to the model as missing" in cli.err


def test_a_lasso_reports_the_features_that_it_uses_and_stability_counts_those():
    sample = numbers(200, weights=(3, 0, 0, 2, 0, 0))
    keys = "families=[lasso] families.lasso.grid.strength=[0.3] cv.folds=3 cv@outer=kfold outer.folds=3"
    result = untracked(*sample.write(), *keys.split())
    assert (result["best"]["features"], result["best"]["used_features"]) == (sample.names, ["x0", "x3"])
    assert [fold["used_features"] for fold in result["nested"]["folds"]] == [["x0", "x3"]] * 3
    assert result["nested"]["stability"] == approx(1)


def test_a_category_is_used_if_any_of_its_levels_is():
    X, _ = mixed_data(90)
    X.assign(y=(X["kind"] == "r") + X["b"] / 100).to_csv("rows.csv", index=False)
    result = untracked("data.path=rows.csv", "data.target=y", "families=[lasso]", "families.lasso.grid.strength=0.5")
    assert result["best"]["used_features"] == ["kind"]
