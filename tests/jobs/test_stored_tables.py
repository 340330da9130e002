"""The stored tables point at the right rows and subsets, and a replay reads all of them."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import LEAN
from pytest import approx
from samples import numbers
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def table_file(result, name):
    return next(Path("mlruns").glob(f"*/{result['run_id']}/artifacts/tables/{name}.parquet"))


def test_held_out_and_test_rows_together_are_the_files_rows(cli):
    result = cli.json(*numbers().write(), "families=[linear]", "test.fraction=0.3", *LEAN)
    file_rows = pd.read_parquet(table_file(result, "folds"))["file_row"]
    assert sorted(file_rows) == list(range(2, len(numbers()) + 2))  # the header is row 1


def test_each_familys_training_errors_are_on_its_own_subset(cli):
    sample = numbers()
    grids = "families=[ridge,knn]", "families.ridge.grid.alpha=[10,1]", "families.knn.grid.n_neighbors=[9,3]"
    result = cli.json(*sample.write(), *grids, "features=forward", "cv.folds=3", "tracking.model=false")
    assert len({tuple(each["features"]) for each in result["candidates"]}) == 2
    expected = []
    for each in result["candidates"]:
        estimator = {"ridge": Ridge, "knn": KNeighborsRegressor}[each["family"]](**each["params"])
        X = sample.columns(each["features"])
        predicted = make_pipeline(StandardScaler(), estimator).fit(X, sample.y).predict(X)
        expected.append(((predicted - sample.y) ** 2).mean())
    assert pd.read_parquet(table_file(result, "training_errors"))["error"].tolist() == approx(expected)


def test_a_replay_with_more_fold_errors_does_not_match(cli):
    result = cli.json(*numbers().write(), "families=[linear]", *LEAN)
    file = table_file(result, "fold_errors")
    pd.read_parquet(file).head(9).to_parquet(file)
    assert "there were 9 fold errors, and now are 10" in cli("reproduce", result["run_id"], status=1)
