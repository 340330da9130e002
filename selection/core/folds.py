"""A cross-validation strategy, and the folds that it makes."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as splitters

from selection.base.errors import SelectionError, counted, notice

STRATEGIES = ("holdout", "kfold", "loo", "group", "time")
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Folds:
    """A "cell" is one held-out row of one fold. Predictions are stored in the order of `held_out`."""

    rows: int
    held_out: np.ndarray  # (cells,) each fold's rows in turn
    starts: np.ndarray  # (folds + 1,)
    training: dict[int, np.ndarray] = field(default_factory=dict)  # only where it is not all other rows
    strategy: str = "custom"
    repeats: int = 1
    stratified: bool = False
    score_only: int = 0  # the last rows, from a validation file, which no model is fitted on

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[Split]:
        return ((self.train(fold), self.test(fold)) for fold in range(len(self)))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def leaves_one_out(self) -> bool:
        return not self.training and len(self.held_out) == len(self)

    @property
    def fit_rows(self) -> slice:
        return slice(0, self.rows - self.score_only)

    @property
    def fewest_training_rows(self) -> int:
        sizes = self.rows - self.sizes
        for fold, rows in self.training.items():
            sizes[fold] = len(rows)
        return int(sizes.min())

    def cells(self, fold: int) -> slice:
        return slice(self.starts[fold], self.starts[fold + 1])

    def test(self, fold: int) -> np.ndarray:
        return self.held_out[self.cells(fold)]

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
        tests, training = [], {}
        for fold, (train, test) in enumerate(splits):
            train, test = np.arange(rows)[train], np.arange(rows)[test]  # masks and lists too
            if not len(train) or not len(test):
                raise SelectionError(f"cv: split {fold} has no training rows or no held-out rows.")
            tests.append(test)
            # The order of training rows is kept too: it decides a forest's bootstrap samples.
            if not np.array_equal(train, _others(rows, test)):
                training[fold] = train
        if not tests:
            raise SelectionError("cv gave no splits.")
        return cls(rows, np.concatenate(tests), np.cumsum([0, *map(len, tests)]), training, **facts)

    @classmethod
    def leave_one_out(cls, rows: int) -> "Folds":
        return cls(rows, np.arange(rows), np.arange(rows + 1), strategy="loo")

    @classmethod
    def validation(cls, training_rows: int, validation_rows: int) -> "Folds":
        rows = training_rows + validation_rows
        split = np.arange(training_rows), np.arange(training_rows, rows)
        return cls.of(rows, [split], strategy="holdout", score_only=validation_rows)


def _others(rows: int, test: np.ndarray) -> np.ndarray:
    keep = np.ones(rows, bool)
    keep[test] = False
    return np.flatnonzero(keep)


@dataclass(frozen=True)
class Strategy:
    """`key` is the config section that messages name."""

    name: str
    folds: int | None = None
    repeats: int | None = None
    fraction: float | None = None
    stratify: bool | None = None
    key: str = "cv"

    def split(self, rows: int, labels: np.ndarray | None, groups: np.ndarray | None, seed: int) -> Folds:
        """`labels` are class codes, or None for regression. Rows are already in time order."""
        units, noun = (rows, "row") if groups is None else (len(np.unique(groups)), "group")
        if self.name == "group" and groups is None:
            raise SelectionError(f"{self.key}=group needs groups: set data.group, or pass groups to fit.")
        if units < 2:
            raise SelectionError(f"Cross-validation needs at least 2 {noun}s, but got {units} sample.")
        if self.name == "loo" or (self.name == "group" and self.folds is None):
            if groups is None:
                return Folds.leave_one_out(rows)
            return Folds.of(rows, splitters.LeaveOneGroupOut().split(groups, groups=groups), strategy="loo")
        if self.name == "holdout":
            return self._hold_out(rows, units, noun, labels, groups, seed)
        folds = self.folds or (5 if self.name == "time" else 10)
        if folds > (most := units - (self.name == "time")):
            fix = f"Set {self.key}.folds to at most {most}." if most > 1 else f"It needs more {noun}s."
            raise SelectionError(f"{self.key}.folds is {folds}, but there are only {units} {noun}s. {fix}")
        if self.name == "time":
            return Folds.of(rows, _in_time_order(rows, groups, folds), strategy="time")
        if self.name == "group":
            splits = splitters.GroupKFold(folds).split(np.empty(rows), groups=groups)
            return Folds.of(rows, splits, strategy="kfold")
        return self._k_fold(rows, folds, labels, groups, seed)

    def _hold_out(self, rows: int, units: int, noun: str, labels: Any, groups: np.ndarray | None, seed: int) -> Folds:
        fraction = self.fraction or 0.3
        held = math.ceil(fraction * units)
        if held >= units:
            raise SelectionError(
                f"{self.key}.fraction={fraction} leaves none of {counted(units, noun)} to train on. Lower it."
            )
        stratified = groups is None and self._stratifies(
            labels, lambda counts: counts.min() > 1 and len(counts) <= min(held, units - held)
        )
        plain = splitters.StratifiedShuffleSplit if stratified else splitters.ShuffleSplit
        kind = plain if groups is None else splitters.GroupShuffleSplit
        splits = kind(1, test_size=fraction, random_state=seed).split(np.empty(rows), labels, groups)
        return Folds.of(rows, splits, strategy="holdout", stratified=stratified)

    def _k_fold(self, rows: int, folds: int, labels: Any, groups: np.ndarray | None, seed: int) -> Folds:
        stratified = self._stratifies(labels, lambda counts: counts.max() >= folds)
        if groups is None:
            kind = splitters.StratifiedKFold if stratified else splitters.KFold
        else:
            kind = splitters.StratifiedGroupKFold if stratified else splitters.GroupKFold
        repeats = self.repeats or 1
        shared = np.random.RandomState(seed)  # one stream over the repeats, as in RepeatedKFold
        splitter = kind(folds, shuffle=True, random_state=shared)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            splits = [split for _ in range(repeats) for split in splitter.split(np.empty(rows), labels, groups)]
        if stratified and not all(len(test) for _, test in splits):  # few groups can leave a fold empty
            return replace(self, stratify=False)._k_fold(rows, folds, labels, groups, seed)
        return Folds.of(rows, splits, strategy="kfold", repeats=repeats, stratified=stratified)

    def _stratifies(self, labels: np.ndarray | None, possible: Any) -> bool:
        if labels is None or self.stratify is False:
            return False
        if possible(np.unique(labels, return_counts=True)[1]):
            return True
        notice(f"The classes have too few rows to stratify {self.key}={self.name}, so its splits are plain.")
        return False


def _in_time_order(rows: int, groups: np.ndarray | None, folds: int) -> Iterator[Split]:
    position = np.arange(rows) if groups is None else groups_by_last_row(groups)
    for train, test in splitters.TimeSeriesSplit(folds).split(np.empty(position.max() + 1)):
        yield np.flatnonzero(position <= train[-1]), np.flatnonzero(np.isin(position, test))


def groups_by_last_row(groups: np.ndarray) -> np.ndarray:
    """For each row, its group's place when groups are ordered by their last row."""
    _, from_end, codes = np.unique(groups[::-1], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(-from_end))[codes][::-1]


def make_folds(cv: Any, X: Any, y: np.ndarray, classifies: bool, groups: Any, seed: int) -> Folds:
    """Folds from any value that `SelectionCV` takes as `cv`."""
    rows = len(y)
    if isinstance(cv, Folds):
        return cv
    if isinstance(cv, Integral):
        if int(cv) < 2:
            raise SelectionError(f"cv must be at least 2 folds, not {cv}.")
        cv = Strategy("kfold", folds=int(cv))
    elif isinstance(cv, str):
        if cv not in STRATEGIES:
            raise SelectionError(f"cv={cv!r} is unknown. Use a number, a splitter or one of {STRATEGIES}.")
        cv = Strategy(cv)
    elif type(cv) is splitters.LeaveOneOut:
        cv, groups = Strategy("loo"), None
    if isinstance(cv, Strategy):
        return cv.split(rows, y if classifies else None, groups, seed)
    splits = splitters.check_cv(cv, y, classifier=classifies).split(X, y, groups)
    return Folds.of(rows, splits, repeats=getattr(cv, "n_repeats", 1))
