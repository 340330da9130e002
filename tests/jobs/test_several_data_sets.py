"""Runs on different data are never ranked together."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import LEAN, client, saved_views
from pages import Page
from pytest import approx
from samples import numbers, run_on

from selection.report.compare.procedures import Procedures
from selection.report.compare.ranking import Leaderboard, NamedResult

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("store")]


@pytest.fixture
def sweep(cli):
    """A line wins on two files, and neighbours on the third, whose errors are far the smallest."""
    for seed, name in enumerate("ab"):
        numbers(80, seed=seed).write(f"{name}.csv")
    x = numbers(80).X[:, 0]
    pd.DataFrame({"x": x, "y": 0.01 * x**2}).to_csv("c.csv", index=False)
    cli("-m", "data.path=a.csv,b.csv,c.csv", "data.target=y", "families=[linear],[knn]", "cv.folds=4", *LEAN)
    return re.search(r"sweep=(\S+)", cli.err)[1], cli.out, cli.err


def mean_ranks(text):
    return {line.split()[0]: float(line.split()[-1]) for line in text.splitlines() if line.startswith("families=")}


def test_each_data_set_has_its_own_ranking_and_one_direction_of_differences(cli, sweep):
    sweep_id, table, _ = sweep
    text, runs = cli("compare", f"sweep={sweep_id}"), cli.json("compare", f"sweep={sweep_id}")["runs"]
    assert [(run["data"], run["rank"], run["best"]["family"]) for run in runs[::2]] == [
        ("a.csv", 1, "linear"),
        ("b.csv", 1, "linear"),
        ("c.csv", 1, "knn"),
    ]
    assert all(second["paired"]["with"] == first["run_id"] for first, second in zip(runs[::2], runs[1::2], strict=True))
    for printed in (table, text):
        assert re.findall(r"^#(\d)", printed, re.MULTILINE) == list("121212")
        assert mean_ranks(printed) == {"families=[linear]": 1.33, "families=[knn]": 1.67}

    cli("report", f"sweep={sweep_id}")
    differences, errors = (
        Page().table("differences"),
        {(run["data"], run["best"]["family"]): run["best"]["cv_error"] for run in runs},
    )
    assert differences["runs"].str.fullmatch(r"#. families=\[knn] − #. families=\[linear]").all()
    assert differences["difference"].tolist() == approx(
        [errors[data, "knn"] - errors[data, "linear"] for data in differences["data"]]
    )
    assert ((differences["low"] < differences["difference"]) & (differences["difference"] < differences["high"])).all()
    assert Page().table("procedures")["mean rank"].tolist() == approx([4 / 3, 5 / 3]) and "comparison" in Page().figures


def test_each_link_of_the_sweep_opens_one_data_set(sweep):
    links = re.findall(r"viewStateShareKey=(\S+)  \(\S+/(\S+),", sweep[2])
    experiment = client().get_experiment_by_name("selection")
    assert sorted(data for _, data in links) == ["a.csv", "b.csv", "c.csv"]
    for key, data in links:
        view = saved_views(experiment.experiment_id)[key]
        runs = client().search_runs([experiment.experiment_id], view["searchFilter"], order_by=[view["orderByKey"]])
        assert [run.data.params["best.family"] for run in runs] == (
            ["knn", "linear"] if data == "c.csv" else ["linear", "knn"]
        )
        assert {"tags.`selection.estimate`", "tags.`selection.best`", "params.`families`"} <= set(
            view["selectedColumns"]
        )


def test_what_follows_from_the_data_or_the_seed_does_not_split_a_procedure(cli):
    cli(
        "-m",
        "data=iris,diabetes",
        "data.rows=40",
        "cv=kfold,holdout",
        "seed=0,1",
        "features=mutual_info",
        "features.k=[2]",
        "families=[knn]",
        "families.knn.grid.n_neighbors=[3]",
        *LEAN,
    )
    lines = cli("compare", "experiment=selection").splitlines()
    assert sorted(line.split()[0] for line in lines if line.startswith("cv=")) == ["cv=holdout", "cv=kfold"]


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


def test_a_run_on_other_data_does_not_change_what_ranks_these(cli):
    nested = *numbers().write(), "families=[linear]", "cv@outer=holdout", *LEAN
    run_ids = [cli.json(*nested, f"features={name}")["run_id"] for name in ("all", "forward")]
    runs = cli.json("compare", *run_ids, cli.json("families=[linear]", *LEAN)["run_id"])["runs"]
    assert [run["ranked_by"] for run in runs] == ["nested_error", "nested_error", "cv_error"]
    assert runs[0]["nested_error"] <= runs[1]["nested_error"]


def procedures(*runs):
    runs = [NamedResult("", settings, run_on(sample, "families=[ridge]", own)) for sample, own, settings in runs]
    return Procedures.of(Leaderboard.of(runs))


def test_procedures_keep_their_familys_name_and_say_what_else_differs():
    ridge, knn = {"families": ["ridge"], "families.ridge.grid.alpha": [1]}, {"families": ["knn"]}
    found = procedures(
        *((numbers(), "", each) for each in (ridge, knn, ridge | {"families.ridge.grid.alpha": [9]})),
        *((numbers(seed=1), "", each | {"rule": "one_se"}) for each in (ridge, knn)),
    )
    assert "families=[knn]" in found.errors.index and found.unequal_keys == ["rule"]


def test_a_procedures_error_is_the_mean_over_its_seeds():
    runs = [
        (sample, f"seed={seed} cv.folds={folds}", {"seed": seed, "cv.folds": folds})
        for sample in (numbers(), numbers(seed=1))
        for folds in (2, 3)
        for seed in (0, 1)
    ]
    errors = [run_on(sample, "families=[ridge]", own)["best"]["cv_error"] for sample, own, _ in runs]
    assert sorted(procedures(*runs).errors.to_numpy().ravel()) == approx(
        sorted(np.reshape(errors, (4, 2)).mean(axis=1))
    )


def test_a_data_set_counts_once_however_many_losses_it_has():
    good, poor = ("", {"x": "a"}), ("data.columns=[x1]", {"x": "b"})
    first = [
        (numbers(), f"{own} loss={loss}", keys)
        for own, keys in (good, poor)
        for loss in ("squared_error", "absolute_error")
    ]
    assert procedures(*first) is None
    found = procedures(*first, (numbers(seed=1), good[0], poor[1]), (numbers(seed=1), poor[0], good[1]))
    assert found.mean_ranks.tolist() == [1.5, 1.5] and found.data_sets == 2
