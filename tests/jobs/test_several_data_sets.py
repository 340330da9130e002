"""Runs on different data are never ranked together."""

import copy
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, client, saved_views
from hypothesis import given
from hypothesis import strategies as st
from pages import Page
from pytest import approx
from samples import numbers, run_on
from scipy import stats

from selection.assess.stats import ranks
from selection.jobs.compare import compare
from selection.report.compare.finding import overall_finding, remarks
from selection.report.compare.ranking import Leaderboard
from selection.report.compare.runs import NamedResult
from selection.tracking import pages


@pytest.fixture
def sweep(cli, store):
    """A line wins on two files, and neighbours on the third, whose errors are far the smallest."""
    for seed, name in enumerate("ab"):
        numbers(80, seed=seed).write(f"{name}.csv")
    x = numbers(80).X[:, 0]
    pd.DataFrame({"x": x, "y": 0.01 * x**2}).to_csv("c.csv", index=False)
    cli("-m", "data.path=a.csv,b.csv,c.csv", "data.target=y", "families=[linear],[knn]", "cv.folds=4", *LEAN)
    return re.search(r"sweep=(\S+)", cli.err)[1], cli.out, cli.err


def mean_ranks(text):
    return {name: float(rank) for name, rank in re.findall(r"^(\w+) .*\) +(\d\.\d\d)$", text, re.MULTILINE)}


@pytest.mark.slow
def test_each_data_set_has_its_own_ranking_link_and_one_direction_of_differences(cli, sweep):
    sweep_id, table, said = sweep
    text, record = cli("compare", f"sweep={sweep_id}"), cli.json("compare", f"sweep={sweep_id}")
    runs, procedures = record["runs"], record["procedures"]
    winners = [("a.csv", 1, "linear"), ("b.csv", 1, "linear"), ("c.csv", 1, "knn")]
    assert [(run["data"], run["rank"], run["best"]["family"]) for run in runs[::2]] == winners
    assert [(each["data"], each["rank"], each["name"]) for each in procedures[::2]] == winners
    assert all(second["paired"]["with"] == first["run_id"] for first, second in zip(runs[::2], runs[1::2], strict=True))
    assert table == text and re.findall(r"^#(\d)", text, re.MULTILINE) == list("121212")
    assert mean_ranks(text) == {"linear": 1.33, "knn": 1.67} and record["friedman"] is None
    assert "too few data sets" in text.splitlines()[0] and ".csv" not in text

    cli("report", f"sweep={sweep_id}")
    differences = Page().table("differences")
    rmse = {(each["data"], each["name"]): np.sqrt(each["error"]) for each in procedures}
    assert set(differences["procedures"]) == {"knn − linear"}
    assert differences["difference"].tolist() == approx(
        [rmse[f"{data}.csv", "knn"] - rmse[f"{data}.csv", "linear"] for data in differences["data"]]
    )
    assert ((differences["low"] < differences["difference"]) & (differences["difference"] < differences["high"])).all()
    by_data = Page().table("procedures").set_index("procedure")
    assert by_data["mean rank"].tolist() == approx([4 / 3, 5 / 3]) and list(Page().figures) == ["comparison"]
    assert by_data.loc["knn", "a: RMSE"] == approx(rmse["a.csv", "knn"])

    links = re.findall(r"viewStateShareKey=(\S+)  \(\S+/(\S+),", said)
    experiment = client().get_experiment_by_name("selection")
    assert sorted(data for _, data in links) == ["a.csv", "b.csv", "c.csv"]
    assert re.search(r"^\| knn \|.*\| 1.67 \|$", experiment.tags["mlflow.note.content"], re.MULTILINE)
    for key, data in links:
        view = saved_views(experiment.experiment_id)[key]
        runs = client().search_runs([experiment.experiment_id], view["searchFilter"], order_by=[view["orderByKey"]])
        assert [run.data.params["best.family"] for run in runs] == (
            ["knn", "linear"] if data == "c.csv" else ["linear", "knn"]
        )
        assert {"tags.`selection.estimate`", "tags.`selection.best`", "params.`families`"} <= set(
            view["selectedColumns"]
        )


