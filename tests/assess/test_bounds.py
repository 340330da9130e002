"""Every field of every bound, from the formulas in docs/estimates.md."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
import reference as ref
from helpers import bound
from pytest import approx
from samples import Sample, classes, logistics, numbers, ridges, run_on
from scipy import optimize, stats
from sklearn import model_selection as ms
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel

from selection import theory

DELTA = 0.1
AT_DELTA = f"bounds.delta={DELTA}"


def hoeffding_gap(n, ln_k, delta=DELTA):
    return math.sqrt((math.log(2 / delta) + ln_k) / (2 * n))


def vc_gap(m, dimension, subsets=1, delta=DELTA):
    labellings = subsets * sum(math.comb(m, size) for size in range(dimension + 1))
    return math.sqrt(2 * math.log(labellings) / m) + math.sqrt(math.log(1 / delta) / (2 * m))


def binomial_limit(losses, k):
    """The rate at which so few errors have the chance δ/k. On more rows, the errors are rounded up."""

    def at(n):
        wrong = math.ceil(losses.sum() * n / len(losses))
        return optimize.brentq(lambda rate: stats.binom.cdf(wrong, n, rate) - DELTA / k, 0, 1)

    return at


def kl_limit(error, n, k):
    budget = (1 + math.log(k / DELTA)) / n
    return optimize.brentq(lambda p: stats.entropy([error, 1 - error], [p, 1 - p]) - budget, error, 1 - 1e-15)


def assert_terms(entry, n, k):
    assert (entry["n"], entry["k"], entry["delta"]) == (n, k, DELTA)
    assert entry["ln_k"] == approx(math.log(k))


def assert_bound(entry, at, n, k, baseline, folds=1):
    """`at` gives the bound on any number of rows. A k-fold bound needs that many in each fold."""
    assert_terms(entry, n, k)
    assert entry["value"] == approx(at(n))
    assert entry["baseline"] == approx(baseline)
    assert entry["vacuous"] == (at(n) >= baseline)
    if at(n) < baseline or at(10**9) >= baseline:
        assert entry["rows_needed"] is None
    else:
        needed, spare = divmod(entry["rows_needed"], folds)
        assert at(needed) < baseline <= at(needed - 1) and not spare


@dataclass
class HoldOut:
    """A run of two candidates, with 30% of the rows for the test and 40% of the others held out."""

    sample: Sample
    loss: str
    more: str = ""

    def __post_init__(self):
        classifies = self.loss == "zero_one"
        self.family = logistics(0.01, 1) if classifies else ridges(100, 1)
        self.grid = [ref.logistic(0.01), ref.logistic(1)] if classifies else [ref.ridge(100), ref.ridge(1)]
        self.used, self.final = ref.split_off_test_rows(self.sample, 0.3)
        self.split = ref.hold_out(self.used, 0.4)

    def bound(self, name):
        splits = "cv=holdout cv.fraction=0.4 cv.stratify=false test.fraction=0.3 bootstrap=false"
        return bound(run_on(self.sample, self.family, splits, f"loss={self.loss}", AT_DELTA, self.more), name)

    @cached_property
    def winner(self):
        return ref.best_point(self.grid, self.used, self.split, loss=self.loss)

    @cached_property
    def tested(self):
        return ref.cross_validate(self.grid[self.winner.point], self.sample, self.final, self.loss)

    @property
    def baseline(self):
        return ref.baseline(self.used, self.split, self.loss)

    @property
    def test_baseline(self):
        return ref.baseline(self.sample, self.final, self.loss)

    def cap(self, targets):
        return {"zero_one": 1, "absolute_error": np.ptp(targets), "squared_error": np.ptp(targets) ** 2}[self.loss]


RUNS = {
    "few labels": HoldOut(classes(48, seed=0), "zero_one"),
    "many labels": HoldOut(classes(3000), "zero_one"),
    "grouped labels": HoldOut(classes(200, groups=40), "zero_one"),
    "few numbers": HoldOut(numbers(150), "squared_error"),
    "many numbers": HoldOut(numbers(3000), "absolute_error"),
    "grouped numbers": HoldOut(numbers(200, groups=40), "squared_error"),
}


def on_runs(*names):
    return pytest.mark.parametrize("run", [RUNS[name] for name in names], ids=names)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["finite_class", "binomial", "vc", "float64", "cv_normal", "test_set"])
def test_a_bound_that_is_vacuous_on_few_rows_is_useful_on_many(name):
    few, many = RUNS["few labels"].bound(name), RUNS["many labels"].bound(name)
    assert (few["vacuous"], many["vacuous"]) == (True, False)
    assert few["rows_needed"] > few["n"]


@on_runs(*RUNS)
def test_finite_class_adds_hoeffdings_gap_for_every_candidate(run):
    [(train, _)] = run.split
    entry, cap = run.bound("finite_class"), run.cap(run.used.y[train])
    losses, stretch = run.winner.scored.unit_terms(cap)
    top = cap * stretch
    assert_bound(entry, lambda n: losses.mean() + top * hoeffding_gap(n, math.log(2)), len(losses), 2, run.baseline)
    assert entry["kind"] == ("guarantee" if run.sample.groups is None else "approximate")
    gap = top * hoeffding_gap(len(losses), math.log(2))
    assert entry["gamma"] == approx(gap)
    unclipped_rows = run.loss == "zero_one" and run.sample.groups is None
    assert entry["trails_best_by"] == (approx(2 * gap) if unclipped_rows else None)


@on_runs("few labels", "many labels")
def test_binomial_is_the_exact_limit_for_every_candidate(run):
    losses = run.winner.scored.losses
    assert_bound(run.bound("binomial"), binomial_limit(losses, k=2), len(losses), 2, run.baseline)


@on_runs(*RUNS)
def test_cv_normal_adds_a_normal_quantile_of_the_standard_error(run):
    scored = run.winner.scored
    units = len(set(scored.unit))
    spread = stats.norm.ppf(1 - DELTA / 2) * scored.jackknife_se(scored.losses) * units**0.5
    assert_bound(run.bound("cv_normal"), lambda n: scored.error + spread / n**0.5, units, 2, run.baseline)


@on_runs("few labels", "many labels")
def test_a_classifiers_test_set_bound_is_binomial_for_one_model(run):
    losses = run.tested.losses
    assert_bound(run.bound("test_set"), binomial_limit(losses, k=1), len(losses), 1, run.test_baseline)


@on_runs("grouped labels", "few numbers", "many numbers", "grouped numbers")
def test_the_test_set_bound_of_numbers_or_groups_is_the_betting_bound(run):
    entry, cap = run.bound("test_set"), run.cap(run.used.y)
    assert_terms(entry, len(set(run.tested.unit)), 1)
    assert entry["value"] == approx(betting_on(run.tested, cap), rel=1e-3)
    assert entry["baseline"] == approx(run.test_baseline)
    assert entry["vacuous"] == (entry["value"] >= run.test_baseline)


def betting_on(tested, cap):
    """Units in the order of their first rows, and then shuffled by the seed."""
    terms, stretch = replace(tested, unit=pd.factorize(tested.unit)[0]).unit_terms(cap)
    return min(ref.betting_limit(np.random.default_rng(0).permutation(terms), cap * stretch, DELTA), cap)


def test_the_rows_that_a_betting_bound_needs_would_about_bring_it_to_the_baseline():
    run = RUNS["few numbers"]
    entry, random = run.bound("test_set"), np.random.default_rng(0)
    more = [random.choice(run.tested.losses, entry["rows_needed"]) for _ in range(30)]
    values = [theory.betting_bound(losses, run.cap(run.used.y), DELTA) for losses in more]
    assert entry["vacuous"] and np.median(values) == approx(entry["baseline"], rel=0.1)


def test_a_declared_cap_clips_each_row_and_the_baseline_too():
    run = replace(RUNS["grouped numbers"], more="bounds.loss_cap=1.5")
    held_out, stretch = run.winner.scored.unit_terms(1.5)
    assert run.winner.scored.losses.max() > 1.5 and run.tested.losses.max() > 1.5
    gap = 1.5 * stretch * hoeffding_gap(len(held_out), math.log(2))
    assert run.bound("finite_class")["value"] == approx(held_out.mean() + gap)
    assert run.bound("test_set")["value"] == approx(betting_on(run.tested, 1.5), rel=1e-3)
    for name, sample, split in (("finite_class", run.used, run.split), ("test_set", run.sample, run.final)):
        constant = ref.cross_validate(ref.best_constant(run.loss), sample, split)
        assert run.bound(name)["baseline"] == approx(np.minimum(constant.losses, 1.5).mean())


@pytest.mark.parametrize(
    ("run", "vacuous"),
    [(RUNS["few numbers"], False), (HoldOut(numbers(150, weights=(0,) * 20), "squared_error"), True)],
    ids=["signal", "noise"],
)
def test_conformal_is_the_first_residual_likely_to_cover_nine_rows_in_ten(run, vacuous):
    entry, y = run.bound("conformal"), run.tested.y
    rank = next(r for r in range(1, len(y) + 1) if stats.beta.cdf(0.9, r, len(y) + 1 - r) <= DELTA)
    value, constant = (np.sort(np.abs(y - guess))[rank - 1] for guess in (run.tested.predicted, run.used.y.mean()))
    assert_terms(entry, len(y), 1)
    assert (entry["rank"], entry["value"]) == (rank, approx(value))
    assert entry["vacuous"] == (value >= constant) == vacuous


@pytest.mark.parametrize("name", ["binomial", "vc", "float64"])
def test_a_bound_that_counts_rows_has_no_number_with_groups(name):
    entry = RUNS["grouped labels"].bound(name)
    assert [entry[key] for key in ("value", "n", "k", "ln_k", "vacuous", "rows_needed")] == [None] * 6


def assert_training_bound(entry, gap, error, sample, k=1):
    minority = 1 - np.bincount(sample.y).max() / len(sample)
    assert_bound(entry, lambda m: error + gap(m), len(sample), k, minority)
    assert (entry["training_error"], entry["gamma"]) == approx((error, gap(len(sample))))


@on_runs("few labels", "many labels")
def test_vc_and_float64_add_a_linear_classifiers_gap_to_its_training_error(run):
    vc, float64 = run.bound("vc"), run.bound("float64")
    error = ref.training_error(run.grid[run.winner.point], run.used, "zero_one")
    assert (vc["dimension"], float64["parameters"]) == (4 + 1, 4 + 1)
    assert_training_bound(vc, lambda m: vc_gap(m, 5), error, run.used)
    assert_training_bound(float64, lambda m: hoeffding_gap(m, math.log(2 ** (64 * 5))), error, run.used)


def test_vc_and_float64_pay_for_the_choice_of_family_size_and_subset():
    families = "families=[logistic,svm] families.logistic.grid.C=1 families.svm.grid.C=1e-3"
    search = "families.svm.estimator.kernel=linear features=forward features.max_features=3"
    result = run_on(classes(), families, search, "cv.folds=3 loss=auc_error rule=one_se", AT_DELTA)
    features, choices = result["best"]["features"], 2 * 3
    size, subsets = len(features) + 1, math.comb(4, len(features))
    error = ref.training_error(ref.logistic(1), classes(), "zero_one", features)
    gaps = {
        "vc": lambda m: vc_gap(m, size, subsets, DELTA / choices),
        "float64": lambda m: hoeffding_gap(m, math.log(subsets * 2 ** (64 * size)), DELTA / choices),
    }
    for name, gap in gaps.items():
        assert_training_bound(bound(result, name), gap, error, classes(), k=subsets * choices)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "model"),
    [
        (logistics(1), ref.logistic(1)),
        ("families=[svm] families.svm.grid.C=1 families.svm.estimator.kernel=linear", ref.svm("linear")),
    ],
    ids=["logistic", "svm"],
)
def test_float64_counts_every_parameter_of_a_model_of_many_classes(family, model):
    sample = classes(shares=(0.2, 0.4, 0.7))
    fitted = model.fit(sample.X, sample.y)
    entry = bound(run_on(sample, family, "cv=holdout"), "float64")
    assert entry["parameters"] == fitted.coef_.size + fitted.intercept_.size


@pytest.mark.slow
def test_a_count_too_large_for_json_is_given_by_its_logarithm():
    sample = numbers(100, weights=(1,) * 54)
    entry = bound(run_on(sample, ridges(1), "cv=holdout features=forward"), "finite_class")
    assert (entry["k"], entry["ln_k"]) == (None, approx(math.log(2**54 - 1)))


@pytest.mark.parametrize(
    ("sample", "loss", "family", "model"),
    [
        (classes(602), "zero_one", logistics(1, 1e-6), ref.logistic(1)),
        (classes(shares=(0.2, 0.5)), "brier", logistics(1, 1e-6), ref.logistic(1)),
        (numbers(200, groups=42), "squared_error", ridges(1, 1e6), ref.ridge(1)),
    ],
    ids=["labels", "three classes", "grouped numbers"],
)
def test_kfold_inverts_the_kl_divergence_on_the_smallest_fold(sample, loss, family, model):
    result = run_on(sample, family, f"loss={loss} cv.folds=4 cv.stratify=false", AT_DELTA)
    splits, cap = ref.k_fold(sample, 4), {"zero_one": 1, "brier": 2, "squared_error": np.ptp(sample.y) ** 2}[loss]
    folds = [ref.cross_validate(model, sample, [split], loss).unit_terms(cap) for split in splits]
    folds, stretches = zip(*folds, strict=True)
    cap *= max(stretches)
    error, smallest = np.mean([losses.mean() for losses in folds]) / cap, min(map(len, folds))
    baseline = ref.baseline(sample, splits, loss)
    assert_bound(bound(result, "kfold"), lambda n: cap * kl_limit(error, n, 2), smallest, 2, baseline, folds=4)


def test_repeats_add_no_rows_to_a_bound():
    sample = numbers()
    result = run_on(sample, ridges(1), "cv.folds=4 cv.repeats=3", AT_DELTA)
    splits = list(ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0).split(sample.X))
    scored, baseline = ref.cross_validate(ref.ridge(1), sample, splits), ref.baseline(sample, splits)
    cap, spread = np.ptp(sample.y) ** 2, stats.norm.ppf(1 - DELTA) * scored.unit_losses().std(ddof=1)
    assert_bound(bound(result, "kfold"), lambda n: cap * kl_limit(scored.error / cap, n, 1), 15, 1, baseline, folds=4)
    assert_bound(bound(result, "cv_normal"), lambda n: scored.error + spread / n**0.5, 62, 1, baseline)


def enclosing_diameter(gram):
    """The smallest ball's squared radius is the largest variance of any weighting of the points."""
    own, rows = gram.diagonal(), len(gram)
    found = optimize.minimize(
        lambda weights: weights @ gram @ weights - weights @ own,
        np.full(rows, 1 / rows),
        jac=lambda weights: 2 * gram @ weights - own,
        bounds=[(0, 1)] * rows,
        constraints=optimize.LinearConstraint(np.ones(rows), 1, 1),
        method="SLSQP",
        tol=1e-12,
    )
    return 2 * math.sqrt(-found.fun)


