"""Data that are ready for selection."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selection.data.parsing.reader import Schema


@dataclass(frozen=True)
class Rows:
    X: Any  # a DataFrame or CSR
    y: np.ndarray
    groups: np.ndarray | None
    numbers: np.ndarray  # each row's number in its file
    weights: np.ndarray | None = None
    times: np.ndarray | None = None  # the rank of each row's time in its file, which rows may share

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray) -> "Rows":
        if len(chosen) == len(self) and np.array_equal(chosen, np.arange(len(self))):
            return self
        X = self.X[chosen] if sparse.issparse(self.X) else self.X.iloc[chosen].reset_index(drop=True)
        arrays: dict[str, Any] = {name: own if own is None else own[chosen] for name, own in _arrays(self).items()}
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
    label: str
    rows: Rows  # in time order, if there is a time column
    features: list[str]
    target: str
    task: str
    schema: Schema
    hashes: dict[str, str] = field(default_factory=dict)  # by config key: path, valid_path, test_path
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by reason
    left_out: dict[str, str] = field(default_factory=dict)  # columns, with the reason
    guessed: dict[str, str] = field(default_factory=dict)
    valid: Rows | None = None
    test: Rows | None = None
    groups_are_repeats: bool = False  # the user named none: each is a set of equal rows
    test_is_flagged: bool = False  # by test.column, so its rows are of the first file
    group: str | None = None  # the column
    weight: str | None = None  # the column
    positive: Any = None  # the class of interest, if it was named
    transform: str | None = None  # that the targets have been through

    @property
    def classifies(self) -> bool:
        return self.task == "classification"

    @property
    def further_rows(self) -> dict[str, Rows]:
        """The validation and test rows, by the key that gave them."""
        parts = {"data.valid_path": self.valid, self.test_key: self.test}
        return {key: rows for key, rows in parts.items() if rows is not None}

    @property
    def test_key(self) -> str:
        return "test.column" if self.test_is_flagged else "data.test_path"
