"""Each caution is given where its cause is, names the way out, and is silent otherwise."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import bound, untracked
from reference import hold_out
from samples import Sample, classes, grid, logistics, numbers, ridges, run_on

from benchmarks.intervals import sine_of_gaussian

PLAIN = numbers(120)
COPIES = numbers(12, seed=3).take(np.tile(np.arange(12), 5))
ONE_NEIGHBOUR = grid("knn", "n_neighbors", [5, 1])
LINEAR = "families=[linear]"


def cautions(sample, *settings):
    return {caution["name"]: caution["text"] for caution in run_on(sample, *settings)["cautions"]}


def with_outliers():
    y = PLAIN.y.copy()
    y[[4, 50]] += 40
    return replace(PLAIN, y=y)


def sine():
    rows = sine_of_gaussian(np.random.default_rng(0), 100).round(6)
    return Sample(rows[["x0"]].to_numpy(), rows["y"].to_numpy())


@pytest.mark.parametrize(
    ("sample", "settings"),
    [
        (PLAIN, ridges(100, 10, 1, 0.1, 0.01)),
        (PLAIN, f"{LINEAR} features=forward cv@outer=kfold outer.folds=5"),
        (numbers(400, groups=100), LINEAR),
        (classes(200), f"{logistics(0.01, 1, 100)} test.fraction=0.4"),
        (numbers(40, weights=(10,)), LINEAR),  # a steep line is no wild extrapolation
    ],
)
def test_ordinary_data_draw_no_caution(sample, settings):
    assert cautions(sample, settings) == {}


@pytest.mark.parametrize(
    ("name", "sample", "settings", "words"),
    [
        ("repeated_rows", COPIES, ONE_NEIGHBOUR, ["48 of 60 rows repeat", "cv.keep_repeats_together=true"]),
        ("test_rows_seen", COPIES, f"{ONE_NEIGHBOUR} test.fraction=0.2", ["12 of 12 test rows", "guarantee"]),
        ("single_row_groups", replace(PLAIN, groups=np.arange(120)), LINEAR, ["one row", "data.group"]),
        ("few_groups", numbers(120, groups=6), f"{LINEAR} cv=group", ["6 groups"]),
        ("few_groups", numbers(400, groups=20), f"{LINEAR} test.fraction=0.25", ["5 groups", "Cross-validation"]),
        ("rare_class", classes(200, shares=(0.94,)), logistics(1), ["'1'", "6%", "loss=balanced_error"]),
        ("class_too_rare", classes(100, shares=(0.5, 0.96)), logistics(1), ["'2'", "4 rows", "cv.folds=4"]),
        ("heavy_tail", with_outliers(), LINEAR, ["of 120 held-out rows", "loss=absolute_error"]),
        ("grid_edge", PLAIN, ridges(1e4, 1e3, 100), ["alpha=100", "lower values", "families.ridge.grid.alpha"]),
        ("grid_edge", classes(), logistics(1e-4, 1e-3, 0.05), ["C=0.05", "higher values"]),
        ("near_baseline", numbers(weights=(0, 0)), LINEAR, ["baseline"]),
        ("near_baseline", classes(weights=(0, 0)), f"{logistics(1)} loss=auc_error", ["baseline"]),
        ("no_estimate", PLAIN, f"{LINEAR} features=forward", ["After a search", "cv@outer=kfold"]),
        ("no_estimate", PLAIN, f"{LINEAR} bootstrap=false", ["test.fraction"]),
        ("dependent_rows", PLAIN, f"{LINEAR} cv=time", ["Time-ordered"]),
        ("extrapolation", sine(), grid("polynomial", "degree", [9]), ["'x0'", "lower degree"]),
    ],
)
def test_a_caution_names_its_cause_and_the_way_out(name, sample, settings, words):
    text = cautions(sample, settings)[name]
    assert all(word in text for word in words), text
    assert "\n" not in text and text in run_on(sample, settings)["notices"]


def test_the_rows_that_carry_the_loss_are_named_as_the_file_numbers_them():
    assert any(f"(rows {rows})" in cautions(with_outliers(), LINEAR)["heavy_tail"] for rows in ("6, 52", "52, 6"))


def test_unequal_groups_count_as_few():
    sizes = np.array([100, 60] + [2] * 20)
    sample = replace(numbers(200), groups=np.repeat(np.arange(22), sizes))
    text = cautions(sample, LINEAR, "test.fraction=0.9 cv.folds=2")["few_groups"]
    [(_, test)] = hold_out(sample, 0.9)
    tested = sizes[np.unique(sample.groups[test])]
    effective = tested.sum() ** 2 / np.square(tested).sum()
    assert f"{len(tested)} groups, so unequal that they count as {effective:.0f}," in text


def test_a_rare_class_is_no_worry_under_a_loss_that_weighs_it():
    assert "rare_class" not in cautions(classes(200, shares=(0.94,)), logistics(1), "loss=balanced_error")


def test_the_end_of_a_parameters_range_is_no_edge():
    result = run_on(COPIES, grid("knn", "n_neighbors", [25, 9, 1]))
    assert result["best"]["params"] == {"n_neighbors": 1}
    assert "grid_edge" not in [caution["name"] for caution in result["cautions"]]


def test_repeats_void_the_guarantees():
    result = run_on(COPIES, ONE_NEIGHBOUR, "test.fraction=0.2 bounds.loss_cap=5")
    assert "also occur in training" in bound(result, "test_set")["reason"]
    assert bound(result, "kfold")["approximate_because"] == "rows repeat each other"


def test_a_caution_stands_beside_the_estimate_or_else_is_a_notice(cli, caplog):
    run = *COPIES.write(), *ONE_NEIGHBOUR.split()
    assert cli(*run, "tracking.enabled=false").splitlines()[4].startswith("Caution   48 of 60")
    assert "48 of 60" not in cli.err and "copy of the target" not in cli.err
    cli.json(*run, "tracking.enabled=false")
    assert "48 of 60" in cli.err
    untracked(*run)
    assert "48 of 60" in caplog.text


def test_a_perfect_fit_of_a_skewed_target_is_told_from_the_baseline():
    x = np.random.default_rng(0).normal(size=50).round(2)
    assert "near_baseline" not in cautions(Sample(np.c_[x, x**5], 2 * x + x**5), LINEAR)


def test_a_class_that_cuts_the_merged_folds_down_is_named():
    sample = classes(122, shares=(0.5, 0.985))
    assert "'2'" in cautions(sample, logistics(1), "cv=loo loss=auc_error")["class_too_rare"]


def test_a_pooled_error_is_per_row_even_if_each_fold_is_a_group():
    sample = replace(classes(120), groups=np.arange(120) % 6)
    per = [
        run_on(sample, logistics(1), f"cv=group loss={loss}")["estimate"]["per"]
        for loss in ("zero_one", "balanced_error")
    ]
    assert per == ["group", "row"]


def test_one_column_may_be_both_the_group_and_the_time():
    result = run_on(replace(PLAIN, groups=np.arange(120) // 6), LINEAR, "data.time=subject cv=time")
    assert result["data"]["groups"] == 20


def test_a_good_ranking_that_the_error_rate_hides_is_said():
    found = cautions(classes(400, shares=(0.95,)), logistics(1e-3))
    assert "only ever predicts '0'" in found["near_baseline"] and "only ever predicts '0'" in found["rare_class"]
    assert "ranks the rows well (AUC 0.9" in found["near_baseline"] and "more rows" not in found["near_baseline"]
    assert "more rows" in cautions(classes(400, shares=(0.95,), weights=(0, 0)), logistics(1e-3))["near_baseline"]


def test_a_perfect_winner_has_no_falling_error_and_no_hardest_class(cli):
    y = np.arange(90) % 3
    sample = Sample(np.random.default_rng(0).normal(size=(90, 1)).round(3) + 20 * y[:, None], y)
    summary = cli(*sample.write(), *grid("knn", "n_neighbors", [3, 70]).split(), "tracking.enabled=false")
    assert "0% of new rows" in summary and "still falling" not in summary and "hardest" not in summary


def test_the_last_value_is_in_the_summarys_units():
    walk = np.random.default_rng(0).normal(0, 5, 120).cumsum().round(3)
    text = cautions(replace(PLAIN, y=walk), LINEAR, "cv=time")["last_value"]
    assert f"(RMSE {np.sqrt(np.square(np.diff(walk)[19:]).mean()):.2f} against" in text
