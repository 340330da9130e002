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
from selection.core.table import MISSING_LEVEL, Table, as_table, densified


class Encoding:
    """Learned from training rows. Stored models hold these attributes, so their names are fixed."""

    empty: np.ndarray | None = None  # features without a value in training; a model of format 1 has no such record

    impute = True

    def __init__(self, training: Table, scale: bool, impute: bool = True) -> None:
        self.scale, self.impute = scale, impute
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
        numbers = self.numbers(values)
        if not self.indicators:
            return numbers
        encoded = np.repeat(numbers, self.widths, axis=1)
        ends = np.cumsum(self.widths)
        for feature, codes in self.indicators.items():
            encoded[:, ends[feature] - len(codes) : ends[feature]] = values[:, [feature]] == codes
        return encoded

    def numbers(self, values: np.ndarray) -> np.ndarray:
        """Every column imputed and scaled, as if it were numeric."""
        missing = np.isnan(values) if self.impute else np.zeros(values.shape, bool)
        if self.empty is not None:
            missing |= self.empty
        numbers = np.where(missing, self.fill, values) if missing.any() else values
        if self.scale:
            numbers = numbers - self.centre
            numbers /= self.spread
        return numbers


class FrameEncoding(Encoding):
    """For `encode: false`: a DataFrame with names and categories. A level that training lacked is missing."""

    def __init__(self, training: Table, scale: bool, impute: bool, most_levels: int | None) -> None:
        super().__init__(training, scale, impute)
        self.names = list(training.names) or [f"x{feature}" for feature in range(training.features)]
        self.codes, self.categories = {}, {}
        for feature, levels in training.levels.items():
            counts = np.bincount(training.values[:, feature].astype(int), minlength=len(levels))
            if not impute and MISSING_LEVEL in levels:
                counts[levels.index(MISSING_LEVEL)] = 0
            self.codes[feature] = _most_frequent(counts, most_levels)
            self.categories[feature] = [levels[code] for code in self.codes[feature]]

    def for_estimator(self, values: Any) -> Any:
        if sparse.issparse(values):  # it has neither gaps nor categories
            return self.apply(values)
        frame = pd.DataFrame(self.numbers(values), columns=self.names)
        empty = np.zeros(len(self.names), bool) if self.empty is None else self.empty.copy()
        for feature, codes in self.codes.items():
            places = pd.Index(codes).get_indexer(values[:, feature].astype(int))
            frame.isetitem(feature, pd.Categorical.from_codes(places, self.categories[feature]))
            empty[feature] = not len(codes)
        return frame.loc[:, ~empty] if empty.any() and not empty.all() else frame


def learn_encoding(training: Table, scale: bool, impute: bool, encode: bool, most_levels: int | None) -> Encoding:
    return Encoding(training, scale, impute) if encode else FrameEncoding(training, scale, impute, most_levels)


def _most_frequent(counts: np.ndarray, most: int | None) -> np.ndarray:
    seen = np.flatnonzero(counts)
    return np.sort(seen[np.argsort(-counts[seen], kind="stable")[:most]])


def _indicated(codes: np.ndarray) -> np.ndarray:
    """The levels that get a column: the second of two, or else the most frequent."""
    seen = _most_frequent(np.bincount(codes), limits.LEVELS)
    return seen[1:] if len(seen) == 2 else seen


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
            # Rounding must not make a column of one value and gaps into two values.
            least, most = np.fmin.reduce(values[:, gaps]), np.fmax.reduce(values[:, gaps])
            mean[gaps] = np.where(least == most, least, mean[gaps])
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

    # What a model of format 1 lacks.
    imputes, encodes = True, True
    most_levels: int | None = None

    def __init__(
        self,
        subset: list[int],
        scale: bool = False,
        dense: bool = True,
        imputes: bool = True,
        encodes: bool = True,
        most_levels: int | None = None,
    ) -> None:
        self.subset = subset
        self.scale = scale
        self.dense = dense
        self.imputes = imputes
        self.encodes = encodes
        self.most_levels = most_levels

    def fit(self, X: Any, y: object = None) -> "Prepare":
        return self.learn(as_table(X), column_names(X))

    def learn(self, table: Table, names: list[str] | None) -> "Prepare":
        """`fit`, for data that are already a table."""
        chosen = table.narrowed(tuple(self.subset))
        self.n_features_in_ = table.features
        self.names_ = None if names is None else [names[feature] for feature in self.subset]
        self.levels_, self.dates_ = chosen.levels, list(chosen.dates)
        self.sparse_ = chosen.is_sparse and not self.dense
        self.encoding_ = learn_encoding(chosen, self.scale, self.imputes, self.encodes, self.most_levels)
        return self

    def transform(self, X: Any) -> Any:
        return self.encode(as_table(self._chosen_columns(X), self.levels_, self.dates_))

    def encode(self, chosen: Table) -> Any:
        encoded = self.encoding_.for_estimator(chosen.values)
        return densified(encoded) if sparse.issparse(encoded) and not self.sparse_ else encoded

    def owners(self) -> np.ndarray:
        """The feature that each column of the output encodes."""
        encoding = self.encoding_
        widths = encoding.widths.copy()
        if encoding.empty is not None and not encoding.empty.all():
            widths[encoding.empty] = 0
        return np.repeat(self.subset, widths if self.encodes else np.minimum(widths, 1))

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
