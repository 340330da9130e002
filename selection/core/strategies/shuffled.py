"""Strategies that split the rows at random: one hold-out, or k folds."""

import math
import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn import model_selection
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from selection.base.errors import SelectionError, counted
from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy, with_merged_folds

Fraction = Annotated[float, Field(gt=0, lt=1)]
Repeats = Annotated[int, Field(ge=1, le=1000)]


@dataclass(frozen=True)
class HoldOut(Strategy):
    """One split that holds out a `fraction` of the rows, or of the groups."""

    name = "holdout"
    independent_rows = True
    takes_validation_file = True

    fraction: float = config_key(Fraction, 0.3)
    stratify: bool = config_key(bool, True)

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        if folds["validation_rows"]:
            return f"a separate validation set of {counted(folds['validation_rows'], 'row')}"
        kind = "stratified random" if folds["stratified"] else "random"
        return f"one {kind} split that held out {100 * self.fraction:g}% of the {unit}s"

    def make_folds(self, sample: Sample) -> Folds:
        held_out = math.ceil(self.fraction * sample.units)
        if held_out >= sample.units:
            raise SelectionError(
                f"{sample.section}.fraction={self.fraction} leaves none of {counted(sample.units, sample.unit)} "
                "to train on. Lower it."
            )

        def enough_for_both_sides(counts: np.ndarray) -> bool:
            return counts.min() > 1 and len(counts) <= min(held_out, sample.units - held_out)

        if sample.groups is None:
            stratified = self.stratify and self.can_stratify(sample, enough_for_both_sides)
            kind = StratifiedShuffleSplit if stratified else ShuffleSplit
        else:
            stratified, kind = False, GroupShuffleSplit
        splitter = kind(1, test_size=self.fraction, random_state=sample.seed)
        splits = splitter.split(sample.blank, sample.labels, sample.groups)
        return Folds.of(sample.rows, splits, scheme=Scheme.HOLD_OUT, stratified=stratified)


@dataclass(frozen=True)
class KFold(Strategy):
    """Shuffled k-fold cross-validation, which may be stratified and repeated."""

    name = "kfold"
    independent_rows = True

    folds: int = config_key(FoldCount, 10)
    repeats: int = config_key(Repeats, 1)
    stratify: bool = config_key(bool, True)

    def in_words(self, folds: FoldFacts, unit: str, units: int) -> str:
        words = f"{self.folds}-fold cross-validation"
        if folds["stratified"]:
            words = f"stratified {words}"
        if self.repeats > 1:
            words += f", repeated {self.repeats} times"
        return with_merged_folds(words, self.folds * self.repeats, folds)

    def make_folds(self, sample: Sample) -> Folds:
        sample.check_fold_count(self.folds, most=sample.units, repeats=self.repeats)
        stratified = self.stratify and self.can_stratify(sample, lambda counts: counts.max() >= self.folds)
        tests = self._held_out(sample, stratified)
        if stratified and not all(map(len, tests)):  # few groups can leave a fold empty
            stratified = False
            tests = self._held_out(sample, stratified)
        return Folds.holding_out(sample.rows, tests, scheme=Scheme.K_FOLD, repeats=self.repeats, stratified=stratified)

    def _held_out(self, sample: Sample, stratified: bool) -> list[np.ndarray]:
        """Return each fold's held-out rows. Its training rows are not kept, as they would take k times the memory."""
        if sample.groups is None:
            kind = model_selection.StratifiedKFold if stratified else model_selection.KFold
        else:
            kind = model_selection.StratifiedGroupKFold if stratified else model_selection.GroupKFold
        stream = np.random.RandomState(sample.seed)  # one for all repeats, as in RepeatedKFold
        splitter = kind(self.folds, shuffle=True, random_state=stream)
        tests: list[np.ndarray] = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for _ in range(self.repeats):
                tests += [test for _, test in splitter.split(sample.blank, sample.labels, sample.groups)]
        return tests
