"""Permutation importance and the coefficient path equal plain fits."""

import numpy as np
import pandas as pd
import pytest
from pages import artifacts_of
from pytest import approx
from samples import classes, numbers
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.preprocessing import StandardScaler

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def stored(cli, name, sample, *settings):
    result = cli.json(*sample.write(), "tracking.model=false", *settings)
    return pd.read_parquet(artifacts_of(result) / f"tables/{name}.parquet")


@pytest.mark.parametrize(
    ("sample", "settings", "model", "scoring"),
    [
        (numbers(1000), ["families=[linear]"], LinearRegression(), "neg_mean_squared_error"),
        (classes(1000), ["families=[logistic]", "loss=auc_error"], LogisticRegression(), "roc_auc"),
    ],
)
def test_on_test_rows_it_is_scikit_learns(cli, sample, settings, model, scoring):
    table = stored(cli, "importance", sample, "test.fraction=0.5", *settings).set_index("feature")
    train, test = next(ShuffleSplit(1, test_size=0.5, random_state=0).split(sample.X))
    model.fit(sample.X[train], sample.y[train])
    expected = permutation_importance(
        model, sample.X[test], sample.y[test], scoring=scoring, n_repeats=40, random_state=0
    )
    assert table.loc[sample.names, "increase"].to_numpy() == approx(expected.importances_mean, rel=0.15, abs=0.005)
    assert table.index[0] == "x2" and table["rows"].tolist() == [500] * 4


def test_on_outer_folds_of_one_row_it_is_twice_the_variance_that_a_feature_explains(cli):
    sample = numbers(80, weights=(3, 0, 6))
    table = stored(cli, "importance", sample, "families=[linear]", "cv=holdout", "cv@outer=loo").set_index("feature")
    expected = 2 * np.square([3, 0, 6]) * sample.X.var(axis=0)
    assert table.loc[sample.names, "increase"].to_numpy() == approx(expected, rel=0.2, abs=0.1)


def test_a_model_that_only_remembers_its_rows_has_no_important_feature(cli):
    noise = numbers(300, weights=(0, 0))
    table = stored(cli, "importance", noise, "families=[knn]", "families.knn.grid.n_neighbors=[1]", "cv@outer=kfold")
    assert np.abs(table["increase"]).max() < 0.5  # on its training rows it would be 2


def test_the_coefficient_path_is_per_standard_deviation(cli):
    sample = numbers()
    table = stored(cli, "coefficient_path", sample, "families=[ridge]").set_index(["value", "term"])["coefficient"]
    for alpha in (1000, 10, 0.01):
        expected = Ridge(alpha).fit(StandardScaler().fit_transform(sample.X), sample.y).coef_
        assert table[alpha][sample.names].to_numpy() == approx(expected)
