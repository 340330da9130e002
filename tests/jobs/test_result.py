"""The numbers of the search itself, each against a plain loop."""

import subprocess
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import reference as ref
from helpers import errors, untracked, write
from pytest import approx
from samples import Sample, classes, logistics, numbers, ridges, run_on
from scipy import stats
from sklearn import metrics
from sklearn import model_selection as ms

ALPHAS = 100, 10, 0.1
RIDGES = [ref.ridge(alpha) for alpha in ALPHAS]
TWO_FAMILIES = (
    "families=[knn,ridge] families.knn.grid.n_neighbors=[9,1] families.ridge.grid.alpha=[100,10,0.1]",
    "cv.folds=4 seed=3 bounds.delta=0.1",
)
MODELS = [ref.knn(9), ref.knn(1), *RIDGES]
POOLED_SE_NOISE = 1 / np.sqrt(2 * 200)  # the relative sd of a standard deviation of 200 resamples


@cache
def two_families():
    sample = numbers()
    splits = ref.k_fold(sample, 4, seed=3)
    return run_on(sample, *TWO_FAMILIES), [ref.cross_validate(model, sample, splits) for model in MODELS]


def test_the_settings_and_the_folds_are_those_asked_for():
    result = run_on(numbers(), *TWO_FAMILIES)
    assert (result["format"], result["seed"], result["delta"]) == (3, 3, 0.1)
    assert (result["cv"]["folds"], result["cv"]["stratified"], result["cv"]["validation_rows"]) == (4, False, 0)


def test_each_candidate_has_the_mean_and_standard_error_of_its_folds():
    result, scored = two_families()
    declared = [{"n_neighbors": 9}, {"n_neighbors": 1}, *({"alpha": alpha} for alpha in ALPHAS)]
    assert [each["params"] for each in result["candidates"]] == declared
    assert errors(result["candidates"]) == approx([each.error for each in scored])
    assert [each["se"] for each in result["candidates"]] == approx([each.se for each in scored])


def test_the_winner_has_the_least_error_and_is_refitted_on_all_rows():
    result, scored = two_families()
    best, place = result["best"], ref.first_best(scored)
    assert best["params"] == {"alpha": MODELS[place].alpha}
    assert (best["cv_error"], best["se"]) == approx((scored[place].error, scored[place].se))
    assert best["training_error"] == approx(ref.training_error(MODELS[place], numbers()))


def test_rmse_and_r2_are_of_the_pooled_held_out_predictions():
    result, scored = two_families()
    winner = scored[ref.first_best(scored)]
    assert result["best"]["rmse"] == approx(metrics.root_mean_squared_error(winner.y, winner.predicted))
    assert result["best"]["r2"] == approx(metrics.r2_score(winner.y, winner.predicted))


def test_no_model_is_fitted_on_a_validation_file():
    sample, split = numbers(), [(np.arange(40), np.arange(40, 62))]
    training, validation = map(sample.take, split[0])
    validation.write("valid.csv")
    result = run_on(training, ridges(10), "cv=holdout data.valid_path=valid.csv loss=absolute_error")
    best, scored = result["best"], ref.cross_validate(ref.ridge(10), sample, split, "absolute_error")
    assert (result["data"]["rows"], result["cv"]["folds"], result["cv"]["validation_rows"]) == (40, 1, 22)
    assert (best["cv_error"], best["se"]) == approx((scored.error, stats.sem(scored.losses)))
    assert best["training_error"] == approx(ref.training_error(ref.ridge(10), training, "absolute_error"))
    assert best["rmse"] == approx(metrics.root_mean_squared_error(validation.y, scored.predicted))
    assert best["r2"] == approx(metrics.r2_score(validation.y, scored.predicted))
    assert result["baseline"]["cv_error"] == approx(ref.baseline(sample, split, "absolute_error"))


