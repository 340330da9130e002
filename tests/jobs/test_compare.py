"""The single runs in the JSON of `selection compare`, against losses that are computed afresh."""

import numpy as np
import pandas as pd
import pytest
import reference as ref
from helpers import LEAN
from pytest import approx
from samples import numbers, ridges
from scipy import stats

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


def stored_runs(cli, sample, alphas, settings):
    """The result of one run for each alpha."""
    return {alpha: cli.json(*sample.write(), *ridges(alpha).split(), *settings.split(), *LEAN) for alpha in alphas}


def compare(cli, results, *options):
    return cli.json("compare", *(result["run_id"] for result in results.values()), *options)


def by_hand(sample, alphas, splits):
    """The held-out predictions of each alpha, best first."""
    scored = {alpha: ref.cross_validate(ref.ridge(alpha), sample, splits) for alpha in alphas}
    return dict(sorted(scored.items(), key=lambda pair: pair[1].error))


def excess_over_the_best(scored):
    best, *others = scored.values()
    return [other.fold_errors - best.fold_errors for other in others]


def pairs(compared):
    return [run["paired"] for run in compared["runs"][1:]]


def test_runs_are_ranked_by_cv_error_and_never_by_test_error(cli):
    sample, alphas = numbers(seed=2), (100, 0.1, 10)
    results = stored_runs(cli, sample, alphas, "cv.folds=4 test.fraction=0.2")
    compared, (used, final) = compare(cli, results), ref.split_off_test_rows(sample, 0.2)
    scored, tested = by_hand(used, alphas, ref.k_fold(used, 4)), by_hand(sample, alphas, final)
    assert list(scored) not in (list(tested), list(alphas))
    assert (compared["format"], compared["ranked_by"], compared["delta"]) == (3, "cv_error", 0.05)
    for run, alpha in zip(compared["runs"], scored, strict=True):
        assert run["settings"] == {"families.ridge.grid.alpha": [alpha]}
        assert run["best"] == results[alpha]["best"]
        assert run["best"]["cv_error"] == approx(scored[alpha].error)
        assert run["baseline"]["cv_error"] == approx(ref.baseline(used, ref.k_fold(used, 4)))
        assert run["estimate"]["error"] == approx(tested[alpha].error)


def test_nested_runs_are_ranked_and_paired_on_their_outer_folds(cli):
    sample, alphas = numbers(seed=5), (0.1, 5, 12)
    results = stored_runs(cli, sample, alphas, "cv=holdout cv@outer=kfold outer.folds=3")
    compared, scored = compare(cli, results), by_hand(sample, alphas, ref.k_fold(sample, 3))
    assert list(scored) != list(by_hand(sample, alphas, ref.hold_out(sample, 0.3)))
    assert [run["run_id"] for run in compared["runs"]] == [results[alpha]["run_id"] for alpha in scored]
    assert [run["nested_error"] for run in compared["runs"]] == approx([each.error for each in scored.values()])
    assert [pair["n"] for pair in pairs(compared)] == [62, 62]
    assert [pair["difference"] for pair in pairs(compared)] == approx(np.mean(excess_over_the_best(scored), axis=1))


@pytest.mark.parametrize(("sample", "units"), [(numbers(), 62), (numbers(90, groups=18), 18)], ids=["rows", "groups"])
def test_a_difference_has_a_corrected_t_interval_and_p_over_rows_or_groups(cli, sample, units):
    [pair] = pairs(compare(cli, stored_runs(cli, sample, (50, 1), "cv.folds=4"), "delta=0.2"))
    best, other = by_hand(sample, (50, 1), ref.k_fold(sample, 4)).values()
    difference, se = other.error - best.error, best.corrected_se(other.losses - best.losses)
    assert (pair["n"], pair["difference"]) == (units, approx(difference))
    assert (pair["low"], pair["high"]) == approx(stats.t.interval(0.8, best.effective_units - 1, difference, se))
    assert pair["p"] == approx(best.paired_p(other), rel=1e-5)


def test_a_runs_own_choice_is_not_counted_as_a_difference(cli):
    sample = numbers(40, weights=(0,) * 12)
    fixed, search = (
        cli.json(*sample.write(), *ridges(0.1).split(), *more, *LEAN) for more in ([], ["features=forward"])
    )
    [pair] = pairs(cli.json("compare", fixed["run_id"], search["run_id"]))
    splits = ref.k_fold(sample, 10)
    whole, chosen = (
        ref.cross_validate(ref.ridge(0.1), sample, splits, features=run["best"]["features"]) for run in (fixed, search)
    )
    assert pair["p"] == approx(min(1, (2**12 - 1) * chosen.paired_p(whole)))
    assert pair["low"] < 0 < pair["difference"] and not pair["differs"]


def test_two_sheets_of_one_workbook_are_other_data(cli):
    with pd.ExcelWriter("book.xlsx") as book:
        for seed, name in enumerate(("first", "second")):
            sample = numbers(seed=seed)
            pd.DataFrame(sample.X, columns=sample.names).assign(y=sample.y).to_excel(book, sheet_name=name, index=False)
    file = "data.path=book.xlsx", "data.target=y", "families=[linear]", "test.fraction=0.2", *LEAN
    first, second, again = (cli.json(*file, f"data.sheet={sheet}") for sheet in ("first", "second", "2"))
    assert first["data"]["hashes"] != second["data"]["hashes"] == again["data"]["hashes"]
    assert [each["test"]["earlier_runs"] for each in (second, again)] == [0, 1]
    assert "the data differ" in cli("compare", first["run_id"], second["run_id"]) and "book (second)" in cli.out
    assert "bit for bit" in cli("reproduce", second["run_id"])


def test_runs_differ_only_if_holms_p_is_within_delta(cli):
    sample, alphas = numbers(), (0.1, 20, 50, 300)
    results = stored_runs(cli, sample, alphas, "cv.folds=4")
    p_values = [pair["p"] for pair in pairs(compare(cli, results))]
    adjusted = ref.holm(p_values)
    delta = (p_values[1] + adjusted[1]) / 2
    corrected = pairs(compare(cli, results, f"delta={delta}"))
    assert p_values[1] < delta < adjusted[1]
    assert [pair["p_holm"] for pair in corrected] == approx(adjusted)
    assert [pair["differs"] for pair in corrected] == [False, False, True]
