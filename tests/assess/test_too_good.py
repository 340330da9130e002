"""Leaks, repeated subjects and shifted test rows are named, with errors that a plain refit gives."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from helpers import untracked, write
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LINEAR, LOGISTIC = "families=[linear]", "families=[logistic]"
FOREST = "families=[forest]", "families.forest.estimator.n_estimators=5", "cv.folds=3"
NEIGHBOUR = "families=[knn]", "families.knn.grid.n_neighbors=1"


def cautions(rows, *keys):
    rows.to_csv("rows.csv", index=False)
    result = untracked("data.path=rows.csv", "data.target=y", *keys)
    return {each["name"]: each["text"] for each in result["cautions"]}


def ordinary(rows=200, seed=0):
    """Two columns that explain half of the target's variance."""
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows)).round(4)
    return pd.DataFrame({"a": a, "b": b, "y": (20 + 3 * a + b + 3 * noise).round(4)})


def as_classes(rows, share=0.6):
    return rows.assign(y=np.where(rows["y"] > rows["y"].quantile(share), "left", "stayed"))


def rmse(model, X, y, folds, groups=None):
    return np.sqrt(-cross_val_score(model, X, y, groups=groups, cv=folds, scoring="neg_mean_squared_error").mean())


def figure(pattern, text):
    return float(re.search(pattern.replace("#", r"([\d.]+\d)"), text)[1])


NUMBERS, DRAWS = ordinary(), np.random.default_rng(1).integers(4, size=200)
CLASSES = as_classes(NUMBERS)
LEFT = CLASSES["y"] == "left"
LEAKS = {
    "an earlier score": (CLASSES, 0.8 * LEFT + DRAWS / 20, [LOGISTIC]),
    "text for one class": (CLASSES, np.where(LEFT, np.array([*"pqrs"])[DRAWS], None), [LOGISTIC]),
    "a number for one class": (CLASSES, np.where(LEFT, NUMBERS["b"], np.nan), FOREST),
    "a finer code": (CLASSES, 2 * DRAWS + LEFT, [*FOREST, "+families.forest.estimator.max_features=1.0"]),
    "what was cut": (CLASSES, NUMBERS["y"], [LOGISTIC, "loss=auc_error"]),
    "under a loss of one's own": (CLASSES, NUMBERS["y"], [LOGISTIC, "loss=f1_macro"]),
    "what a search picks alone": (CLASSES, NUMBERS["y"], [LOGISTIC, "features=forward", "features.max_features=1"]),
    "a rounded copy": (NUMBERS, NUMBERS["y"].round(), [LINEAR, "loss=absolute_error", "cv=loo"]),
    "a logarithm": (NUMBERS, np.log(NUMBERS["y"]), [LINEAR, "test.fraction=0.2"]),
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_named_and_its_remedy_ends_it(kind):
    rows, column, keys = LEAKS[kind]
    rows = rows.assign(**{"it's known": column, "note": NUMBERS["a"].iloc[::-1].to_numpy()})
    text = cautions(rows, *keys, "data.drop=[note]")["leak"]
    assert text.startswith(""""it's known" all but determines""")
    [remedy] = shlex.split(text.rpartition("set ")[2].removesuffix("."))
    assert "note" in remedy and "leak" not in cautions(rows, *keys, remedy)


def test_the_parts_of_a_sum_are_named_with_the_error_of_a_refit_without_them():
    part = np.random.default_rng(2).normal(10, 5, 200).round(2)
    text = cautions(NUMBERS.assign(first=part, second=NUMBERS["y"] - part), LINEAR)["leak"]
    expected = rmse(LinearRegression(), NUMBERS[["a", "b"]], NUMBERS["y"], KFold(10, shuffle=True, random_state=0))
    assert "RMSE of linear is 0 with them" in text and "'data.drop=[first,second]'" in text
    assert figure("and # without", text) == approx(expected, abs=0.005)


def test_a_leak_is_found_among_thousands_of_columns():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2000)).round(2)).add_prefix("x")
    found = cautions(
        rows.assign(x1234=NUMBERS["y"].round(1), y=NUMBERS["y"]), LINEAR, "features=f_test", "features.k=3"
    )
    assert found["leak"].startswith("'x1234' all") and "roughly" in found["leak"]


