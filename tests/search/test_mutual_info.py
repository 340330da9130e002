import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.datasets import load_diabetes
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from selection import (
    Family,
    MutualInfo,
    SelectionCV,
    mutual_information,
)

MSE = "neg_mean_squared_error"
TEN = ms.KFold(10, shuffle=True, random_state=0)
DIABETES = load_diabetes(return_X_y=True)


def fold_errors(search):
    return np.array(search.results_["fold_errors"].tolist())


def test_the_filter_ranks_inside_each_fold():
    X, y = DIABETES
    ranked = SelectKBest(lambda X, y: mutual_information(X, y, regression=True), k=4)
    expected = -ms.cross_val_score(make_pipeline(ranked, LinearRegression()), X, y, cv=TEN, scoring=MSE)
    search = SelectionCV([Family(LinearRegression())], features=MutualInfo(k=4)).fit(X, y)
    assert fold_errors(search)[0] == approx(expected)
    assert search.best_features_ == ranked.fit(X, y).get_support(indices=True).tolist()


@given(seed=st.integers(0, 1000), values=st.sampled_from([2, 5, 10, 11, 500]), classes=st.integers(2, 4))
def test_mutual_information_equals_counting(seed, values, classes):
    random = np.random.default_rng(seed)
    X, y = (random.integers(values, size=(83, 4)) * (random.random((83, 4)) < 0.7), random.integers(classes, size=83))
    edges = [np.minimum(np.quantile(x, np.arange(1, 10) / 10), x[x < x.max()].max()) for x in X.T]
    codes = [x if len(set(x)) <= 10 else np.searchsorted(cuts, x) for x, cuts in zip(X.T, edges, strict=True)]
    expected = [metrics.mutual_info_score(x, y) / np.log(2) for x in codes]
    assert mutual_information(X, y) == approx(expected, abs=1e-12)
    assert mutual_information(sparse.csr_array(X), y) == approx(expected, abs=1e-12)


def test_the_filter_sees_a_column_that_is_mostly_its_largest_value():
    rare = np.arange(500) < 30
    x = rare * np.linspace(1, 2, 500)
    whole = metrics.mutual_info_score(rare, rare) / np.log(2)
    assert mutual_information(np.column_stack([x, -x]), rare) == approx([whole, whole])
    assert mutual_information(rare[:, None], 1.0 - rare, regression=True) == approx([whole])


def test_missing_is_a_value_of_its_own_to_the_filter():
    X = pd.DataFrame({"number": [1, np.nan, 1, np.nan], "text": ["a", None, "a", None], "none": [1, 1, 2, 2]})
    assert mutual_information(X, [0, 1, 0, 1]) == approx([1, 1, 0])
