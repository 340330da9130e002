"""Write an archive of what this version stores, once: python tests/stored/make.py format_N

Under the name faults_N, it stores runs that meet the faults of format 1 instead; under format_N_files, runs on
files that are read in another way since format 1. Each format has its own list of runs, for what is new in it.
It uses only the public interface, so that any released commit can run it.
"""

import contextlib
import io
import json
import pickle
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import Ridge

import selection
from selection.cli import main

COMMON = "cv.folds=3", "tracking.plots=false"
NUMBERS = "data.path=rows.csv", "data.target=y", "data.drop=[label]"
CLASSES = "data.path=rows.csv", "data.target=label", "data.drop=[y]"
RUNS = [
    [*CLASSES, "families=[logistic]", "loss=log_loss", "features=backward", "test.fraction=0.25"],
    [*CLASSES, "families=[svm]", "loss=auc_error", "cv@outer=kfold", "outer.folds=3", "tracking.plots=true"],
    ["data.path=rows.svm", "families=[logistic]", "features=mutual_info", "features.k=[2,4]"],
    [*NUMBERS, "families=[forest]", "families.forest.estimator.n_estimators=5", "loss=absolute_error"],
    [*NUMBERS, "rule=one_se"],  # the task picks the families
    [*CLASSES],
    [*NUMBERS, "families=[filtered]", "data.columns=[z,w]"],
]
# Between them they have each kind of stored model, table and part of the result.
RUNS_2 = [
    [*CLASSES, "families=[lasso]", "loss=log_loss", "data.positive=yes", "test.fraction=0.25", "tracking.plots=true"],
    [*CLASSES, "families=[boosting]", "families.boosting.grid.max_iter=[3,6]", "families.boosting.sample=1"],
    [*CLASSES, "families=[logistic]", "features=forward", "features.floating=true", "cv@outer=holdout"],
    [*NUMBERS, "families=[elastic_net]", "features=f_test", "features.k=[1,3]"],
    [*NUMBERS, "families=[pls]", "features=exhaustive", "features.max_features=2"],
    [*NUMBERS, "families=[pcr]", "cv=time", "cv.gap=2"],
    ["data.path=sizes.csv", "data.target=size", "families=[spline]", "data.transform=log", "data.weight=weight"],
    [*NUMBERS, "families=[encoded]"],
    [*NUMBERS[1:], "features=best_subset", "permutations=9"],  # on a DataFrame
]
BLENDED = "data.path=blended.csv", "blend=true"
RUNS_3 = [
    [*BLENDED, "data.target=label", "data.drop=[y]", "families=[logistic,knn]", "loss=log_loss", "tracking.plots=true"],
    [*BLENDED, "data.target=y", "data.drop=[label]", "families=[ridge,knn]", "families.knn.grid.n_neighbors=[1]"],
    [*CLASSES, "families=[spline]", "test.fraction=0.25"],
    [*NUMBERS, "families=[svm]", "families.svm.grid.C=[1,10]"],
    ["data.path=typed.csv", "data.target=y", "data.na_values=[-9]", "families=[linear]"],
]
ENCODED = """
estimator: {_target_: sklearn.linear_model.Ridge}
steps:
  columns:
    _target_: sklearn.compose.ColumnTransformer
    transformers: [[kinds, {_target_: sklearn.preprocessing.OneHotEncoder}, [kind]]]
    remainder: passthrough
"""
# Its stored model names one of our functions by that function's module.
FILTERED = """
estimator:
  _target_: sklearn.pipeline.make_pipeline
  _args_:
    - _target_: sklearn.feature_selection.SelectKBest
      k: 1
      score_func: {_target_: selection.mutual_information, _partial_: true, regression: true}
    - _target_: sklearn.linear_model.Ridge
"""
FILES = [
    ["data.path=numbered.csv", "data.target=label", "families=[logistic]"],
    ["data.path=indexed.parquet", "data.target=y", "families=[linear]"],
    ["data.path=hidden.xlsx", "data.target=y", "families=[linear]"],
]
ODD = "data.path=odd.csv", "tracking.model=false"
FAULTS = {
    "estimates": [*NUMBERS, "families=[ridge]", "cv@outer=kfold", "outer.folds=3", "test.fraction=0.25"],
    "groups": [*ODD, "data.target=y", "data.columns=[x]", "data.group=site", "cv=holdout", "families=[ridge]"],
    "unconverged": ["data=wine", "families=[loose]", "loss=log_loss", "test.fraction=0.25", "tracking.model=false"],
    "repeats": [
        "data.path=twice.csv",
        "data.target=y",
        "data.drop=[label]",
        "families=[linear]",
        "test.fraction=0.25",
        "tracking.model=false",
    ],
    "one-class folds": [*CLASSES, "families=[logistic]", "loss=auc_error", "cv=loo", "tracking.model=false"],
    "ascending grid": [
        *NUMBERS,
        "families=[ridge]",
        "families.ridge.grid.alpha=log:0.001..100",
        "rule=one_se",
        "tracking.model=false",
    ],
    "solver noise": [*ODD, "data.target=label", "data.columns=[a,b,c]", "families=[svm]", "loss=auc_error"],
    "empty column": [
        *ODD,
        "data.target=y",
        "data.columns=[x,once]",
        "families=[knn]",
        "+families.knn.estimator.weights=distance",
    ],
}
PLACES = {  # the columns of the store that hold paths, by their tables
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "datasets": "dataset_source",
    "params": "value",
    "tags": "value",
    "logged_model_tags": "tag_value",
}


