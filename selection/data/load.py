"""Load the `Dataset` that the config's `data` section describes, or new rows for a stored model to predict or score."""

import itertools
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from selection.base.errors import SelectionError, listing, notice
from selection.base.resources import release_unused_memory
from selection.core.result import DataFacts
from selection.data import embedded
from selection.data.dataset import Dataset
from selection.data.formats.files import file_hash, part_hash, read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.parsing.reader import Precedent, Schema, uses_old_rules
from selection.data.roles.target import class_of_interest, on_log_scale
from selection.data.sparse import labelled_sparse, sparse_dataset, sparse_like
from selection.data.spec import PATH_KEYS, DataSpec, TestSpec
from selection.data.tabular import labelled_table, table_dataset, table_like

_BYTES_PER_BYTE = 6  # in memory, for one of a text file


def load(
    spec: DataSpec,
    seed: int,
    implied_task: str | None = None,
    test: TestSpec | None = None,
    precedent: Precedent | None = None,
    named: Collection[str] = (),
) -> Dataset:
    """Read and check a run's data.

    `implied_task` is set if the model families or the loss can serve only one task. `precedent` is set when a stored
    run is replayed, and says how that run read the data. The columns that a family has `named` are never left out.
    """
    implied = implied_task or _task_of_keys(spec)
    test = test or TestSpec()
    if spec.path:
        dataset = _load_file(spec.path, spec, implied, test, precedent, named)
        release_unused_memory()
    else:
        dataset = _load_embedded(spec, seed, implied, test)
    if dataset.classifies:
        _check_classes(dataset)
    if spec.positive:
        dataset.positive = class_of_interest(dataset, spec.positive)
    if spec.transform:
        dataset = on_log_scale(dataset)
        notice(
            f"Errors and metrics are those of log({dataset.target}). Predictions are turned back, "
            "and are then medians: they fall short of the mean, and their sum of the total."
        )
    return dataset


def bytes_to_read(spec: DataSpec) -> int:
    """Estimate the most memory that loading takes, from the size of the files alone."""
    paths = [Path(path).expanduser() for key in PATH_KEYS if (path := getattr(spec, key))]
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return _BYTES_PER_BYTE * sum(file.stat().st_size for file in files)


def _task_of_keys(spec: DataSpec) -> str | None:
    if spec.transform:
        return "regression"
    return "classification" if spec.positive else None


def load_like(
    path: str, spec: DataSpec, schema: Schema, features: list[str], kept: list[str]
) -> tuple[pd.DataFrame | csr_matrix, pd.DataFrame]:
    """Return the `features` of new rows, read as the training file was; and the `kept` columns, as written."""
    key = "the new data"
    if schema.sparse_indices is None:
        return table_like(path, key, spec, schema, features, kept)
    if kept:
        raise SelectionError("keep does not apply to a LIBSVM file, which has no named columns. Remove it.")
    X = sparse_like(path, key, spec, schema.sparse_indices)
    return X, pd.DataFrame(index=range(X.shape[0]))


def load_labelled(path: str, spec: DataSpec, schema: Schema, run: DataFacts, features: list[str]) -> Dataset:
    """Return later rows with their targets and `features`, read as the file was that `run` describes."""
    key = "the later data"
    if schema.sparse_indices is None:
        dataset = labelled_table(path, key, spec, schema, run, features)
    else:
        dataset = labelled_sparse(path, key, spec, schema, run)
    rows = dataset.rows
    if run["classes"] and (is_unknown := ~pd.Series(rows.y).isin(run["classes"]).to_numpy()).any():
        raise SelectionError(
            f"{dataset.label}: {dataset.target!r} is {listing(map(repr, pd.unique(rows.y[is_unknown]).tolist()), 4)} "
            f"in row {listing(np.sort(rows.numbers[is_unknown]), 4)}, but the model knows only the classes "
            f"{listing(map(repr, run['classes']))}. Correct those labels, or remove the rows."
        )
    return on_log_scale(dataset) if run["transform"] else dataset


