"""Published values, and values from plain refitting, on public data."""

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, bound, errors, needs_reference_data, untracked
from pytest import approx

from selection import Family, PolynomialRegression, SelectionCV

pytestmark = needs_reference_data


def on(file, *overrides):
    return untracked(f"data.path={SHARED / file}", *overrides)


AUTO = "data.target=mpg", "data.columns=[horsepower]", "data.missing=drop", "families=[polynomial]"


def test_auto_degree_by_leave_one_out():
    result = on("Auto.csv", *AUTO, "cv=loo")
    expected = [24.23151352, 19.24821312, 19.33498406, 19.42443031, 19.03321385]
    expected += [18.97864366, 18.83304507, 18.96115071, 19.06862998, 19.49093230]
    assert errors(result["candidates"]) == approx(expected, abs=1e-8)
    assert result["best"]["params"] == {"degree": 7}
    assert (result["data"]["rows"], result["data"]["dropped_rows"]) == (392, 5)
    assert result["engines"][0] | {"engine": "least_squares", "refitted": 0} == result["engines"][0]


def test_auto_degree_by_ten_folds_and_one_se():
    result = on("Auto.csv", *AUTO, "rule=one_se")
    assert errors(result["candidates"])[:4] == approx([24.20766449, 19.18533142, 19.27626666, 19.47848402], abs=1e-8)
    assert result["best"]["params"] == {"degree": 2}
    assert result["best"]["rmse"] ** 2 == approx(19.16860181, abs=1e-8)


@pytest.mark.parametrize(
    ("method", "changes", "at_nine"),
    [
        ("forward", "CRBI Hits Division PutOuts AtBat Walks CWalks CRuns Years League NewLeague Assists", 106894.1741),
        ("backward", "CHits CHmRun RBI Runs HmRun Years NewLeague Errors League Assists CAtBat CRuns", 107025.5111),
    ],
)
def test_hitters_search(method, changes, at_nine):
    result = on("Hitters.csv", "data.target=Salary", "families=[linear]", "cv=loo", f"features={method}")
    assert [step["changed"] for step in result["path"][1:13]] == changes.split()
    by_size = {len(step["features"]): step["cv_error"] for step in result["path"]}
    assert [by_size[size] for size in (0, 1, 9, 19)] == approx(
        [204284.8124, 141458.6130, at_nine, 118039.6631], abs=1e-4
    )
    assert result["best"]["features"] == "AtBat Hits Walks CRuns CRBI CWalks Division PutOuts".split()  # noqa: SIM905
    assert result["best"]["cv_error"] == approx(106492.7478, abs=1e-4)
    assert result["engines"][0]["refitted"] == 0


@pytest.mark.parametrize(
    ("subset", "squares"),
    [
        ("AtBat Hits Walks CRBI Division PutOuts", 26194903.9276),
        ("Hits Walks CAtBat CHits CHmRun Division PutOuts", 25906547.5006),
        ("AtBat Hits Walks CHmRun CRuns CWalks Division PutOuts", 25136929.939),
    ],
)
def test_hitters_best_subsets_are_those_of_leaps(subset, squares):
    names = subset.split()
    path = on("Hitters.csv", "data.target=Salary", "features=best_subset")["path"]
    assert path[len(names)]["features"] == names
    best = on("Hitters.csv", "data.target=Salary", "families=[linear]", f"data.columns=[{','.join(names)}]")["best"]
    assert 263 * best["training_error"] == approx(squares, abs=1e-3)


def test_bandwidth_on_a_validation_file_and_a_test_file():
    files = [f"data.{part}_path={SHARED / f'ds5_{part}.csv'}" for part in ("valid", "test")]
    family = "families=[lwr]", "families.lwr.scale=false", "families.lwr.grid.tau=[0.03,0.05,0.1,0.5,1,10]"
    result = on("ds5_train.csv", "data.target=y", "cv=holdout", *files, *family)
    expected = [0.01809616312, 0.01240007615, 0.02422458938, 0.3305312682, 0.4000959480, 0.4337439227]
    assert errors(result["candidates"]) == approx(expected, rel=1e-8)
    assert result["best"]["params"] == {"tau": 0.05}
    assert result["test"]["error"] == approx(0.01699014339, rel=1e-8)


@pytest.mark.parametrize(
    ("file", "degree", "certified", "loo"),
    [
        ("filip.csv", 10, 7.95851382172941e-4, 1.925421493638e-5),
        ("pontius.csv", 2, 1.55761768796992e-6, 4.618095200089e-8),
    ],
)
def test_nist_residual_sum_of_squares(file, degree, certified, loo):
    frame = pd.read_csv(SHARED / file)
    search = SelectionCV([Family(PolynomialRegression(), {"degree": range(1, degree + 1)})], cv="loo")
    search.fit(frame[["x"]], frame["y"])
    assert search.best_params_ == {"degree": degree}
    assert search.best_error_ == approx(loo, rel=1e-8)
    assert np.square(search.predict(frame) - frame["y"]).sum() == approx(certified, rel=1e-9)


