"""Data that are ready for selection."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selection.data.meaning import Schema


@dataclass(frozen=True)
class Rows:
    X: Any  # a DataFrame or CSR
    y: np.ndarray
    groups: np.ndarray | None
    numbers: np.ndarray  # each row's number in its file

    def __len__(self) -> int:
        return len(self.y)

    def take(self, chosen: np.ndarray) -> "Rows":
        if len(chosen) == len(self) and np.array_equal(chosen, np.arange(len(self))):
            return self
        X = self.X[chosen] if sparse.issparse(self.X) else self.X.iloc[chosen].reset_index(drop=True)
        return Rows(X, self.y[chosen], None if self.groups is None else self.groups[chosen], self.numbers[chosen])

    def followed_by(self, more: "Rows") -> "Rows":
        parts = [self.X, more.X]
        X = sparse.vstack(parts, format="csr") if sparse.issparse(self.X) else pd.concat(parts, ignore_index=True)
        groups = None if self.groups is None or more.groups is None else np.concatenate([self.groups, more.groups])
        return Rows(X, np.concatenate([self.y, more.y]), groups, np.concatenate([self.numbers, more.numbers]))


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

    @property
    def classifies(self) -> bool:
        return self.task == "classification"
