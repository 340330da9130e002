"""Shuffled folds, once or repeatedly."""

import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn import model_selection

from selection.base.section import config_key
from selection.core.folds import Folds, Scheme, Split
from selection.core.result import FoldFacts
from selection.core.strategies.base import FoldCount, Sample, Strategy, with_merged_folds

Repeats = Annotated[int, Field(ge=1, le=1000)]


@dataclass(frozen=True)
class KFold(Strategy):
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
        sample.check_fold_count(self.folds, most=sample.units)
        stratified = self.stratify and self.can_stratify(sample, lambda counts: counts.max() >= self.folds)
        splits = self._splits(sample, stratified)
        if stratified and not all(len(test) for _, test in splits):  # few groups can leave a fold empty
            stratified = False
            splits = self._splits(sample, stratified)
        return Folds.of(sample.rows, splits, scheme=Scheme.K_FOLD, repeats=self.repeats, stratified=stratified)

    def _splits(self, sample: Sample, stratified: bool) -> list[Split]:
        if sample.groups is None:
            kind = model_selection.StratifiedKFold if stratified else model_selection.KFold
        else:
            kind = model_selection.StratifiedGroupKFold if stratified else model_selection.GroupKFold
        stream = np.random.RandomState(sample.seed)  # one for all repeats, as in RepeatedKFold
        splitter = kind(self.folds, shuffle=True, random_state=stream)
        splits: list[Split] = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for _ in range(self.repeats):
                splits += splitter.split(sample.blank, sample.labels, sample.groups)
        return splits
