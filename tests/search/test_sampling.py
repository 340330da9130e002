"""`sample`: a random part of a grid."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import LEAN, refusal, untracked, write
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, KFold, ParameterGrid
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeRegressor

from selection import Family, SelectionCV, SelectionError
from selection.core import sampling
from selection.search.procedure import Procedure

X, y = load_diabetes(return_X_y=True)
TREE = """
estimator: {_target_: sklearn.tree.DecisionTreeRegressor}
grid: {max_depth: 1..30, min_samples_leaf: 1..100, max_leaf_nodes: 2..200}
"""


def points(estimator, grid, sample, **options):
    return Procedure.of([Family(estimator, grid, sample=sample)], **options).grids[0].points


@given(st.lists(st.integers(1, 5), min_size=3, max_size=3), st.integers(1, 40), st.integers(0, 2**32 - 1))
def test_a_sample_is_that_many_of_the_grids_points_in_its_order(sizes, sample, seed):
    keys = "max_depth", "max_leaf_nodes", "min_samples_leaf"
    grid = {key: list(range(9, 9 - size, -1)) for key, size in zip(keys, sizes, strict=True)}
    drawn, whole = points(DecisionTreeRegressor(), grid, sample, random_state=seed), list(ParameterGrid(grid))
    assert len(drawn) == min(sample, len(whole))
    assert drawn == [point for point in whole if point in drawn]


def test_every_point_of_a_list_of_grids_is_as_likely():
    grids = [{"a": [0, 1, 2], "b": [0, 1, 2]}, {"a": [0]}]
    counts = Counter(repr(one) for seed in range(2000) for one in sampling.draw(grids, [[], []], 3, seed))
    assert len(counts) == 10 and stats.chisquare(list(counts.values())).pvalue > 0.01


def test_the_draw_follows_the_seed_in_a_grid_too_large_to_list():
    keys = "max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split", "max_features", "random_state"
    grid = dict.fromkeys(keys, range(2, 10_000))
    first, again, other = (points(DecisionTreeRegressor(), grid, 5, random_state=seed) for seed in (0, 0, 1))
    assert first == again != other and len(first) == 5


@pytest.mark.parametrize("engine", ["auto", "refit"])
def test_a_path_parameter_keeps_its_values_and_the_scores_are_grid_searchs(engine):
    pipeline = Pipeline([("pca", PCA()), ("ridge", Ridge())])
    grid = {"pca__n_components": range(1, 11), "ridge__alpha": [0.01, 0.1, 1], "pca__whiten": [False, True]}
    ours = SelectionCV([Family(pipeline, grid, sample=4)], cv=KFold(3), engine=engine).fit(X, y)
    tried = ours.cv_results_["params"]
    assert tried == points(pipeline, grid, 4)
    assert Counter(point["ridge__alpha"] for point in tried) == {0.01: 4, 0.1: 4, 1: 4}
    listed = [{key: [value] for key, value in point.items()} for point in tried]
    theirs = GridSearchCV(pipeline, listed, cv=KFold(3), scoring="neg_mean_squared_error").fit(X, y)
    assert ours.best_params_ == theirs.best_params_
    assert np.stack(ours.results_["fold_errors"])[:, 0] == pytest.approx(-theirs.cv_results_["split0_test_score"])


def test_only_the_last_steps_own_parameter_is_kept():
    pipeline = Pipeline([("model", Ridge())])
    assert len(points(pipeline, {"model": [Ridge(), Lasso()], "model__alpha": [1, 2, 3]}, 2)) == 2
    assert len(points(pipeline, {"alpha": [1, 2, 3], "fit_intercept": [True, False]}, 1)) == 3


def test_distributions_are_drawn_from():
    grid = {"ccp_alpha": stats.loguniform(0.01, 100), "min_impurity_decrease": stats.uniform(2, 1)}
    drawn = points(DecisionTreeRegressor(), grid, 300)
    assert len(drawn) == 300
    for key, distribution in grid.items():
        assert stats.kstest([point[key] for point in drawn], distribution.cdf).pvalue > 0.01


@pytest.mark.skipif(not hasattr(stats, "Uniform"), reason="SciPy has this kind of distribution from 1.15")
def test_a_path_parameter_with_a_distribution_is_drawn_too():
    search = clone(SelectionCV([Family(Ridge(), {"alpha": stats.Uniform(a=1, b=2)}, sample=6)], cv=3)).fit(X, y)
    alphas = {point["alpha"] for point in search.cv_results_["params"]}
    assert len(alphas) == 6 and all(type(alpha) is float and 1 < alpha < 2 for alpha in alphas)


def test_a_distribution_with_few_values_gives_each_once():
    assert points(DecisionTreeRegressor(), {"max_depth": stats.randint(1, 4)}, 9) == [
        {"max_depth": depth} for depth in (1, 2, 3)
    ]


def test_notices_say_when_nothing_is_drawn(caplog):
    assert len(points(Ridge(), {"alpha": [1, 2, 3]}, 2)) == 3
    points(Ridge(), {"alpha": stats.uniform()}, None)
    assert "sample leaves nothing out" in caplog.text and "To draw from it, set sample" in caplog.text


@pytest.mark.parametrize(
    ("grid", "sample", "message"),
    [
        ({}, 0, "whole number from 1"),
        ({}, 2.5, "whole number from 1"),
        ({"p": range(10**9)}, 3, "grid.p is past the limit"),
        ({"n_neighbors": range(1, 201), "leaf_size": range(1, 201)}, 100, "20,000 points.*all values of n_neighbors"),
        ({"n_neighbors": range(1, 201), "leaf_size": range(1, 201)}, None, "sample=50"),
    ],
)
def test_a_sample_that_cannot_be_is_refused(grid, sample, message):
    with pytest.raises(SelectionError, match=message):
        points(KNeighborsRegressor(), grid, sample)


def test_a_config_checks_values_that_are_not_drawn_and_takes_no_distribution():
    write("conf/families/tree.yaml", TREE)
    keys = "families=[tree]", "families.tree.sample=2"
    assert "max_depth" in refusal(*keys, "families.tree.grid.max_depth=[1..30,-1]")
    assert "many values to draw from" in refusal(*keys, "+families.tree.grid.ccp_alpha={_target_:scipy.stats.uniform}")


def test_outer_folds_choose_among_the_same_draw():
    write("conf/families/tree.yaml", TREE)
    result = untracked("data=diabetes", "families=[tree]", "families.tree.sample=3", "cv.folds=3", "cv@outer=kfold")
    drawn = [each["params"] for each in result["candidates"]]
    assert len(drawn) == 3 and all(fold["params"] in drawn for fold in result["nested"]["folds"])


@pytest.mark.slow
def test_a_replay_takes_the_stored_draw_and_the_report_tells_of_it(cli, store, monkeypatch):
    write("conf/families/tree.yaml", TREE + "sample: 3")
    run_id = cli.json("data=diabetes", "families=[tree,ridge]", "families.ridge.sample=2", *LEAN)["run_id"]
    (artifacts,) = Path("mlruns").glob(f"*/{run_id}/artifacts")
    assert {name: len(draws) for name, draws in json.loads((artifacts / "draws.json").read_text()).items()} == {
        "tree": 3
    }
    page = (artifacts / "report.html").read_text()
    assert (
        "alpha over 1000, 100, 10, 1, 0.1 and 0.01" in page
        and "from 3 random draws" in page
        and "max_depth over 30 values from 1 to 30, evenly spaced" in page
    )
    draw = sampling.draw
    monkeypatch.setattr(sampling, "draw", lambda grids, kept, count, seed: draw(grids, kept, count, seed + 1))
    assert "bit for bit" in cli("reproduce", run_id, "tracking.enabled=false")