@pytest.mark.parametrize(("kernel", "C", "vacuous"), [("linear", 1, False), ("rbf", 100, True)])
def test_margin_bounds_the_dimension_by_the_enclosing_ball(kernel, C, vacuous):
    sample = classes(50)
    family = f"families=[svm] families.svm.grid.C={C} families.svm.estimator.kernel={kernel}"
    entry = bound(run_on(sample, family, "cv=holdout"), "margin")
    X = stats.zscore(sample.X)
    model = ref.svm(kernel, C).fit(X, sample.y)
    dual = model.dual_coef_[0]
    gram, inputs = (linear_kernel(X), 4) if kernel == "linear" else (rbf_kernel(X, gamma=1 / 4), math.inf)
    margin = (dual @ gram[np.ix_(model.support_, model.support_)] @ dual) ** -0.5
    diameter = enclosing_diameter(gram)
    assert entry["margin"] == approx(margin)
    assert diameter * (1 - 1e-6) <= entry["diameter"] <= diameter * 1.002
    assert entry["value"] == min(math.ceil(entry["diameter"] ** 2 / (4 * margin**2)), inputs) + 1
    assert entry["support_fraction"] == approx(len(model.support_) / 50)
    assert (entry["n"], entry["delta"], entry["k"]) == (50, None, None)
    assert entry["vacuous"] == (entry["value"] >= 50) == vacuous
