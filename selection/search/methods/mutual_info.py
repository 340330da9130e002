"""The filter that ranks features by their mutual information with the target, in bits, from counts of binned values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from sklearn.utils import check_consistent_length, column_or_1d

from selection.base.section import Count, Texts, config_key
from selection.core.table import FeatureTable, as_table
from selection.search.methods.filter import Filter, Sizes

BINS = 10
_BLOCK_ENTRIES = 4_000_000  # rows × columns binned at once


@dataclass
class MutualInfo(Filter):
    """Take the features that share the most information with the target, ranked inside each fold.

    Parameters
    ----------
    k : int or list of int, optional
        The subset sizes that compete, those in `keep` included. The default is 1, 2, 3, 5, 10, 20, 50, … and all.
    max_features : int, optional
        The largest size. A larger `k` counts as this one.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from selection import Family, MutualInfo, SelectionCV
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> family = Family(LogisticRegression(), scale=True)
    >>> SelectionCV([family], features=MutualInfo(k=2)).fit(X, y).best_features_
    ['petal length (cm)', 'petal width (cm)']
    """

    name = "mutual_info"
    score_name = "bits"

    k: int | Sequence[int] | None = config_key(Sizes)
    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)

    def in_words(self) -> str:
        return self._with_sizes("their mutual information with the target (Guyon and Elisseeff 2003)")

    def scores(self, table: FeatureTable, y: np.ndarray, regression: bool) -> np.ndarray:
        return _bits(table, y, regression)


def mutual_information(X: Any, y: Any, *, regression: bool = False) -> np.ndarray:
    """Return the bits that each column of X shares with y.

    The value is exact for text, and for numbers with at most 10 distinct values. Other columns get
    10 quantile bins. Missing is a value of its own.

    Parameters
    ----------
    X : DataFrame, array or sparse matrix of shape (rows, features)
        The features.
    y : array of shape (rows,)
        The target.
    regression : bool, default=False
        Whether y holds amounts, which get 10 quantile bins, and not classes.

    Returns
    -------
    array of shape (features,)
        The plug-in estimates, in bits.

    Examples
    --------
    >>> from selection import mutual_information
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> mutual_information(X, ["no", "no", "yes", "yes"]).round(6).tolist()
    [1.0, 0.0]
    """
    y = column_or_1d(y)
    check_consistent_length(X, y)
    return _bits(as_table(X), y, regression)


def _bits(table: FeatureTable, y: np.ndarray, regression: bool) -> np.ndarray:
    if regression:
        y = _binned(np.asarray(y, dtype=float)[:, None], exact_up_to=0)[:, 0]
    _, labels, totals = np.unique(y, return_inverse=True, return_counts=True)
    if table.is_sparse and (counts := _sparse_counts(table.values, labels, totals)) is not None:
        return _from_counts(counts)
    values = table.values.tocsc() if table.is_sparse else table.values
    step, blocks = max(1, _BLOCK_ENTRIES // table.rows), []
    for first in range(0, table.features, step):
        block = values[:, first : first + step]
        codes = _binned(block.toarray() if table.is_sparse else block)
        blocks.append(_from_counts(_counts(codes, BINS + 1, labels, len(totals))))
    result = np.concatenate(blocks)
    for feature, levels in table.levels.items():
        codes = values[:, [feature]].astype(int)
        result[feature] = _from_counts(_counts(codes, len(levels), labels, len(totals)))[0]
    return result


def _binned(block: np.ndarray, exact_up_to: int = BINS) -> np.ndarray:
    """Return each value's bin: the number of its column's edges below it, or BINS if it is missing.

    The edges are quantiles, except in a column of at most `exact_up_to` distinct values, where each value has a bin.
    """
    ordered = np.sort(block, axis=0)  # NaN sorts last
    last = np.maximum((~np.isnan(block)).sum(axis=0) - 1, 0)
    # No value lies between a quantile and the order statistic below it, so that serves as the edge.
    edges = np.take_along_axis(ordered, np.arange(1, BINS)[:, None] * last // BINS, axis=0)
    # Bins are closed on the right, so an edge at the largest value would part it from nothing.
    below_top = (ordered < np.take_along_axis(ordered, last[None], axis=0)).sum(axis=0)
    edges = np.minimum(edges, np.take_along_axis(ordered, np.maximum(below_top - 1, 0)[None], axis=0))
    rises = ordered[1:] > ordered[:-1]
    discrete = rises.sum(axis=0) < exact_up_to
    edges[:, discrete] = np.inf
    columns, rows = np.nonzero((rises & discrete).T)
    edges[np.arange(len(columns)) - np.searchsorted(columns, columns), columns] = ordered[rows, columns]
    codes = np.isnan(block) * np.int8(BINS)
    for edge in edges:
        codes += block > edge
    return np.asarray(codes)


def _counts(codes: np.ndarray, values: int, labels: np.ndarray, classes: int) -> np.ndarray:
    """Return the contingency tables (classes, values, features) of `codes` (rows, features) against the labels."""
    entries = (labels[:, None] * values + codes) * codes.shape[1] + np.arange(codes.shape[1])
    return np.bincount(entries.ravel(), minlength=classes * values * codes.shape[1]).reshape(classes, values, -1)


def _sparse_counts(matrix: Any, labels: np.ndarray, totals: np.ndarray) -> np.ndarray | None:
    """Return `_counts` of a sparse matrix, by a product for each non-zero value; None if there are many such values."""
    binary = bool((matrix.data == 1).all())
    stored = [1] if binary else np.setdiff1d(matrix.data, [0])
    if len(stored) >= BINS:
        return None
    members = (labels == np.arange(len(totals))[:, None]).astype(float)
    counts = np.empty((len(totals), len(stored) + 1, matrix.shape[1]))
    for code, value in enumerate(stored, start=1):
        holds = (matrix if binary else matrix == value).T
        counts[:, code] = [holds @ member for member in members]
    counts[:, 0] = totals[:, None] - counts[:, 1:].sum(axis=1)
    return counts


def _from_counts(counts: np.ndarray) -> np.ndarray:
    """Return each feature's mutual information in bits, from counts (classes, values, features)."""
    rows = counts[:, :, 0].sum()
    independent = counts.sum(axis=0, keepdims=True) * (counts[:, :, :1].sum(axis=1, keepdims=True) / rows)
    return np.asarray(np.maximum(special.rel_entr(counts, independent).sum(axis=(0, 1)) / (rows * np.log(2)), 0))
