"""A sheet → a `Dataset`: which column plays which part, and which rows are kept."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.data.dataset import Dataset, Rows
from selection.data.dates import disguised_date
from selection.data.files import read_file
from selection.data.formats.libsvm import SparseFile
from selection.data.meaning import Reader, Schema
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec
from selection.data.target import as_targets, choose_task


@dataclass(frozen=True)
class _Roles:
    target: str
    features: list[str]
    group: str | None = None
    time: str | None = None
    marked: Collection[str] = ()  # as categorical

    @property
    def columns(self) -> list[str]:
        return [name for name in dict.fromkeys([self.target, self.group, self.time, *self.features]) if name]


def table_dataset(sheet: Sheet, spec: DataSpec, implied_task: str | None) -> Dataset:
    if spec.target is None:
        raise SelectionError(
            f"data.target is not set. Name the column to predict, one of: {listing(map(repr, sheet.names), 20)}."
        )
    schema, left_out = Schema(separator=sheet.facts.get("separator")), dict[str, str]()
    reader = Reader(sheet, spec, schema)
    roles = _roles(reader, spec, left_out)
    if sheet.header_is_suspect:
        notice(
            f"{sheet.label}: the first row looks like data, and was read as the header. "
            "data.header=false reads it as data, and data.header=true ends this notice."
        )
    if spec.header is False and sheet.names[0] == "c0":
        schema.headerless = [len(sheet.names), sheet.names.index(roles.target)]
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
    if schema.date_formats:
        dataset.guessed["date_format"] = ", ".join(schema.date_formats.values())
    for part, key in (("valid", "valid_path"), ("test", "test_path")):
        if path := getattr(spec, key):
            layout = spec.model_copy(update={"skip_rows": None})  # they are rows of the first file
            further = further_reader(path, f"data.{key}", layout, schema, roles.columns)
            other = further.sheet
            cells = further.follow(roles.columns, f"{sheet.label} has and data.{key} needs")
            if extra := [name for name in other.names if not sheet.matches(name)]:
                notice(f"{other.label} has columns that {sheet.label} lacks, and that are ignored: {listing(extra)}.")
            rows, dropped = _rows(cells, other, roles, spec, task, whole)
            for why, count in dropped.items():
                notice(f"{other.label}: {count} rows were dropped for {why}.")
            setattr(dataset, part, rows)
    return dataset


def further_reader(path: str, key: str, spec: DataSpec, schema: Schema, wanted: list[str]) -> Reader:
    sheet = read_file(path, key, spec.model_copy(update={"categorical": list(schema.levels)}), wanted)
    if isinstance(sheet, SparseFile):
        raise SelectionError(f"{sheet.label} is LIBSVM, but the training data are a table. Use the same format.")
    reader = Reader(sheet, spec, schema)
    reader.check_rows([match for name in spec.categorical or () for match in reader.sheet.matches(name)])
    return reader


def chosen_features(sheet: Sheet, spec: DataSpec, taken: set[str | None], left_out: dict[str, str]) -> list[str]:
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
    features = chosen_features(sheet, spec, {target, group, time}, left_out)
    if target in (*features, group, time):
        raise SelectionError(f"{target!r} is the target, so it cannot be in data.columns, data.group or data.time.")
    marked = {sheet.find(name, "data.categorical") for name in spec.categorical or ()}
    reader.check_rows(marked)
    if spec.columns is None:
        left_out.update(
            {name: why for name in features if name not in marked and (why := reader.useless_because(name))}
        )
        features = [name for name in features if name not in left_out]
        if not features and time:
            notice(f"There is no other column, so the time column {time!r} is the feature.")
            features = [time]
    return _Roles(target, features, group, time, marked)


def _learn(reader: Reader, spec: DataSpec, roles: _Roles) -> dict[str, Any]:
    values, marked = {}, roles.marked
    for name in roles.columns:
        column = reader.columns[name]
        if name == roles.time:
            kind = "number" if column.is_numeric and not spec.date_format else "date"
            if kind == "number" and (pattern := disguised_date(column.distinct[1][:1000])):
                raise SelectionError(
                    f"{column}: {column.distinct[1][0]!r} could be a date, which would sort in another order than "
                    f"a number. Set \"data.date_format='{pattern}'\" or whichever format fits, or write plain numbers."
                )
        elif name == roles.target and spec.task != "regression" and column.holds_padded_codes:
            kind = "category"
        else:
            kind = "category" if name in marked or name == roles.group else reader.kind_of(name)
        if name == roles.target and kind == "date":
            raise SelectionError(f"The target {name!r} holds dates. Predict a number or a class.")
        as_spelled = name in marked or (name == roles.group and column.is_numeric)
        values[name] = reader.learn(name, kind, as_spelled=as_spelled, is_label=name in (roles.target, roles.group))
    return values


def _without_target_copies(roles: _Roles, values: dict[str, Any], spec: DataSpec, left_out: dict[str, str]) -> _Roles:
    target = values[roles.target]
    known = ~np.asarray(pd.isna(target))
    rows = np.flatnonzero(known[:200]), np.flatnonzero(known)  # the first rows rule out nearly every column
    for name in roles.features:
        if not all(_determines(values[name][part], target[part]) for part in rows):
            continue
        same = np.array_equal(np.asarray(values[name][known], object), np.asarray(target[known], object))
        if same and spec.columns is None:
            left_out[name] = "a copy of the target"
        else:
            notice(f"Column {name!r} is a copy of the target, in the same or another coding. data.drop leaves it out.")
    return replace(roles, features=[name for name in roles.features if name not in left_out])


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
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level) for level in levels.categories):
        return labels.astype(np.int64)
    return labels
