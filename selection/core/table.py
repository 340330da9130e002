"""Hold the features as one matrix of numbers, the form that folds and engines work on.

A "level" is one of a categorical feature's values, as text. Its "code" is its position among that feature's levels.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from selection.base import limits
from selection.base.errors import SelectionError

Subset = tuple[int, ...]  # positions of features, ascending
MISSING_LEVEL = ""  # a missing category is a level of its own


@dataclass(frozen=True)
class Source:
    """What is needed to rebuild a DataFrame's column as it was given."""

    dtype: Any
    spellings: dict[str, Any]  # the value that each level stands for


@dataclass(frozen=True)
class FeatureTable:
    """The features of some rows. A numeric column holds NaN where missing, and a categorical one holds codes.

    The codes are only names. Which levels get an indicator is learned inside each fold.
    """

    values: Any  # (rows, features), a float array or CSR
    levels: dict[int, list[str]] = field(default_factory=dict)  # of each categorical feature, by its position
    dates: tuple[int, ...] = ()  # features that were dates, and are now elapsed days
    names: tuple[str, ...] = ()  # if the data have them
    sources: tuple[Source, ...] = ()  # if they were a DataFrame
    places: Subset = ()  # after `narrowed`: its features' positions in the whole table

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def features(self) -> int:
        return int(self.values.shape[1])

    @property
    def is_sparse(self) -> bool:
        return bool(sparse.issparse(self.values))

    @cached_property
    def has_missing(self) -> np.ndarray:
        return np.zeros(self.features, bool) if self.is_sparse else np.isnan(self.values).any(axis=0)

    @cached_property
    def widths(self) -> np.ndarray:
        """For each feature, the most columns that any fold encodes it to."""
        widths = np.ones(self.features, int)
        for feature, levels in self.levels.items():
            widths[feature] = 1 if len(levels) <= 2 else min(len(levels), limits.LEVELS)
        return widths

    def narrowed(self, subset: Subset) -> "FeatureTable":
        """Return the table with only these features."""
        if len(subset) == self.features:
            return self
        levels = {new: self.levels[old] for new, old in enumerate(subset) if old in self.levels}
        dates = tuple(new for new, old in enumerate(subset) if old in self.dates)
        names = tuple(self.names[old] for old in subset) if self.names else ()
        sources = tuple(self.sources[old] for old in subset) if self.sources else ()
        places = tuple(self.places[old] for old in subset) if self.places else tuple(subset)
        return FeatureTable(self.values[:, list(subset)], levels, dates, names, sources, places)

    def taking(self, rows: np.ndarray | slice) -> "FeatureTable":
        return replace(self, values=self.values[rows])


def as_table(X: Any, known: dict[int, list[str]] | None = None, dates: Sequence[int] = ()) -> FeatureTable:
    """Return a DataFrame or matrix as a `FeatureTable`.

    For new rows, `known` holds the training levels, which keep their codes, and the `dates` columns may be ISO text.
    """
    if not isinstance(X, pd.DataFrame):
        return FeatureTable(_checked_matrix(X))
    if 0 in X.shape:
        raise SelectionError(f"X has the shape {X.shape}; it needs at least one row and one column.")
    values = np.empty(X.shape)
    levels, sources = {}, []
    for feature, (name, column) in enumerate(X.items()):
        spellings: dict[str, Any] = {}
        if is_categorical(column) if known is None else feature in known:
            values[:, feature], levels[feature], spellings = _coded(column, None if known is None else known[feature])
        else:
            values[:, feature] = _numbers(column, name, feature in dates)
        sources.append(Source(column.dtype, spellings))
    dates = tuple(feature for feature, dtype in enumerate(X.dtypes) if dtype.kind == "M")
    names = tuple(map(str, X.columns))
    return FeatureTable(values, levels, dates, names if len(set(names)) == len(names) else (), tuple(sources))


