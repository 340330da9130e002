"""One random split."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from selection.base.errors import SelectionError, counted
from selection.base.section import config_key
from selection.core.folds import Folds, Scheme
from selection.core.result import FoldFacts
from selection.core.strategies.base import Sample, Strategy

Fraction = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class HoldOut(Strategy):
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

        def fit_on_both_sides(counts: np.ndarray) -> bool:
            return counts.min() > 1 and len(counts) <= min(held_out, sample.units - held_out)

        if sample.groups is None:
            stratified = self.stratify and self.can_stratify(sample, fit_on_both_sides)
            kind = StratifiedShuffleSplit if stratified else ShuffleSplit
        else:
            stratified, kind = False, GroupShuffleSplit
        splitter = kind(1, test_size=self.fraction, random_state=sample.seed)
        splits = splitter.split(sample.blank, sample.labels, sample.groups)
        return Folds.of(sample.rows, splits, scheme=Scheme.HOLD_OUT, stratified=stratified)
