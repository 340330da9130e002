"""The methods paragraph says what the config asked for, and nothing else."""

import re

import pandas as pd
import pytest
from helpers import write
from samples import classes, numbers

from selection.config.compose import compose, plain
from selection.config.hydra_adapter import Loader
from selection.config.plan import make_plan
from selection.config.validate import validate
from selection.jobs.report import protocol
from selection.jobs.run.study import run_study
from selection.report.html.methods import methods


def paragraph(*overrides):
    plan = make_plan(validate(plain(compose(Loader(), ["tracking.enabled=false", *overrides]).config)))
    result = run_study(plan, [])[1]
    return methods(result, protocol(result, plan.settings.model_dump()))


CASES = [
    (
        numbers(),
        "families=[ridge,lasso] cv.folds=4 cv.repeats=2 rule=one_se seed=3",
        [
            "37 candidate",
            "alpha over 1000, 100, 10, 1, 0.1 and 0.01",
            "31 values from 0.0009 to 0.9, evenly spaced on a log scale",
            "the lasso",
            "4-fold cross-validation, repeated 2 times",
            "simplest within one",
            "bootstrap",
            "seed 3",
            "unit variance",
        ],
        ["stratified", "test set", "Features were", "missing", "indicators", "elastic"],
    ),
    (
        classes(),
        "families=[logistic] test.fraction=0.2 cv=holdout features=forward features.keep=[x1] features.max_features=3",
        [
            "random 18 rows",
            "one stratified random split that held out 30% of the rows",
            "forward selection",
            "at most 3",
            "always with x1",
            "refitted on 72 rows",
            "interval is exact",
        ],
        ["bootstrap", "Nadeau", "nested"],
    ),
    (
        numbers(),
        "families=[polynomial] families.polynomial.grid.degree=[1,2] "
        "cv=time cv.gap=2 cv.window=20 cv.folds=3 cv@outer=time",
        [
            "the degree over 1 and 2",
            "3 consecutive blocks",
            "gap of 2 rows",
            "refitted on the latest 20 rows",
            "inside rolling-origin cross-validation (5 consecutive",
        ],
        ["unit variance", "bootstrap"],
    ),
    (
        numbers(groups=8),
        "families=[linear] cv=loo data.transform=log data.columns=[x1]",
        [
            "the log of y from 1 feature (x1),",
            "same subject",
            "leave-one-group-out cross-validation.",
            "The model was least squares",
        ],
        ["compared", "bootstrap", "merged"],
    ),
    (
        numbers(groups=12),
        "families=[linear] cv=time cv.folds=2 test.fraction=0.25 features=mutual_info features.k=2",
        ["The groups that ended last", "2 blocks of whole groups", "keeping the top 2", "It was then refitted"],
        ["The latest", "earlier rows", "tuned"],
    ),
    (
        numbers(),
        "families=[linear] bootstrap=false",
        ["No estimate of its error on new rows was made."],
        ["selection.", "least error"],
    ),
    (classes(), "families=[logistic] cv=loo loss=auc_error", ["folds merged into"], ["exact"]),
    (
        numbers(),
        "families=[linear] features=backward",
        ["backward elimination", "No estimate", "We compared 10 candidate models"],
        ["95% interval", "The model was"],
    ),
    (
        classes(),
        "families=[svm,logistic,boosting] families.boosting.grid={max_leaf_nodes:[4],max_iter:[5,9]} cv.folds=2",
        [
            "the kernel at rbf",
            "with a ridge (L2) penalty",
            "the learning rate at 0.1",
            "the number of leaves at 4",
            "We compared 12 ",
        ],
        ["_"],
    ),
    (
        classes(),
        "families=[logistic] families.logistic.estimator={l1_ratio:1,solver:liblinear,tol:0.001}",
        ["with a lasso (L1) penalty"],
        ["ridge"],
    ),
    (numbers(), "families=[lwr] cv.folds=2", ["bandwidth τ (in standard deviations) over 10, 3"], []),
    (numbers(), "families=[lwr] cv.folds=2 families.lwr.scale=false", ["bandwidth τ over"], ["deviations"]),
]


@pytest.mark.parametrize(("sample", "settings", "said", "unsaid"), CASES)
def test_it_is_true_to_the_config(sample, settings, said, unsaid):
    prose = paragraph(*sample.write(), *settings.split())
    assert [words for words in said if words not in prose.text] == []
    assert [words for words in unsaid if words in prose.text] == []
    cited = set(re.findall(r"([A-Z]\w+)(?: and \w+| et al\.)? ((?:19|20)\d\d)\b", prose.text))
    assert cited == {re.match(r"(\w+),.*?\((\d+)\)", each).groups() for each in prose.references}


def test_it_says_which_families_had_their_columns_prepared():
    sample = numbers()
    pd.DataFrame({"x": [None, *sample.X[1:, 0]], "kind": ["a", "b"] * 31, "y": sample.y}).to_csv("t.csv", index=False)
    grid = "families.boosting.grid.max_iter=[5]"
    text = paragraph("data.path=t.csv", "data.target=y", "families=[linear,boosting]", grid, "cv.folds=2").text
    assert "column's mean (for linear), categories were coded as indicators (for linear)" in text


def test_it_names_a_pipelines_own_steps_and_keeps_a_list_of_grids_apart():
    pd.DataFrame({"x": numbers().X[:, 0], "kind": ["a", "b"] * 31, "y": numbers().y}).to_csv("t.csv", index=False)
    encoder = "[[kinds, {_target_: sklearn.preprocessing.TargetEncoder}, [kind]]]"
    write(
        "conf/families/own.yaml",
        "estimator: {_target_: sklearn.linear_model.Ridge}\n"
        f"steps: {{columns: {{_target_: sklearn.compose.ColumnTransformer, transformers: {encoder}}}}}\n"
        "grid: [{alpha: [1, 2]}, {fit_intercept: [false]}]",
    )
    text = paragraph("data.path=t.csv", "data.target=y", "families=[own,linear]", "cv.folds=2").text
    assert "after TargetEncoder (“own”)" in text and "alpha over 1 and 2; or else fit_intercept over False" in text
    assert "coded as indicators (for linear)" in text