def test_an_easy_task_is_no_leak():
    assert "leak" not in cautions(load_iris(as_frame=True).frame.rename(columns={"target": "y"}), LOGISTIC)
    assert "leak" not in cautions(NUMBERS.assign(y=2 * NUMBERS["a"] - NUMBERS["b"]), LINEAR)  # no column would be left


def test_the_test_rows_targets_pick_no_suspect():
    rows = NUMBERS.assign(copy=NUMBERS["y"].round(), part=np.where(np.arange(200) < 150, "train", "test"))
    keys = LINEAR, "test.column=part", "test.value=test"
    scrambled = rows.assign(y=rows["y"].where(rows["part"] == "train", rows["y"].to_numpy()[::-1]))
    assert cautions(rows, *keys)["leak"] == cautions(scrambled, *keys)["leak"]


def visits(people=30, each=6, spread=6.0):
    """Each person has an age and a height, and a level of the target that neither explains. The rows are shuffled."""
    random = np.random.default_rng(3)
    who = random.permutation(np.repeat(np.arange(people), each))
    age, height, level = random.integers(20, 80, people), random.normal(170, 9, people), random.normal(size=people)
    y = spread * level[who] + random.normal(size=len(who))
    return pd.DataFrame({"person": 100 + who, "age": age[who], "height": height[who].round(2), "y": y.round(3)})


def test_subjects_are_named_with_the_error_of_a_refit_on_new_ones():
    rows = visits()
    text = cautions(rows, *NEIGHBOUR)["subjects"]
    assert text.startswith("'person' seems to mark 30 repeated subjects, with 'age', 'height' constant within each.")
    model, folds = make_pipeline(StandardScaler(), KNeighborsRegressor(1)), GroupKFold(10, shuffle=True, random_state=0)
    expected = rmse(model, rows.drop(columns="y"), rows["y"], folds, rows["person"])
    assert figure("RMSE of knn is #,", text) == approx(
        expected, rel=0.03
    )  # which of a person's rows is nearest is a tie
    assert text.endswith("set data.group=person.")
    assert "subjects" not in cautions(rows, *NEIGHBOUR, "data.group=person")


@pytest.mark.parametrize(
    ("rows", "keys", "marker"),
    [
        (visits().drop(columns="person"), [], "height"),
        (visits(), ["data.drop=[person]"], "person"),
        (visits().assign(person=lambda rows: "P" + rows["person"].astype(str)), ["cv=holdout"], "person"),
        (visits(60, 2), [], "person"),
        (visits().assign(height=lambda rows: rows["height"].mask(rows["person"] < 102, 170)), [], "person"),
        (as_classes(visits(), 0.5), ["loss=balanced_error"], "person"),
    ],
    ids=["unnamed", "dropped", "text", "pairs", "two of one height", "classes"],
)
def test_subjects_are_found_however_they_are_marked(rows, keys, marker):
    assert f"data.group={marker}" in cautions(rows, *NEIGHBOUR, *keys)["subjects"]


def test_subjects_with_very_uneven_rows_are_found_by_their_target():
    rows = visits(each=np.random.default_rng(0).lognormal(2, 1, 30).astype(int) + 1).drop(columns=["age", "height"])
    assert "data.group=person" in cautions(rows, *NEIGHBOUR)["subjects"]


def test_coarse_columns_mark_subjects_together():
    rows = visits(40, 20)
    rows = rows.assign(
        age=rows["age"] // 10, height=rows["height"] // 8, sex=rows["person"] % 2, visit=np.arange(800) % 3
    )
    text = cautions(rows.drop(columns="person"), *NEIGHBOUR)["subjects"]
    assert (
        all(words in text for words in ("'age'", "'height'", "together seem", "add a column")) and "visit" not in text
    )


def test_subjects_are_found_beneath_a_strong_trend():
    rows = visits()
    week = rows.groupby("person").cumcount()
    rows = rows.assign(person="P" + rows["person"].astype(str), week=week, y=rows["y"] + 40 * week)
    assert "data.group=person" in cautions(rows, "families=[ridge]")["subjects"]


