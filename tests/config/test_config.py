import subprocess
import sys

import pandas as pd
import pytest
from helpers import ROOT, refusal, untracked, write

from selection.base.ranges import grid_values

TREE = "estimator:\n  _target_: sklearn.tree.DecisionTreeRegressor\ngrid:\n  max_depth: [1, 4]\n"


def grid(result, key):
    return [each["params"][key] for each in result["candidates"]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(file.stem, marks=[pytest.mark.thorough] * (file.stem in ("best_subset", "sampled_grid")))
        for file in sorted((ROOT / "experiments").glob("*.yaml"))
    ],
)
def test_every_shipped_experiment_runs(name):
    found = untracked(
        f"experiments={name}", *["families.forest.estimator.n_estimators=5"] * (name == "compare_families")
    )
    for result in found if isinstance(found, list) else [found]:
        assert result["name"] == name and result["best"]["cv_error"] < result["baseline"]["cv_error"]
        assert all((each["value"] is None) != (each["reason"] is None) for each in result["bounds"])
        assert all(each["engine"] != "refit" or each["family"] in ("knn", "forest") for each in result["engines"])


def test_the_primary_config_agrees_with_the_schema():
    import yaml

    from selection.config.schema import Settings

    primary = yaml.safe_load((ROOT / "conf/selection.yaml").read_bytes())
    primary["data"].pop("source")
    expected = Settings().model_dump(exclude={"data": {"source"}})
    for section in ("cv", "outer", "features"):  # a key of one option may stand in that option's file alone
        expected[section] = {key: expected[section][key] for key in primary[section]}
    assert {key: value for key, value in primary.items() if key not in ("defaults", "hydra")} == expected


@pytest.mark.parametrize(
    "text",
    [
        TREE,
        f"# @package families.tree\n{TREE}",
        "tree:\n" + "".join(f"  {line}\n" for line in TREE.splitlines()),
        f"\ufeff{TREE}",
    ],
)
def test_an_estimator_joins_with_one_file(text):
    write("conf/families/tree.yaml", text)
    write("conf/config.yaml", "belongs: to another project")
    result = untracked("families=[tree,linear]", "families.tree.grid.max_depth=[2,5]")
    assert [each["family"] for each in result["candidates"]] == ["tree", "tree", "linear"]
    assert result["best"]["params"] == {"max_depth": 5}


@pytest.mark.parametrize(
    "text",
    [
        "cv: loo\nfamilies: [ridge]\n",
        "defaults:\n  - cv: loo\nfamilies: ridge\n",
        "# @package _global_\ndefaults:\n  - override /cv: loo\n  - override /families: [ridge]\n",
    ],
)
def test_an_experiment_as_people_write_it(text):
    write("experiments/mine.yml", text)
    result = untracked("experiments=mine")
    assert (result["cv"]["strategy"], result["best"]["family"]) == ("loo", "ridge")
    assert untracked("experiments=mine", "cv=holdout")["cv"]["strategy"] == "holdout"


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (3, [3]),
        ("1e-3", [0.001]),
        ("1..4", [1, 2, 3, 4]),
        ("9..1:4", [9, 5, 1]),
        ("log:1e-2..10", [0.01, 0.1, 1, 10]),
        ("log:1..16:3", [1, 4, 16]),
        (["rbf", "1..2", None], ["rbf", 1, 2, None]),
    ],
)
def test_grids(written, values):
    assert grid_values(written) == values


def test_grids_on_the_command_line():
    assert grid(untracked("families=[ridge]", "families.ridge.grid.alpha=log:1e-1..10"), "alpha") == [0.1, 1, 10]
    assert grid(untracked("families=[ridge]", "families.ridge.grid.alpha=1e-3"), "alpha") == [0.001]
    assert grid(
        untracked("families=[ridge]", "families.ridge.grid.alpha=1", "+families.ridge.grid.tol=[1,2]"), "tol"
    ) == [1, 2]


def test_unused_settings_are_ignored_with_a_notice():
    result = untracked("families=[linear]", "cv=loo", "cv.folds=3", "features.k=2", "families.svm.grid.C=1")
    assert result["cv"]["folds"] == 300
    assert [any(key in text for text in result["notices"]) for key in ("cv.folds", "features.k", "families.svm")] == [
        True
    ] * 3


def test_settings_reach_a_family_that_the_task_picked():
    result = untracked("families.lwr.grid.tau=0.3")
    assert [each["params"] for each in result["candidates"] if each["family"] == "lwr"] == [{"tau": 0.3}]


