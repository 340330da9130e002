"""The base class of feature methods, such as forward search, and the records that they share.

A method "walks" each family: it has subsets of the features scored, and returns those that may win as the "steps" of
a "path". It also counts its work beforehand, for limits, forecasts and bounds.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from selection.base.errors import SelectionError, did_you_mean
from selection.core.grid import Grid
from selection.core.problem import Problem
from selection.core.result import PathStep
from selection.core.table import Subset
from selection.search.scoring import Evaluator, Step


@dataclass(frozen=True)
class Ranking:
    """A filter's ranking of the features, which all families share."""

    score_name: str
    scores: np.ndarray  # (features,) on the rows that the final model is fitted on
    leaders: np.ndarray  # the best features on those rows, best first
    fold_leaders: list[np.ndarray]  # the same on each fold's training rows


@dataclass(frozen=True)
class SearchSpace:
    """The subsets that may win, on the data in hand."""

    features: int  # how many there are
    keep: Subset  # in every subset
    sizes: list[int]
    ranking: Ranking | None = None

    @property
    def largest(self) -> int:
        return max(self.sizes)

    def subsets_of(self, size: int) -> int:
        """Return the number of subsets of this size."""
        return math.comb(self.features - len(self.keep), size - len(self.keep))


@dataclass(frozen=True)
class Stage:
    """Subsets of one size that a walk scores together."""

    size: int
    subsets: int
    is_step: bool = False  # each is one feature away from another, so engines can share their work


class FeatureMethod(ABC):
    """A way to choose features. Subclasses are dataclasses whose fields, made with `config_key`, are config keys."""

    name: ClassVar[str]
    adaptive: ClassVar[bool] = True  # held-out errors steer which subsets are on its path
    default_family: ClassVar[str | None] = None  # for a method that serves only some: the one to run if none is named

    # The keys that mean the same in every method that has them.
    max_features: int | None = None
    keep: Sequence[str | int] | None = None

    @abstractmethod
    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        """Score one family's subsets, and return those on its path."""

    @abstractmethod
    def evaluations(self, space: SearchSpace) -> int:
        """Return the most subsets that `walk` scores; or a generous guess, where it has no such limit."""

    def in_words(self) -> str | None:
        """Return the words that follow "Features were chosen by" in a report. None if the method chooses none."""
        return f"the method {self.name}"

    def check(self, problem: Problem, grids: list[Grid]) -> None:  # noqa: B027
        """Refuse a task or a family that the method does not serve."""

    def stages(self, space: SearchSpace) -> list[Stage]:
        """Return how many subsets of each size `walk` scores, for forecasts of the work."""
        return [Stage(self.widest(space), self.evaluations(space))]

    def contenders(self, space: SearchSpace) -> int:
        """Return how many subsets could have won on the held-out rows: after an adaptive search, all of the space."""
        if self.adaptive:
            return sum(map(space.subsets_of, space.sizes))
        return self.evaluations(space)

    def sizes(self, least: int, most: int) -> list[int]:
        """Return the sizes of the subsets that may win."""
        return list(range(least, most + 1))

    def widest(self, space: SearchSpace) -> int:
        """Return the most features that any fit gets."""
        return space.features

    def rank(self, problem: Problem, space: SearchSpace) -> Ranking | None:
        """Return a filter's ranking. It is computed once, before any walk, and passed on as `space.ranking`."""
        return None

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        """Return one family's part of the result's `path`. `empty` is the baseline, as a step without features."""
        return steps

    def space(self, features: int, names: list[Any] | None) -> SearchSpace:
        """Return the search space, after checking the method's keys against the data's columns."""
        keep = _positions(self.keep, features, names)
        most = features
        if self.max_features is not None:
            most = min(checked_count(self.max_features, "max_features"), features)
        if most < len(keep):
            raise SelectionError(f"features.max_features is {most}, but features.keep names {len(keep)}. Raise it.")
        return SearchSpace(features, keep, self.sizes(max(1, len(keep)), most))


def forget_losers(steps: Iterable[Step], largest: int) -> None:
    """Drop the predictions of all steps but the best that may win: a long path's would not fit in memory."""

    def rank(step: Step) -> tuple[bool, float, int]:
        size = len(step.subset)
        return size > largest, step.least_error, size

    holding = sorted((step for step in steps if step.predictions is not None), key=rank)
    for step in holding[1:]:
        step.predictions = None


def checked_count(value: Any, key: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise SelectionError(f"features.{key} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def _positions(wanted: Any, features: int, names: list[Any] | None) -> Subset:
    if wanted is None:
        return ()
    if isinstance(wanted, str | Integral):
        wanted = [wanted]
    return tuple(sorted({_position(feature, features, names) for feature in wanted}))


def _position(feature: Any, features: int, names: list[Any] | None) -> int:
    if names and feature in names:
        return names.index(feature)
    numbered = names and not isinstance(names[0], str)  # then a number is a name, and never a position
    if not numbered and isinstance(feature, Integral) and 0 <= int(feature) < features:
        return int(feature)
    hint = did_you_mean(str(feature), map(str, names or ()))
    raise SelectionError(f"features.keep names {feature!r}, which is not one of the {features} features.{hint}")
