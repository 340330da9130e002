"""Procedures: their ranks, intervals, paired tests and names, against losses that are computed afresh."""

import re

import numpy as np
import pandas as pd
import pytest
import reference as ref
from helpers import LEAN, client, saved_views
from pages import Page
from pytest import approx
from samples import classes, numbers, run_on
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks import comparisons
from selection.assess.stats.design import Design
from selection.assess.stats.pairing import paired_se, variation
from selection.jobs.compare import compare
from selection.report.compare.finding import finding, remarks
from selection.report.compare.ranking import Leaderboard
from selection.report.compare.runs import NamedResult

UNTRACKED = "tracking.enabled=false"
ALPHAS = "families=[ridge]", "families.ridge.grid.alpha"


def sweep_of_alphas(cli, sample, alphas, *more):
    return cli("-m", *sample.write(), ALPHAS[0], f"{ALPHAS[1]}={alphas}", *more)


def row_of(text, name):
    [line] = [line for line in text.splitlines() if re.match(rf"#\d+ +{re.escape(name)}  ", line)]
    return re.split(" {2,}", line)


@pytest.mark.slow
def test_seeds_are_repeats_of_one_procedure_in_the_sweep_compare_the_report_and_mlflow(cli, store):
    sample, alphas, seeds = numbers(60), (60, 0.1, 3), (0, 1, 2)
    text = sweep_of_alphas(cli, sample, "60,0.1,3", "seed=0,1,2", "cv.folds=4", *LEAN)
    view = re.search(r"viewStateShareKey=(\S+)", cli.err)[1]
    record = cli.json("compare", "experiment=selection")
    scored = {
        alpha: [ref.cross_validate(ref.ridge(alpha), sample, ref.k_fold(sample, 4, seed=seed)) for seed in seeds]
        for alpha in alphas
    }
    errors = {alpha: [each.error for each in repeats] for alpha, repeats in scored.items()}
    order = sorted(alphas, key=lambda alpha: np.mean(errors[alpha]))
    estimates = {run["run_id"]: run["estimate"] for run in record["runs"]}
    p_values = []
    for rank, (alpha, found) in enumerate(zip(order, record["procedures"], strict=True), start=1):
        assert (found["name"], found["rank"], found["settings"]) == (f"alpha = {alpha}", rank, {ALPHAS[1]: [alpha]})
        assert (found["error"], found["seed_sd"]) == approx((np.mean(errors[alpha]), np.std(errors[alpha], ddof=1)))
        for end in "low", "high":  # more seeds do not narrow it
            assert found[end] == approx(np.mean([estimates[run_id][end] for run_id in found["run_ids"]]))
        if pair := found["paired"]:
            both = zip(scored[order[0]], scored[alpha], strict=True)
            one_seed = np.mean([stats.sem(second.losses - first.losses) ** 2 for first, second in both])
            difference, se = found["error"] - np.mean(errors[order[0]]), np.sqrt(one_seed * (1 / 3 + 1))
            assert (pair["with"], pair["difference"]) == (f"alpha = {order[0]}", approx(difference))
            assert (pair["low"], pair["high"]) == approx(stats.t.interval(0.95, 59, difference, se))
            p_values.append(2 * stats.t.sf(difference / se, 59))
    pairs = [each["paired"] for each in record["procedures"][1:]]
    assert [pair["p"] for pair in pairs] == approx(p_values, rel=1e-5)
    assert [pair["p_holm"] for pair in pairs] == approx(ref.holm([*p_values, 1])[:2], rel=1e-5)  # of three pairs

    assert text == cli("compare", "experiment=selection")
    assert re.findall(r"^#\d +alpha = (\S+)", text, re.MULTILINE) == ["0.1", "3", "60"]
    assert text.startswith("alpha = 0.1 and alpha = 3 cannot be told apart; the difference is within")
    cli("report", "experiment=selection")
    assert text.splitlines()[0] in Page().section("Finding") and len(Page().table("runs")) == 9
    assert Page().table("ranking")["RMSE"].tolist() == approx([np.sqrt(np.mean(errors[a])) for a in sorted(alphas)])
    assert Page().table("ranking")["RMSE, high"][0] == approx(np.sqrt(record["procedures"][0]["high"]))

    experiment = client().get_experiment_by_name("selection").experiment_id
    state = saved_views(experiment)[view]
    runs = client().search_runs([experiment], state["searchFilter"], order_by=[state["orderByKey"]])
    assert [float(run.data.params[ALPHAS[1]]) for run in runs] == np.repeat(order, 3).tolist()
    assert [run["settings"][ALPHAS[1]][0] for run in record["runs"]] != np.repeat(order, 3).tolist()
    assert sweep_of_alphas(cli, sample, "60,0.1,3", "seed=0,1,2", "cv.folds=4", *LEAN) == text  # all skipped


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("weights", "credit"), [((0.6, 0, 1.5, 0.3), 1 / 2), ((0, 0, 0, 0), 1)], ids=["signal", "noise"]
)
def test_aucs_are_paired_by_the_jackknife_and_near_chance_seeds_add_nothing(cli, store, weights, credit):
    sample, models = classes(80, (0.5,), weights=weights), (ref.logistic(1), ref.knn_classifier(3))
    grids = "families.logistic.grid.C=1", "families.knn.grid.n_neighbors=3"
    for family, grid in zip(("logistic", "knn"), grids, strict=True):
        cli("-m", *sample.write(), f"families=[{family}]", grid, "loss=auc_error", "cv.folds=4", "seed=0,1", *LEAN)
    variances, differences = [], []
    for seed in 0, 1:
        splits = ref.k_fold(sample, 4, stratified=True, seed=seed)
        a, b = (ref.cross_validate(model, sample, splits, "auc_error") for model in models)
        masks = [np.ones(80, bool), *~np.eye(80, dtype=bool)]
        whole, *without = (roc_auc_score(a.y[m], a.predicted[m]) - roc_auc_score(a.y[m], b.predicted[m]) for m in masks)
        variances.append(79 * np.var(without))
        differences.append(whole)
    pair = cli.json("compare", "experiment=selection")["procedures"][1]["paired"]
    interval = stats.t.interval(0.95, 79, abs(np.mean(differences)), np.sqrt(np.mean(variances) * (credit + 1)))
    assert (pair["low"], pair["high"]) == approx(interval)


