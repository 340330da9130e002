"""The base class of cross-validation strategies, and the description of the rows that they split."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from selection.base import limits
from selection.base.errors import SelectionError, counted, notice
from selection.core.folds import Folds
from selection.core.result import FoldFacts
from selection.core.strategies.mixing import with_mixed_classes

FoldCount = Annotated[int, Field(ge=2)]


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows to split. They are already in time order, if they have one."""

    rows: int
    labels: np.ndarray | None = None  # class codes; None for regression
    groups: np.ndarray | None = None
    seed: int = 0
    section: str = "cv"  # of the config, for messages
    is_ranked: bool = False  # the loss ranks the rows by their scores
    times: np.ndarray | None = None  # the rank of each row's time, which rows may share

    @cached_property
    def units(self) -> int:
        """The number of groups, or else of rows: the parts that no split may divide."""
        return self.rows if self.groups is None else len(np.unique(self.groups))

    @property
    def unit(self) -> str:
        return "row" if self.groups is None else "group"

    @property
    def blank(self) -> np.ndarray:
        """A stand-in for X, of which scikit-learn's splitters read only the length."""
        return np.empty(self.rows)

    def adapted_to_loss(self, folds: Folds) -> Folds:
        """Return the folds, merged if a loss such as AUC needs each to hold every class."""
        if self.is_ranked and self.labels is not None:
            return with_mixed_classes(folds, self.labels, self.seed)
        return folds

    def check_fold_count(self, folds: int, most: int, repeats: int = 1) -> None:
        if folds > most:
            fix = f"Set {self.section}.folds to at most {most}." if most > 1 else f"It needs more {self.unit}s."
            raise SelectionError(
                f"{self.section}.folds is {folds}, but there are only {self.units} {self.unit}s. {fix}"
            )
        if (entries := self.rows * folds * repeats) > limits.SPLIT_ENTRIES:
            key = "repeats" if repeats > 1 else "folds"
            raise SelectionError(
                f"{self.rows:,} rows × {folds * repeats:,} folds is {entries:,}, past the limit of "
                f"{limits.SPLIT_ENTRIES:,}. Lower {self.section}.{key}, or select on a sample with data.rows."
            )


@dataclass(frozen=True)
class Strategy(ABC):
    """A way to split rows into folds. Its fields are its config keys, each declared with `config_key`."""

    name: ClassVar[str]
    independent_rows: ClassVar[bool] = False  # it takes rows, or groups, as independent, as every guarantee must
    time_ordered: ClassVar[bool] = False  # it trains on the past, so the test rows are the latest
    needs_groups: ClassVar[bool] = False
    takes_validation_file: ClassVar[bool] = False  # in place of its own split

    @property
    def rows_left_out(self) -> int:
        """The number of rows skipped between the training rows and each scored block, the test rows included."""
        return 0

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        """Return a noun phrase for a report's methods section. `unit` is "row" or "group", and `units` their count."""
        return f"{self.name} cross-validation with {counted(folds['folds'], 'fold')}"

    def split(self, sample: Sample) -> Folds:
        if self.needs_groups and sample.groups is None:
            raise SelectionError(f"{sample.section}={self.name} needs groups: set data.group, or pass groups to fit.")
        if sample.units < 2:
            raise SelectionError(f"Cross-validation needs at least 2 {sample.unit}s, but got {sample.units} sample.")
        return sample.adapted_to_loss(self.make_folds(sample))

    @abstractmethod
    def make_folds(self, sample: Sample) -> Folds:
        """Return folds that follow `sample.seed`, and never divide a group."""

    def can_stratify(self, sample: Sample, enough: Callable[[np.ndarray], bool]) -> bool:
        """Whether there are classes, and their counts are `enough`."""
        if sample.labels is None:
            return False
        if enough(np.unique(sample.labels, return_counts=True)[1]):
            return True
        notice(f"The classes have too few rows to stratify {sample.section}={self.name}, so its splits are plain.")
        return False


def with_merged_folds(words: str, planned: int, folds: FoldFacts) -> str:
    """Return a strategy's description, with a remark if its `planned` number of folds were merged into fewer."""
    if folds["folds"] == planned:
        return words
    return f"{words}, with the folds merged into {folds['folds']} so that each held every class"
