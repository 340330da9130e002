"""The interval beside each estimate: its formula, its weighting, and how often it misses."""

import numpy as np
import pandas as pd
import pytest
import reference as ref
from helpers import bound, untracked
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from samples import Sample, classes, logistics, numbers, ridges, run_on
from scipy import stats
from sklearn.model_selection import LeaveOneGroupOut, TimeSeriesSplit

from benchmarks import intervals
from selection.assess.stats import inference


def ends(part):
    return part["low"], part["high"]


def test_a_test_error_rate_has_clopper_and_pearsons_interval():
    test = run_on(classes(), logistics(1), "cv.folds=3 test.fraction=0.3")["test"]
    exact = stats.binomtest(round(test["error"] * test["rows"]), test["rows"]).proportion_ci(method="exact")
    assert ends(test) == approx(tuple(exact))


def test_a_cross_validated_error_rate_counts_as_fewer_trials():
    sample = classes()
    part = run_on(sample, logistics(1), "cv.folds=5 cv.stratify=false")["bootstrap"]
    scored = ref.cross_validate(ref.logistic(1), sample, ref.k_fold(sample, 5), "zero_one")
    p, se = scored.error, scored.corrected_se(scored.losses) * stats.t.ppf(0.975, 89) / stats.norm.ppf(0.975)
    n = p * (1 - p) / se**2
    assert ends(part) == approx(
        (stats.beta.ppf(0.025, n * p, n - n * p + 1), stats.beta.isf(0.025, n * p + 1, n - n * p))
    )


@pytest.mark.parametrize("loss", ["zero_one", "balanced_error", "auc_error", "brier"])
def test_with_no_errors_seen_the_interval_still_has_room(loss):
    y = np.arange(60) % 2
    sample = Sample((np.random.default_rng(0).normal(size=(60, 1)) + 50 * y[:, None]).round(6), y)
    knn = "families=[knn] families.knn.grid.n_neighbors=3 cv.folds=3 cv@outer=kfold outer.folds=3 test.fraction=0.25"
    result = run_on(sample, knn, f"loss={loss}")
    for kind, rows in (("bootstrap", 45), ("nested", 45), ("test", 15)):
        assert result[kind]["error"] == result[kind]["low"] == 0
        assert 1 - 0.025 ** (1 / rows) <= result[kind]["high"] * (1 + 1e-9) < 0.3


def unequal_groups():
    """Two large groups whose rows are hard, among many small ones whose rows are easy."""
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), [150, 120] + [4] * 28)
    x = random.normal(size=(len(groups), 1))
    return Sample(x.round(6), (x[:, 0] + random.normal(0, np.where(groups < 2, 3, 0.5))).round(6), groups)


UNEQUAL = unequal_groups()


@pytest.mark.parametrize(
    ("cv", "splits", "per"),
    [
        ("cv=group", list(LeaveOneGroupOut().split(UNEQUAL.X, groups=UNEQUAL.groups)), "group"),
        ("cv.folds=3", ref.k_fold(UNEQUAL, 3), "row"),
    ],
)
def test_an_interval_and_a_bound_weight_rows_as_the_error_does(cli, cv, splits, per):
    result, scored = run_on(UNEQUAL, ridges(1), cv), ref.cross_validate(ref.ridge(1), UNEQUAL, splits)
    assert result["estimate"]["error"] == result["best"]["cv_error"] == approx(scored.fold_errors.mean())
    assert ends(result["estimate"]) == approx(scored.interval(scored.error, 0.05))
    normal = scored.error + stats.norm.ppf(0.95) * scored.jackknife_se(scored.losses)
    assert bound(result, "cv_normal")["value"] == approx(normal)
    assert (result["estimate"]["per"], result["cv"]["per"], result["data"]["groups"]) == (per, per, 30)
    assert f", per {per}" in cli(*UNEQUAL.write(), *ridges(1).split(), cv, "tracking.enabled=false").splitlines()[1]


@pytest.mark.parametrize("seed", range(3))
def test_with_unequal_groups_no_upper_bound_lies_below_its_error(seed):
    result = run_on(UNEQUAL, ridges(1), f"cv=holdout cv.fraction=0.5 test.fraction=0.4 seed={seed}")
    assert bound(result, "test_set")["value"] > result["test"]["error"]
    assert min(bound(result, name)["value"] for name in ("finite_class", "cv_normal")) > result["best"]["cv_error"]


def test_one_splits_standard_error_is_over_its_groups():
    scored = ref.cross_validate(ref.ridge(1), UNEQUAL, ref.hold_out(UNEQUAL, 0.3))
    assert run_on(UNEQUAL, ridges(1), "cv=holdout")["best"]["se"] == approx(scored.jackknife_se(scored.losses))


def test_in_time_order_the_blocks_are_the_independent_units():
    rows = intervals.autoregressive(np.random.default_rng(0), 300).round(6)
    sample = Sample(rows.drop(columns="y").to_numpy(), rows["y"].to_numpy())
    scored = ref.cross_validate(ref.ridge(1), sample, list(TimeSeriesSplit(5).split(sample.X)))
    se = stats.sem(scored.fold_errors) * 1.5 * stats.t.ppf(0.975, 4) / stats.norm.ppf(0.975)
    freedom = 2 * (scored.error / se) ** 2
    expected = scored.error * freedom / stats.chi2.ppf([0.975, 0.025], freedom)
    assert ends(run_on(sample, ridges(1), "cv=time")["estimate"]) == approx(tuple(expected))


@pytest.mark.parametrize("rows", [20, 200, 900])
def test_the_allowance_for_the_folds_overlap_falls_with_the_rows(rows):
    sample = numbers(rows)
    scored = ref.cross_validate(ref.ridge(1), sample, ref.k_fold(sample, 5))
    assert ends(run_on(sample, ridges(1), "cv.folds=5")["estimate"]) == approx(scored.interval(scored.error, 0.05))


def test_repeats_of_the_folds_add_no_rows():
    once, often = (run_on(numbers(), ridges(1), f"cv.folds=4 cv.repeats={count}")["estimate"] for count in (1, 10))
    assert often["high"] / often["low"] == approx(once["high"] / once["low"], rel=0.25)


def test_one_group_gives_no_interval_and_says_so():
    pd.DataFrame({"x": range(30), "y": np.sin(np.arange(30)), "g": np.arange(30) // 10}).to_csv("d.csv", index=False)
    result = untracked("data.path=d.csv", "data.target=y", "data.group=g", "cv=group", "test.fraction=0.3")
    assert ends(result["estimate"]) == (None, None)
    assert "no_interval" in [caution["name"] for caution in result["cautions"]]


@given(value=st.floats(0, 1), size=st.floats(1e-3, 1e9), delta=st.floats(1e-6, 0.999))
def test_an_estimate_lies_inside_its_interval(value, size, delta):
    for low, high in inference.share_interval(value, size, delta), inference.amount_interval(value, size, delta):
        assert 0 <= low <= value <= high < np.inf


@pytest.mark.thorough
@pytest.mark.parametrize("name", intervals.REGIMES)
def test_a_small_study_of_each_regime(name):
    trials = 8
    shares = intervals.shares(intervals.trials_of(name, trials))
    misses = shares["unwarned" if intervals.REGIMES[name].caution_excuses else "missed"]
    assert misses.max() * trials <= stats.binom.isf(0.01, trials, 0.08)
