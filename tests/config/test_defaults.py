"""The families that run when none is named, and what a dry run says of them."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, errors, needs_reference_data, untracked, write
from samples import Sample, classes, numbers
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from selection import SelectionError


def planned(*overrides):
    return {each["family"]: each for each in untracked("dry_run=true", *overrides)["families"]}


def wide(classifies):
    X = np.random.default_rng(0).normal(size=(60, 900))
    y = X[:, 3] - X[:, 800]
    return Sample(X, (y > 0) * 1 if classifies else y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "keys", "expected"),
    [
        (numbers(300), "", "linear ridge lasso polynomial spline lwr extra_trees boosting gbm"),
        (numbers(62), "", "linear ridge lasso spline lwr"),
        (numbers(300), "data.columns=[x0]", "linear polynomial spline lwr"),
        (classes(300), "", "logistic lasso spline svm boosting gbm"),
        (classes(300), "loss=log_loss", "logistic lasso spline boosting gbm"),
        (classes(900), "cv=loo loss=brier", "logistic spline"),
        (classes(300), "features=backward loss=brier", "logistic spline boosting"),
        (wide(False), "", "ridge lasso elastic_net pls"),
        (wide(True), "", "logistic lasso elastic_net svm"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_families_suit_the_problem(sample, keys, expected):
    assert " ".join(planned(*sample.write(), *keys.split())) == expected


@pytest.mark.parametrize("sample", [numbers(300, weights=(1,) * 6), classes(900)], ids=["numbers", "classes"])
def test_a_higher_budget_only_adds_and_the_notices_budget_brings_its_family_in(cli, sample):
    keys, before = sample.write(), {}
    cli(*keys, "budget=0.001", "dry_run=true")
    offered = dict(re.findall(r"(\w+)\s+\(budget=([\d.]+)\)", cli.err))
    assert {"boosting", "gbm", "forest"} <= offered.keys() and len(planned(*keys, "budget=0.001")) == 1
    for name, budget in offered.items():
        plan = untracked("dry_run=true", *keys, f"budget={budget}")
        fits = {each["family"]: each["fits"] for each in plan["families"]}
        assert name in fits and all(fits[family] >= before[family] for family in before)
        assert plan["seconds"] <= 1.06 * float(budget)  # as it has two digits
        before = fits
    assert "gbm" not in planned(*keys, f"budget={0.9 * float(offered['gbm'])}")


def test_named_families_ignore_the_budget_and_say_so():
    result = untracked("data=iris", "families=[logistic,knn]", "budget=0.001", "cv.folds=2")
    assert len(result["engines"]) == 2 and any("budget is ignored" in text for text in result["notices"])


def test_on_a_wide_table_the_lasso_is_thinned_but_never_dropped():
    X = np.random.default_rng(0).normal(size=(120, 1500)).round(2)
    keys = Sample(X, (X[:, :3].sum(axis=1) > 0) * 1).write()
    thin, full = planned(*keys, "budget=0.001"), planned(*keys)
    assert list(thin) == ["lasso"] and thin["lasso"]["fits"] < full["lasso"]["fits"]
    assert untracked(*keys, "budget=0.001", "cv.folds=3")["best"]["cv_error"] < 0.3


@pytest.mark.parametrize(
    ("family", "target", "task"),
    [
        ("spline", np.arange(40) % 3, "regression"),
        ("svm", np.arange(40) % 20, "classification"),
        ("spline", np.array(["a", "b"] * 20), "classification"),
        ("svm", np.sqrt(np.arange(40)), "regression"),
    ],
)
def test_a_family_for_both_tasks_takes_whole_numbers_as_it_did_when_it_had_one(family, target, task):
    keys = Sample(numbers(40).X, target).write()
    assert untracked(*keys, f"families=[{family}]", "cv.folds=2", "dry_run=true")["data"]["task"] == task


def test_sparse_data_get_no_family_that_would_make_them_dense():
    X = sparse.random(200, 300, density=0.05, format="csr", random_state=0)
    dump_svmlight_file(X, X @ np.arange(300) + 0.5, "rows.svm", zero_based=False)
    assert list(planned("data.path=rows.svm")) == ["ridge", "lasso", "elastic_net"]


@pytest.mark.slow
def test_the_choice_does_not_look_at_the_targets_values():
    sample = numbers(300)
    assert planned(*sample.write()) == planned(*Sample(sample.X, np.exp(sample.y[::-1])).write())


@pytest.mark.slow
def test_more_folds_get_fewer_trees():
    few, many = (planned(*numbers(300).write(), f"cv.folds={folds}")["boosting"]["grid"] for folds in (3, 60))
    assert many[-1]["max_iter"] < few[-1]["max_iter"] == 400


def test_a_long_tail_keeps_high_degrees_out():
    random = np.random.default_rng(0)
    even, skewed = random.uniform(size=(300, 1)), random.lognormal(0, 1, (300, 1))
    skewed[0] = 2 * skewed.max()
    tame, wild = (planned(*Sample(X, random.normal(size=300)).write()) for X in (even, skewed))
    assert tame["polynomial"]["grid"][-1] == {"degree": 10} and "polynomial" not in wild


@pytest.mark.slow
@needs_reference_data
@pytest.mark.parametrize(
    "keys",
    [
        "Hitters.csv data.target=Salary data.columns=[CHits]",
        "Auto.csv data.target=mpg data.columns=[horsepower,weight]",
    ],
)
def test_no_default_degree_explodes_on_real_data(keys):
    file, *rest = keys.split()
    result = untracked(f"data.path={SHARED / file}", *rest)
    degrees = [each for each in result["candidates"] if each["family"] == "polynomial"]
    assert max(errors(degrees)) < result["baseline"]["cv_error"]


@pytest.mark.slow
def test_a_users_own_boosting_file_runs_only_when_it_is_named():
    own = "estimator:\n  _target_: sklearn.ensemble.GradientBoostingClassifier\ngrid:\n  max_depth: [1, 2]\n"
    default = planned(*numbers(300).write())
    write("conf/families/boosting.yaml", own)
    assert planned(*numbers(300).write()) == default
    assert planned("data=iris", "families=[boosting]")["boosting"]["grid"] == [{"max_depth": 1}, {"max_depth": 2}]


def test_an_svm_that_is_set_up_for_classes_is_not_tried_on_numbers():
    keys = numbers(120, weights=(1,) * 6).write("numbers.csv")
    assert planned(*keys, "families.svm.grid.C=7")["svm"]["grid"] == [{"C": 7}]
    assert "svm" not in planned(*keys, "+families.svm.estimator.class_weight=balanced")
    write("conf/families/svm.yaml", "estimator: {_target_: sklearn.svm.SVC}\ngrid: {tol: [0.5]}\n")
    assert "svm" not in planned(*keys) and "tol" in planned(*classes(120).write())["svm"]["grid"][0]


def test_a_dry_run_says_which_fits_will_be_refitted():
    keys = [*numbers().write(), "families=[ridge,knn,forest]", "families.knn.grid.n_neighbors=[40,9,1]", "cv.folds=4"]
    keys.append("families.forest.estimator.n_estimators=3")
    foretold = {name: (each["engine"], each["fits"], each["refitted"]) for name, each in planned(*keys).items()}
    done = {each["family"]: (each["engine"], each["cells"], each["refitted"]) for each in untracked(*keys)["engines"]}
    assert foretold == done and [done[name][2] for name in ("ridge", "knn")] == [0, 4]


@pytest.mark.slow
def test_the_default_finds_an_interaction_with_a_category():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=300), "kind": random.choice(list("abcd"), 300)})
    rows["y"] = np.where((rows["x"] > 0) == rows["kind"].isin(["a", "c"]), "yes", "no")
    rows.to_csv("rows.csv", index=False)
    result = untracked("data.path=rows.csv", "data.target=y", "cv.folds=2")
    assert result["best"]["family"] in ("boosting", "gbm") and result["estimate"]["error"] < 0.1


def test_boosting_trains_on_the_absolute_error_that_judges_it():
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = 5 * np.sign(X[:, 0] * X[:, 1]) + 200 * (random.uniform(size=400) < 0.1)
    keys = "loss=absolute_error", "cv.folds=2", "families.boosting.grid.max_iter=100"
    result = untracked(*Sample(X, y + random.normal(size=400)).write(), *keys)
    assert result["best"]["family"] == "boosting" and result["best"]["cv_error"] < result["baseline"]["cv_error"]


def test_many_classes_get_fewer_penalties():
    random = np.random.default_rng(0)
    sample = Sample(random.normal(size=(3000, 30)), np.arange(3000) % 40)
    assert len(planned(*sample.write(), "data.task=classification")["logistic"]["grid"]) <= 2


@pytest.mark.parametrize("key", ["impute", "encode"])
def test_a_family_that_fails_on_unprepared_data_is_told_the_key(key):
    pd.DataFrame({"x": [*np.sqrt(range(29)), None], "kind": list("abc") * 10, "y": np.arange(30) / 7}).to_csv(
        "rows.csv"
    )
    with pytest.raises(SelectionError, match=f"families.linear.{key}=true"):
        untracked("data.path=rows.csv", "data.target=y", "families=[linear]", f"families.linear.{key}=false")
