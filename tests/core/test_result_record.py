"""What runs really give is what `core.result` declares: no field more or less, and each of its type."""

import types
import typing

import pytest
from helpers import LEAN, untracked

from selection.core.result import Comparison, DryRun, Result


def conforms(value, declared, where):
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if typing.is_typeddict(declared):
        fields = typing.get_type_hints(declared)
        assert declared.__required_keys__ <= value.keys() <= fields.keys(), where
        for key, item in value.items():
            conforms(item, fields[key], f"{where}.{key}")
    elif origin in (types.UnionType, typing.Union):  # always with None
        if value is not None:
            conforms(value, arguments[0], where)
    elif origin is typing.Literal:
        assert value in arguments, where
    elif origin in (list, dict):
        assert type(value) is origin, where
        for item in value.values() if origin is dict else value:
            conforms(item, arguments[-1], f"{where}[]")
    elif declared is not typing.Any:
        assert type(value) in ((float, int) if declared is float else (declared,)), where


@pytest.mark.parametrize(
    "overrides",
    [
        "families=[knn,linear] families.knn.grid.n_neighbors=[999,5] features=backward test.fraction=0.2",
        "data=iris families=[logistic] loss=auc_error features=mutual_info cv@outer=holdout",
        "data=breast_cancer data.rows=80 families=[svm] families.svm.estimator.kernel=linear cv=holdout",
    ],
)
def test_a_result_and_a_dry_run(overrides):
    conforms(untracked(*overrides.split(), "cv.folds=3"), Result, "result")
    conforms(untracked(*overrides.split(), "dry_run=true"), DryRun, "dry run")


@pytest.mark.slow
def test_a_comparison(cli, store):
    cli("-m", "families=[linear],[ridge]", "seed=0,1", *LEAN)
    conforms(cli.json("compare", "experiment=selection"), Comparison, "comparison")
