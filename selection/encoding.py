"""Impute, one-hot encode and scale the features: all that is learned about columns before a model is fitted.

An `Encoding` is learned on each fold's training rows; `Prepare` wraps one as the first step of the final model.
The default equals scikit-learn's SimpleImputer() and StandardScaler() on numeric columns, and
OneHotEncoder(drop="if_binary", handle_unknown="ignore") on categorical ones. Each column is
learned alone, so a subset's encoding is a choice of columns from the whole table's.
In a `FeatureTable`, a categorical feature holds integer codes, which index its `levels`.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.sparsefuncs import mean_variance_axis

from selection.base import limits
from selection.base.errors import SelectionError, listing
from selection.core.table import MISSING_LEVEL, FeatureTable, as_table, densified

Imputes = bool | list[bool]  # for all features, or for each
_MILLISECONDS_A_DAY = 86_400_000


class Encoding:
    """The means, scales and indicators learned from training rows. Stored models fix the attributes' names."""

    empty: np.ndarray | None = None  # features without a value in training; a model of format 1 has no such record
    references: dict[int, int] | None = None  # for each feature with two levels, the one that gets no indicator
    impute: Imputes = True

    def __init__(self, training: FeatureTable, scale: bool, impute: Imputes = True) -> None:
        self.scale, self.impute = scale, impute
        seen = {feature: _indicated_codes(training.values[:, feature].astype(int)) for feature in training.levels}
        self.indicators = {feature: codes[1:] if len(codes) == 2 else codes for feature, codes in seen.items()}
        self.references = {feature: int(codes[0]) for feature, codes in seen.items() if len(codes) == 2}
        self.widths = np.ones(training.features, int)  # each feature's number of columns
        for feature, codes in self.indicators.items():
            self.widths[feature] = len(codes)
        self.fill, self.centre, self.spread = _moments(training, scale)
        if not training.is_sparse and np.isnan(training.values[:1]).any():
            self.empty = np.isnan(training.values).all(axis=0)

    def for_estimator(self, table: FeatureTable) -> Any:
        """Return the encoded rows without the empty features, as SimpleImputer drops them; unless all are empty."""
        encoded = self.apply(table.values)
        if self.empty is None or self._passed_on().all():
            return encoded
        return encoded[:, np.repeat(self._passed_on(), self.widths)]

    def owners(self) -> np.ndarray:
        """Return the feature that each column of `for_estimator` encodes."""
        return np.repeat(np.arange(len(self.widths)), self.widths * self._passed_on())

    def _passed_on(self) -> np.ndarray:
        """Return a mask of the features that the estimator gets."""
        return np.ones(len(self.widths), bool) if self.empty is None or self.empty.all() else ~self.empty

    def apply(self, values: Any) -> Any:
        """Return the encoded rows with every feature. An empty one keeps its column, and is 0 in every row."""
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
        """Return every column imputed and scaled, as if it were numeric."""
        missing = np.isnan(values)
        if self.impute is not True:
            missing &= np.asarray(self.impute)
        if self.empty is not None:
            missing |= self.empty
        numbers = np.where(missing, self.fill, values) if missing.any() else values
        if self.scale:
            numbers = numbers - self.centre
            numbers /= self.spread
        return numbers


class FrameEncoding(Encoding):
    """The encoding for `encode: false`: a DataFrame with categories. A level that training lacked becomes missing."""

    def __init__(self, training: FeatureTable, scale: bool, impute: Imputes, most_levels: int | None) -> None:
        super().__init__(training, scale, impute)
        self.names = list(training.names) or [f"x{feature}" for feature in range(training.features)]
        self.codes, self.categories = {}, {}
        for feature, levels in training.levels.items():
            counts = np.bincount(training.values[:, feature].astype(int), minlength=len(levels))
            if not impute and MISSING_LEVEL in levels:
                counts[levels.index(MISSING_LEVEL)] = 0
            self.codes[feature] = _most_frequent(counts, most_levels)
            self.categories[feature] = [levels[code] for code in self.codes[feature]]

    def for_estimator(self, table: FeatureTable) -> Any:
        values = table.values
        if table.is_sparse:  # it has neither missing values nor categories
            return self.apply(values)
        frame = pd.DataFrame(self.numbers(values), columns=self.names)
        for feature, codes in self.codes.items():
            positions = pd.Index(codes).get_indexer(values[:, feature].astype(int))
            frame.isetitem(feature, pd.Categorical.from_codes(positions, self.categories[feature]))
        return frame if self._passed_on().all() else frame.loc[:, self._passed_on()]

    def owners(self) -> np.ndarray:
        return np.flatnonzero(self._passed_on())

    def _passed_on(self) -> np.ndarray:
        empty = np.zeros(len(self.names), bool) if self.empty is None else self.empty.copy()
        for feature, codes in self.codes.items():
            empty[feature] = not len(codes)
        return ~empty | empty.all()


