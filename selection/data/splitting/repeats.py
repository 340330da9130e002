"""Find duplicate rows, equal in every feature and in the target, and group them so that no split divides them.

Columns with few values give equal rows by chance. Duplicates count as copies only if there are far more than that.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from selection.core.table import Subset
from selection.data.dataset import Dataset, Rows

_BEYOND_CHANCE = 3  # times the equal pairs that independent columns would give
_COLUMNS_OMITTED = 50  # one at a time, to count the rows that are equal but for that column
_FIRST_COLUMNS = 3  # with the target, these tell nearly all distinct rows apart


@dataclass(frozen=True)
class Repeats:
    """Which rows are equal, and whether they seem to be copies."""

    kinds: np.ndarray  # (rows,) a code that equal rows share
    are_copies: bool  # there are more equal rows than chance explains


def find_repeats(rows: Rows) -> Repeats:
    kinds = row_kinds(rows)
    equal_pairs = _equal_pairs(kinds)
    are_copies = equal_pairs > 0 and equal_pairs > _BEYOND_CHANCE * _pairs_by_chance(rows)
    if are_copies and not sparse.issparse(rows.X):
        are_copies = not _are_coarse(rows, equal_pairs)
    return Repeats(kinds, bool(are_copies))


def row_kinds(rows: Rows) -> np.ndarray:
    """Return a code for each row, from 0, that equal rows share."""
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


def row_hashes(values: Any, y: np.ndarray) -> np.ndarray:
    """Return a number for each row of a matrix, with its target, that equal rows of any file share.

    It is of single precision, since a table that is saved again may change in its last digits.
    """

    def mixed(numbers: np.ndarray) -> np.ndarray:  # 0 stays 0
        with np.errstate(over="ignore"):
            single = np.nan_to_num(numbers.astype(np.float32) + 0, nan=-np.pi)  # nor −0
        return np.asarray(pd.util.hash_array(single.ravel())).reshape(numbers.shape)

    if sparse.issparse(values):
        entries = sparse.csr_matrix((mixed(values.data), values.indices, values.indptr), values.shape)
    else:
        entries = mixed(values)
    factors = pd.util.hash_array(1 + np.arange(values.shape[1])) | np.uint64(1)
    return np.asarray(entries @ factors + mixed(y))


def chance_of_an_equal(rows: Rows, repeats: Repeats, features: Subset, hashes: np.ndarray) -> float:
    """Return the chance that a new row equals one of these in the target and the `features`, and is no copy.

    That is about the share of these that equal another; or, where none do, what independent columns would give.
    """
    if repeats.are_copies:
        hashes = hashes[np.unique(repeats.kinds, return_index=True)[1]]
    X = rows.X[:, list(features)] if sparse.issparse(rows.X) else rows.X.iloc[:, list(features)]
    independent = -np.expm1(-2 * _pairs_by_chance(replace(rows, X=X)) / len(rows))
    return float(max(pd.Series(hashes).duplicated(keep=False).mean(), independent))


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
    """Return group codes in which any two groups that hold equal rows are merged."""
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
    """Return bytes for each row of a sparse matrix, which are equal where the rows are."""
    X = X.tocsr(copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    spans = map(slice, X.indptr[:-1], X.indptr[1:])
    return [X.indices[span].tobytes() + X.data[span].tobytes() for span in spans]


def _equal_pairs(codes: np.ndarray) -> float:
    counts = np.bincount(codes)
    return float((counts * (counts - 1) / 2).sum())


def _are_coarse(rows: Rows, equal_pairs: float) -> bool:
    """Whether columns with few values explain the equal rows, allowing for correlation between the columns.

    Then many pairs also agree in all columns but one. A copy has no such near neighbours.
    """
    columns = [pd.Series(rows.y), *(column for _, column in rows.X.items())]
    codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in columns]
    if sum(np.log(each.max() + 1) for each in codes) <= np.log(len(rows)):
        return True  # there are more rows than ways to differ
    hashes = [pd.util.hash_array(each + index * len(rows)) for index, each in enumerate(codes)]
    row_hash = sum(hashes)  # a sum, so that subtracting a column's hash omits that column
    expected = 0.0
    for column, column_hash in zip(columns[:_COLUMNS_OMITTED], hashes, strict=False):
        nearly_equal = _equal_pairs(pd.factorize(row_hash - column_hash)[0]) - equal_pairs
        if nearly_equal:
            match = _chance_of_a_match(column)
            expected += nearly_equal * match / (1 - match)
    return equal_pairs <= _BEYOND_CHANCE * expected


def _pairs_by_chance(rows: Rows) -> float:
    """Return how many pairs of rows would be equal, were the columns independent."""
    count = len(rows)
    pairs = count * (count - 1) / 2 * _chance_of_a_match(pd.Series(rows.y))
    X = rows.X.tocsc() if sparse.issparse(rows.X) else rows.X
    for index in range(X.shape[1]):
        if pairs < 1e-3:
            break
        column = pd.Series(X[:, [index]].toarray()[:, 0]) if sparse.issparse(X) else X.iloc[:, index]
        pairs *= _chance_of_a_match(column)
    return pairs


def _chance_of_a_match(column: pd.Series) -> float:
    """Return the probability that two different rows, drawn at random, agree in this column."""
    counts = column.value_counts(dropna=False).to_numpy(dtype=float)
    return float((counts * (counts - 1)).sum() / (len(column) * (len(column) - 1)))
