"""Greedy search: at each step, move to the best neighbour of the current subset.

A floating search (Pudil et al. 1994) then steps back for as long as that beats both where it stands, and the
best subset yet of the size that it would reach.
"""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

from selection.base.progress import with_progress
from selection.core.table import Subset
from selection.engines.base import Batch
from selection.search.methods.base import FeatureMethod, SearchSpace, Stage, forget_losers
from selection.search.scoring import Evaluator, Step

_FIXED_COST = 10  # of scoring any subset, in features
_FLOATING_WORK = 4  # times a plain search's subsets, which few floating searches pass


class Stepwise(FeatureMethod):
    floating: bool = False

    @abstractmethod
    def start(self, space: SearchSpace) -> Subset:
        """The first subset, which may be empty."""

    @abstractmethod
    def moves(self, space: SearchSpace) -> int:
        """How many steps follow the start."""

    @abstractmethod
    def neighbours(self, current: Subset, space: SearchSpace) -> Batch:
        """The subsets that one step can lead to."""

    @abstractmethod
    def steps_back(self, current: Subset, space: SearchSpace, latest: int) -> Batch:
        """The subsets that a step back can lead to, without undoing the `latest` feature's move."""

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        current, moves = self.start(space), self.moves(space)
        first = len(current)
        best = {first: evaluator.best_of(Batch([current]))} if current else {}  # by size, in the order reached
        work = [stage.subsets * (stage.size + _FIXED_COST) for stage in self.stages(space) if stage.is_step]
        for distance in with_progress(range(1, moves + 1), f"{self.name} search", work):
            while abs(len(current) - first) < distance:
                step = evaluator.best_of(self.neighbours(current, space))
                size = len(step.subset)
                if size not in best or _beats(evaluator, step, best[size]):
                    best[size] = step
                current = self._floated(evaluator, space, step, best) if self.floating else step.subset
                forget_losers(best.values(), space.largest)
        return _as_a_path(list(best.values())) if self.floating else list(best.values())

    def _floated(self, evaluator: Evaluator, space: SearchSpace, step: Step, best: dict[int, Step]) -> Subset:
        """Where the steps back end. They improve on `best`."""
        latest, first = step.changed, len(self.start(space))
        assert latest is not None
        while abs(len(step.subset) - first) > 2:  # one move from the start, every subset has been scored
            back = evaluator.best_of(self.steps_back(step.subset, space, latest))
            if not (_beats(evaluator, back, step) and _beats(evaluator, back, best[len(back.subset)])):
                break
            step = best[len(back.subset)] = back
        return step.subset

    def stages(self, space: SearchSpace) -> list[Stage]:
        first, free = len(self.start(space)), space.features - len(space.keep)
        direction = -1 if first == space.features else 1
        steps = [
            Stage(first + direction * (done + 1), (free - done) * self._work, is_step=True)
            for done in range(self.moves(space))
        ]
        return [Stage(first, 1), *steps] if first else steps

    def evaluations(self, space: SearchSpace) -> int:
        """The first step chooses among all free features, and each later one among one fewer."""
        free = space.features - len(space.keep)
        never_reached = space.features - self.widest(space)
        return (sum(range(never_reached + 1, free + 1)) + (1 if space.keep else 0)) * self._work

    @property
    def _work(self) -> int:
        return _FLOATING_WORK if self.floating else 1


def additions(current: Subset, features: int, but: Collection[int] = ()) -> Batch:
    added = sorted(set(range(features)).difference(current, but))
    return Batch([tuple(sorted((*current, feature))) for feature in added], current, added)


def removals(current: Subset, but: Collection[int]) -> Batch:
    places = [place for place, feature in enumerate(current) if feature not in but]
    subsets = [current[:place] + current[place + 1 :] for place in places]
    return Batch(subsets, current, [current[place] for place in places])


def _beats(evaluator: Evaluator, step: Step, other: Step) -> bool:
    return step.least_error + evaluator.scoring.rounding(step.least_error) < other.least_error


def _as_a_path(steps: list[Step]) -> list[Step]:
    """The best subsets of each size have an order of entry only if each is one move from the one before."""
    changes = [set(before.subset) ^ set(after.subset) for before, after in pairwise(steps)]
    if any(len(change) > 1 for change in changes):
        return [replace(step, changed=None) for step in steps]
    return [steps[0], *(replace(step, changed=min(change)) for step, change in zip(steps[1:], changes, strict=True))]
