"""Imputation, indicators and scaling: all that is learned about columns before a model is fitted.

It equals scikit-learn's SimpleImputer() and StandardScaler() on numeric columns, and
OneHotEncoder(drop="if_binary", handle_unknown="ignore") on categorical ones. Each column is
learned alone, so a subset's encoding is a choice of columns from the whole table's.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.sparsefuncs import mean_variance_axis

from selection.base import limits
from selection.base.errors import SelectionError, listing
from selection.core.table import Table, as_table, densified


class Encoding:
    """Learned from training rows. Stored models hold these attributes, so their names are fixed."""

    empty: np.ndarray | None = None  # features without a value in training; a model of format 1 has no such record

    def __init__(self, training: Table, scale: bool) -> None:
        self.scale = scale
        self.indicators = {feature: _indicated(training.values[:, feature].astype(int)) for feature in training.levels}
        self.widths = np.ones(training.features, int)
        for feature, codes in self.indicators.items():
            self.widths[feature] = len(codes)
        self.fill, self.centre, self.spread = _moments(training, scale)
        if not training.is_sparse and np.isnan(training.values[:1]).any():
            self.empty = np.isnan(training.values).all(axis=0)

    def for_estimator(self, values: Any) -> Any:
        """`apply` without the empty features' columns, as SimpleImputer drops them; unless none would be left."""
        encoded = self.apply(values)
        if self.empty is None or not self.empty.any() or self.empty.all():
            return encoded
        return encoded[:, ~np.repeat(self.empty, self.widths)]

    def apply(self, values: Any) -> Any:
        """An empty feature keeps its column, and is 0 in every row."""
        if sparse.issparse(values):
            if self.centre.any():
                return self.apply(densified(values))
            scaled = values.copy()
            scaled.data /= self.spread[scaled.indices]
            return scaled
        missing = np.isnan(values)
        if self.empty is not None:
            missing |= self.empty
        numbers = np.where(missing, self.fill, values) if missing.any() else values
        if self.scale:
            numbers = numbers - self.centre
            numbers /= self.spread
        if not self.indicators:
            return numbers
        encoded = np.repeat(numbers, self.widths, axis=1)
        ends = np.cumsum(self.widths)
        for feature, codes in self.indicators.items():
            encoded[:, ends[feature] - len(codes) : ends[feature]] = values[:, [feature]] == codes
        return encoded


def _indicated(codes: np.ndarray) -> np.ndarray:
    """The levels that get a column: the second of two, or else the most frequent."""
    counts = np.bincount(codes)
    seen = np.flatnonzero(counts)
    if len(seen) == 2:
        return seen[1:]
    return np.sort(seen[np.argsort(-counts[seen], kind="stable")[: limits.LEVELS]])


def _moments(training: Table, scale: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values, rows = training.values, training.rows
    zeros, ones = np.zeros(training.features), np.ones(training.features)
    if training.is_sparse:
        mean, variance = mean_variance_axis(values, axis=0)
    else:
        mean = values.mean(axis=0)
        if (gaps := np.isnan(mean)).any():
            present = np.maximum((~np.isnan(values[:, gaps])).sum(axis=0), 1)
            mean[gaps] = np.nansum(values[:, gaps], axis=0) / present
        if scale:
            centred = values - mean
            if gaps.any():
                np.nan_to_num(centred, copy=False)
            variance = np.einsum("ij,ij->j", centred, centred) / rows
    if not scale:
        return mean, zeros, ones
    constant = variance <= (rows * mean * np.finfo(float).eps) ** 2
    # Centring would make sparse data dense.
    return mean, zeros if training.is_sparse else mean, np.where(constant, 1.0, np.sqrt(variance))


class Prepare(TransformerMixin, BaseEstimator):
    """The first step of a winner's pipeline: pick the chosen columns from raw data, and encode them."""

    def __init__(self, subset: list[int], scale: bool = False, dense: bool = True) -> None:
        self.subset = subset
        self.scale = scale
        self.dense = dense

    def fit(self, X: Any, y: object = None) -> "Prepare":
        return self.learn(as_table(X), column_names(X))

    def learn(self, table: Table, names: list[str] | None) -> "Prepare":
        """`fit`, for data that are already a table."""
        chosen = table.narrowed(tuple(self.subset))
        self.n_features_in_ = table.features
        self.names_ = None if names is None else [names[feature] for feature in self.subset]
        self.levels_, self.dates_ = chosen.levels, list(chosen.dates)
        self.sparse_ = chosen.is_sparse and not self.dense
        self.encoding_ = Encoding(chosen, self.scale)
        return self

    def transform(self, X: Any) -> Any:
        return self.encode(as_table(self._chosen_columns(X), self.levels_, self.dates_))

    def encode(self, chosen: Table) -> Any:
        encoded = self.encoding_.for_estimator(chosen.values)
        return encoded if self.sparse_ else densified(encoded)

    def _chosen_columns(self, X: Any) -> Any:
        if self.names_ and (given := column_names(X)) and type(given[0]) is type(self.names_[0]):
            if absent := [name for name in self.names_ if name not in X.columns]:
                raise SelectionError(f"X lacks columns that the model uses: {listing(map(repr, absent))}.")
            return X[self.names_]
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame(X) if self.levels_ else as_table(X).values
        if X.shape[1] == len(self.subset):
            return X
        if X.shape[1] != self.n_features_in_:
            raise SelectionError(f"X has {X.shape[1]} columns, but the model takes {self.n_features_in_}.")
        return X.iloc[:, self.subset] if isinstance(X, pd.DataFrame) else X[:, self.subset]


def column_names(X: Any) -> list[Any] | None:
    if isinstance(X, pd.DataFrame) and X.columns.is_unique and X.columns.inferred_type in ("string", "integer"):
        return list(X.columns.tolist())
    return None