def test_a_loss_that_only_whole_folds_have_is_paired_on_the_folds(cli):
    sample = numbers(60)
    text = sweep_of_alphas(cli, sample, "0.1,500", "loss=neg_median_absolute_error", "cv.folds=5", UNTRACKED)
    by_fold = [
        pd.Series(abs(each.predicted - each.y)).groupby(each.fold).median()
        for each in (ref.cross_validate(ref.ridge(alpha), sample, ref.k_fold(sample, 5)) for alpha in (0.1, 500))
    ]
    t = stats.ttest_rel(*by_fold).statistic / np.sqrt(2)
    assert row_of(text, "alpha = 500")[4] == f"{2 * stats.t.sf(abs(t), 4):.2g}"


def test_a_shift_of_whole_folds_widens_the_difference():
    rows = np.arange(2000)
    design = Design.of(rows // 200, rows, rows, fit_rows=2000, time_ordered=False)
    random = np.random.default_rng(0)
    shifts, noise = random.normal(size=10), random.normal(size=2000)
    none, shifted = (
        variation(design, each, is_pooled=False, by_fold=False) for each in (0 * noise, noise + shifts[rows // 200])
    )
    assert paired_se([(none, shifted)], 1, 1)[0] > stats.sem(shifts)


@pytest.mark.parametrize(("fit_rows", "repeats"), [(60, 10), (0, 1)], ids=["repeats", "validation file"])
def test_the_same_groups_again_are_no_new_evidence(fit_rows, repeats):
    rows = np.tile(np.arange(60), repeats)
    folds = np.arange(len(rows)) // 20 if fit_rows else np.zeros(60, int)
    design = Design.of(folds, rows, rows // 10, fit_rows=fit_rows, time_ordered=False)
    pair = tuple(variation(design, scale * (rows // 10 % 2), is_pooled=False, by_fold=False) for scale in (0.0, 1.0))
    se, found = paired_se([pair] * 100, 100, 1)
    assert found == approx(5) and se > 0.9 * stats.sem([0, 1] * 3)


def test_a_search_on_noise_is_unranked_until_it_is_nested_and_then_loses(cli):
    sweep = (
        "-m",
        *numbers(40, weights=(0,) * 40).write(),
        "families=[ridge]",
        f"{ALPHAS[1]}=100",
        "cv.folds=4",
        UNTRACKED,
    )
    sweep += ("features=all,forward", "test.fraction=0.1")
    text = cli(*sweep)
    assert "To rank forward, add cv@outer=kfold" in text.splitlines()[0] and "#2" not in text
    assert re.search(r"^forward +cv@outer=kfold", text, re.MULTILINE) and row_of(text, "all features")[0] == "#1"
    assert "the nested estimate" in cli(*sweep, "cv@outer=kfold", "outer.folds=3") and "#2" in cli.out


def test_each_procedure_has_its_best_estimate_and_the_caption_says_so(cli):
    text = cli("-m", *numbers().write(), "families=[linear]", "cv.folds=3", "cv@outer=none,holdout", UNTRACKED)
    assert "nested estimate where there is one, and else the bias-corrected one" in text
    assert row_of(text, "linear")[3] == "bias-corrected" and row_of(text, "outer = holdout")[3] == "nested"


def named(*overrides, sample=None, **settings):
    result = run_on(sample or numbers(), "families=[linear]", *overrides)
    return NamedResult("", {"seed": result["seed"]} | settings, result)


def only_ranking(*runs):
    [ranking] = Leaderboard.of(runs).rankings
    return ranking


def test_the_folds_never_stand_in_for_what_was_fitted():
    settings = ("a", "kfold"), ("a", "loo"), ("b", "holdout")
    ranking = only_ranking(*(named(families=[family], cv=cv) for family, cv in settings))
    assert [each.name for each in ranking.ranked] == ["a, kfold", "a, loo", "b, holdout"]


def test_test_rows_never_decide():
    runs = [named("test.fraction=0.2", f"cv.folds={folds}", x=folds) for folds in (2, 3)]
    assert [each.error for each in only_ranking(*runs).ranked] == sorted(
        run.result["bootstrap"]["error"] for run in runs
    )


def test_seeds_that_draw_new_rows_narrow_the_interval(cli):
    results = cli.lines("-m", "data=sine", "families=[linear]", "seed=0,1,2,3", "format=json", UNTRACKED)
    [procedure] = only_ranking(*(NamedResult("", {}, each) for each in results)).ranked
    widths = [each["estimate"]["high"] - each["estimate"]["low"] for each in results]
    assert np.ptp(procedure.interval) == approx(np.mean(widths) / 2)


def test_the_same_run_again_counts_once_and_another_result_is_set_apart():
    [procedure] = only_ranking(named(), named(), named("seed=1")).ranked
    assert (len(procedure.runs), list(procedure.errors)) == (3, [0, 1])
    compared = compare(dict.fromkeys([named(), named("cv.folds=3")], lambda: None), 0.05)
    assert sorted(each.name for each in compared.leaderboard.rankings[0].ranked) == ["linear", "linear (2)"]
    assert remarks(compared)[0].startswith("linear (2): the same settings and seed gave another result")


@pytest.mark.parametrize(("states", "procedures"), [((0, 1), 1), ((0, 0), 1), ((1, 0), 2)])
def test_a_random_state_that_follows_the_seed_goes_with_it(states, procedures):
    runs = [named(f"seed={seed}", **{"tree.random_state": state}) for seed, state in enumerate(states)]
    assert len(only_ranking(*runs).ranked) == procedures


def test_the_finding_gives_the_difference_in_the_quoted_figure(cli):
    sample = numbers()
    text = sweep_of_alphas(cli, sample, "0.1,500", UNTRACKED)
    rmse = [np.sqrt(ref.cross_validate(ref.ridge(alpha), sample, ref.k_fold(sample, 10)).error) for alpha in (0.1, 500)]
    by, low, high = re.match(r"alpha = 0.1 beats alpha = 500 by (\S+) RMSE \(95%: (\S+) to (\S+)\)\.\n", text).groups()
    assert float(by) == approx(rmse[1] - rmse[0], abs=0.005) and 0 < float(low) < float(by) < float(high)
    assert "cannot be told apart; they score alike" in cli("-m", "families=[linear]", "engine=auto,refit", UNTRACKED)


def test_a_learning_curve_of_two_families_is_sorted_and_opens_with_its_clearest_verdict(cli):
    sweep = "-m", *numbers(200).write(), "families=[ridge],[knn]", "data.rows=200,40", "cv.folds=4", UNTRACKED
    assert cli(*sweep).startswith("“ridge, rows = 200” and “knn, rows = 200”")
    assert re.findall(r"^#\d +\w+, rows = (\d+)", cli.out, re.MULTILINE) == ["40", "40", "200", "200"]


def test_procedures_without_a_shared_seed_are_not_paired():
    compared = compare(dict.fromkeys([named(x="a"), named("seed=1", x="b")], lambda: None), 0.05)
    assert "No test tells" in finding(compared, compared.leaderboard.rankings[0])
    assert remarks(compared)[0].endswith("cannot be paired with #1, as the seeds differ.")


@pytest.mark.thorough
@pytest.mark.parametrize("name", [name for name in comparisons.EQUALS if name.startswith("noise")])
def test_equally_good_procedures_seldom_differ(name):
    case, trials = comparisons.EQUALS[name], 6
    found = [comparisons.verdicts(comparisons.runs_of(case, trial, "auc_error", 1))["ours"] for trial in range(trials)]
    assert sum(found) <= stats.binom.isf(0.01, trials, 0.07)