def test_all_problems_are_reported_at_once():
    write("experiments/mine.yaml", "families: [svm]\nsede: 1\ncv:\n  fold: 5\nloss: brier\n")
    text = refusal("experiments=mine", "rule=bst", "+families.svm.grid.gama=[1]", "n_jobs=many")
    for words in ("6 problems", "'seed'", "'cv.folds'", "'best'", "'gamma'", "n_jobs is 'many'", "loss=brier needs"):
        assert words in text


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("data.path=absent.csv data.target=y", "there is no file"),
        ("data=iris data.target=tagret", "Did you mean 'target'"),
        ("cv.folds=301", "only 300 rows"),
        ("families=[logistic]", "continuous, but logistic is a classifier"),
        ("data=iris families=[svm,linear]", "linear predicts numbers"),
        ("families=[ridge] families.ridge.grid.alpha=[]", "families.ridge.grid.alpha is empty"),
        ("families=[ridge] families.ridge.grid.alpha=-1", "must be a float in the range"),
        ("families=[ridge] families.ridge.grid.alpha=1-10", "1..10"),
        ("families=[ridge] families.ridge.grid.alpha=range(1,5)", "add -m"),
        ("families=[ridge] families.ridge.grid.tol=[1]", "'+families.ridge.grid.tol=[1]'"),
        ("families=[ridge] +families.ridge.estimator.alfa=1", "Did you mean 'alpha'"),
        ("families=[ridge] families.ridge.estimator._target_=sklearn.linear_model.Rigde", "Did you mean 'Ridge'"),
        ("families.smv.grid.C=1", "Did you mean 'svm'"),
        ("families=[smv]", "Did you mean 'svm'"),
        ("experiments=svmc", "Did you mean 'svm_c'"),
        ("experiment=svm_c", "Did you mean 'experiments'"),
        ("cv=[kfold,loo]", "-m cv=kfold,loo"),
        ("cv=group", "needs data.group"),
        ("loss=zero_one", "not a loss for regression"),
        ("features=forward features.keep=[z]", "no column 'z'"),
        ("data.target=a,b", "\"data.target='a,b'\""),
        ("data.target=${x}", "\\${"),
        ("penguins.csv", "data.path="),
    ],
)
def test_bad_input_gets_one_message(overrides, words):
    assert words in refusal(*overrides.split())


def test_a_yaml_error_names_its_file_and_line():
    write("experiments/mine.yaml", "seed: 1\ncv:\n\tfolds: 3\n")
    assert "mine.yaml, line 3" in refusal("experiments=mine")


@pytest.mark.parametrize("name", ["Price (€)", "a.b [m]", "größe", "2024", "1e3", "007", "it's", "x=1", "true"])
def test_names_and_paths_need_no_quotes(name):
    pd.DataFrame({name: [i**2 / 7 for i in range(30)], f"{name}2": range(30), "z": 1}).to_csv(
        f"{name}.csv", index=False
    )
    result = untracked(
        f"data.path={name}.csv", f"data.target={name}", "data.header=true", "data.drop=[z]", "families=[linear]"
    )
    assert (result["data"]["target"], result["data"]["features"]) == (name, [f"{name}2"])


def test_a_dry_run_counts_fits_and_stores_nothing(cli, tmp_path):
    text = cli("experiments=forward_search", "dry_run=true", "families=[ridge,knn]")
    assert "442 rows" in text and "ridge: least_squares" in text and "knn: neighbours" in text
    assert f"{55 * 12 * 10 + 1:,}" in text and not list(tmp_path.iterdir())


def test_commands_and_options(cli):
    assert "Did you mean 'compare'" in cli.fails("compair")
    assert "not an option" in cli.fails("--seed", "1")
    assert "folds: 10" in cli("--cfg")
    write("experiments/mine.yaml", "")
    assert all(word in cli("--help") for word in ("reproduce", "svm_c", "mine"))


@pytest.mark.thorough
@pytest.mark.parametrize(
    "arguments", [["--help"], ["families=[svm]", "sede=1"], ["tracking.enabled=false", "families=[linear]"]]
)
def test_mlflow_is_not_imported_needlessly(arguments):
    script = f"import sys; from selection.cli import main; main({arguments}); sys.exit('mlflow' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0 and done.stdout + done.stderr


def test_the_command_line_outranks_an_experiments_choice():
    write(
        "experiments/mine.yaml",
        "cv: {name: loo}\nfamilies: [ridge]\nfamilies.ridge.grid.alpha: log:1..100\nouter: holdout",
    )
    own = untracked("experiments=mine")
    assert (own["cv"]["strategy"], grid(own, "alpha"), bool(own["nested"])) == ("loo", [1, 10, 100], True)
    other = untracked("experiments=mine", "cv=holdout", "cv@outer=null")
    assert (other["cv"]["strategy"], other["nested"]) == ("holdout", None)
    write("experiments/file.yaml", "data.path: d.csv")
    assert "data.path=null" in refusal("experiments=file", "data=iris")


def test_python_habits_in_a_familys_file():
    text = """
estimator:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - {_target_: sklearn.preprocessing.MinMaxScaler, feature_range: [-1, 1]}
    - {_target_: sklearn.tree.ExtraTreeRegressor}
grid:
  extratreeregressor__max_depth: [2, None]
"""
    write("conf/families/own.yaml", text)
    result = untracked("families=[own]")
    assert grid(result, "extratreeregressor__max_depth") == [2, None] and not result["candidates"][1]["failure"]
