"""Choose which of a table's rows are kept, put them in time order, and set apart those flagged as test rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.data.dataset import Dataset, Rows
from selection.data.parsing.categories import levels_meant
from selection.data.parsing.column import Column
from selection.data.parsing.reader import Values
from selection.data.roles.columns import Roles
from selection.data.roles.target import TargetType
from selection.data.sheet import Sheet

_INT64 = re.compile(r"0|-?[1-9][0-9]{0,17}")  # without padding, so that no two spellings are one number


def usable_rows(
    values: dict[str, Values], sheet: Sheet, roles: Roles, target_type: TargetType, missing: str
) -> tuple[Rows, dict[str, int]]:
    """Return the rows, in time order if any, and how many were dropped for each reason. `missing` is data.missing."""
    has_target = ~_is_missing(values[roles.target])
    if not has_target.any():
        raise SelectionError(f"{sheet.label}: the target {roles.target!r} is missing in every row. Fill it in.")
    kept = _complete_rows(has_target, values, sheet, roles, missing)
    counts = {"no target": int((~has_target).sum()), "missing values": int((has_target & ~kept).sum())}
    if not kept.any():
        raise SelectionError(f"{sheet.label} has no row with a target and all its values. Try data.missing=impute.")
    if roles.weight:
        has_weight = _with_positive_weight(kept, values[roles.weight], roles.weight, sheet)
        counts["a weight of 0"] = int((kept & ~has_weight).sum())
        kept = has_weight
    dropped = {reason: count for reason, count in counts.items() if count}

    order, times = np.flatnonzero(kept), None
    if roles.times:
        keys = [pd.Series(values[name]).iloc[order].reset_index(drop=True) for name in roles.times]
        ranks = keys[0].groupby(keys).ngroup().to_numpy()  # equal times share a rank
        order, times = order[ranks.argsort(kind="stable")], np.sort(ranks)

    X = pd.DataFrame({name: values[name] for name in roles.features}, pd.RangeIndex(len(kept)), copy=False)
    if not np.array_equal(order, np.arange(len(X))):  # avoids a needless copy of the whole table
        X = X.iloc[order].reset_index(drop=True)
    groups = group_labels(values[roles.group][order]) if roles.group else None
    y = target_type.convert(values[roles.target][order])
    weights = np.asarray(values[roles.weight])[order] if roles.weight else None
    return Rows(X, y, groups, sheet.row_numbers[order], weights, times), dropped


def _with_positive_weight(kept: np.ndarray, weights: Values, name: str, sheet: Sheet) -> np.ndarray:
    if (negative := kept & (weights < 0)).any():
        raise SelectionError(
            f"{sheet.label}, column {name!r} has a negative weight in row {listing(sheet.row_numbers[negative])}. "
            "Correct it: data.weight takes numbers of 0 or more."
        )
    if not (kept & (weights > 0)).any():
        raise SelectionError(f"{sheet.label}, column {name!r} is 0 in every row. Name another column in data.weight.")
    return np.asarray(kept & (weights > 0))


def _complete_rows(
    has_target: np.ndarray, values: dict[str, Values], sheet: Sheet, roles: Roles, missing: str
) -> np.ndarray:
    """Mark the rows with a target and all required values. Unless data.missing=drop, a missing one is an error."""
    complete = has_target.copy()
    for name, advice in _required_columns(roles, missing).items():
        is_missing = complete & _is_missing(values[name])
        if is_missing.any() and missing != "drop":
            raise SelectionError(
                f"{sheet.label}, column {name!r} has no value in row {listing(sheet.row_numbers[is_missing])}. "
                f"{advice} data.missing=drop leaves such rows out."
            )
        complete &= ~is_missing
    return complete


def _required_columns(roles: Roles, missing: str) -> dict[str, str]:
    """Return the columns whose missing values will not be imputed, each with the advice for its error."""
    required = {}
    if missing != "impute":
        required = dict.fromkeys(roles.features, "data.missing=impute fills it in.")
    for name in (roles.group, *roles.times):
        if name:
            required[name] = f"Every row needs a {'group' if name == roles.group else 'time'}."
    if roles.weight:
        required[roles.weight] = "Every row needs a weight."
    return required


def _is_missing(values: Values) -> np.ndarray:
    return np.asarray(pd.isna(values))


def group_labels(levels: Values) -> np.ndarray:
    """Return each row's group. Whole numbers become integers, since scikit-learn's splitters sort the groups."""
    if not isinstance(levels, pd.Categorical):  # it is the time column too
        return np.asarray(levels)
    labels = np.asarray(levels, dtype=object)
    if all(_INT64.fullmatch(level) for level in levels.categories):
        return labels.astype(np.int64)
    return labels


def with_flagged_test(dataset: Dataset, column: Column, value: str | None) -> Dataset:
    """Move the rows whose `column` holds `value` to the dataset's test rows. A row with a blank flag stays."""
    levels, rows = column.levels(), dataset.rows
    known = listing(map(repr, levels.categories)) or "none"
    if value is None:
        raise SelectionError(f"test.value is not set. Name the one that flags a test row in {column}: {known}.")
    meant = levels_meant(value, list(levels.categories))
    is_test = np.isin(rows.numbers, column.row_numbers[levels.isin(meant)])
    if not is_test.any():
        raise SelectionError(f"test.value is {value!r}, which no usable row has in {column}. Its values: {known}.")
    if (~is_test).sum() < 2:
        raise SelectionError(f"test.value={value} leaves no rows to select on in {column}. Flag fewer.")
    rest, test = rows.take(np.flatnonzero(~is_test)), rows.take(np.flatnonzero(is_test))
    if rest.times is not None and test.times is not None and test.times[0] < rest.times[-1]:
        notice(
            f"Row {test.numbers[0]} is a test row, and earlier than row {rest.numbers[-1]}, which trains. "
            "So the test error is not that of a forecast. Flag the latest rows, or use test.fraction."
        )
    return replace(dataset, rows=rest, test=test, test_is_flagged=True)