@pytest.mark.slow
def test_three_procedures_get_friedmans_test_and_a_diagram(cli, store):
    for seed in range(3):
        numbers(seed=seed).write(f"{seed}.csv")
    files = "data.path=0.csv,1.csv,2.csv", "data.target=y", "cv.folds=3"
    text = cli("-m", *files, "families=[ridge]", "families.ridge.grid.alpha=1,100,10000", *LEAN)
    record = cli.json("compare", "experiment=selection", "plot=both.svg")
    expected = stats.friedmanchisquare(*np.reshape([each["error"] for each in record["procedures"]], (3, 3)).T)
    assert record["friedman"] == approx({"statistic": 6, "p": expected.pvalue, "critical_difference": 1.914}, 1e-3)
    assert "the ranks differ (Friedman test: p = 0.0498). alpha = 10000 trails by more" in text.splitlines()[0]
    cli("report", "experiment=selection")
    assert "critical difference, 1.91" in Page().figures["critical_difference"]
    assert "critical difference, 1.91" in Path("both.svg").read_text()


def test_what_follows_from_the_data_or_the_seed_does_not_split_a_procedure(cli):
    text = cli(
        "-m",
        "data=iris,diabetes",
        "data.rows=40",
        "cv=kfold,holdout",
        "seed=0,1",
        "features=mutual_info",
        "features.k=[2]",
        "families=[knn]",
        "families.knn.grid.n_neighbors=[3]",
        "tracking.enabled=false",
    )
    assert sorted(mean_ranks(text)) == ["holdout", "kfold"] and "not rivals" in text.splitlines()[0]


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ("data=sine seed=0", "data=sine seed=1", ["sine"]),
        ("data=diabetes", "data=diabetes data.rows=50", ["diabetes"]),
        ("data=diabetes", "data=sine", ["diabetes", "sine"]),
        ("data=diabetes", "data=diabetes data.target=bmi", ["diabetes (bmi)", "diabetes (target)"]),
        (
            "data=diabetes",
            "data=diabetes loss=absolute_error",
            ["diabetes, by absolute_error", "diabetes, by squared_error"],
        ),
    ],
)
def test_what_counts_as_other_data(cli, first, second, labels):
    results = [cli.json(*each.split(), "families=[linear]", "tracking.enabled=false") for each in (first, second)]
    assert [
        ranking.label for ranking in Leaderboard.of([NamedResult("", {}, each) for each in results]).rankings
    ] == labels


@pytest.mark.slow
def test_a_run_on_other_data_does_not_change_what_ranks_these(cli, store):
    nested = *numbers().write(), "families=[linear]", "cv@outer=holdout", *LEAN
    run_ids = [cli.json(*nested, f"features={name}")["run_id"] for name in ("all", "forward")]
    runs = cli.json("compare", *run_ids, cli.json("families=[linear]", *LEAN)["run_id"])["runs"]
    assert [run["ranked_by"] for run in runs] == ["nested_error", "nested_error", "cv_error"]
    assert runs[0]["nested_error"] <= runs[1]["nested_error"]


def compared(*runs):
    """Each run is its sample, its overrides, and the settings that it shows."""
    named = [NamedResult("", settings, run_on(sample, "families=[ridge]", own)) for sample, own, settings in runs]
    return compare(dict.fromkeys(named, lambda: None), 0.05)


def test_procedures_keep_their_familys_name_and_say_what_else_differs():
    ridge, knn = {"families": ["ridge"], "families.ridge.grid.alpha": [1]}, {"families": ["knn"]}
    found = compared(
        *((numbers(), "", each) for each in (ridge, knn, ridge | {"families.ridge.grid.alpha": [9]})),
        *((numbers(seed=1), "", each | {"rule": "one_se"}) for each in (ridge, knn)),
    )
    assert sorted(found.mean_ranks.errors.index) == ["knn", "ridge, alpha = 1", "ridge, alpha = 9"]
    assert "Besides what their names say, the runs differ in: rule." in remarks(found)