def test_repeats_do_not_shrink_the_standard_error():
    sample = numbers()
    result = run_on(sample, ridges(10), "cv.folds=4 cv.repeats=3")
    splits = list(ms.RepeatedKFold(n_splits=4, n_repeats=3, random_state=0).split(sample.X))
    scored = ref.cross_validate(ref.ridge(10), sample, splits)
    assert result["cv"]["folds"] == 12
    assert result["best"]["se"] == approx(scored.fold_errors.std(ddof=1) / np.sqrt(4))
    assert result["baseline"]["cv_error"] == approx(ref.baseline(sample, splits))


@pytest.mark.parametrize(("loss", "shares"), [("zero_one", (0.6,)), ("log_loss", (0.6,)), ("brier", (0.2, 0.5))])
def test_a_classifiers_errors_are_in_the_runs_loss(loss, shares):
    sample = classes(shares=shares)
    result, splits = run_on(sample, logistics(1), f"cv.folds=4 loss={loss}"), ref.k_fold(sample, 4, stratified=True)
    best, scored = result["best"], ref.cross_validate(ref.logistic(1), sample, splits, loss)
    assert result["cv"]["stratified"] is True
    assert result["data"]["classes"] == list(range(len(shares) + 1))
    assert (best["cv_error"], best["se"]) == approx((scored.error, scored.se))
    assert best["training_error"] == approx(ref.training_error(ref.logistic(1), sample, loss))
    assert (best["rmse"], best["r2"]) == (None, None)
    assert result["baseline"]["cv_error"] == approx(ref.baseline(sample, splits, loss))


def pooled(sample, loss, seed=0):
    result = run_on(sample, logistics(1), f"cv.folds=4 loss={loss} seed={seed}")
    return result, ref.cross_validate(ref.logistic(1), sample, ref.k_fold(sample, 4, True, seed), loss)


@pytest.mark.parametrize("loss", ref.POOLED)
def test_a_pooled_loss_has_the_standard_error_of_a_bootstrap(loss):
    result, scored = pooled(classes(), loss)
    assert result["best"]["cv_error"] == approx(scored.error)
    assert result["best"]["se"] == approx(scored.se, rel=3 * POOLED_SE_NOISE)
    assert result["candidates"][0]["se"] == result["best"]["se"]
    assert result["best"]["training_error"] == approx(ref.training_error(ref.logistic(1), classes(), loss))
    assert result["baseline"]["cv_error"] == 0.5


@pytest.mark.slow
def test_a_pooled_standard_error_resamples_whole_groups():
    result, scored = pooled(classes(150, groups=25), "auc_error")
    by_row = replace(scored, unit=np.arange(150))
    assert result["best"]["se"] == approx(scored.se, rel=3 * POOLED_SE_NOISE)
    assert result["best"]["se"] != approx(by_row.se, rel=3 * POOLED_SE_NOISE)


@pytest.mark.thorough
def test_over_many_seeds_the_pooled_standard_error_has_no_bias():
    runs = [pooled(classes(), "auc_error", seed) for seed in range(12)]
    ratios = [result["best"]["se"] / scored.se for result, scored in runs]
    assert np.mean(ratios) == approx(1, abs=3 * POOLED_SE_NOISE / np.sqrt(12))


def test_a_constant_has_a_balanced_error_of_all_classes_but_one():
    sample = classes(shares=(0.2, 0.5))
    result = run_on(sample, logistics(1), "cv.folds=4 loss=balanced_error")
    assert result["baseline"]["cv_error"] == approx(ref.METRICS["balanced_error"](sample.y, np.full(90, 2)))


def test_each_familys_engine_counts_its_fits_and_its_refits():
    knn, ridge = run_on(numbers(), *TWO_FAMILIES, "families.knn.grid.n_neighbors=[40,9,1]")["engines"]
    assert (knn["cells"], knn["refitted"]) == (3 * 4, 4)  # 40 is past half of the training rows
    assert (ridge["cells"], ridge["refitted"]) == (3 * 4, 0)


def test_only_the_fold_that_loses_rank_is_refitted():
    sample = numbers()
    twin = sample.X[:, 0] + (np.arange(62) == 7)  # a copy of a column, but for one row
    result = run_on(Sample(np.column_stack([sample.X, twin]), sample.y), "families=[linear] cv=loo")
    assert [(each["cells"], each["refitted"]) for each in result["engines"]] == [(62, 1)]


