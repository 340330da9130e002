"""The greedy search behind `Forward` and `Backward`: each step moves to the best neighbour of the current subset.

A floating search (Pudil et al. 1994) then steps back for as long as that beats both the current subset, and the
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

_FIXED_COST = 10  # of scoring any subset, as so many more features; for the progress bar
_FLOATING_WORK = 4  # few floating searches score more than this multiple of a plain search's subsets


class Stepwise(FeatureMethod):
    floating: bool = False

    @abstractmethod
    def start(self, space: SearchSpace) -> Subset:
        """Return the first subset, which may be empty."""

    @abstractmethod
    def moves(self, space: SearchSpace) -> int:
        """Return how many steps follow the start."""

    @abstractmethod
    def neighbours(self, current: Subset, space: SearchSpace) -> Batch:
        """Return the subsets that one step can lead to."""

    @abstractmethod
    def steps_back(self, current: Subset, space: SearchSpace, latest: int) -> Batch:
        """Return the subsets that a step back can lead to, without undoing the `latest` feature's move."""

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
        """Step back for as long as that helps, record the better subsets in `best`, and return the subset reached."""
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
            Stage(first + direction * (done + 1), (free - done) * self._work_factor, is_step=True)
            for done in range(self.moves(space))
        ]
        return [Stage(first, 1), *steps] if first else steps

    def evaluations(self, space: SearchSpace) -> int:
        """Return the subsets scored: the first step tries every free feature, and each later step one fewer."""
        free = space.features - len(space.keep)
        never_reached = space.features - self.widest(space)
        return (sum(range(never_reached + 1, free + 1)) + (1 if space.keep else 0)) * self._work_factor

    @property
    def _work_factor(self) -> int:
        return _FLOATING_WORK if self.floating else 1


def additions(current: Subset, features: int, but: Collection[int] = ()) -> Batch:
    """Return the subsets that add one feature to `current`, other than those in `but`."""
    added = sorted(set(range(features)).difference(current, but))
    return Batch([tuple(sorted((*current, feature))) for feature in added], current, added)


def removals(current: Subset, but: Collection[int]) -> Batch:
    """Return the subsets that remove one feature from `current`, other than those in `but`."""
    indices = [index for index, feature in enumerate(current) if feature not in but]
    subsets = [current[:index] + current[index + 1 :] for index in indices]
    return Batch(subsets, current, [current[index] for index in indices])


def _beats(evaluator: Evaluator, step: Step, other: Step) -> bool:
    return step.least_error + evaluator.scoring.rounding(step.least_error) < other.least_error


def _as_a_path(steps: list[Step]) -> list[Step]:
    """Return a floating search's steps with `changed` set if each is one move from the one before, and else cleared."""
    changes = [set(before.subset) ^ set(after.subset) for before, after in pairwise(steps)]
    if any(len(change) > 1 for change in changes):
        return [replace(step, changed=None) for step in steps]
    return [steps[0], *(replace(step, changed=min(change)) for step, change in zip(steps[1:], changes, strict=True))]
