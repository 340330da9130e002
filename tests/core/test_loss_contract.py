"""What every registered loss declares is true."""

import numpy as np
import pytest
from helpers import untracked
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss

ROWS = 21
SEEDS = st.integers(0, 1000)
ROW_LOSSES = [name for name, loss in LOSSES.items() if issubclass(loss, RowLoss)]
each_loss = pytest.mark.parametrize("name", LOSSES)


def targets(name, random):
    """The loss, skewed targets for it, and their number of classes."""
    loss = LOSSES[name]()
    if not loss.classifies():
        return loss, random.lognormal(size=ROWS), 0
    classes = int(random.integers(2, 4))
    codes = np.r_[np.arange(classes), np.arange(classes), random.binomial(classes - 1, 0.25, ROWS - 2 * classes)]
    return loss, random.permutation(codes), classes


def guesses(loss, classes, random, count):
    output = loss.output(classes)
    if output == "probability":
        return random.dirichlet(np.full(classes, 0.5), count)
    return random.integers(classes, size=count) if output == "label" else random.lognormal(size=count)


@each_loss
@given(seed=SEEDS)
def test_no_constant_beats_the_best_one(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    best = loss.constant_error(y, np.arange(ROWS), np.arange(ROWS), classes)
    errors = [loss.error(y, np.array([guess] * ROWS)) for guess in guesses(loss, classes, random, 40)]
    assert best <= min(errors) + 1e-12
    if not isinstance(loss, RowLoss):  # a mean over rows names its constant, so only here could it be too low
        assert best == approx(min(errors))


@each_loss
@given(seed=SEEDS)
def test_the_truth_has_no_error_and_guesses_have_some(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    truth = np.eye(classes)[y] if loss.output(classes) == "probability" else y.astype(float)
    assert loss.error(y, truth) == approx(0, abs=1e-12)
    assert loss.error(y, guesses(loss, classes, random, ROWS)) > 0


@each_loss
@given(seed=SEEDS)
def test_a_weight_counts_as_repeated_rows_for_each_candidate(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    candidates = np.array([guesses(loss, classes, random, ROWS) for _ in range(3)])
    weights = random.integers(1, 4, size=(2, ROWS))
    expected = [[loss.error(y.repeat(row), each.repeat(row, axis=0)) for each in candidates] for row in weights]
    assert loss.weighted(y, candidates, weights.astype(float)) == approx(np.array(expected))


@each_loss
@given(seed=SEEDS)
def test_a_units_count_is_the_weight_of_its_rows(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    candidates = np.array([guesses(loss, classes, random, 4)[random.integers(4, size=ROWS)] for _ in range(3)])
    counts, units = random.integers(1, 4, size=(2, 5)), random.integers(5, size=ROWS)
    expected = [
        [loss.error(y.repeat(row), each.repeat(row, axis=0)) for each in candidates] for row in counts[:, units]
    ]
    assert loss.resampled(y, candidates, counts.astype(float), units) == approx(np.array(expected))


@pytest.mark.parametrize("name", ROW_LOSSES)
@given(seed=SEEDS)
def test_a_rows_loss_lies_between_0_and_the_ceiling(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    losses = loss.per_row(y, np.array([guesses(loss, classes, random, ROWS) for _ in range(20)]))
    assert losses.min() >= 0 and losses.max() <= (loss.ceiling(classes) or np.inf)


@pytest.mark.parametrize("name", ROW_LOSSES)
@given(seed=SEEDS)
def test_the_constant_without_each_row_equals_a_loop(name, seed):
    loss, y, classes = targets(name, np.random.default_rng(seed))
    if loss.needs == "label":  # between even classes it may depart from the loop
        y = np.r_[y, np.zeros(ROWS, int)]
    expected = [loss.best_constant(np.delete(y, row), classes) for row in range(len(y))]
    assert loss.constants_without_each(y, classes) == approx(np.array(expected))
    weights = np.random.default_rng(seed).uniform(1, 1.5, len(y))
    expected = [loss.best_constant(np.delete(y, row), classes, np.delete(weights, row)) for row in range(len(y))]
    assert loss.constants_without_each(y, classes, weights) == approx(np.array(expected))


@each_loss
@given(seed=SEEDS)
def test_the_best_constant_counts_a_weight_as_repeated_rows(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    weights = random.integers(1, 6, ROWS)
    once, repeated = np.arange(ROWS), np.arange(ROWS).repeat(weights)
    expected = loss.constant_error(y, repeated, repeated, classes)
    assert loss.constant_error(y, once, once, classes, weights.astype(float)) == approx(expected)


@each_loss
@given(seed=SEEDS)
def test_a_share_is_at_most_1(name, seed):
    loss, y, classes = targets(name, random := np.random.default_rng(seed))
    assert not loss.is_share or loss.error(y, guesses(loss, classes, random, ROWS)) <= 1
    assert loss.sturdier is None or LOSSES[loss.sturdier]().classifies() == loss.classifies()


@each_loss
def test_a_run_takes_it_and_its_winner_beats_the_baseline(name):
    classifies = LOSSES[name]().classifies()
    problem = ["data=iris", "families=[logistic]"] if classifies else ["data=diabetes", "families=[ridge]"]
    result = untracked(*problem, f"loss={name}", "cv.folds=3", "test.fraction=0.2")
    assert result["loss"] == name
    assert result["best"]["cv_error"] < result["baseline"]["cv_error"]
    assert all(result[kind]["low"] <= result[kind]["error"] < result[kind]["high"] for kind in ("test", "bootstrap"))
    assert result["test"]["error"] < result["test"]["baseline_error"]
