"""Nested CV, the test rows, the bootstrap, and the bounds of real runs."""

import math

import numpy as np
import pandas as pd
import pytest
from helpers import bound, errors, refusal, untracked
from pytest import approx
from scipy import stats
from sklearn import model_selection as ms
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import hinge_loss, log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import coverage
from selection import theory
from selection.assess.stats import inference
from selection.config.plan import make_plan
from selection.config.validate import validate

CANCER = "data=breast_cancer", "families=[logistic]"
FILE = "data.path=d.csv", "data.target=y"


def sample(rows=120):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=list("abc"))
    frame["y"] = frame["a"] + random.normal(size=rows)
    return frame.assign(subject=np.arange(rows) % 12, day=random.permutation(rows))


def test_nested_cv_equals_cross_val_score_of_a_grid_search():
    result = untracked("data=diabetes", "families=[ridge]", "cv.folds=4", "cv@outer=kfold", "outer.folds=3")
    inner, outer = (ms.KFold(folds, shuffle=True, random_state=0) for folds in (4, 3))
    grid, mse = {"ridge__alpha": [1000, 100, 10, 1, 0.1, 0.01]}, "neg_mean_squared_error"
    search = ms.GridSearchCV(make_pipeline(StandardScaler(), Ridge()), grid, cv=inner, scoring=mse)
    theirs = ms.cross_validate(search, *load_diabetes(return_X_y=True), cv=outer, scoring=mse, return_estimator=True)
    folds = result["nested"]["folds"]
    assert [fold["error"] for fold in folds] == approx(-theirs["test_score"])
    assert [fold["params"]["alpha"] for fold in folds] == [e.best_params_["ridge__alpha"] for e in theirs["estimator"]]
    assert {fold["engine"] for fold in folds} == {"least_squares"}
    assert (result["estimate"]["kind"], result["estimate"]["error"]) == ("nested", approx(-theirs["test_score"].mean()))


@pytest.mark.thorough
def test_the_filter_is_at_chance_on_noise_for_every_k():
    runs = [
        untracked(
            "data=noise",
            "features=mutual_info",
            "features.k=[1,10,100]",
            "families=[logistic]",
            "families.logistic.grid.C=1",
            f"seed={seed}",
        )
        for seed in range(4)
    ]
    assert np.mean([errors(run["path"]) for run in runs], axis=0) == approx([0.5] * 3, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["forward", "mutual_info"])
def test_on_noise_nested_cv_is_at_chance_and_the_inner_score_is_not(method):
    runs = []
    for seed in range(8):
        coverage.noise(np.random.default_rng(seed), 60, 40).to_csv("d.csv", index=False)
        options = (
            f"features={method}",
            "features.max_features=8",
            "features.k=1..8",
            "cv.folds=5",
            "cv@outer=kfold",
            "outer.folds=4",
        )
        runs.append(untracked(*FILE, "families=[logistic]", "families.logistic.grid.C=[0.3,10]", *options))
    assert np.mean([run["nested"]["error"] for run in runs]) == approx(0.5, abs=0.06)
    assert np.mean([run["best"]["cv_error"] for run in runs]) < 0.44
    assert np.mean([run["nested"]["stability"] for run in runs]) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_the_test_rows_have_no_say_in_what_is_chosen(task):
    frame = sample()
    frame["y"] = frame["y"] if task == "regression" else (frame["y"] > 0).astype(int)
    frame.to_csv("d.csv", index=False)
    options = *FILE, "test.fraction=0.25", "features=forward", "features.max_features=2"
    before = untracked(*options)
    _, tested = next(ms.ShuffleSplit(1, test_size=0.25, random_state=0).split(frame))
    frame.loc[tested, list("abc")] *= -50
    frame.loc[tested[:20], "y"] = 1
    frame.to_csv("d.csv", index=False)
    after = untracked(*options)
    assert all(before[key] == after[key] for key in ("best", "candidates", "path", "baseline"))
    assert before["test"]["error"] != after["test"]["error"] and before["estimate"]["kind"] == "test"


@pytest.mark.parametrize("strategy", ["holdout", "kfold", "loo", "group", "time"])
def test_no_split_divides_a_group(strategy):
    sample().to_csv("d.csv", index=False)
    cv = {"name": strategy, "folds": 2}
    raw = {
        "data": {"path": "d.csv", "target": "y", "group": "subject"},
        "cv": cv,
        "outer": cv,
        "test": {"fraction": 0.2},
    }
    data = make_plan(validate(raw)).data
    groups, splits = data.used.groups, data.splits
    assert not set(groups) & set(data.test_rows.groups)
    inner = [(groups[np.sort(train)], folds) for (train, _), folds in zip(splits.outer, splits.inner, strict=True)]
    for labels, folds in [(groups, splits.folds), (groups, splits.outer), *inner]:
        assert all(not set(labels[train]) & set(labels[test]) for train, test in folds)


