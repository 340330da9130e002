"""Build a sparse `Dataset` from a LIBSVM file, and read validation, test and new rows into the same columns."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from selection.base.errors import SelectionError, notice
from selection.core.result import DataFacts
from selection.data.dataset import Dataset, Rows
from selection.data.formats.files import file_hash, read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.parsing.reader import Schema
from selection.data.roles.columns import check_has_features, requested_features
from selection.data.roles.rows import group_labels
from selection.data.roles.target import TargetType, choose_target_type
from selection.data.sheet import default_name, find_name
from selection.data.spec import DataSpec, TestSpec

_TARGET = "label"
_QUERY = "qid"


def sparse_dataset(file: SparseFile, spec: DataSpec, implied_task: str | None, test: TestSpec) -> Dataset:
    """Build the dataset. The feature with index 7 in the file is named c7, and query ids (qid) can be the groups."""
    _check_keys(spec, test, file.label)
    first_index = 0 if (file.X.indices == 0).any() else 1
    names = [default_name(index) for index in range(first_index, file.X.shape[1])]
    features, left_out = requested_features(names, lambda name, key: find_name(name, names, key, file.label), spec)
    check_has_features(features, file.label)
    indices = [int(name.removeprefix("c")) for name in features]
    target_type = choose_target_type(file.y, _TARGET, spec.task, implied_task)

    def rows_of(part: SparseFile) -> Rows:
        row_numbers = 1 + np.arange(len(part.y))
        groups = _query_groups(part) if spec.group else None
        return Rows(_columns(part, indices), target_type.convert(part.y), groups, row_numbers)

    schema = Schema(sparse_indices=indices)
    dataset = Dataset(file.label, rows_of(file), features, _TARGET, target_type.task, schema, left_out=left_out)
    if spec.group:
        dataset.group = _QUERY
    elif len(queries := set(file.queries)) > 1:
        notice(
            f"{file.label} has {len(queries):,} queries, and splits will divide their rows. "
            f"data.group={_QUERY} keeps each on one side."
        )
    if spec.valid_path:
        dataset.valid = rows_of(_further_file(spec.valid_path, "data.valid_path", spec))
    if spec.test_path:
        dataset.test = rows_of(_further_file(spec.test_path, "data.test_path", spec))
    return dataset


def sparse_like(path: str, key: str, spec: DataSpec, indices: list[int]) -> csr_matrix:
    """Return the features of new rows to predict: the columns at the training file's `indices`."""
    return _columns(_further_file(path, key, spec), indices)


def labelled_sparse(path: str, key: str, spec: DataSpec, schema: Schema, run: DataFacts) -> Dataset:
    """Return later rows with their labels, in the training file's columns."""
    file = _further_file(path, key, spec)
    X, y = _columns(file, schema.sparse_indices or []), TargetType.of_run(run).convert(file.y)
    rows = Rows(X, y, _query_groups(file) if run["group"] else None, 1 + np.arange(len(y)))
    hashes = {"path": file_hash(path, key)}
    return Dataset(file.label, rows, run["features"], _TARGET, run["task"], schema, hashes, group=run["group"])


def _check_keys(spec: DataSpec, test: TestSpec, label: str) -> None:
    """Refuse, or warn of, the config keys that do not apply to a LIBSVM file."""
    column_keys = {f"data.{key}": getattr(spec, key) for key in ("time", "weight", "categorical")}
    for key, value in (column_keys | {"test.column": test.column}).items():
        if value:
            raise SelectionError(f"{key} does not apply to {label}, a LIBSVM file. Remove it, or use a table.")
    if spec.group and spec.group.casefold() != _QUERY:
        raise SelectionError(f"data.group can only be {_QUERY} for {label}, a LIBSVM file. Set that, or use a table.")
    if spec.skip_rows:
        notice(f"{label} is LIBSVM, so data.skip_rows is ignored. A # at the start of a line leaves it out.")
    if spec.target not in (None, _TARGET):
        notice(f"{label} is LIBSVM, so its target is the first field, and data.target is ignored.")


def _query_groups(file: SparseFile) -> np.ndarray:
    if len(file.queries) != len(file.y):
        raise SelectionError(
            f"data.group: only {len(file.queries):,} of the {len(file.y):,} rows of {file.label} have a {_QUERY}. "
            "Give each row one after its label, or remove the key."
        )
    return group_labels(pd.Categorical(file.queries))


def _further_file(path: str, key: str, spec: DataSpec) -> SparseFile:
    file = read_file(path, key, spec, wanted=[])
    if not isinstance(file, SparseFile):
        raise SelectionError(f"{file.label} is a table, but the training data are LIBSVM. Use the same format.")
    return file


def _columns(file: SparseFile, indices: list[int]) -> csr_matrix:
    rows, width = file.X.shape
    X = file.X.copy()
    X.resize(rows, max(width, max(indices) + 1))  # an absent index means 0
    return X[:, indices]
