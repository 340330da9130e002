import itertools
import math

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats
from sklearn.svm import SVC

from selection import Forward, SelectionError, theory
from selection.assess.bounds.training import svm_margin

LOSSES = np.array([0, 0.1, 0.05, 0.25])
SD = np.tile(LOSSES, 25).std(ddof=1)


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        (theory.finite_class_gap, (1000, 10), 0.0547333),
        (theory.finite_class_gap, (171, 100), 0.155729),
        (theory.binomial_bound, (0, 100), 0.0295130),
        (theory.binomial_bound, (4, 171), 0.0527267),
        (theory.binomial_bound, (4, 171, 20), 0.0770892),
        (theory.binomial_bound, (4, 171, 174436), 0.137101),
        (theory.kfold_bound, (0.03, 100), 0.104350),
        (theory.kfold_bound, (0.03, 100, 20), 0.139315),
        (theory.vc_gap, (1000, 3), 0.233287),
        (theory.vc_gap, (398, 31), 0.792479),
        (theory.vc_gap, (100000, 31), 0.0785434),
        (theory.vc_gap, (398, 4, 0.05, math.comb(30, 3)), 0.443563),
        (theory.vc_gap, (10000, 6, 0.05, math.comb(1000, 5)), 0.137477),
        (theory.growth_function, (10, 3), 176),
        (theory.float64_gap, (10000, 3), 0.0826962),
        (theory.float64_gap, (398, 31), 1.316160),
        (theory.normal_bound, (0.1, SD, 100), 0.115464),
        (theory.normal_bound, (0.1, SD, 100, 10), 0.124216),
        (theory.empirical_bernstein_bound, (np.tile(LOSSES, 25),), 0.212479),
        (theory.empirical_bernstein_bound, (np.tile(LOSSES, 250),), 0.116655),
        (theory.conformal_rank, (100,), 96),
        (theory.conformal_rank, (1000,), 916),
        (theory.conformal_rank, (29,), 29),
        (theory.worst_case_rows, (0.01, 3), 93.75),
        (theory.polynomial_dimension, (2, 3), 10),
    ],
)
def test_reference_values(function, arguments, expected):
    assert function(*arguments) == approx(expected, rel=5e-6)


@pytest.mark.parametrize(
    ("gamma", "size", "rows"),
    [
        (0.05, {"k": 10}, 1199),
        (0.01, {"k": 100}, 41471),
        (0.05, {"parameters": 3}, 27355),
        (0.05, {"vc": 3}, 32572),
        (0.05, {"vc": 31}, 276030),
    ],
)
def test_planning_in_both_directions(gamma, size, rows):
    assert theory.rows_needed(gamma, **size) == rows
    assert theory.accuracy_from_rows(rows, **size) <= gamma < theory.accuracy_from_rows(rows - 1, **size)


@given(seed=st.integers(0, 1000), rows=st.sampled_from([2, 10, 200]), skew=st.sampled_from([1, 8]))
def test_the_betting_bound_equals_a_gambler_who_plays_row_by_row(seed, rows, skew):
    losses = 3 * np.random.default_rng(seed).random(rows) ** skew
    expected = max(reference.betting_limit(losses, 2, 0.1), np.minimum(losses, 2).mean())
    assert theory.betting_bound(losses, 2, 0.1) == approx(expected, abs=3e-5)


def test_too_few_rows_have_no_conformal_rank():
    assert theory.conformal_rank(28) is None


def test_a_search_counts_every_reachable_subset():
    assert Forward(5).contenders(Forward(5).space(30, None)) == 174_436
    assert Forward().contenders(Forward().space(3000, None)) == 2**3000 - 1


def test_bounds_stay_finite_for_any_number_of_candidates():
    k = 2**3000
    rate = theory.binomial_bound(10, 20_000, k)
    assert np.logaddexp.reduce(stats.binom.logpmf(range(11), 20_000, rate)) == approx(math.log(0.05) - math.log(k))
    assert rate < theory.kfold_bound(10 / 20_000, 20_000, k) < theory.finite_class_gap(20_000, k) < 1
    assert 60 < theory.normal_bound(0, 1, 1, k) < 65