def _load_file(
    path: str,
    spec: DataSpec,
    implied_task: str | None,
    test: TestSpec,
    precedent: Precedent | None,
    named: Collection[str],
) -> Dataset:
    in_roles = spec.target, spec.group, *spec.time_columns, spec.weight, test.column, *(spec.columns or ())
    wanted = [name for name in in_roles if name]
    with ThreadPoolExecutor(1) as background:  # hashing a large file takes a tenth as long as reading it
        hashes = background.submit(_file_hashes, spec)
        source = read_file(path, "data.path", _with_stored_guesses(spec, precedent), wanted, uses_old_rules(precedent))
        if isinstance(source, SparseFile):
            dataset = sparse_dataset(source, spec, implied_task, test)
        else:
            dataset = table_dataset(source, spec, implied_task, test, precedent, named)
    dataset.hashes = hashes.result()
    _check_files_differ(dataset.hashes)
    if not isinstance(source, SparseFile) and source.part:
        dataset.hashes["path"] = part_hash(dataset.hashes["path"], source.part)
    return dataset


def _with_stored_guesses(spec: DataSpec, precedent: Precedent | None) -> DataSpec:
    """Return the spec with the worksheet and separator that the replayed run used, if there is one."""
    if not precedent:
        return spec
    guessed = precedent.guessed
    if not spec.transpose and guessed.keys().isdisjoint({"sheet", "separator", "skip_rows"}):
        return spec.model_copy(update={"skip_rows": None})  # that run skipped no row of a format such as Parquet
    return spec.model_copy(update={key: guessed[key] for key in ("sheet", "separator") if key in guessed})


def _load_embedded(spec: DataSpec, seed: int, implied_task: str | None, test: TestSpec) -> Dataset:
    source = spec.source or "sine"
    sheet, digest = embedded.embedded_sheet(source, seed)
    if spec.target is None:
        task = embedded.task_of(source) if spec.task == "auto" else spec.task
        spec = spec.model_copy(update={"target": embedded.TARGET, "task": task})
    dataset = table_dataset(sheet, spec, implied_task, test)
    dataset.hashes = {"path": digest, **_file_hashes(spec)}
    _check_files_differ(dataset.hashes)
    return dataset


def _file_hashes(spec: DataSpec) -> dict[str, str]:
    paths = {key: getattr(spec, key) for key in PATH_KEYS}
    return {key: file_hash(path, f"data.{key}") for key, path in paths.items() if path}


def _check_files_differ(hashes: dict[str, str]) -> None:
    for first, second in itertools.combinations(hashes, 2):
        if hashes[first] == hashes[second]:
            raise SelectionError(
                f"data.{first} and data.{second} are the same file, so held-out rows would not be held out. "
                "Save each part, or each sheet, as a file of its own."
            )


def _check_classes(dataset: Dataset) -> None:
    """Warn of classes with one row. Refuse a single class, or one that only validation or test rows have."""
    counts = pd.Series(dataset.rows.y).value_counts()
    classes = set(counts.index)
    lone = counts.index[counts == 1].tolist()
    if len(lone) == 1:
        notice(f"The class {lone[0]!r} has a single row. Check that its label is no slip.")
    elif lone:
        notice(f"The classes {listing(map(repr, lone), 3)} have a single row each. Check that no label is a slip.")
    if len(classes) < 2:
        raise SelectionError(
            f"Only one class of {dataset.target!r} is left once rows are dropped. Try data.missing=impute."
        )
    for key, rows in dataset.further_rows.items():
        unseen = set(pd.unique(rows.y)) - classes
        if unseen:
            raise SelectionError(
                f"{key} holds the class {listing(sorted(map(str, unseen)))}, which {dataset.label} lacks among its "
                "training rows. Correct the label, or add such rows."
            )
