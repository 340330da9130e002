"""The data and folds that every candidate of one search meets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from selection.base import limits
from selection.core.folds import Folds, Weights, held_out_shares, weights_of
from selection.core.losses.base import Loss, Output
from selection.core.table import FeatureTable, Subset


@dataclass(frozen=True, eq=False)
class Problem:
    """A search's features, targets and folds. Its `held_out_*` arrays follow the order of `folds.held_out`."""

    table: FeatureTable
    y: np.ndarray  # numbers, or positions in `classes`
    classes: np.ndarray | None
    folds: Folds
    output: Output  # the kind of prediction that the loss needs
    groups: np.ndarray | None = None  # a code for each row
    n_jobs: int | None = None
    weights: Weights = None
    averages_folds: bool = False  # the loss is computed in each fold by itself, though it is no mean over rows
    model_scorer: Callable[..., float] | None = None  # scores each fitted model, in place of any `output`
    keeps_outputs: bool = False  # fits also keep the other kinds of prediction, for the metrics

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
        """The independent unit that each held-out row belongs to: its group, or else the row itself."""
        return self.folds.held_out if self.groups is None else self.groups[self.folds.held_out]

    @cached_property
    def has_every_class(self) -> np.ndarray:
        """A mask of the folds that hold out every class, as a loss such as AUC needs."""
        return np.asarray(self.folds.class_counts(self.y).all(axis=1))

    @cached_property
    def folds_scored_apart(self) -> np.ndarray | None:
        """For a loss that is no mean over rows: a mask of the folds to average. None if all their rows are pooled."""
        if self.averages_folds:
            return np.ones(len(self.folds), bool) if 1 < len(self.folds) < len(self.folds.held_out) else None
        return self.has_every_class if self.folds.scored_apart else None

    @property
    def training_rows(self) -> int:
        """The number of rows that a typical fold trains on."""
        return len(self.folds.train(len(self.folds) // 2))

    @property
    def fit_y(self) -> np.ndarray:
        """The targets of the rows that the final model is fitted on."""
        return self.y[self.folds.fit_rows]

    @property
    def fit_weights(self) -> Weights:
        return weights_of(self.weights, self.folds.fit_rows)

    def on_folds(self, chosen: list[int]) -> "Problem":
        return replace(self, folds=self.folds.only(chosen))

    def targets(self, rows: np.ndarray | slice) -> np.ndarray:
        """Return these rows' targets as the user gave them, since `class_weight` names classes that way."""
        return self.labelled(self.y[rows])

    def labelled(self, y: np.ndarray) -> np.ndarray:
        return y if self.classes is None else self.classes[y]

    def coded(self, targets: np.ndarray) -> np.ndarray:
        """Return targets as `y` holds them. A label that is none of the classes gets −1."""
        return targets if self.classes is None else pd.Index(self.classes).get_indexer(targets)

    def baseline(self, loss: Loss) -> float:
        """Return the cross-validation error of the best constant prediction."""
        return loss.baseline(self.y, self.folds, self.class_count, self.weights)

    def has_stable_encoding(self, subset: Subset) -> bool:
        """Whether leaving out any one row changes the subset's encoding in scale at most."""
        return not self._row_sensitive[list(subset)].any()

    def alone_in_a_level(self, subset: Subset) -> np.ndarray:
        """Return a mask of the held-out rows that are the only row of some level, whose indicator leaves with them."""
        alone = np.zeros(self.table.rows, bool)
        for feature in self.table.levels.keys() & subset:
            codes = self.table.values[:, feature].astype(int)
            alone |= np.bincount(codes)[codes] == 1
        return alone[self.folds.held_out]

    @cached_property
    def _row_sensitive(self) -> np.ndarray:
        """A mask of the features whose encoding one row can change: by an imputed mean, or the most frequent levels."""
        sensitive = self.table.has_missing.copy()
        for feature, levels in self.table.levels.items():
            sensitive[feature] = len(levels) > limits.LEVELS
        return sensitive