@given(rows=st.integers(1, 300), dimension=st.integers(1, 40))
def test_vc_gap_uses_the_exact_growth_function(rows, dimension):
    expected = math.sqrt(2 * math.log(theory.growth_function(rows, dimension)) / rows) + math.sqrt(
        math.log(20) / 2 / rows
    )
    assert theory.vc_gap(rows, dimension) == approx(expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.finite_class_gap(10, delta=1),
        lambda: theory.binomial_bound(11, 10),
        lambda: theory.rows_needed(0.1, k=2, vc=3),
        lambda: theory.rows_needed(0, k=2),
        lambda: theory.worst_case_rows(0.1, 3),
        lambda: theory.worst_case_rows(0.01, 3, delta=0.05),
        lambda: theory.shatter(np.zeros((13, 2))),
        lambda: theory.shatter([[0, 1], [2]]),
    ],
)
def test_arguments_outside_a_theorems_range_are_refused(call):
    with pytest.raises(SelectionError):
        call()


def test_three_points_in_the_plane():
    assert theory.shatter([[0, 0], [1, 0], [0, 1]]) == theory.Shattering(8, 8, None)
    on_a_line = [[0, 0], [1, 1], [2, 2]]
    assert theory.shatter(on_a_line) == theory.Shattering(6, 8, (1, -1, 1))
    assert theory.shatter(on_a_line, degree=2).shattered
    assert theory.shatter([[0, 0], [1, 1], [0, 1], [1, 0]]).witness == (1, 1, -1, -1)
    assert not theory.shatter([[1, 2], [1, 2]], degree=3).shattered


@given(seed=st.integers(0, 1000), inputs=st.integers(1, 4), scale=st.sampled_from([1e-6, 1, 1e6]))
def test_linear_classifiers_shatter_n_plus_one_points_and_no_more(seed, inputs, scale):
    points = scale * np.random.default_rng(seed).normal(size=(inputs + 2, inputs))
    assert theory.shatter(points[:-1]).shattered
    # Cover's count for points in general position leaves out one labelling and its mirror image.
    assert theory.shatter(points).realised == 2 ** len(points) - 2


def test_the_margin_bound_needs_the_diameter():
    simplex = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
    labellings = [y for y in itertools.product((0, 1), repeat=4) if 0 < sum(y) < 4]
    found = [svm_margin(SVC(kernel="linear", C=1e6, tol=1e-9).fit(simplex, y), simplex) for y in labellings]
    margin = min(each["margin"] for each in found)
    assert margin == approx(0.57735, abs=1e-5) and found[0]["diameter"] == approx(2, rel=2e-3)
    assert theory.margin_dimension(2, margin, 3) == 4
    assert theory.margin_dimension(1, margin, 3) == 2  # with the radius: false, as 4 points are shattered


@given(st.lists(st.floats(-1e3, 1e3), min_size=1))
def test_surrogates_lie_above_the_zero_one_loss(margins):
    losses = theory.surrogate_losses(margins)
    assert (losses["hinge"] >= losses["zero_one"]).all() and (losses["logistic"] >= losses["zero_one"]).all()


@pytest.mark.parametrize(
    ("arguments", "key", "expected"),
    [
        ("rows gamma=0.05 k=10", "rows", 1199),
        ("--gamma 0.05 --vc 3", "rows", 32572),
        ("gamma rows=1e4 parameters=3", "gamma", 0.0826962),
        ("lower epsilon=0.01 vc=3", "rows", 93.75),
        ("finite_class rows=171 k=100", "gap", 0.155729),
        ("binomial errors=4 rows=171", "bound", 0.0527267),
        ("kfold cv_error=0.03 rows=100", "bound", 0.104350),
        ("vc rows=1000 vc=3", "gap", 0.233287),
        ("float64 rows=398 parameters=31", "gap", 1.316160),
        (f"cv_normal cv_error=0.1 sd={SD} rows=100", "bound", 0.115464),
        (f"test_set losses={str(LOSSES.tolist() * 25).replace(' ', '')}", "bound", 0.212479),
        ("betting losses=[1,1,1] cap=1", "bound", 1),
        ("conformal rows=100", "rank", 96),
        ("margin diameter=2 margin=0.25", "vc", 17),
        ("shatter points=[[0],[1],[2]]", "witness", [1, -1, 1]),
    ],
)
def test_the_calculator(cli, arguments, key, expected):
    assert cli.json("bounds", *arguments.split())[key] == approx(expected, rel=5e-6)


def test_the_calculator_names_what_is_wrong(cli):
    assert "between 0 and 1" in cli.fails("bounds", "rows", "gamma=0.1", "k=3", "delta=2")
    assert "needs errors, rows" in cli.fails("bounds", "binomial", "rows=5")
    assert "Did you mean 'binomial'" in cli.fails("bounds", "binomal")