class GivenFrame(Encoding):
    """The encoding for a Pipeline that encodes for itself: a DataFrame with the original columns, types and levels."""

    def __init__(self, training: FeatureTable, scale: bool, impute: Imputes, keeps_dates: bool) -> None:
        super().__init__(training, scale, impute)
        self.empty, self.keeps_dates = None, keeps_dates
        self.names = list(training.names)
        self.dtypes = [str(source.dtype) for source in training.sources]
        self.spellings = {feature: training.sources[feature].spellings for feature in training.levels}
        dtypes = {feature: training.sources[feature].dtype for feature in training.levels}
        self.categories = {
            feature: (dtype.categories.tolist(), bool(dtype.ordered))
            for feature, dtype in dtypes.items()
            if isinstance(dtype, pd.CategoricalDtype)
        }

    def for_estimator(self, table: FeatureTable) -> Any:
        if not self.names:  # an array, or a sparse matrix
            return self.apply(table.values)
        numbers = self.numbers(table.values)
        columns = [
            self._levels(table, feature) if feature in self.spellings else self._typed(numbers[:, feature], feature)
            for feature in range(len(self.names))
        ]
        return pd.DataFrame(dict(zip(self.names, columns, strict=True)))

    def owners(self) -> np.ndarray:
        return np.arange(len(self.widths))

    def _typed(self, numbers: np.ndarray, feature: int) -> Any:
        """Return a numeric column as the dates, integers or booleans that it was given as, where it still can be."""
        dtype = self.dtypes[feature]
        if dtype.startswith("datetime") and self.keeps_dates and not self.scale:
            dates = pd.to_datetime(np.round(numbers * _MILLISECONDS_A_DAY), unit="ms", utc=True)
            return dates.tz_convert(getattr(pd.api.types.pandas_dtype(dtype), "tz", None))
        if self.scale or not dtype.startswith(("int", "uint", "bool")) or not np.isfinite(numbers).all():
            return numbers
        typed = numbers.astype(bool if dtype.startswith("bool") else np.int64)
        return typed if (typed == numbers).all() else numbers

    def _levels(self, table: FeatureTable, feature: int) -> Any:
        """Return a categorical column with the values and the type that it was given with."""
        spellings = (table.sources[feature].spellings if table.sources else {}) | self.spellings[feature]
        values = pd.Series([spellings.get(level, np.nan) for level in table.levels[feature]], dtype=object)
        codes = table.values[:, feature].astype(int)
        if feature not in self.categories:
            return values.astype(self.dtypes[feature]).iloc[codes].reset_index(drop=True)
        categories, ordered = self.categories[feature]
        unseen = values[values.notna() & ~values.isin(categories)].tolist()
        return pd.Categorical(values, [*categories, *unseen], ordered)[codes]


def learn_encoding(
    training: FeatureTable,
    scale: bool,
    imputes: Imputes,
    encodes: bool,
    most_levels: int | None,
    as_given: bool,
    keeps_dates: bool,
) -> Encoding:
    """Return the kind of encoding that a family's options ask for, learned on the training rows."""
    if encodes:
        return Encoding(training, scale, imputes)
    if as_given:
        return GivenFrame(training, scale, imputes, keeps_dates)
    return FrameEncoding(training, scale, imputes, most_levels)


def _most_frequent(counts: np.ndarray, most: int | None) -> np.ndarray:
    """Return the codes of the `most` most frequent levels that occur, in rising order."""
    seen = np.flatnonzero(counts)
    return np.sort(seen[np.argsort(-counts[seen], kind="stable")[:most]])


def _indicated_codes(codes: np.ndarray) -> np.ndarray:
    return _most_frequent(np.bincount(codes), limits.LEVELS)


