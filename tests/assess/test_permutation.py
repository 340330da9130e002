"""The permutation test, against a plain loop and under the null."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, untracked
from pytest import approx
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from benchmarks import coverage
from selection.assess.estimates import permutation
from selection.assess.estimates.permutation import Shuffler
from selection.config.source import family_file

RIDGE = {"ridge": {"estimator": {"_target_": "sklearn.linear_model.Ridge"}, "grid": {"alpha": [100, 1]}}}
FOLDS = {"name": "kfold", "folds": 4}


def weak(seed=0, rows=40):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3))).add_prefix("x")
    return frame.assign(y=0.2 * frame["x0"] + random.normal(size=rows))


def study_of(frame, count=9, families=RIDGE, **config):
    return coverage.run(frame, 0, families=families, permutations=count, **{"cv": FOLDS} | config)[0].study


def shuffler_of(study):
    return Shuffler(study.problem, study.options.cv, 0, is_ranked=False)


def test_the_p_value_is_that_of_repeating_a_grid_search():
    frame = weak(3)
    study = study_of(frame, 19)
    search = GridSearchCV(Ridge(), {"alpha": [100, 1]}, cv=list(study.problem.folds), scoring="neg_mean_squared_error")
    X, y = frame.drop(columns="y"), frame["y"].to_numpy()
    observed = -search.fit(X, y).best_score_
    shuffled = np.array([-search.fit(X, y[shuffler_of(study).sources(each)]).best_score_ for each in range(19)])
    assert study.shuffled_errors == approx(shuffled)
    expected = {"count": 19, "p": (1 + (shuffled <= observed).sum()) / 20, "median_error": np.median(shuffled)}
    assert study.parts["permutation"] == approx(expected | {"shuffled": "rows"}) and 0.05 < expected["p"] < 1


@pytest.mark.parametrize(
    "config", [{}, {"rule": "one_se"}, {"loss": "absolute_error"}, {"cv": {"name": "loo"}}, {"test": {"fraction": 0.2}}]
)
def test_shared_work_gives_what_searching_again_gives(config, monkeypatch):
    frame = weak().assign(kind=list("abcd") * 10, x1=lambda frame: frame["x1"].mask(frame.index < 3))
    families = {name: family_file(name) for name in ("linear", "ridge")}
    families["polynomial"] = family_file("polynomial") | {"grid": {"degree": [1, 2]}}
    with monkeypatch.context() as patch:
        patch.delattr(permutation, "_by_searching")
        shared = study_of(frame, 5, families, **config)
    monkeypatch.setattr(permutation, "shares_work", lambda search: False)
    assert shared.shuffled_errors == approx(study_of(frame, 5, families, **config).shuffled_errors, rel=1e-8)


def test_a_feature_search_is_repeated_too():
    frame, search = weak(), {"name": "forward", "max_features": 2}
    study = study_of(frame, 3, features=search)
    for number, error in enumerate(study.shuffled_errors):
        shuffled = frame.assign(y=frame["y"].to_numpy()[shuffler_of(study).sources(number)])
        assert study_of(shuffled, 0, features=search).selection.winner.error == approx(error)


def test_whole_groups_move_if_their_target_is_constant_and_else_rows_stay_in_their_group():
    group = np.repeat(np.arange(10), [2, 6] * 5)
    study = study_of(weak().assign(group=group, y=np.sqrt(group)))
    moved = pd.Series(shuffler_of(study).shuffled(0).y).groupby(group)
    assert study.parts["permutation"]["shuffled"] == "groups" and (moved.nunique() == 1).all()
    assert sorted(moved.first()) == approx(np.sqrt(range(10))) and not moved.first().is_monotonic_increasing
    study = study_of(weak().assign(group=group))
    sources = shuffler_of(study).sources(0)
    assert study.parts["permutation"]["shuffled"] == "within_groups" and (group[sources] == group).all()
    assert sorted(sources) == list(range(40)) != list(sources)


def test_a_weight_goes_with_its_target():
    study = study_of(weak())
    weighted = replace(study.problem, weights=np.exp(study.problem.y))
    shuffled = replace(shuffler_of(study), problem=weighted).shuffled(0)
    assert shuffled.weights == approx(np.exp(shuffled.y)) and shuffled.y != approx(weighted.y)


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    one, two = (study_of(weak(), 4, engine="refit", n_jobs=count).shuffled_errors for count in (1, 2))
    assert one.tolist() == two.tolist()


@pytest.mark.parametrize("order", ["cv=time", "data.time=age"])
def test_time_order_is_refused(order):
    assert "Set permutations=0" in refusal("data=diabetes", "permutations=9", order)


def test_the_other_numbers_do_not_move():
    without, with_test = (untracked("data=iris", "families=[knn]", f"permutations={count}") for count in (0, 4))
    assert without["permutation"] is None and with_test["permutation"]["p"] == 0.2
    assert with_test | {"permutation": None} == without


@pytest.mark.thorough
@pytest.mark.parametrize("case", coverage.PERMUTATION_CASES)
def test_noise_is_called_significant_no_more_often_than_the_level(case):
    trials = 15
    for (what, kind), share in coverage.study(case, trials).items():
        is_too_often = share * trials > stats.binom.isf(0.01, trials, float(what.split()[2]))
        assert is_too_often == (kind == "wrong"), what


@pytest.mark.slow
def test_it_is_told_stored_and_replayed(cli, store):
    assert "p = 0.001: none of 999 repeats" in cli("experiments=permutation_test", "tracking.model=false")
    (artifacts,) = Path("mlruns").glob("*/*/artifacts")
    assert len(pd.read_parquet(artifacts / "tables/permutations.parquet")) == 999
    assert (artifacts / "plots/permutation.png").exists()
    assert "Ojala, M." in (artifacts / "report.html").read_text()
    assert "bit for bit" in cli("reproduce", artifacts.parent.name, "tracking.enabled=false")