def write_odd_inputs(rows):
    random = np.random.default_rng(1)
    odd = rows.assign(site=random.geometric(0.15, 80), once=np.nan)
    odd[["a", "b", "c"]] = random.integers(2, size=(80, 3))
    odd.loc[5, "once"] = 40
    odd.to_csv("odd.csv", index=False)
    pd.concat([rows, rows]).to_csv("twice.csv", index=False)
    Path("conf/families/loose.yaml").write_text("estimator: {_target_: sklearn.linear_model.LogisticRegression}")


def write_files(rows):
    """A row number; a saved index, and digits as text; a hidden sheet before the visible one."""
    rows[["z", "label"]].sort_values("label").assign(No=range(1, 81)).to_csv("numbered.csv", index=False)
    indexed = rows[["z", "y"]].assign(zip=["01067", "10115", "80331", "20095"] * 20)
    indexed.set_axis(pd.Index(np.arange(100, 340, 3), name="customer")).to_parquet("indexed.parquet")
    with pd.ExcelWriter("hidden.xlsx") as book:
        rows[["z", "y"]].to_excel(book, sheet_name="old", index=False)
        (rows[["z", "y"]] ** 2).to_excel(book, sheet_name="new", index=False)
        book.sheets["old"].sheet_state = "hidden"
        book.book.active = 1
    rows[["z"]].to_csv("hidden.csv", index=False)


def write_inputs():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(80, 3)).round(3), columns=["x", "z", "w"])
    rows["kind"] = random.choice(list("pqr"), 80)
    rows["y"] = (rows["x"] ** 2 + rows["z"] + 2 * (rows["kind"] == "q") + random.normal(0, 0.1, 80)).round(3)
    rows["label"] = np.where(rows["z"] + random.normal(0, 0.7, 80) > 0, "yes", "no")
    rows.loc[3, "x"] = np.nan
    rows.to_csv("rows.csv", index=False)
    counts = random.poisson(0.5, (80, 8))
    dump_svmlight_file(
        counts, counts[:, 1] + counts[:, 4] + random.normal(0, 0.5, 80) > 1, "rows.svm", zero_based=False
    )
    Path("conf/families").mkdir(parents=True)
    Path("conf/families/filtered.yaml").write_text(FILTERED)
    Path("conf/families/encoded.yaml").write_text(ENCODED)
    rows[["x", "z"]].assign(size=np.exp(rows["y"]), weight=1 + rows.index % 3).to_csv("sizes.csv", index=False)
    return rows


def write_typed_file(rows):
    """A unit, lengths of time, flags, a code for a missing value, and account numbers."""
    typed = rows[["y"]].assign(
        load=rows["z"].map("{} kg".format),
        stay=[f"{row % 9}h {row % 50}m" for row in rows.index],
        member=rows["kind"] == "q",
        x=rows["x"].fillna(-9),
        account=1000 + 37 * rows.index % 101,
    )
    typed.to_csv("typed.csv", index=False)


