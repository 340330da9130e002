"""A strategy with a key of its own, which does not say whether its rows are independent."""

from dataclasses import dataclass

import numpy as np

from selection.base.section import Count, config_key
from selection.core.folds import Folds
from selection.core.strategies.base import Strategy


@dataclass(frozen=True)
class Stripes(Strategy):
    name = "toy_stripes"

    stripes: int = config_key(Count, 3)

    def make_folds(self, sample):
        units = np.arange(sample.rows) if sample.groups is None else np.unique(sample.groups, return_inverse=True)[1]
        stripe = units % self.stripes
        return Folds.of(sample.rows, [(stripe != each, stripe == each) for each in range(self.stripes)])
