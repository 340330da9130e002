"""Record which rows each cross-validation fold trains on and holds out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from selection.base.errors import SelectionError

Split = tuple[np.ndarray, np.ndarray]
Weights = np.ndarray | None  # of rows; without any, all count the same


class Scheme(StrEnum):
    """The resampling scheme, which decides the theorems that apply. Runs store these values."""

    HOLD_OUT = "holdout"
    K_FOLD = "kfold"
    LEAVE_ONE_OUT = "loo"
    ROLLING_ORIGIN = "time"
    CUSTOM = "custom"  # no theorem applies


@dataclass(frozen=True, eq=False)
class Folds:
    """The folds of one cross-validation. Held-out predictions are always stored in the order of `held_out`."""

    rows: int
    held_out: np.ndarray  # the rows that each fold holds out, one fold after another
    starts: np.ndarray  # (folds + 1,) where each fold begins in `held_out`
    training: dict[int, np.ndarray] = field(default_factory=dict)  # by fold, unless it trains on all other rows
    scheme: Scheme = Scheme.CUSTOM
    repeats: int = 1
    stratified: bool = False
    score_only: int = 0  # how many of the last rows are a validation file's, which no model is fitted on
    scored_apart: bool = False  # a loss such as AUC is averaged over the folds that hold every class, and not pooled
    window: int | None = None  # the most rows that a model is fitted on, which are the latest

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Split]:
        return ((self.train(fold), self.test(fold)) for fold in range(len(self)))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def held_out_folds(self) -> np.ndarray:
        """The fold of each entry of `held_out`."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def class_counts(self, labels: np.ndarray) -> np.ndarray:
        """Return how many rows of each class each fold holds out, (folds, classes that any fold holds out)."""
        present, codes = np.unique(labels[self.held_out], return_inverse=True)
        counts = np.bincount(self.held_out_folds * len(present) + codes, minlength=len(self) * len(present))
        return counts.reshape(len(self), len(present))

    @property
    def leaves_one_out(self) -> bool:
        return not self.training and len(self.held_out) == len(self)

    @property
    def fit_rows(self) -> slice:
        """The rows that the final model is fitted on."""
        end = self.rows - self.score_only
        return slice(max(0, end - (self.window or end)), end)

    def span(self, fold: int) -> slice:
        """Return the fold's part of `held_out`."""
        return slice(self.starts[fold], self.starts[fold + 1])

    def test(self, fold: int) -> np.ndarray:
        return self.held_out[self.span(fold)]

    def train(self, fold: int) -> np.ndarray:
        return self.training[fold] if fold in self.training else _others(self.rows, self.test(fold))

    def only(self, chosen: list[int]) -> "Folds":
        return replace(
            self,
            held_out=np.concatenate([self.test(fold) for fold in chosen]),
            starts=np.concatenate([[0], np.cumsum(self.sizes[chosen])]),
            training={new: self.training[old] for new, old in enumerate(chosen) if old in self.training},
        )

    @classmethod
    def of(cls, rows: int, splits: Iterable[Split], **facts: Any) -> "Folds":
        """Return the folds of some (train, test) splits. `facts` are values for the other fields."""
        tests, training = [], {}
        for fold, (train, test) in enumerate(splits):
            train, test = np.arange(rows)[train], np.arange(rows)[test]  # masks and lists too
            if not len(train) or not len(test):
                raise _empty_side(fold)
            tests.append(test)
            # Training rows in another order are stored, since the order decides a forest's bootstrap samples. So are
            # those of a split that holds out a row twice: engines could not subtract its rows from sums over all rows.
            if len(train) + len(test) != rows or not np.array_equal(train, _others(rows, test)):
                training[fold] = train
        if not tests:
            raise SelectionError("cv gave no splits.")
        return cls(rows, np.concatenate(tests), np.cumsum([0, *map(len, tests)]), training, **facts)

    @classmethod
    def holding_out(cls, rows: int, tests: list[np.ndarray], **facts: Any) -> "Folds":
        """Return folds that each hold out one of `tests`, and train on all other rows."""
        for fold, test in enumerate(tests):
            if not 0 < len(test) < rows:
                raise _empty_side(fold)
        return cls(rows, np.concatenate(tests), np.cumsum([0, *map(len, tests)]), **facts)

    @classmethod
    def leave_one_out(cls, rows: int) -> "Folds":
        return cls(rows, np.arange(rows), np.arange(rows + 1), scheme=Scheme.LEAVE_ONE_OUT)

    @classmethod
    def of_all(cls, rows: int) -> "Folds":
        """Return one fold that holds out every row, for a model that is fitted already."""
        return cls(rows, np.arange(rows), np.array([0, rows]))

    @classmethod
    def validation(cls, training_rows: int, validation_rows: int) -> "Folds":
        rows = training_rows + validation_rows
        split = np.arange(training_rows), np.arange(training_rows, rows)
        return cls.of(rows, [split], scheme=Scheme.HOLD_OUT, score_only=validation_rows)


def weights_of(weights: Weights, rows: np.ndarray | slice) -> Weights:
    return None if weights is None else weights[rows]


def held_out_shares(fold: np.ndarray, weights: Weights) -> np.ndarray:
    """Return each held-out row's share of the cross-validation error, given its `fold` and its weight.

    Each fold counts the same. Folds of one row would then lose the weights, so they are pooled.
    """
    sizes = np.bincount(fold)
    if weights is None:
        return np.asarray(1 / (len(sizes) * sizes[fold]))
    if len(sizes) == len(fold):
        return np.asarray(weights / weights.sum())
    return np.asarray(weights / (len(sizes) * np.bincount(fold, weights)[fold]))


def _empty_side(fold: int) -> SelectionError:
    return SelectionError(f"cv: split {fold} has no training rows or no held-out rows.")


def _others(rows: int, test: np.ndarray) -> np.ndarray:
    keep = np.ones(rows, bool)
    keep[test] = False
    return np.flatnonzero(keep)


@dataclass(frozen=True)
class Splits:
    """Every division of a run's rows."""

    used: np.ndarray  # positions in the dataset of the rows that select and fit
    test_rows: np.ndarray  # positions in the dataset of the test rows
    folds: Folds  # within `used`, then the validation file's rows
    outer: Folds | None = None  # of nested cross-validation
    inner: list[Folds] = field(default_factory=list)  # within each outer fold's training rows
