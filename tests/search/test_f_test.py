"""The F filter, against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
from helpers import searched, untracked
from pytest import approx
from scipy import sparse, stats
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from selection import Family, FTest, SelectionCV


def scores(X, y):
    return searched([Family(Ridge())], X, y, cv=2, features=FTest(1)).space.ranking.scores


@pytest.mark.parametrize(
    ("data", "load", "score"), [("wine", load_wine, f_classif), ("diabetes", load_diabetes, f_regression)]
)
def test_the_scores_are_scikit_learns(data, load, score):
    ranking = untracked(f"data={data}", "families=[knn]", "features=f_test", "features.k=2", "cv.folds=2")["ranking"]
    expected = score(*load(return_X_y=True))[0]
    assert [each["f"] for each in ranking] == approx(sorted(expected, reverse=True), rel=1e-9)


def test_it_ranks_inside_each_fold():
    random = np.random.default_rng(0)
    X, y, sizes = random.normal(size=(40, 300)), random.normal(size=40), [1, 5, 20]
    ours = SelectionCV([Family(Ridge())], features=FTest(sizes), cv=KFold(4)).fit(X, y).path_
    pipeline, grid = make_pipeline(SelectKBest(f_regression), Ridge()), {"selectkbest__k": sizes}
    theirs = GridSearchCV(pipeline, grid, cv=KFold(4), scoring="neg_mean_squared_error").fit(X, y)
    assert ours["cv_error"].to_numpy() == approx(-theirs.cv_results_["mean_test_score"])


def test_missing_values_offsets_constants_and_sparse_columns():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 50))
    gapped, y = np.where(np.arange(50) < 5, np.nan, x), x + noise
    whole, filled = f_regression(np.column_stack([x, np.nan_to_num(gapped, nan=x[5:].mean())]), y)[0]
    found = scores(np.column_stack([x + 1e9, gapped, np.full(50, 0.1), y]), y)
    assert found[:3] == approx([whole, filled, 0], rel=1e-5) and 1e12 < found[3] < np.inf
    assert scores(sparse.csr_matrix(x[:, None]), y) == approx([whole])


def test_a_category_has_the_p_value_of_its_analysis_of_variance():
    random = np.random.default_rng(0)
    level = random.integers(4, size=80)
    y = (level == 2) + random.normal(size=80)
    (f,) = scores(pd.DataFrame({"kind": pd.Categorical(level)}), y)
    assert stats.f.sf(f, 1, 78) == approx(stats.f_oneway(*(y[level == each] for each in range(4))).pvalue)