def test_a_data_set_counts_once_however_many_losses_it_has():
    good, poor = ("", {"x": "a"}), ("data.columns=[x1]", {"x": "b"})
    first = [
        (numbers(), f"{own} loss={loss}", keys)
        for own, keys in (good, poor)
        for loss in ("squared_error", "absolute_error")
    ]
    assert compared(*first).mean_ranks is None
    found = compared(*first, (numbers(seed=1), good[0], poor[1]), (numbers(seed=1), poor[0], good[1])).mean_ranks
    assert found.means.tolist() == [1.5, 1.5] and len(found.by_data) == 2


def with_estimates(errors):
    """A comparison in which procedure j has the estimate errors[i][j] on data set i."""
    runs = []
    for (data, procedure), error in np.ndenumerate(errors):
        result = copy.deepcopy(run_on(numbers(), "families=[ridge]"))
        result["data"] |= {"source": f"{data}.csv", "hashes": {"path": str(data)}}
        result["bootstrap"]["error"] = float(error)
        runs.append(NamedResult("", {"families": [f"p{procedure}"]}, result))
    return compare(dict.fromkeys(runs, lambda: None), 0.05)


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        ([[1, 2]] * 5, "too few data sets to show any difference: 2 procedures need at least 6"),
        ([[1, 2]] * 6, "p0 has the best mean rank, 1.00, and beats p1 (sign test: p = 0.0312)"),
        ([[1, 2, 3]] * 2, "3 procedures need at least 3"),
        (
            [[3, 2, 1]] * 4,
            "p2 has the best mean rank, 1.00, and the ranks differ (Friedman test: p = 0.0183). p0 trails",
        ),
        ([[1, 2, 3], [3, 2, 1], [1, 3, 2]], "cannot be told apart (Friedman test: p = 0.717)"),
        ([[1, 1, 1]] * 3, "p0, p1 and p2 have the best mean rank, 2.00, but"),
    ],
)
def test_the_finding_over_data_sets_is_by_the_estimates(errors, words):
    assert words in overall_finding(with_estimates(errors))


@given(st.integers(3, 6).flatmap(lambda k: st.lists(st.lists(st.integers(0, 4), min_size=k, max_size=k), min_size=2)))
def test_friedmans_test_and_the_sign_test_are_scipys(errors):
    errors = np.array(errors)
    differences = errors[:, 0] - errors[:, 1]
    if differences.any():
        expected = stats.friedmanchisquare(*errors.T)
        assert ranks.friedman(stats.rankdata(errors, axis=1)) == approx((expected.statistic, expected.pvalue))
        above, untied = np.sum(differences > 0), np.count_nonzero(differences)
        assert ranks.sign_test(differences) == approx(stats.binomtest(int(above), int(untied)).pvalue)


def test_the_critical_difference_is_demsars():
    assert ranks.critical_difference(4, 14, 0.05) == approx(1.25, abs=0.005)
    assert ranks.critical_difference(4, 14, 0.1) == approx(1.12, abs=0.005)


def test_a_description_keeps_the_newest_tables_that_fit_and_never_a_users_words():
    description = ""
    for sweep in range(30):
        assert pages.is_ours(description)
        table = pages.mean_ranks(f"s{sweep}", with_estimates([[1, 2 + sweep // 2]] * 2))
        description = pages.experiment("1", {"key": "A view"}, table + description)
    assert len(description) <= 5000 and re.findall(r"Sweep s(\d+)", description)[:3] == ["29", "27", "25"]
    assert not pages.is_ours(f"Mine.\n\n{description}") and not pages.is_ours(f"{description} Mine.")
