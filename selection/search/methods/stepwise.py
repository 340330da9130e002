"""Greedy search: at each step, move to the best neighbour of the current subset."""

from abc import abstractmethod

import numpy as np

from selection.base.progress import Pace, with_progress
from selection.core.table import Subset
from selection.engines.base import Batch
from selection.search.methods.base import FeatureMethod, SearchSpace, Stage
from selection.search.scoring import Evaluator, Step

_FIXED_COST = 10  # of scoring any subset, in features


class Stepwise(FeatureMethod):
    @abstractmethod
    def start(self, space: SearchSpace) -> Subset:
        """The first subset, which may be empty."""

    @abstractmethod
    def moves(self, space: SearchSpace) -> int:
        """How many steps follow the start."""

    @abstractmethod
    def neighbours(self, current: Subset, space: SearchSpace) -> Batch:
        """The subsets that one step can lead to."""

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        current, moves = self.start(space), self.moves(space)
        steps = [evaluator.best_of(Batch([current]))] if current else []
        pace = Pace([stage.subsets * (stage.size + _FIXED_COST) for stage in self.stages(space) if stage.is_step])
        for _ in with_progress(range(moves), f"{self.name} search", moves, pace):
            steps.append(evaluator.best_of(self.neighbours(current, space)))
            current = steps[-1].subset
            _forget_losers(steps, space.largest)
        return steps

    def stages(self, space: SearchSpace) -> list[Stage]:
        first, free = len(self.start(space)), space.features - len(space.keep)
        direction = -1 if first == space.features else 1
        steps = [Stage(first + direction * (done + 1), free - done, is_step=True) for done in range(self.moves(space))]
        return [Stage(first, 1), *steps] if first else steps

    def evaluations(self, space: SearchSpace) -> int:
        """The first step chooses among all free features, and each later one among one fewer."""
        free = space.features - len(space.keep)
        never_reached = space.features - self.widest(space)
        return sum(range(never_reached + 1, free + 1)) + (1 if space.keep else 0)


def _forget_losers(steps: list[Step], largest: int) -> None:
    """Keep one step's predictions: a long path's would not fit in memory."""

    def standing(step: Step) -> tuple[bool, float, int]:
        size = len(step.subset)
        return size > largest, np.fmin.reduce(step.errors, initial=np.inf), size

    holding = sorted((step for step in steps if step.predictions is not None), key=standing)
    for step in holding[1:]:
        step.predictions = None