def _moments(training: FeatureTable, scale: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each feature's value to impute, centre to subtract, and spread to divide by."""
    values, rows = training.values, training.rows
    zeros, ones = np.zeros(training.features), np.ones(training.features)
    if training.is_sparse:
        mean, variance = mean_variance_axis(values, axis=0)
    else:
        mean = values.mean(axis=0)
        has_missing = np.isnan(mean)
        if has_missing.any():
            present = np.maximum((~np.isnan(values[:, has_missing])).sum(axis=0), 1)
            mean[has_missing] = np.nansum(values[:, has_missing], axis=0) / present
            # Rounding must not make two values of a column that is constant where it is known.
            least, most = np.fmin.reduce(values[:, has_missing]), np.fmax.reduce(values[:, has_missing])
            mean[has_missing] = np.where(least == most, least, mean[has_missing])
        if scale:
            centred = values - mean
            if has_missing.any():
                np.nan_to_num(centred, copy=False)
            variance = np.einsum("ij,ij->j", centred, centred) / rows
    if not scale:
        return mean, zeros, ones
    constant = variance <= (rows * mean * np.finfo(float).eps) ** 2
    # Centring would make sparse data dense.
    return mean, zeros if training.is_sparse else mean, np.where(constant, 1.0, np.sqrt(variance))


class Prepare(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The first step of the final model's pipeline: it picks the chosen columns from raw data, and encodes them."""

    # Defaults for models stored in format 1, which lack these.
    imputes: Imputes = True
    encodes, as_given, keeps_dates = True, False, False
    most_levels: int | None = None
    ranges_: np.ndarray | None = None  # each column's least and greatest value; since format 3

    def __init__(
        self,
        subset: list[int],
        scale: bool = False,
        dense: bool = True,
        imputes: Imputes = True,
        encodes: bool = True,
        most_levels: int | None = None,
        as_given: bool = False,
        keeps_dates: bool = False,
    ) -> None:
        self.subset = subset
        self.scale = scale
        self.dense = dense
        self.imputes = imputes
        self.encodes = encodes
        self.most_levels = most_levels
        self.as_given = as_given
        self.keeps_dates = keeps_dates

    def fit(self, X: Any, y: object = None) -> "Prepare":
        return self.learn(as_table(X), column_names(X))

    def learn(self, table: FeatureTable, names: list[str] | None) -> "Prepare":
        """Do as `fit` does, for data that are already a `FeatureTable`."""
        chosen = table.narrowed(tuple(self.subset))
        self.n_features_in_ = table.features
        self.names_ = None if names is None else [names[feature] for feature in self.subset]
        self.levels_, self.dates_ = chosen.levels, list(chosen.dates)
        self.sparse_ = chosen.is_sparse and not self.dense
        if not chosen.is_sparse:
            self.ranges_ = np.array([np.fmin.reduce(chosen.values), np.fmax.reduce(chosen.values)])
        self.encoding_ = learn_encoding(
            chosen, self.scale, self.imputes, self.encodes, self.most_levels, self.as_given, self.keeps_dates
        )
        return self

    def transform(self, X: Any) -> Any:
        return self.encode(self.chosen_table(X))

    def forget_levels(self, unread: list[int]) -> None:
        """Erase the levels of the `unread` columns, which the estimator drops, since they may be people's ids."""
        if isinstance(self.encoding_, GivenFrame):
            for feature in set(unread).intersection(self.levels_):
                self.levels_ = self.levels_ | {feature: []}
                self.encoding_.spellings[feature], self.encoding_.indicators[feature] = {}, np.empty(0, int)
                self.encoding_.categories.pop(feature, None)

    def chosen_table(self, X: Any) -> FeatureTable:
        """Return the chosen columns of raw data as a table, read with the levels and dates of the training rows."""
        return as_table(self._chosen_columns(X), self.levels_, self.dates_)

    def encode(self, chosen: FeatureTable) -> Any:
        encoded = self.encoding_.for_estimator(chosen)
        return densified(encoded) if sparse.issparse(encoded) and not self.sparse_ else encoded

    def owners(self) -> np.ndarray:
        """Return the feature that each column of the output encodes."""
        return np.asarray(self.subset)[self.encoding_.owners()]

    def indicated_levels(self) -> list[str | None]:
        """Return the level that each column of the output stands for, or None where it is no indicator."""
        owners = self.encoding_.owners().tolist()
        if not self.encodes:
            return [None] * len(owners)
        codes = {feature: iter(each.tolist()) for feature, each in self.encoding_.indicators.items()}
        return [self.levels_[owner][next(codes[owner])] if owner in codes else None for owner in owners]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output's columns. An indicator is named as OneHotEncoder names it."""
        names = self.names_ or [f"x{feature}" for feature in self.subset]
        if input_features is not None:
            names = list(input_features if len(input_features) == len(names) else np.take(input_features, self.subset))
        columns = zip(self.encoding_.owners(), self.indicated_levels(), strict=True)
        texts = [f"{names[owner]}" if level is None else f"{names[owner]}_{level or 'nan'}" for owner, level in columns]
        return np.array(texts, dtype=object)

    def _chosen_columns(self, X: Any) -> Any:
        """Pick the chosen columns: by name if both sides have names of one kind, and else by position."""
        if self.names_ and (given := column_names(X)) and isinstance(given[0], str) == isinstance(self.names_[0], str):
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
    """Return a DataFrame's column names, or None for other data. Refuse repeated names, and text mixed with others."""
    if not isinstance(X, pd.DataFrame):
        return None
    names = list(X.columns.tolist())
    if not X.columns.is_unique:
        repeated = listing(map(repr, X.columns[X.columns.duplicated()].unique().tolist()))
        raise SelectionError(f"X has more than one column named {repeated}. Give each its own name.")
    if len({isinstance(name, str) for name in names}) > 1:
        others = listing(repr(name) for name in names if not isinstance(name, str))
        raise SelectionError(
            f"X's column names mix text with other types ({others}). Make them all text: X.columns.astype(str)"
        )
    return names
