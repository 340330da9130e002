"""Rows that repeat each other in every feature and in the target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selection.data.dataset import Dataset, Rows

_BEYOND_CHANCE = 3  # times the equal pairs that independent columns would give
_COLUMNS_SPARED = 50  # in turn, to count the rows that nearly repeat
_FIRST_COLUMNS = 3  # with the target, these tell nearly all distinct rows apart


@dataclass(frozen=True)
class Repeats:
    kinds: np.ndarray  # (rows,) a code that equal rows share
    are_copies: bool  # they are more than a few coarse columns give by chance


def find_repeats(rows: Rows) -> Repeats:
    kinds = row_kinds(rows)
    equal_pairs = _equal_pairs(kinds)
    are_copies = equal_pairs > 0 and equal_pairs > _BEYOND_CHANCE * _pairs_by_chance(rows)
    if are_copies and not sparse.issparse(rows.X):
        are_copies = not _are_coarse(rows, equal_pairs)
    return Repeats(kinds, bool(are_copies))


def row_kinds(rows: Rows) -> np.ndarray:
    """A code for each row, from 0, that equal rows share."""
    y = pd.factorize(rows.y)[0]
    if y.max() + 1 == len(y):  # the target alone tells them apart
        return np.asarray(y)
    if sparse.issparse(rows.X):
        return _codes(pd.DataFrame({"x": _sparse_keys(rows.X), "y": y}))
    kinds = _codes(rows.X.iloc[:, :_FIRST_COLUMNS], y)
    suspects = np.flatnonzero(np.bincount(kinds)[kinds] > 1)
    if len(suspects):
        kinds[suspects] = len(kinds) + _codes(rows.X.iloc[suspects], y[suspects])
    return np.asarray(pd.factorize(kinds)[0])


def with_repeats_grouped(dataset: Dataset) -> Dataset:
    """Make a group of each set of equal rows, joined with the groups that its rows are in."""
    if row_kinds(dataset.rows).max() + 1 == len(dataset.rows):
        return dataset
    files, first = {}, 0
    for name in ("rows", "valid", "test"):
        if (rows := getattr(dataset, name)) is not None:
            files[name] = replace(rows, groups=first + _joined_groups(rows))
            first += len(rows)  # no two files share a group
    return replace(dataset, groups_are_repeats=dataset.rows.groups is None, **files)


def _joined_groups(rows: Rows) -> np.ndarray:
    kinds = row_kinds(rows)
    if rows.groups is None:
        return kinds
    groups = pd.factorize(rows.groups, sort=True)[0]
    members = sparse.csr_array((np.ones(len(rows)), (groups, kinds)))  # (groups, kinds)
    return np.asarray(connected_components(members @ members.T, directed=False)[1][groups])


def _codes(frame: pd.DataFrame, *more: np.ndarray) -> np.ndarray:
    keys = [*(column for _, column in frame.items()), *more]
    return np.array(frame.groupby(keys, sort=False, dropna=False, observed=True).ngroup())


def _sparse_keys(X: Any) -> list[bytes]:
    X = X.tocsr(copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return [X.indices[span].tobytes() + X.data[span].tobytes() for span in spans]


def _equal_pairs(codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    return float((counts * (counts - 1) / 2).sum())


def _are_coarse(rows: Rows, equal_pairs: float) -> bool:
    """Whether few values explain the repeats, as they do where columns go together.

    Then many pairs also agree in all columns but one. A copy has no such near neighbours.
    """
    columns = [pd.Series(rows.y), *(column for _, column in rows.X.items())]
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in columns]
    if sum(np.log(each.max() + 1) for each in codes) <= np.log(len(rows)):
        return True  # there are more rows than ways to differ
    hashes = [pd.util.hash_array(each + place * len(rows)) for place, each in enumerate(codes)]
    whole, expected = sum(hashes), 0.0
    for column, own in zip(columns[:_COLUMNS_SPARED], hashes, strict=False):
        nearly_equal = _equal_pairs(pd.factorize(whole - own)[0]) - equal_pairs
        if nearly_equal:
            match = _chance_of_a_match(column)
            expected += nearly_equal * match / (1 - match)
    return equal_pairs <= _BEYOND_CHANCE * expected


def _pairs_by_chance(rows: Rows) -> float:
    """How many pairs of rows would be equal, were the columns independent."""
    count = len(rows)
    pairs = count * (count - 1) / 2 * _chance_of_a_match(pd.Series(rows.y))
    X = rows.X.tocsc() if sparse.issparse(rows.X) else rows.X
    for place in range(X.shape[1]):
        if pairs < 1e-3:
            break
        column = pd.Series(X[:, [place]].toarray()[:, 0]) if sparse.issparse(X) else X.iloc[:, place]
        pairs *= _chance_of_a_match(column)
    return pairs


def _chance_of_a_match(column: pd.Series) -> float:
    counts = column.value_counts(dropna=False).to_numpy(dtype=float)
    return float((counts * (counts - 1)).sum() / (len(column) * (len(column) - 1)))