def test_subjects_that_the_winner_gains_nothing_from_are_no_caution():
    assert "subjects" not in cautions(visits(spread=0), *NEIGHBOUR)
    rows = visits().assign(dose=ordinary(180)["a"])
    assert "subjects" not in cautions(rows.assign(y=rows["y"] + 3 * rows["dose"]), LINEAR, "data.columns=[dose]")


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), step=st.sampled_from([0.1, 0.25, 0.5]))
def test_a_coarse_amount_marks_no_subjects(seed, step):
    rows = ordinary(300, seed)
    assert not {"subjects", "leak"} & set(cautions(rows.assign(a=(rows["a"] / step).round()), LINEAR))


def against(later, *keys, earlier=None):
    later.to_csv("later.csv", index=False)
    return cautions(ordinary(400) if earlier is None else earlier, "data.test_path=later.csv", *keys)


def test_a_shift_of_the_classes_is_said_and_the_baseline_is_the_training_rows(cli):
    text = against(as_classes(ordinary(300, 1), 0.3), LOGISTIC, earlier=as_classes(ordinary(400), 0.55))["shift"]
    assert "in 'y' ('stayed' in 30% of them, against 55%). " in text
    summary = cli("data.path=rows.csv", "data.target=y", "data.test_path=later.csv", LOGISTIC, "tracking.enabled=false")
    assert """always guessing "stayed", the training rows' constant, gets 70.0% wrong""" in summary
    assert "cross-validation's models" not in summary


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"b": lambda rows: rows["b"] + 1}, "in 'b' ("),
        ({"b": lambda rows: rows["b"].mask(np.arange(300) < 90)}, "in 'b' (missing in 30% of them, against 0%)"),
        ({"site": ["north", "east"] * 150}, "in 'site' ("),
    ],
)
def test_a_shift_of_a_feature_is_named(change, words):
    earlier, later = (
        rows.assign(site=["north", "south"] * (len(rows) // 2)) for rows in map(ordinary, (400, 300), (0, 1))
    )
    assert words in against(later.assign(**change), LINEAR, earlier=earlier)["shift"]


def test_a_fall_from_a_columns_usual_highest_value_is_a_shift():
    earlier, later = (
        ordinary(400).assign(on=np.arange(400) % 10 > 0),
        ordinary(300, 1).assign(on=np.arange(300) % 2 > 0),
    )
    text = against(later.astype(float), LINEAR, earlier=earlier.astype(float))["shift"]
    assert "'on' (below 1 in 50% of them, against 10%)" in text


@pytest.mark.parametrize("seed", range(1, 6))
def test_test_rows_from_the_same_source_have_not_shifted(seed):
    assert "shift" not in against(ordinary(60 * seed, seed), LINEAR)


@pytest.mark.parametrize(
    ("shift", "ways"), [(0, "data.transform=log or loss=absolute_error"), (-99, "loss=absolute_error")]
)
def test_a_skewed_target_gets_the_ways_out_that_work(shift, ways):
    rows = NUMBERS.assign(y=np.exp(NUMBERS["y"] / 5) + shift)
    assert cautions(rows, LINEAR)["skewed_target"].endswith(f"Use {ways}.")
    assert not any("skewed_target" in cautions(rows, LINEAR, way) for way in ways.split(" or "))


@pytest.mark.parametrize(("position", "keys", "warned"), [(0, [], True), (1, [], False), (0, ["encode=true"], False)])
def test_a_column_transformer_that_is_retried_on_indicators_gets_a_caution(position, keys, warned):
    scaled = f"[[scaled, {{_target_: sklearn.preprocessing.StandardScaler}}, [{position}]]]"
    step = f"{{_target_: sklearn.compose.ColumnTransformer, transformers: {scaled}}}"
    write("conf/families/own.yaml", f"estimator: {{_target_: sklearn.linear_model.Ridge}}\nsteps: {{pick: {step}}}\n")
    rows = pd.concat([pd.Series(np.array([*"pqrs"])[DRAWS], name="kind"), NUMBERS], axis=1)
    assert ("columns_moved" in cautions(rows, "families=[own]", *(f"families.own.{key}" for key in keys))) == warned
