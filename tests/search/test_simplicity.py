"""Under rule=one_se, simple means simple in any order of the grid."""

import numpy as np
import pytest
from samples import classes, numbers
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from selection import Family, LocallyWeightedRegression, PolynomialRegression, SelectionCV


def one_se(families, sample):
    return SelectionCV(families, rule="one_se", cv=4).fit(sample.X, sample.y)


@pytest.mark.parametrize(
    ("estimator", "key", "simplest_first", "sample"),
    [
        (Ridge(), "alpha", np.logspace(3, -3, 7).tolist(), numbers()),
        (make_pipeline(StandardScaler(), Ridge()), "ridge__alpha", [1000, 10, 1, 0.01], numbers()),
        (PolynomialRegression(), "degree", [1, 2, 3], numbers(200, weights=(1,))),
        (LocallyWeightedRegression(), "tau", [100, 10, 3], numbers()),
        (KNeighborsRegressor(), "n_neighbors", [30, 9, 7, 5, 3], numbers()),
        (DecisionTreeRegressor(), "max_depth", [1, 3, 20, None], numbers(weights=(5,))),
        (LogisticRegression(), "C", [0.001, 0.3, 1, 10, 100], classes()),
        (SVC(), "gamma", [0.001, 0.03, 0.1, 0.2], classes()),
    ],
)
def test_the_simplest_value_within_one_standard_error_wins(estimator, key, simplest_first, sample, caplog):
    forward, backward = (one_se([Family(estimator, {key: simplest_first[::way]})], sample) for way in (1, -1))
    table = forward.results_
    within = table["cv_error"] <= table["cv_error"].min() + table["se"][table["cv_error"].idxmin()]
    assert within.sum() > 1
    assert forward.best_params_ == backward.best_params_ == {key: simplest_first[within.idxmax()]}
    assert [params[key] for params in backward.results_["params"]] == simplest_first[::-1]
    assert "declared order" not in caplog.text


def test_where_the_direction_is_unknown_the_declared_order_is_used_and_named(caplog):
    # This alpha is a quantile, which the default loss ignores.
    boosting = GradientBoostingRegressor(n_estimators=3)
    for values in ([0.1, 0.9], [0.9, 0.1]):
        assert one_se([Family(boosting, {"alpha": values}, name="boost")], numbers()).best_params_ == {
            "alpha": values[0]
        }
    assert "boost's alpha, so it uses the declared order" in caplog.text
    one_se([Family(Ridge()), Family(PolynomialRegression(1))], numbers())
    assert "the families" in caplog.text