def write_blended_files():
    """A sum and a product, so that a linear model and neighbours each find a part, and their blend wins."""
    random = np.random.default_rng(2)
    for name, count in (("blended.csv", 300), ("later.csv", 60)):
        X = pd.DataFrame(random.normal(size=(count, 6)).round(2)).add_prefix("x")
        y = (X.sum(axis=1) + 2 * X["x0"] * X["x1"] + random.normal(0, 0.3, count)).round(2)
        X.assign(y=y, label=np.where(y > 0, "yes", "no")).to_csv(name, index=False)


def evaluate_and_export(run_id):
    """The entries of an evaluation of the run on other rows, and of the run's export, whose name stands for an id."""
    evaluation = json.loads(printed_by("evaluate", run_id, "later.csv", "threshold=0.3", "format=json"))["run_id"]
    printed_by("export", run_id, "output=run.zip", "with_data=true")
    return {name: predicted(name, "later.csv", []) | {"copy_of": run_id} for name in (evaluation, "run.zip")}


def printed_by(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(list(arguments)) == 0
    return printed.getvalue()


def predicted(run_id, file, flags):
    return {"file": file, "flags": flags, "predictions": printed_by("predict", run_id, file, *flags)}


def store_run(overrides):
    """The run's id, and what `predict` prints for its own file."""
    if overrides[0].startswith("data.path"):
        result = selection.run([*COMMON, *overrides])
        file = result["data"]["source"].replace(".xlsx", ".csv")  # new rows are read by today's rules
    else:
        file = "rows.csv"
        result = selection.run([*COMMON, *overrides], data=pd.read_csv(file))
    allowed = ["allow=selection", "allow=functools", "allow=sklearn"] if "families=[filtered]" in overrides else []
    return result["run_id"], predicted(result["run_id"], file, allowed)


def pickle_searches(rows, is_first_format):
    """Fitted searches as a user would pickle them, each with what it then answered."""
    X, searches = rows[["x", "z", "kind"]], []
    methods = [selection.Forward(2), selection.Backward(), selection.MutualInfo([1, 2])]
    if not is_first_format:
        methods += [selection.Exhaustive(2), selection.BestSubset(), selection.FTest([1, 2])]
    for method in methods:
        family = selection.Family(Ridge(), {"alpha": [10, 1]})
        search = selection.SelectionCV([family], features=method, cv=3).fit(X, rows["y"])
        searches.append((search, search.predict(X).tolist(), search.results_.to_dict("list")))
    Path("searches.pickle").write_bytes(pickle.dumps(searches))


def neutral(folder):
    """Leave nothing of this machine in the archive."""
    for file in Path("mlruns").rglob("*"):
        if file.name in ("config.yaml", "reading.json"):
            file.write_text(file.read_text().replace(folder, "/project"))
    with contextlib.closing(sqlite3.connect("mlflow.db", isolation_level=None)) as database:
        for table, column in PLACES.items():
            database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '/project')", [folder])
        database.execute("UPDATE tags SET value = 'host 1 1' WHERE key = 'selection.process'")
        database.execute("VACUUM")
    shutil.rmtree(".selection", ignore_errors=True)
    Path("mlflow.db.lock").unlink(missing_ok=True)


if __name__ == "__main__":
    archive = Path(__file__).absolute().with_name(sys.argv[1])
    assert not archive.with_suffix(".zip").exists(), "a released archive is never written again"
    requirement = mock.patch("selection.tracking.model._own_requirement", lambda: "selection @ file:///selection")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), requirement:
        rows = write_inputs()
        if archive.name.startswith("faults"):
            write_odd_inputs(rows)
            expected = {name: selection.run([*COMMON, *overrides])["run_id"] for name, overrides in FAULTS.items()}
        elif archive.name.endswith("files"):
            write_files(rows)
            expected = dict(map(store_run, FILES))
        elif archive.name == "format_3":
            write_typed_file(rows)
            write_blended_files()
            pickle_searches(rows, is_first_format=False)
            expected = dict(map(store_run, RUNS_3))
            expected |= evaluate_and_export(next(iter(expected)))
        else:
            is_first_format = archive.name.startswith("format_1")
            pickle_searches(rows, is_first_format)
            expected = dict(map(store_run, RUNS if is_first_format else RUNS_2))
        Path("expected.json").write_text(json.dumps(expected))
        neutral(folder)
        shutil.make_archive(str(archive), "zip")
