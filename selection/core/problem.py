"""The data and folds that every candidate of one search meets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selection.base import limits
from selection.core.folds import Folds, Weights, held_out_shares, weights_of
from selection.core.losses.base import Loss, Output
from selection.core.table import FeatureTable, Subset


@dataclass(frozen=True, eq=False)
class Problem:
    table: FeatureTable
    y: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None
    folds: Folds
    output: Output
    groups: np.ndarray | None = None  # a code for each row
    n_jobs: int | None = None
    weights: Weights = None
    averages_folds: bool = False  # the loss does
    model_scorer: Callable[..., float] | None = None  # scores each fitted model, in place of any `output`
    keeps_outputs: bool = False  # a fit that gives other outputs for nothing also keeps those

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def held_out_y(self) -> np.ndarray:
        return self.y[self.folds.held_out]

    @cached_property
    def held_out_weights(self) -> Weights:
        return weights_of(self.weights, self.folds.held_out)

    @cached_property
    def held_out_shares(self) -> np.ndarray:
        return held_out_shares(self.folds.held_out_folds, self.held_out_weights)

    @property
    def held_out_units(self) -> np.ndarray:
        """What is independent: the group of each held-out cell, or else its row."""
        return self.folds.held_out if self.groups is None else self.groups[self.folds.held_out]

    @cached_property
    def has_every_class(self) -> np.ndarray:
        """The folds on which a pooled loss is defined."""
        return np.asarray(self.folds.class_counts(self.y).all(axis=1))

    @cached_property
    def folds_scored_apart(self) -> np.ndarray | None:
        """Those whose mean is the error, for a loss that is no mean over rows. None if it pools them."""
        if self.averages_folds:
            return np.ones(len(self.folds), bool) if 1 < len(self.folds) < len(self.folds.held_out) else None
        return self.has_every_class if self.folds.scored_apart else None

    @property
    def training_rows(self) -> int:
        """Of a typical fold."""
        return len(self.folds.train(len(self.folds) // 2))

    @property
    def fit_y(self) -> np.ndarray:
        """The targets of the rows that the winner is refitted on."""
        return self.y[self.folds.fit_rows]

    @property
    def fit_weights(self) -> Weights:
        return weights_of(self.weights, self.folds.fit_rows)

    def on_folds(self, chosen: list[int]) -> "Problem":
        return replace(self, folds=self.folds.only(chosen))

    def targets(self, rows: np.ndarray | slice) -> np.ndarray:
        """The targets as the user gave them, since `class_weight` names classes that way."""
        return self.labelled(self.y[rows])

    def labelled(self, y: np.ndarray) -> np.ndarray:
        return y if self.classes is None else self.classes[y]

    def baseline(self, loss: Loss) -> float:
        return loss.baseline(self.y, self.folds, self.class_count, self.weights)

    def has_stable_encoding(self, subset: Subset) -> bool:
        """Whether leaving out any one row changes the subset's encoding in scale at most."""
        return not self._row_sensitive[list(subset)].any()

    def alone_in_a_level(self, subset: Subset) -> np.ndarray:
        """Held-out rows that take a level, and so an indicator, away with them."""
        alone = np.zeros(self.table.rows, bool)
        for feature in self.table.levels.keys() & subset:
            codes = self.table.values[:, feature].astype(int)
            alone |= np.bincount(codes)[codes] == 1
        return alone[self.folds.held_out]

    @cached_property
    def _row_sensitive(self) -> np.ndarray:
        """Features with an imputed mean, or with a choice of the most frequent levels."""
        sensitive = self.table.has_missing.copy()
        for feature, levels in self.table.levels.items():
            sensitive[feature] = len(levels) > limits.LEVELS
        return sensitive