def search(method):
    return run_on(numbers(), ridges(*ALPHAS), f"cv.folds=3 features={method}"), ref.k_fold(numbers(), 3)


def assert_same_steps(path, steps):
    assert [each["features"] for each in path] == [step.features for step in steps]
    assert [each["changed"] for each in path] == [step.changed for step in steps]
    assert [each["params"]["alpha"] for each in path] == [ALPHAS[step.point] for step in steps]
    assert errors(path) == approx([step.scored.error for step in steps])
    assert [each["se"] for each in path] == approx([step.scored.se for step in steps])


def test_forward_search_starts_at_the_baseline_and_adds_the_best_feature():
    result, splits = search("forward features.max_features=3")
    empty, *path = result["path"]
    assert (empty["features"], empty["changed"], empty["se"]) == ([], None, None)
    assert empty["cv_error"] == approx(ref.baseline(numbers(), splits))
    assert_same_steps(path, ref.greedy_path(RIDGES, numbers(), splits, start=[], moves=3))
    assert result["engines"][0]["cells"] == (4 + 3 + 2) * len(ALPHAS) * len(splits)


def test_backward_search_removes_the_least_useful_feature_and_ends_at_the_baseline():
    (result, splits), sample = search("backward features.max_features=2"), numbers()
    *path, empty = result["path"]
    full = ref.best_point(RIDGES, sample, splits, sample.names)
    steps = [full, *ref.greedy_path(RIDGES, sample, splits, start=sample.names, moves=3)]
    assert_same_steps(path, steps)
    assert (empty["features"], [empty["changed"]]) == ([], steps[-1].features)
    assert empty["cv_error"] == approx(ref.baseline(sample, splits))
    assert result["engines"][0]["cells"] == (1 + 4 + 3 + 2) * len(ALPHAS) * len(splits)


def test_after_a_search_the_candidates_and_the_refit_use_the_winning_subset():
    (result, splits), sample = search("backward features.max_features=2"), numbers()
    winner = ref.best_step(ref.greedy_path(RIDGES, sample, splits, start=sample.names, moves=3)[1:])
    scored = [ref.cross_validate(model, sample, splits, features=winner.features) for model in RIDGES]
    training = ref.training_error(RIDGES[winner.point], sample, features=winner.features)
    assert result["best"]["features"] == winner.features
    assert errors(result["candidates"]) == approx([each.error for each in scored])
    assert result["best"]["training_error"] == approx(training)
    assert result["best"]["r2"] == approx(metrics.r2_score(winner.scored.y, winner.scored.predicted))


def test_the_filter_scores_each_size_with_the_folds_own_ranking():
    (result, splits), sample = search("mutual_info features.k=[1,2,3]"), numbers()

    def step(k):
        def scored(model):
            return ref.cross_validate_choice(lambda rows: (model, ref.top_features(rows, k)), sample, splits)

        features = ref.top_features(sample, k)
        return ref.best_step([ref.Step(features, None, point, scored(model)) for point, model in enumerate(RIDGES)])

    assert any(ref.top_features(sample.take(train), 2) != ref.top_features(sample, 2) for train, _ in splits)
    assert_same_steps(result["path"], [step(k) for k in (1, 2, 3)])
    assert result["engines"][0]["cells"] == 3 * len(ALPHAS) * len(splits)


def test_the_ranking_is_the_mutual_information_of_deciles_in_bits():
    ranking, expected = search("mutual_info features.k=[1,2,3]")[0]["ranking"], ref.bits(numbers())
    assert [each["feature"] for each in ranking] == list(expected)
    assert [each["bits"] for each in ranking] == approx(list(expected.values()))


@pytest.mark.slow
def test_the_working_folder_is_dirty_once_a_tracked_file_has_changed():
    overrides = *numbers().write(), "families=[linear]"
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert untracked(*overrides)["environment"]["git_dirty"] is False
    subprocess.run(["git", "add", write("notes.txt", "text")], check=True)
    assert untracked(*overrides)["environment"]["git_dirty"] is True
