"""`Dataset` and its `Rows`: data that have been read and checked, and are ready for model selection."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selection.data.parsing.reader import Schema


@dataclass(frozen=True)
class Rows:
    """Features `X` and targets `y`, with any other arrays that have one value for each row."""

    X: Any  # a DataFrame or CSR
    y: np.ndarray
    groups: np.ndarray | None
    numbers: np.ndarray  # each row's number in its file
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # the rank of each row's time in its file, which rows may share

    def __len__(self) -> int:
        return len(self.y)

    @property
    def units(self) -> int:
        """The number of groups, or else of rows."""
        return len(self) if self.groups is None else len(pd.unique(self.groups))

    def take(self, chosen: np.ndarray) -> "Rows":
        """Return the rows at the `chosen` positions."""
        if len(chosen) == len(self) and np.array_equal(chosen, np.arange(len(self))):
            return self
        X = self.X[chosen] if sparse.issparse(self.X) else self.X.iloc[chosen].reset_index(drop=True)
        arrays: dict[str, Any] = {name: None if a is None else a[chosen] for name, a in _arrays(self).items()}
        return Rows(X, **arrays)

    def followed_by(self, more: "Rows") -> "Rows":
        parts = [self.X, more.X]
        X = sparse.vstack(parts, format="csr") if sparse.issparse(self.X) else pd.concat(parts, ignore_index=True)
        arrays = _arrays(self)
        for name, other in _arrays(more).items():
            arrays[name] = None if arrays[name] is None or other is None else np.concatenate([arrays[name], other])
        return Rows(X, **arrays)


def _arrays(rows: Rows) -> dict[str, Any]:
    return {name: value for name, value in vars(rows).items() if name != "X"}


@dataclass
class Dataset:
    """A run's rows, with a record of how they were read. `valid` and `test` hold rows that the user set apart."""

    label: str  # how messages name the data, such as the file's name
    rows: Rows  # in time order, if there is a time column
    features: list[str]
    target: str
    task: str
    schema: Schema  # how each column was parsed
    hashes: dict[str, str] = field(default_factory=dict)  # by config key: path, valid_path, test_path
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    guessed: dict[str, str] = field(default_factory=dict)  # how the file is written, such as its separator
    # Some of the columns without a role, by row number: numbers as floats, and texts as whole codes.
    unused: pd.DataFrame = field(default_factory=pd.DataFrame)
    valid: Rows | None = None
    test: Rows | None = None
    groups_are_repeats: bool = False  # the user named no groups, so each is a set of duplicate rows
    test_is_flagged: bool = False  # test.column marks the test rows, so they come from data.path
    group: str | None = None  # a column's name
    weight: str | None = None  # a column's name
    positive: Any = None  # the class of interest, if it was named
    transform: str | None = None  # "log" if `y` holds the target's logarithm
    old_rules: bool = False  # it replays a run of an earlier release, and was read as that was

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    @property
    def further_rows(self) -> dict[str, Rows]:
        """The validation and test rows, by the config key that gave them."""
        parts = {"data.valid_path": self.valid, self.test_key: self.test}
        return {key: rows for key, rows in parts.items() if rows is not None}

    @property
    def test_key(self) -> str:
        return "test.column" if self.test_is_flagged else "data.test_path"
