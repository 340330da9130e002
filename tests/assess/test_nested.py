"""Every number of nested CV, against a search that is run by hand in each outer fold."""

from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pytest
import reference as ref
from pytest import approx
from samples import classes, logistics, numbers, ridges, run_on
from scipy import stats

ALPHAS = 30, 0.1
RIDGES = [ref.ridge(alpha) for alpha in ALPHAS]
PLAIN, GROUPED = numbers(weights=(0.35, 0, 1.5, 0.3), seed=2), numbers(90, groups=18)
by_rows_and_groups = pytest.mark.parametrize(
    "sample", [PLAIN, pytest.param(GROUPED, marks=pytest.mark.slow)], ids=["rows", "groups"]
)


def nested_run(sample):
    search = "features=forward features.max_features=2 cv.folds=2"
    return run_on(sample, ridges(*ALPHAS), search, "cv@outer=kfold outer.folds=5 bounds.delta=0.1")


@cache
def by_hand(sample):
    """Each outer fold's winner, and their predictions of the rows that they never saw."""
    winners = []

    def search(rows):
        winners.append(ref.best_step(ref.greedy_path(RIDGES, rows, ref.k_fold(rows, 2), start=[], moves=2)))
        return RIDGES[winners[-1].point], winners[-1].features

    return winners, ref.cross_validate_choice(search, sample, ref.k_fold(sample, 5))


@by_rows_and_groups
def test_each_outer_fold_has_its_own_winner_inner_error_and_error(sample):
    folds, (winners, scored) = nested_run(sample)["nested"]["folds"], by_hand(sample)
    assert [fold["features"] for fold in folds] == [each.features for each in winners]
    assert [fold["params"]["alpha"] for fold in folds] == [ALPHAS[each.point] for each in winners]
    assert [fold["inner_error"] for fold in folds] == approx([each.scored.error for each in winners])
    assert [fold["error"] for fold in folds] == approx(scored.fold_errors)


@by_rows_and_groups
def test_the_error_its_standard_error_and_the_baseline_are_over_the_outer_folds(sample):
    nested, (_, scored) = nested_run(sample)["nested"], by_hand(sample)
    assert (nested["error"], nested["se"]) == approx((scored.error, stats.sem(scored.fold_errors)))
    assert nested["baseline_error"] == approx(ref.baseline(sample, ref.k_fold(sample, 5)))
    assert (nested["cv"]["folds"], nested["cv"]["stratified"], nested["cv"]["validation_rows"]) == (5, False, 0)


@by_rows_and_groups
def test_the_interval_allows_for_shared_training_rows_and_for_skew(sample):
    nested, (_, scored) = nested_run(sample)["nested"], by_hand(sample)
    expected = scored.interval(scored.error, 0.1)
    assert (nested["low"], nested["high"]) == approx(expected)


def test_frequency_is_the_share_of_outer_folds_that_chose_a_feature():
    counts = Counter(name for winner in by_hand(PLAIN)[0] for name in winner.features)
    expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
    frequency = nested_run(PLAIN)["nested"]["frequency"]
    assert len(set(counts.values())) > 1 and len(counts) < len(PLAIN.names)
    assert [each["feature"] for each in frequency] == [name for name, _ in expected]
    assert [each["share"] for each in frequency] == approx([count / 5 for _, count in expected])


def test_stability_is_the_overlap_of_the_subsets_beyond_chance():
    subsets = [set(winner.features) for winner in by_hand(PLAIN)[0]]
    size = np.mean([len(subset) for subset in subsets])
    overlap = np.mean([len(first & second) for first, second in combinations(subsets, 2)])
    chance = size**2 / len(PLAIN.names)
    assert chance != overlap < size
    assert nested_run(PLAIN)["nested"]["stability"] == approx((overlap - chance) / (size - chance))


def test_nested_auc_is_pooled_and_has_a_bootstrap_standard_error():
    sample = classes()
    nested = run_on(sample, logistics(1), "loss=auc_error cv.folds=2 cv@outer=kfold outer.folds=3")["nested"]
    scored = ref.cross_validate(ref.logistic(1), sample, ref.k_fold(sample, 3, stratified=True), "auc_error")
    assert nested["error"] == approx(scored.error)
    assert nested["se"] == approx(scored.se, rel=0.15)
    assert [fold["error"] for fold in nested["folds"]] == approx(scored.fold_errors)
    assert (nested["baseline_error"], nested["cv"]["stratified"]) == (0.5, True)
    assert nested["low"] < nested["error"] < nested["high"] and nested["stability"] is None


@pytest.mark.slow
def test_nested_auc_of_several_families_has_the_standard_error_of_its_folds():
    sample, models = classes(weights=(0, 0)), {"logistic": ref.logistic(1), "knn": ref.knn_classifier(9)}
    families = "families=[logistic,knn] families.logistic.grid.C=1 families.knn.grid.n_neighbors=9"
    nested = run_on(sample, families, "loss=auc_error cv.folds=2 cv@outer=kfold outer.folds=4")["nested"]
    winners = [fold["family"] for fold in nested["folds"]]
    folds = zip(winners, ref.k_fold(sample, 4, stratified=True), strict=True)
    fold_errors = [ref.cross_validate(models[name], sample, [split], "auc_error").error for name, split in folds]
    assert set(winners) == set(models)
    assert (nested["error"], nested["se"]) == approx((np.mean(fold_errors), stats.sem(fold_errors)))
