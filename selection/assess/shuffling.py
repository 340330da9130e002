"""The same problem with its targets shuffled, in a way that changes nothing else if the features say nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from selection.core.problem import Problem
from selection.core.result import Shuffled
from selection.core.strategies.base import Sample, Strategy


@dataclass(frozen=True)
class Shuffler:
    problem: Problem
    cv: Strategy
    seed: int
    is_ranked: bool  # the loss ranks scores, which the strategy allows for

    @cached_property
    def kind(self) -> Shuffled:
        if self.problem.groups is None:
            return "rows"
        return "groups" if self._is_constant_in_groups(self.problem.y) else "within_groups"

    @cached_property
    def share_that_can_change(self) -> float:
        """Of the rows: those that have another target to swap with."""
        blocks, y = self._blocks[self._units], self.problem.y
        varies = np.bincount(blocks, y != y[np.unique(blocks, return_index=True)[1]][blocks]) > 0
        return float(varies[blocks].mean())

    def sources(self, number: int) -> np.ndarray:
        """For each row, the one whose target it gets in the shuffle of this number."""
        random, blocks = np.random.default_rng([self.seed, number]), self._blocks
        drawn = random.permutation(len(blocks))
        sources = np.empty(len(blocks), int)
        sources[self._by_block] = drawn[np.argsort(blocks[drawn], kind="stable")]
        return np.asarray(self._first_rows[sources][self._units])

    def shuffled(self, number: int) -> Problem:
        problem, sources = self.problem, self.sources(number)
        y, weights, folds = problem.y[sources], problem.weights, problem.folds
        # A weight often says how exact or how rare its target is, so it goes along if it can.
        if weights is not None and (self.kind != "groups" or self._is_constant_in_groups(weights)):
            weights = weights[sources]
        # Folds that were balanced for the true classes would favour them over the shuffled ones.
        if problem.class_count and not folds.score_only:
            folds = self.cv.split(Sample(len(y), y, problem.groups, self.seed, is_ranked=self.is_ranked))
        return replace(problem, y=y, weights=weights, folds=folds, keeps_outputs=False)

    @cached_property
    def _units(self) -> np.ndarray:
        """What moves as one, for each row."""
        groups = self.problem.groups
        return groups if groups is not None and self.kind == "groups" else np.arange(len(self.problem.y))

    @cached_property
    def _first_rows(self) -> np.ndarray:
        return np.unique(self._units, return_index=True)[1]

    @cached_property
    def _blocks(self) -> np.ndarray:
        """For each unit, the set within which it moves. A validation file's rows stay among themselves."""
        groups, folds = self.problem.groups, self.problem.folds
        if groups is not None and self.kind == "within_groups":
            return groups
        return (self._first_rows >= folds.rows - folds.score_only).astype(int)

    @cached_property
    def _by_block(self) -> np.ndarray:
        return np.argsort(self._blocks, kind="stable")

    def _is_constant_in_groups(self, values: np.ndarray) -> bool:
        groups = self.problem.groups
        assert groups is not None
        return bool((values == values[np.unique(groups, return_index=True)[1]][groups]).all())
