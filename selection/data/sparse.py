"""A LIBSVM file → a sparse `Dataset`."""

from typing import Any

import numpy as np

from selection.base.errors import SelectionError, notice
from selection.data.dataset import Dataset, Rows
from selection.data.files import read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.meaning import Schema
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec
from selection.data.tabular import chosen_features
from selection.data.target import as_targets, choose_task

SPARSE_TARGET = "label"


def sparse_dataset(file: SparseFile, spec: DataSpec, implied_task: str | None) -> Dataset:
    for key in ("group", "time", "categorical"):
        if getattr(spec, key):
            raise SelectionError(
                f"data.{key} does not apply to {file.label}, a LIBSVM file. Remove it, or use a table."
            )
    if spec.target not in (None, SPARSE_TARGET):
        notice(f"{file.label} is LIBSVM, so its target is the first field, and data.target is ignored.")
    first = 0 if (file.X.indices == 0).any() else 1
    names, left_out = [f"c{index}" for index in range(first, file.X.shape[1])], dict[str, str]()
    features = chosen_features(Sheet(file.label, names, [], np.empty(0)), spec, set(), left_out)
    if not features:
        raise SelectionError(f"{file.label} has no column left to predict from. Name the features in data.columns.")
    schema = Schema(sparse_indices=[int(name[1:]) for name in features])
    task, whole = choose_task(file.y, SPARSE_TARGET, spec.task, implied_task), not (file.y % 1).any()

    def rows(source: Sheet | SparseFile) -> Rows:
        X = sparse_like(source, schema)
        assert isinstance(source, SparseFile)
        return Rows(X, as_targets(source.y, task, whole), None, 1 + np.arange(len(source.y)))

    dataset = Dataset(file.label, rows(file), features, SPARSE_TARGET, task, schema, left_out=left_out)
    for part, key in (("valid", "valid_path"), ("test", "test_path")):
        if path := getattr(spec, key):
            setattr(dataset, part, rows(read_file(path, f"data.{key}", spec, [])))
    return dataset


def sparse_like(source: Sheet | SparseFile, schema: Schema) -> Any:
    if not isinstance(source, SparseFile):
        raise SelectionError(f"{source.label} is a table, but the training data are LIBSVM. Use the same format.")
    assert schema.sparse_indices
    X = source.X.copy()
    X.resize(X.shape[0], max(X.shape[1], max(schema.sparse_indices) + 1))  # an absent index means 0
    return X[:, schema.sparse_indices]