def test_house_votes_ranking():
    result = on(
        "house-votes-84.data", "data.header=false", "data.target=c0", "features=mutual_info", "families=[logistic]"
    )
    assert [each["feature"] for each in result["ranking"][:5]] == ["c4", "c3", "c5", "c12", "c8"]
    expected = [0.7400326561, 0.4323187296, 0.4224504869, 0.3742511421, 0.3402256828]
    assert [each["bits"] for each in result["ranking"][:5]] == approx(expected, abs=1e-10)


def test_sleep_study_by_subject():
    family = "families=[polynomial]", "families.polynomial.grid.degree=1..3"
    result = on("sleepstudy.csv", "data.target=Reaction", "data.group=Subject", "cv=group", *family)
    assert result["cv"]["folds"] == 18 and result["data"]["features"] == ["Days"]
    assert errors(result["candidates"]) == approx([2460.604023, 2473.408079, 2485.206803], abs=1e-6)


@pytest.mark.parametrize(("cv", "wrong"), [("cv.folds=5", [45, 43, 44]), ("cv=loo", [47, 43, 46])])
def test_heart_svm(cv, wrong):
    svm = "scale=false", f"estimator.gamma={2**-7}", "grid.C=[0.5,2,32]"
    result = on("heart_scale", "families=[svm]", cv, *(f"families.svm.{each}" for each in svm))
    assert np.multiply(errors(result["candidates"]), 270) == approx(wrong)
    assert result["best"]["engine"] == "kernel"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "keys", "rows", "features"),
    [
        ("Auto.csv", "target=mpg", 397, 8),
        ("Hitters.csv", "target=Salary", 263, 19),
        ("daily-min-temperatures.csv", "target=Temp time=Date", 3650, 1),
        ("ds5_train.csv", "target=y", 300, 1),
        ("filip.csv", "target=y", 82, 1),
        ("heart_scale", "target=label", 270, 13),
        ("house-votes-84.data", "target=c0 header=false", 435, 16),
        ("penguins.csv", "target=species", 344, 7),
        ("penguins.csv", "target=body_mass_g", 342, 7),
        ("pontius.csv", "target=y", 40, 1),
        ("sleepstudy.csv", "target=Reaction group=Subject", 180, 1),
        ("winequality-red.csv", "target=quality", 1599, 11),
    ],
)
def test_a_path_and_a_target_are_enough(file, keys, rows, features):
    quick = ["cv.folds=3", "budget=2"] if features > 1 else []  # boosting is then among the default families
    result = on(file, *(f"data.{key}" for key in keys.split()), *quick)
    assert (result["data"]["rows"], len(result["data"]["features"])) == (rows, features)
    assert result["best"]["cv_error"] < result["baseline"]["cv_error"]
    assert all(each["engine"] != "refit" or each["family"] in ("svm", "extra_trees") for each in result["engines"])


@pytest.mark.parametrize(
    ("file", "keys", "least", "most"),
    [
        ("Hitters.csv", "data.target=Salary data.columns=[CHits]", 126_545, 140_000),
        ("Auto.csv", "data.target=mpg data.columns=[horsepower,weight] seed=2", 16, 16.6),
        ("Auto.csv", "data.target=mpg data.columns=[horsepower,weight] seed=0", 15.85, 16.6),
    ],
)
def test_the_estimate_stays_sane_beside_degrees_that_explode(file, keys, least, most):
    result = on(file, "families=[linear,ridge,polynomial,lwr]", *keys.split())
    estimate = result["estimate"]
    assert max(errors(result["candidates"])) > 100 * most
    assert estimate["low"] < least < estimate["error"] < most < estimate["high"] < 2 * most
    assert all(each["cv_error"] < 1.5 * most for each in result["candidates"] if each["tied_with_best"])


@pytest.mark.slow
def test_the_betting_bound_is_useful_on_auto():
    entry = bound(on("Auto.csv", "data.target=mpg", "test.fraction=0.25", "cv.folds=3"), "test_set")
    assert entry["kind"] == "guarantee" and entry["value"] < 55 < entry["baseline"]


def test_the_nearest_neighbour_wins_on_red_wine_only_through_repeats():
    knn = "data.target=quality", "families=[knn]", "families.knn.grid.n_neighbors=[25,1]", "cv.folds=5"
    plain, apart = on("winequality-red.csv", *knn), on("winequality-red.csv", *knn, "cv.keep_repeats_together=true")
    assert (plain["best"]["params"], apart["best"]["params"]) == ({"n_neighbors": 1}, {"n_neighbors": 25})
    assert plain["cautions"][0]["text"].startswith("240 of 1,599 rows repeat")
    assert "repeated_rows" not in [caution["name"] for caution in apart["cautions"]]
