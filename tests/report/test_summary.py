"""The summary says what the result holds, in few lines and few digits."""

import copy
import math
import re
from dataclasses import replace

import numpy as np
import pytest
import reference as ref
from helpers import bound, untracked
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from samples import classes, numbers, run_on

from selection.base.numbers import percent, rounded, rounded_up, short_percent
from selection.core.losses import LOSSES
from selection.report.terminal.summary import markdown_summary, terminal_summary
from selection.report.text import aligned, told_apart
from selection.report.wording.measure import Measure
from selection.report.wording.models import model_words

TESTED = "families=[logistic] test.fraction=0.25"
amounts = st.floats(1e-12, 1e15)


def sections(result, **options):
    found, label = {}, None
    for line in terminal_summary(result, **options).splitlines():
        label = line[:10].strip() or label
        found.setdefault(label, []).append(line[10:])
    return found


def figures(text):
    return [float(each.replace(",", "")) for each in re.findall(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:e[+-]\d+)?", text)]


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [
        (3.4567, 2.1, "3.5"),
        (25342.1, 7400, "25,300"),
        (0.92123, 0.04, "0.921"),
        (54.6, 300, "55"),
        (6.4221e9, None, "6.42e+09"),
        (-0.0, 1, "0"),
        (1.23456789, 1e-12, "1.23457"),
    ],
)
def test_digits_follow_the_uncertainty(value, width, text):
    assert rounded(value, width) == text


@given(amounts, amounts)
def test_rounding_moves_a_number_by_little_of_its_interval(value, width):
    assert abs(figures(rounded(value, width))[0] - value) <= max(0.05 * min(width, value), 5e-6 * value) * 1.001


@given(amounts)
def test_a_bound_is_rounded_up(value):
    assert value * (1 - 1e-9) <= figures(rounded_up(value))[0] <= value * 1.01


@given(st.floats(1e-6, 1))
def test_a_bound_is_rounded_up_in_the_unit_that_is_shown(error):
    for loss, shown in ("squared_error", math.sqrt(error)), ("zero_one", 100 * error):
        assert figures(Measure(LOSSES[loss].reading).at_most(error))[0] >= shown * (1 - 1e-9)


def test_a_few_are_not_none_and_most_are_not_all():
    assert [percent(share) for share in (0, 0.004, 0.126, 0.997, 1)] == ["0%", "0.4%", "13%", "99.7%", "100%"]


def test_the_three_answers_come_first_with_the_test_rows_numbers():
    result = run_on(classes(400), TESTED)
    found, test = sections(result), result["test"]
    assert list(found)[:3] == ["Winner", "Report", "Also"]
    assert found["Winner"] == [f"logistic, C = {result['best']['params']['C']:g}, on all 4 features"]
    error, level, low, high, rows = figures(found["Report"][0])
    assert (error, low, high) == approx([100 * test[key] for key in ("error", "low", "high")], abs=0.5)
    assert (level, rows) == (95, 100) and "of new rows misclassified" in found["Report"][0]
    assert (
        found["Report"][1]
        == f"""always guessing "0", the training rows' constant, gets {100 * test["baseline_error"]:.1f}% wrong"""
        " on the test rows"
    )
    assert f"finds {result['metrics']['sensitivity']:.0%} of y = 1" in found["Also"][0]


@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_reads_as_its_estimate_inside_its_interval(name):
    sample, family = (classes(400), "logistic") if LOSSES[name]().classifies() else (numbers(200, (0.3, 0.2)), "ridge")
    result = run_on(sample, f"families=[{family}] test.fraction=0.25 loss={name}")
    *_, value, _, low, high, _ = figures(sections(result)["Report"][0])
    error = result["test"]["error"]
    expected = {"squared_error": math.sqrt(error), "zero_one": 100 * error, "balanced_error": 100 * (1 - error)}
    expected |= dict.fromkeys(["auc_error", "ap_error", "f1_error", "mcc_error"], 1 - error)
    assert low < value < high and value == approx(expected.get(name, error), abs=0.05 * (high - low))
    if (metric := Measure.of(result).reading.metric) in result["metrics"] and metric != "accuracy":
        assert value == approx(result["metrics"][metric], abs=0.05 * (high - low))


def test_the_guess_is_the_best_constant():
    sample = numbers()
    assert run_on(sample, "families=[linear]")["baseline"]["guess"] == approx(sample.y.mean())
    assert run_on(sample, "families=[linear] loss=absolute_error")["baseline"]["guess"] == approx(np.median(sample.y))


def test_a_nested_estimate_stands_beside_the_baseline_of_the_outer_folds():
    sample = numbers(30)
    found = sections(run_on(sample, "families=[linear] cv.folds=2 cv@outer=holdout"))
    outer, inner = (
        math.sqrt(ref.baseline(sample, each)) for each in (ref.hold_out(sample, 0.3), ref.k_fold(sample, 2))
    )
    assert figures(found["Report"][1])[-1] == approx(outer, abs=0.005) != inner


def test_an_error_of_the_log_is_also_told_as_a_factor():
    sample = numbers(weights=(3, 6))
    result = run_on(replace(sample, y=np.exp(sample.y / 3)), "families=[linear] data.transform=log")
    factor = math.exp(math.sqrt(result["estimate"]["error"]))
    assert figures(sections(result)["Report"][1])[-1] == approx(factor, abs=0.005)