def is_categorical(column: pd.Series) -> bool:
    if column.dtype == object:
        kind = pd.api.types.infer_dtype(column, skipna=True)
        return kind not in ("integer", "floating", "mixed-integer-float", "decimal", "empty")
    return column.dtype.kind not in "biufmM"


def level_name(value: object) -> str:
    """Return a value as a level: the same text for 1, 1.0 and "1", since file readers differ in which they give."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def number_key(level: str) -> object:
    """Return a level as a number if it is one, so that "01" and "1" compare equal."""
    try:
        return float(level)
    except ValueError:
        return level


def _typed_key(level: str) -> object:
    return level.lower() if level.lower() in ("true", "false") else number_key(level)


def sole_by(key: Callable[[str], object], levels: Sequence[str]) -> dict[object, str]:
    """Return the levels by their `key`, leaving out any that share a key."""
    counts = Counter(map(key, levels))
    return {key(level): level for level in levels if counts[key(level)] == 1}


def elapsed_days(dates: pd.Series) -> np.ndarray:
    """Return the days since the start of 1970, in UTC."""
    since = pd.to_datetime(dates, utc=True, format="ISO8601") - pd.Timestamp(0, unit="s", tz="UTC")
    return np.asarray(since / pd.Timedelta(days=1), dtype=float)


def densified(matrix: Any) -> np.ndarray:
    if not sparse.issparse(matrix):
        return np.asarray(matrix)
    check_dense_size(matrix.shape[0], matrix.shape[1], "The sparse data")
    return np.asarray(matrix.toarray())


def check_dense_size(rows: int, columns: int, what: str) -> None:
    if rows * columns > limits.DENSE_ENTRIES:
        raise SelectionError(
            f"{what} would need a dense matrix of {rows:,} × {columns:,} entries, past the limit of "
            f"{limits.DENSE_ENTRIES:,}. Use fewer columns (features=mutual_info), fewer rows (data.rows), "
            "or a family that needs less, such as logistic or ridge."
        )


def _checked_matrix(X: Any) -> Any:
    if not sparse.issparse(X):
        return check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", order="C", input_name="X")
    matrix = sparse.csr_matrix(check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X"))
    if matrix.indices.dtype != np.int32 or not matrix.has_canonical_format:  # as libsvm needs
        parts = matrix.data.copy(), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
        matrix = sparse.csr_matrix(parts, shape=matrix.shape)
        matrix.sum_duplicates()
    return matrix


def _coded(column: pd.Series, known: Sequence[str] | None) -> tuple[np.ndarray, list[str], dict[str, Any]]:
    """Return a categorical column's codes, its levels, and the value that each level stands for."""
    codes, distinct = pd.factorize(column)  # missing gets -1, and so the last name
    names = [level_name(value) for value in distinct]
    if (codes < 0).any():
        names.append(MISSING_LEVEL)
    if known is not None and not set(known).issuperset(names):  # a reader may have made 01 into 1, or TRUE into True
        exact, by_key = set(known), sole_by(_typed_key, known)
        names = [name if name in exact else by_key.get(_typed_key(name), name) for name in names]
    levels = [*(known or ()), *sorted(set(names).difference(known or ()))]
    position = {name: code for code, name in enumerate(levels)}
    return np.array([position[name] for name in names])[codes], levels, dict(zip(names, distinct, strict=False))


def _numbers(column: pd.Series, name: object, is_date: bool) -> np.ndarray:
    try:
        if column.dtype.kind == "M" or (is_date and column.dtype.kind == "O"):
            return elapsed_days(column)
        if column.dtype.kind == "m":
            return np.asarray(column / pd.Timedelta(days=1), dtype=float)
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise SelectionError(
            f"Column {name!r} must hold {'dates like 2024-01-31' if is_date else 'numbers'}: {error}."
        ) from None
    if np.isinf(numbers).any():
        raise SelectionError(f"Column {name!r} holds an infinite value. Replace it, or make it NaN.")
    return np.asarray(numbers)
