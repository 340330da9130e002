"""The `data` section → a `Dataset`."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.data import embedded
from selection.data.dataset import Dataset
from selection.data.files import file_hash, read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.meaning import Schema
from selection.data.sheet import Sheet
from selection.data.sparse import sparse_dataset, sparse_like
from selection.data.spec import PATH_KEYS, DataSpec
from selection.data.tabular import table_dataset, table_like


def data_hashes(spec: DataSpec, seed: int) -> dict[str, str]:
    hashes = {key: file_hash(path, f"data.{key}") for key in PATH_KEYS if (path := getattr(spec, key))}
    return hashes if spec.path else {"path": embedded.embedded_sheet(spec.source or "sine", seed)[1], **hashes}


def load(spec: DataSpec, seed: int, implied_task: str | None = None) -> Dataset:
    with ThreadPoolExecutor(1) as beside:  # hashing a large file takes a tenth as long as reading it
        hashes = beside.submit(data_hashes, spec, seed) if spec.path else None
        dataset = _read(spec, seed, implied_task)
    dataset.hashes = hashes.result() if hashes else data_hashes(spec, seed)
    for (first, one), (second, other) in itertools.combinations(dataset.hashes.items(), 2):
        if one == other:
            raise SelectionError(
                f"data.{first} and data.{second} are the same file, so held-out rows would not be held out. "
                "Save each part, or each sheet, as a file of its own."
            )
    if dataset.classifies:
        _check_classes(dataset)
    return dataset


def _read(spec: DataSpec, seed: int, implied_task: str | None) -> Dataset:
    source: Sheet | SparseFile
    if spec.path:
        wanted = [name for name in (spec.target, spec.group, spec.time, *(spec.columns or ())) if name]
        source = read_file(spec.path, "data.path", spec, wanted)
    else:
        source = embedded.embedded_sheet(spec.source or "sine", seed)[0]
        if spec.target is None:
            known = "regression" if source.label in embedded.REGRESSIONS else "classification"
            task = known if spec.task == "auto" else spec.task
            spec = spec.model_copy(update={"target": embedded.TARGET, "task": task})
    return (
        sparse_dataset(source, spec, implied_task)
        if isinstance(source, SparseFile)
        else table_dataset(source, spec, implied_task)
    )


def load_like(path: str, spec: DataSpec, schema: Schema, features: list[str]) -> Any:
    """The `features` of new rows, read as the training file was."""
    key = "the new data"
    if schema.sparse_indices is not None:
        return sparse_like(path, key, spec, schema.sparse_indices)
    return table_like(path, key, spec, schema, features)


def _check_classes(dataset: Dataset) -> None:
    counts = pd.Series(dataset.rows.y).value_counts()
    classes = set(counts.index)
    if lone := counts.index[counts == 1].tolist():
        notice(f"The class {listing(map(repr, lone), 3)} has a single row. Check that its label is no slip.")
    if len(classes) < 2:
        raise SelectionError(
            f"Only one class of {dataset.target!r} is left once rows are dropped. Try data.missing=impute."
        )
    for key, rows in (("valid_path", dataset.valid), ("test_path", dataset.test)):
        if rows is not None and (new := set(pd.unique(rows.y)) - classes):
            raise SelectionError(
                f"data.{key} holds the class {listing(sorted(map(str, new)))}, which {dataset.label} lacks. "
                "Correct the label, or add rows of that class to the training file."
            )