@pytest.mark.parametrize(("p", "words"), [(0.05, "none of 19"), (0.2, "3 of 19"), (1, "19 of 19")])
def test_the_shuffles_that_did_as_well_leave_out_the_real_target(p, words):
    test = {"count": 19, "p": p, "median_error": 1, "shuffled": "rows"}
    assert words in terminal_summary(run_on(numbers(), "families=[linear]") | {"permutation": test})


def test_the_guarantee_for_the_final_model_is_shown_and_verbose_shows_all():
    result = run_on(classes(400), TESTED)
    [line], value = sections(result)["Bounds"], bound(result, "test_set")["value"]
    assert 100 * value <= figures(line)[0] <= 101 * value and "the final model" in line  # never rounded down
    assert bound(result, "float64")["vacuous"] and "float64" not in terminal_summary(result)
    long = sections(result, verbose=True)
    assert all(any(line.startswith(each["name"]) for line in long["Bounds"]) for each in result["bounds"])
    assert len(long["Ranking"]) == 1 + len(result["candidates"]) and long["Engines"] == ["logistic: logistic"]


def test_a_bound_that_cannot_be_relied_on_is_not_stated_without_saying_so():
    result = untracked("data=iris", "families=[logistic]", "data.rows=20", "cv=holdout", "seed=2")
    assert bound(result, "cv_normal")["value"] == 0
    for text in (terminal_summary(result), markdown_summary(result)):
        assert "at most 0%" not in text
    assert "Do not rely on it" in terminal_summary(result, verbose=True)


def test_a_search_gives_its_order_and_no_number_without_an_estimate():
    forward = sections(run_on(numbers(), "families=[linear] features=forward features.max_features=2"))
    assert forward["Features"] == ["in the order that they entered: x2, x0"]
    assert forward["Report"][0].startswith("no number yet") and "cv@outer=kfold" in forward["Caution"][0]
    backward = sections(run_on(numbers(), "families=[linear] features=backward features.max_features=2"))
    assert backward["Features"] == ["x0, x2", "removed, in this order: x1, x3"]


def test_the_pages_first_four_lines_hold_however_many_cautions_there_are():
    result = copy.deepcopy(run_on(classes(400), TESTED))
    result["cautions"] = [{"name": "a", "text": "First."}, {"name": "b", "text": "Second."}]
    result["notices"] = ["Left out: <b>id</b>.", "First.", "Second."]
    lines = markdown_summary(result).splitlines()
    assert [line.split("**")[1] for line in lines[:5]] == [
        "Report:",
        "Winner:",
        "Features:",
        "Caution (1 of 2):",
        "Caution:",
    ]
    assert [line.strip() for line in lines if "Note" in line] == ["**Note:** Left out: &#60;b&#62;id&#60;/b&#62;."]


def test_lines_wrap_under_their_label_and_wide_letters_align():
    result = run_on(classes(400), TESTED)
    narrow = terminal_summary(result, width=60)
    assert max(map(len, narrow.splitlines())) <= 60 and narrow.split() == terminal_summary(result).split()
    assert aligned(["a", "b"], [["体重", "1"], ["mass", "2"]])[1:] == ["体重  1", "mass  2"]


def test_boosting_reads_as_trees_and_leaves():
    entry = {"family": "boosting", "params": {"max_leaf_nodes": 16, "max_iter": 125, "learning_rate": 0.031623}}
    assert model_words(entry) == "boosting, 125 trees of 16 leaves, learning_rate = 0.0316"


def test_a_lone_candidate_is_not_told_as_a_choice():
    assert not re.search("optimistic|chose |picking", terminal_summary(run_on(numbers(), "families=[linear]")))


def test_groups_that_overlap_in_time_get_a_notice():
    notices = run_on(numbers(groups=12), "families=[linear] cv=time cv.folds=2")["notices"]
    assert any(text.startswith("The groups overlap in time") for text in notices)


@given(st.lists(st.text("ab ", max_size=6), min_size=1, max_size=6), st.integers(12, 40))
def test_shortened_names_differ_where_the_names_do(middles, most):
    names = [f"Morphometric measurement of the {middle} of the bird (in millimetres)" for middle in middles]
    short = told_apart(names, most)
    assert len(set(short)) == len(set(names)) and max(map(len, short)) <= most + 4


def test_shortened_names_keep_the_word_that_differs():
    names = [f"Morphometric measurement: bill {word}, taken twice (in millimetres)" for word in ("length", "depth")]
    assert told_apart(names, 28) == ["Morphom…length, taken twice…", "Morphom…depth, taken twice …"]


def test_a_note_on_a_bound_stands_only_beside_it():
    result = run_on(numbers(), "families=[linear]")
    warning = bound(result, "cv_normal")["warning"]
    assert warning in terminal_summary(result, verbose=True)
    assert "cv_normal" not in terminal_summary(result) and "often too low" not in markdown_summary(result)


def test_a_share_of_nearly_nothing_has_no_exponent():
    rate = LOSSES["zero_one"].reading
    assert [rate.text(share) for share in (5.6e-154, 2e-6, 0)] == ["<0.0001%", "0.000200%", "0%"]
    assert [percent(share) for share in (5.6e-154, 0.00012)] == ["<0.0001%", "0.012%"]
    assert [short_percent(share) for share in (5.6e-154, 0.06)] == ["<0.0001%", "6%"]
    assert [Measure(rate).at_most(share) for share in (5.6e-154, 0.12341, 0)] == ["0.0001%", "12.4%", "0%"]