@pytest.mark.slow
def test_time_runs_forward_at_every_level_and_has_no_guarantee():
    sample().to_csv("d.csv", index=False)
    file = {"path": "d.csv", "target": "y", "time": "day", "columns": ["day", "a"]}
    data = make_plan(
        validate(
            {"data": file, "cv": {"name": "time"}, "outer": {"name": "time", "folds": 2}, "test": {"fraction": 0.25}}
        )
    ).data
    assert data.used.X["day"].tolist() == list(range(90)) and data.test_rows.X["day"].min() == 90
    for folds in (data.splits.folds, data.splits.outer, *data.splits.inner):
        assert all(train.max() < test.min() for train, test in folds)
    result = untracked(*FILE, "data.time=day", "cv=time", "test.fraction=0.25")
    assert [each["name"] for each in result["bounds"] if each["value"] is not None] == ["cv_normal"]


def test_hold_out_bounds_of_a_search():
    options = "cv=holdout", "features=forward", "features.max_features=5", "families.logistic.grid.C=[0.1,1]"
    result = untracked(*CANCER, *options, "cv.stratify=false")
    error, size, k = result["best"]["cv_error"], len(result["best"]["features"]), 2 * 174_436
    finite, binomial, vc = (bound(result, name) for name in ("finite_class", "binomial", "vc"))
    gap = math.sqrt(math.log(2 * k / 0.05) / (2 * 171))
    assert (finite["kind"], finite["k"], finite["n"]) == ("guarantee", k, 171)
    assert (finite["value"], finite["trails_best_by"]) == approx((error + gap, 2 * gap))
    wrong = round(error * 171)
    assert binomial["value"] == approx(stats.beta.isf(0.05 / k, wrong + 1, 171 - wrong))
    expected = result["best"]["training_error"] + theory.vc_gap(569, size + 1, 0.05 / 5, math.comb(30, size))
    assert vc["value"] == approx(expected) and vc["vacuous"]
    enough = vc["training_error"] + theory.vc_gap(vc["rows_needed"], size + 1, 0.05 / 5, math.comb(30, size))
    assert enough == approx(212 / 569, abs=1e-3)
    assert result["bootstrap"] is None and bound(result, "kfold")["reason"]


def test_bounds_on_the_error_rate_whatever_the_loss():
    options = *CANCER, "cv=holdout", "families.logistic.grid.C=1", "features=mutual_info", "features.k=7"
    plain, other = untracked(*options), untracked(*options, "loss=log_loss")
    assert bound(other, "binomial") == bound(plain, "binomial")
    assert (bound(other, "binomial")["kind"], bound(other, "binomial")["of"]) == ("approximate", "zero_one")
    assert "loss_cap" in bound(other, "finite_class")["reason"]
    assert (
        bound(untracked(*options, "loss=log_loss", "bounds.loss_cap=2"), "finite_class")["of"]
        == "log_loss clipped at 2"
    )
    assert "mean over rows" in bound(untracked(*options, "loss=auc_error"), "cv_normal")["reason"]


def test_regression_bounds_clip_and_scale():
    result = untracked(
        "data=diabetes", "families=[ridge]", "families.ridge.grid.alpha=1", "test.fraction=0.25", "bounds.loss_cap=9000"
    )
    X, y = load_diabetes(return_X_y=True)
    used, tested = map(np.sort, next(ms.ShuffleSplit(1, test_size=0.25, random_state=0).split(X)))
    model, folds = make_pipeline(StandardScaler(), Ridge()), ms.KFold(10, shuffle=True, random_state=0)
    losses = np.square(ms.cross_val_predict(model, X[used], y[used], cv=folds) - y[used])
    clipped = np.mean([np.minimum(losses[test], 9000).mean() for _, test in folds.split(used)])
    assert bound(result, "kfold")["value"] == approx(9000 * theory.kfold_bound(clipped / 9000, 33))
    assert bound(result, "kfold")["kind"] == "guarantee"
    normal = result["best"]["cv_error"] + stats.norm.isf(0.05) * losses.std(ddof=1) / np.sqrt(len(used))
    assert bound(result, "cv_normal")["value"] == approx(normal)
    residuals = np.abs(model.fit(X[used], y[used]).predict(X[tested]) - y[tested])
    assert result["test"]["error"] == approx(np.square(residuals).mean())
    assert bound(result, "test_set")["value"] == approx(
        theory.betting_bound(np.random.default_rng(0).permutation(residuals**2), 9000)
    )
    assert bound(result, "conformal")["value"] == approx(np.sort(residuals)[theory.conformal_rank(111) - 1])


def test_with_groups_the_unit_is_the_group():
    sample().to_csv("d.csv", index=False)
    result = untracked(*FILE, "data.group=subject", "cv=holdout", "test.fraction=0.25")
    assert [bound(result, name)["n"] for name in ("finite_class", "cv_normal", "test_set")] == [3, 3, 3]
    assert "group" in bound(result, "conformal")["reason"]


