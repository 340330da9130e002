"""The numbers of `selection compare`, against losses that are computed afresh."""

import numpy as np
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


def gaps_to_the_best(scored):
    best, *others = scored.values()
    return [other.unit_losses() - best.unit_losses() for other in others]


def pairs(compared):
    return [run["paired"] for run in compared["runs"][1:]]


def test_runs_are_ranked_by_cv_error_and_never_by_test_error(cli):
    sample, alphas = numbers(seed=2), (100, 0.1, 10)
    results = stored_runs(cli, sample, alphas, "cv.folds=4 test.fraction=0.2")
    compared, (used, final) = compare(cli, results), ref.seal(sample, 0.2)
    scored, tested = by_hand(used, alphas, ref.k_fold(used, 4)), by_hand(sample, alphas, final)
    assert list(scored) not in (list(tested), list(alphas))
    assert (compared["format"], compared["ranked_by"], compared["delta"]) == (1, "cv_error", 0.05)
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
    assert [pair["difference"] for pair in pairs(compared)] == approx(np.mean(gaps_to_the_best(scored), axis=1))


@pytest.mark.parametrize(("sample", "units"), [(numbers(), 62), (numbers(90, groups=18), 18)], ids=["rows", "groups"])
def test_a_difference_has_a_normal_interval_and_p_over_rows_or_groups(cli, sample, units):
    [pair] = pairs(compare(cli, stored_runs(cli, sample, (50, 1), "cv.folds=4"), "delta=0.2"))
    [gaps] = gaps_to_the_best(by_hand(sample, (50, 1), ref.k_fold(sample, 4)))
    assert (pair["n"], pair["difference"]) == (units, approx(gaps.mean()))
    assert (pair["low"], pair["high"]) == approx(stats.norm.interval(0.8, gaps.mean(), stats.sem(gaps)))
    assert pair["p"] == approx(ref.normal_p(gaps))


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
