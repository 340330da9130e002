"""The `data` section → a `Dataset`."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from selection.data import embedded
from selection.data.dataset import Dataset, Rows
from selection.data.files import SparseFile, file_hash, read_file
from selection.data.meaning import Reader, Schema
from selection.data.sheet import Sheet
from selection.data.spec import PATH_KEYS, DataSpec
from selection.data.target import as_targets, choose_task
from selection.errors import SelectionError, listing, notice

SPARSE_TARGET = "label"


@dataclass(frozen=True)
class _Roles:
    target: str
    features: list[str]
    group: str | None = None
    time: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys([self.target, self.group, self.time, *self.features]) if name]


def data_hashes(spec: DataSpec, seed: int) -> dict[str, str]:
    hashes = {key: file_hash(path, f"data.{key}") for key in PATH_KEYS if (path := getattr(spec, key))}
    return hashes if spec.path else {"path": embedded.embedded_sheet(spec.source or "sine", seed)[1], **hashes}


def load(spec: DataSpec, seed: int, implied_task: str | None = None) -> Dataset:
    with ThreadPoolExecutor(1) as beside:  # hashing a large file takes a tenth as long as reading it
        hashes = beside.submit(data_hashes, spec, seed) if spec.path else None
        dataset = _read(spec, seed, implied_task)
    dataset.hashes = hashes.result() if hashes else data_hashes(spec, seed)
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
    return _sparse(source, spec, implied_task) if isinstance(source, SparseFile) else _table(source, spec, implied_task)


def load_like(path: str, spec: DataSpec, schema: Schema, features: list[str]) -> Any:
    """The `features` of new rows, read as the training file was."""
    source = read_file(path, "the new data", spec, features)
    if schema.sparse_indices is not None:
        return _sparse_like(source, schema)
    reader = Reader(_as_sheet(source), spec, schema)
    reader.check_no_totals_row()
    frame = pd.DataFrame(reader.follow(features, "the model uses"))
    numbers = reader.sheet.row_numbers
    if len(gaps := np.setdiff1d(np.arange(numbers[0], numbers[-1]), numbers)):
        notice(f"{source.label}: row {listing(gaps)} is empty or skipped, and gets no line in the predictions.")
    for name in schema.levels.keys() & features:
        if unseen := sorted(set(frame[name].cat.categories) - set(schema.levels[name])):
            notice(f"Column {name!r} holds levels that the model has not seen: {listing(map(repr, unseen))}.")
    return frame


def _table(sheet: Sheet, spec: DataSpec, implied_task: str | None) -> Dataset:
    if spec.target is None:
        raise SelectionError(
            f"data.target is not set. Name the column to predict, one of: {listing(map(repr, sheet.names), 20)}."
        )
    schema, left_out = Schema(), dict[str, str]()
    reader = Reader(sheet, spec, schema)
    roles = _roles(reader, spec, left_out)
    if sheet.header_is_suspect:
        notice(
            f"{sheet.label}: the first row looks like data, and was read as the header. "
            "data.header=false reads it as data, and data.header=true ends this notice."
        )
    values = _learn(reader, spec, roles)
    roles = _without_target_copies(roles, values, spec, left_out)
    if guessed := [f"{name!r} ({why})" for name, why in left_out.items() if why != "data.drop"]:
        notice(f"Left out: {listing(guessed)}. data.columns names the features to use.")
    if not roles.features:
        raise SelectionError(f"{sheet.label} has no column left to predict from. Name the features in data.columns.")
    task = choose_task(values[roles.target], roles.target, spec.task, implied_task)
    target = values[roles.target]
    whole = not isinstance(target, pd.Categorical) and not (target > np.floor(target)).any()
    rows, dropped = _rows(values, sheet, roles, spec, task, whole)
    dataset = Dataset(sheet.label, rows, roles.features, roles.target, task, schema, dropped=dropped, left_out=left_out)
    dataset.guessed = sheet.facts | ({"decimal": "comma"} if schema.decimal == "comma" else {})
    for part, key in (("valid", "valid_path"), ("test", "test_path")):
        if path := getattr(spec, key):
            layout = spec.model_copy(update={"skip_rows": None})  # they are rows of the first file
            other = _as_sheet(read_file(path, f"data.{key}", layout, roles.columns))
            further = Reader(other, layout, schema)
            further.check_no_totals_row()
            cells = further.follow(roles.columns, f"{sheet.label} has and data.{key} needs")
            if extra := [name for name in other.names if not sheet.matches(name)]:
                notice(f"{other.label} has columns that {sheet.label} lacks, and that are ignored: {listing(extra)}.")
            rows, dropped = _rows(cells, other, roles, spec, task, whole)
            for why, count in dropped.items():
                notice(f"{other.label}: {count} rows were dropped for {why}.")
            setattr(dataset, part, rows)
    return dataset


def _as_sheet(source: Sheet | SparseFile) -> Sheet:
    if isinstance(source, SparseFile):
        raise SelectionError(f"{source.label} is LIBSVM, but the training data are a table. Use the same format.")
    return source


def _chosen_features(sheet: Sheet, spec: DataSpec, taken: set[str | None], left_out: dict[str, str]) -> list[str]:
    left_out.update({sheet.find(name, "data.drop"): "data.drop" for name in spec.drop or ()})
    if spec.columns is None:
        return [name for name in sheet.names if name not in taken and name not in left_out]
    named = dict.fromkeys(sheet.find(name, "data.columns") for name in spec.columns)
    return [name for name in named if name not in left_out]


def _roles(reader: Reader, spec: DataSpec, left_out: dict[str, str]) -> _Roles:
    sheet = reader.sheet
    target = sheet.find(str(spec.target), "data.target")
    group = sheet.find(spec.group, "data.group") if spec.group else None
    time = sheet.find(spec.time, "data.time") if spec.time else None
    features = _chosen_features(sheet, spec, {target, group, time}, left_out)
    if target in (*features, group, time):
        raise SelectionError(f"{target!r} is the target, so it cannot be in data.columns, data.group or data.time.")
    reader.check_no_totals_row()
    if spec.columns is None:
        marked = {sheet.find(name, "data.categorical") for name in spec.categorical or ()}
        left_out.update(
            {name: why for name in features if name not in marked and (why := reader.useless_because(name))}
        )
        features = [name for name in features if name not in left_out]
        if not features and time:
            notice(f"There is no other column, so the time column {time!r} is the feature.")
            features = [time]
    return _Roles(target, features, group, time)


def _learn(reader: Reader, spec: DataSpec, roles: _Roles) -> dict[str, Any]:
    marked = {reader.sheet.find(name, "data.categorical") for name in spec.categorical or ()}
    values = {}
    for name in roles.columns:
        if name == roles.time:
            kind = "number" if reader.columns[name].is_numeric and not spec.date_format else "date"
        else:
            kind = "category" if name in marked or name == roles.group else reader.kind_of(name)
        if name == roles.target and kind == "date":
            raise SelectionError(f"The target {name!r} holds dates. Predict a number or a class.")
        as_spelled = name in marked or (name == roles.group and reader.columns[name].is_numeric)
        values[name] = reader.learn(name, kind, as_spelled=as_spelled, is_label=name in (roles.target, roles.group))
    return values


def _without_target_copies(roles: _Roles, values: dict[str, Any], spec: DataSpec, left_out: dict[str, str]) -> _Roles:
    target = values[roles.target]
    known = ~np.asarray(pd.isna(target))
    for name in roles.features:
        # The first rows rule out nearly every column.
        rows = (np.flatnonzero(known[:200]), np.flatnonzero(known))
        if not all(_determines(values[name][part], target[part]) for part in rows):
            continue
        same = np.array_equal(np.asarray(values[name][known], object), np.asarray(target[known], object))
        if same and spec.columns is None:
            left_out[name] = "a copy of the target"
        else:
            notice(f"Column {name!r} is a copy of the target, in the same or another coding. data.drop leaves it out.")
    return _Roles(roles.target, [name for name in roles.features if name not in left_out], roles.group, roles.time)


def _determines(feature: Any, target: Any) -> bool:
    """Whether a feature is the target under other labels, or in other units."""
    codes, levels = pd.factorize(target)
    if not np.array_equal(codes, pd.factorize(feature)[0]):
        return False
    if len(levels) <= len(codes) / 2 or len(levels) < 3:
        return True
    numeric = isinstance(feature, np.ndarray) and isinstance(target, np.ndarray)
    return numeric and abs(np.corrcoef(feature, target)[0, 1]) > 1 - 1e-12


def _rows(
    values: dict[str, Any], sheet: Sheet, roles: _Roles, spec: DataSpec, task: str, whole: bool
) -> tuple[Rows, dict[str, int]]:
    keep = ~np.asarray(pd.isna(values[roles.target]))
    dropped = {"no target": int((~keep).sum())}
    needed = {name: "Every row needs a group and a time." for name in (roles.group, roles.time) if name}
    if spec.missing != "impute":
        needed = dict.fromkeys(roles.features, "data.missing=impute fills it in.") | needed
    for name, why in needed.items():
        gaps = keep & np.asarray(pd.isna(values[name]))
        if gaps.any() and spec.missing != "drop":
            raise SelectionError(
                f"{sheet.label}, column {name!r} has no value in row {listing(sheet.row_numbers[gaps])}. "
                f"{why} data.missing=drop leaves such rows out."
            )
        keep &= ~gaps
    dropped["missing values"] = int((~keep).sum()) - dropped["no target"]
    if not keep.any():
        raise SelectionError(f"{sheet.label} has no row with a target and all its values. Try data.missing=impute.")
    order = np.flatnonzero(keep)
    if roles.time:
        order = order[np.asarray(pd.Series(values[roles.time]).iloc[order].argsort(kind="stable"))]
    X = pd.DataFrame({name: values[name] for name in roles.features}, copy=False)
    groups = _group_labels(values[roles.group][order]) if roles.group else None
    y = as_targets(values[roles.target][order], task, whole)
    X = X if np.array_equal(order, np.arange(len(X))) else X.iloc[order].reset_index(drop=True)
    return Rows(X, y, groups, sheet.row_numbers[order]), {why: count for why, count in dropped.items() if count}


def _group_labels(levels: pd.Categorical) -> np.ndarray:
    """Whole numbers as numbers, since scikit-learn's splitters go by the groups' sorted order."""
    labels = np.asarray(levels, dtype=object)
    if all(level.removeprefix("-").isdecimal() and len(level) < 18 for level in levels.categories):
        return labels.astype(np.int64)
    return labels


def _sparse(file: SparseFile, spec: DataSpec, implied_task: str | None) -> Dataset:
    for key in ("group", "time", "categorical"):
        if getattr(spec, key):
            raise SelectionError(
                f"data.{key} does not apply to {file.label}, a LIBSVM file. Remove it, or use a table."
            )
    if spec.target not in (None, SPARSE_TARGET):
        notice(f"{file.label} is LIBSVM, so its target is the first field, and data.target is ignored.")
    first = 0 if (file.X.indices == 0).any() else 1
    names, left_out = [f"c{index}" for index in range(first, file.X.shape[1])], dict[str, str]()
    features = _chosen_features(Sheet(file.label, names, [], np.empty(0)), spec, set(), left_out)
    if not features:
        raise SelectionError(f"{file.label} has no column left to predict from. Name the features in data.columns.")
    schema = Schema(sparse_indices=[int(name[1:]) for name in features])
    task, whole = choose_task(file.y, SPARSE_TARGET, spec.task, implied_task), not (file.y % 1).any()

    def rows(source: Sheet | SparseFile) -> Rows:
        X = _sparse_like(source, schema)
        assert isinstance(source, SparseFile)
        return Rows(X, as_targets(source.y, task, whole), None, 1 + np.arange(len(source.y)))

    dataset = Dataset(file.label, rows(file), features, SPARSE_TARGET, task, schema, left_out=left_out)
    for part, key in (("valid", "valid_path"), ("test", "test_path")):
        if path := getattr(spec, key):
            setattr(dataset, part, rows(read_file(path, f"data.{key}", spec, [])))
    return dataset


def _sparse_like(source: Sheet | SparseFile, schema: Schema) -> Any:
    if not isinstance(source, SparseFile):
        raise SelectionError(f"{source.label} is a table, but the training data are LIBSVM. Use the same format.")
    assert schema.sparse_indices
    X = source.X.copy()
    X.resize(X.shape[0], max(X.shape[1], max(schema.sparse_indices) + 1))  # an absent index means 0
    return X[:, schema.sparse_indices]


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