def test_vc_dimension_counts_indicators_and_imputed_columns():
    frame = sample()[["a", "b", "y"]].assign(kind=list("pqr") * 40, y=[0, 1] * 60)
    frame.loc[3, "a"] = np.nan
    frame.to_csv("d.csv", index=False)
    svm = *FILE, "families=[svm]", "families.svm.grid.C=1"
    assert bound(untracked(*svm, "families.svm.estimator.kernel=linear"), "vc")["dimension"] == 2 + 1 + 3 + 1
    assert bound(untracked(*svm, "families.svm.estimator.kernel=poly"), "vc")["dimension"] == math.comb(6 + 3, 3)
    rbf = untracked(*svm)
    assert bound(rbf, "vc")["value"] is None and bound(rbf, "float64")["value"] is None
    assert bound(rbf, "margin")["kind"] == "diagnostic" and 0 < bound(rbf, "margin")["diameter"] <= 2


def test_surrogate_risks():
    X, y = load_breast_cancer(return_X_y=True)
    model = make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cg", tol=1e-10)).fit(X, y)
    expected = {
        "zero_one": 1 - model.score(X, y),
        "hinge": hinge_loss(y, model.decision_function(X)),
        "logistic": log_loss(y, model.predict_proba(X)) / np.log(2),
    }
    assert untracked(*CANCER, "families.logistic.grid.C=1")["surrogates"] == approx(expected)


@pytest.mark.parametrize("loss", ["zero_one", "auc_error"])
def test_candidates_that_cannot_be_told_from_the_winner(loss):
    result = untracked(*CANCER, "families.logistic.grid.C=[1e-5,0.9,1]", f"loss={loss}")
    assert sorted(each["tied_with_best"] for each in result["candidates"]) == [False, False, True]
    assert not result["candidates"][0]["tied_with_best"]
    assert result["bootstrap"]["low"] < result["best"]["cv_error"] < result["bootstrap"]["high"]


def test_holm_and_stability():
    assert inference.holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    assert inference.stability(np.array([[1, 0, 0], [1, 0, 0]])) == 1
    assert inference.stability(np.array([[1, 0], [0, 1]])) == -1


@pytest.mark.thorough
@pytest.mark.parametrize("case", [case for case in coverage.CASES if "LOO" not in case and "shuffles" not in case])
def test_a_small_coverage_study(case):
    trials = 20
    for (what, kind), mean in coverage.study(case, trials).items():
        if kind == "bias":
            assert mean < -0.05 if what == "`cv_error`" else abs(mean) < 0.02
        elif kind == "wrong":
            assert mean * trials > stats.binom.isf(0.01, trials, coverage.DELTA), what
        else:
            assert mean * trials <= stats.binom.isf(0.01, trials, coverage.DELTA), what


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("bounds.delta=1", "bounds.delta is 1, but it should be less than 1"),
        ("data=iris test.fraction=0.01", "too few to hold every class"),
        ("data.rows=12 cv@outer=kfold outer.folds=2", "Outer fold 0 trains on 6 rows, too few for cv=kfold"),
        ("cv=time cv@outer=kfold", "cv@outer=time"),
        ("test.fraction=0.999", "leaves 0 of 300 rows"),
    ],
)
def test_bad_input(overrides, words):
    assert words in refusal(*overrides.split())


def test_the_summary_leads_with_the_most_honest_estimate(cli):
    for overrides, words in [
        (["test.fraction=0.2", "cv@outer=holdout"], "60 test rows"),
        (["cv@outer=holdout"], "by nested cross-validation"),
        ([], "corrected for picking the best"),
        (["features=forward"], "no number yet"),
    ]:
        text = cli("tracking.enabled=false", "experiments=polynomial_degree", *overrides)
        assert words in next(line for line in text.splitlines() if line.startswith("Report"))


def test_levels_that_only_test_rows_hold_do_not_pick_the_families():
    frame = sample()[["a", "y"]].assign(kind=["u", "v"] * 60)
    frame.to_csv("d.csv", index=False)
    before = untracked(*FILE, "test.fraction=0.25")
    _, tested = next(ms.ShuffleSplit(1, test_size=0.25, random_state=0).split(frame))
    frame.loc[tested[:4], "kind"] = list("pqrs")
    frame.to_csv("d.csv", index=False)
    assert untracked(*FILE, "test.fraction=0.25")["candidates"] == before["candidates"]


def test_nested_auc_does_not_rank_one_familys_scores_among_anothers():
    options = "families=[logistic,knn]", "families.logistic.grid.C=1", "families.knn.grid.n_neighbors=25"
    coverage.noise(np.random.default_rng(0), 200, 2).to_csv("d.csv", index=False)
    nested = untracked(*FILE, *options, "loss=auc_error", "cv.folds=3", "cv@outer=kfold")["nested"]
    assert {fold["family"] for fold in nested["folds"]} == {"logistic", "knn"}
    assert nested["error"] == approx(np.mean([fold["error"] for fold in nested["folds"]]))


def test_ties_are_found_under_one_se_after_a_search():
    result = untracked(
        "experiments=forward_search", "families=[linear,ridge]", "families.ridge.grid.alpha=0.1", "rule=one_se"
    )
    assert sum(each["tied_with_best"] for each in result["candidates"]) == 1
