"""Which candidates a paired test with Holm's correction cannot tell from the winner."""

import numpy as np
import pytest
import reference as ref
from pytest import approx
from samples import classes, grid, numbers, ridges, run_on
from scipy import stats

ALPHAS = 80, 50, 0.1


def tied(result):
    return {place for place, each in enumerate(result["candidates"]) if each["tied_with_best"]}


def winner_and_rivals(models, sample, splits, loss):
    scored = [ref.cross_validate(model, sample, splits, loss) for model in models]
    rivals = dict(enumerate(scored))
    return rivals.pop(ref.first_best(scored)), rivals


def above(delta, rivals, p_values):
    return {place for place, p in zip(rivals, p_values, strict=True) if p > delta}


def test_the_reference_correction_multiplies_by_the_tests_left_and_never_falls():
    assert ref.holm([0.04, 0.01, 0.6, 0.03, 0.7]) == approx([0.12, 0.05, 1, 0.12, 1])


@pytest.mark.parametrize(
    "sample", [numbers(), pytest.param(numbers(120, groups=30), marks=pytest.mark.slow)], ids=["rows", "groups"]
)
def test_a_tie_ends_where_delta_passes_holms_p_of_a_corrected_t_test(sample):
    models = [ref.ridge(alpha) for alpha in ALPHAS]
    winner, rivals = winner_and_rivals(models, sample, ref.k_fold(sample, 4), "squared_error")
    adjusted = ref.holm([winner.paired_p(each) for each in rivals.values()])
    edge = adjusted.min()  # Holm's correction has multiplied it by the number of rivals
    assert edge < 0.99
    for delta in (0.999 * edge, 1.001 * edge):
        result = run_on(sample, ridges(*ALPHAS), f"cv.folds=4 bounds.delta={delta:.12f}")
        assert tied(result) == above(delta, rivals, adjusted)
        assert (len(tied(result)) == len(rivals)) == (delta < edge)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ref.POOLED)
def test_a_pooled_loss_is_tested_by_the_spread_of_resampled_differences(loss):
    sample, counts, delta = classes(120, seed=2), (88, 40, 25, 15, 9, 5, 3, 1), 0.2
    result = run_on(sample, grid("knn", "n_neighbors", counts), f"cv.folds=4 loss={loss} bounds.delta={delta}")
    models = [ref.knn_classifier(count) for count in counts]
    winner, rivals = winner_and_rivals(models, sample, ref.k_fold(sample, 4, stratified=True), loss)
    drawn = winner.resamples(4000)
    own = winner.weighted_errors(drawn)
    spreads = [
        max(np.std(each.weighted_errors(drawn) - own), stats.sem(each.fold_errors - winner.fold_errors))
        for each in rivals.values()
    ]
    z = np.array([each.error - winner.error for each in rivals.values()]) / spreads / np.sqrt(1 + 4 / 3)
    # A spread from 250 resamples is right to within about 14%.
    least_p, most_p = 2 * stats.norm.sf(z * 1.14), 2 * stats.norm.sf(z / 1.14)
    surely, possibly = above(delta, rivals, ref.holm(least_p)), above(delta, rivals, ref.holm(most_p))
    reach = result["bootstrap"]["error"]
    assert {place for place in surely if rivals[place].error <= reach} <= tied(result) <= possibly
    assert set() < tied(result) < set(rivals)
