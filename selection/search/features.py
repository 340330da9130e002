"""The feature-selection methods as users declare them, and the subsets that each can reach."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from selection.base.errors import SelectionError, did_you_mean
from selection.core.table import Subset


@dataclass
class Forward:
    """Add the best feature at each step, up to `max_features`. Those in `keep` are forced in."""

    max_features: int | None = None
    keep: Sequence[str | int] | None = None


@dataclass
class Backward:
    """Remove the least useful feature at each step. Only subsets within `max_features` can win."""

    max_features: int | None = None
    keep: Sequence[str | int] | None = None


@dataclass
class MutualInfo:
    """Take the `k` features with the most mutual information, ranked inside each fold.

    The sizes in `k` compete (default: 1, 2, 3, 5, 10, 20, 50, … and all), and count those in `keep`.
    """

    k: int | Sequence[int] | None = None
    max_features: int | None = None
    keep: Sequence[str | int] | None = None


METHODS = {"forward": Forward, "backward": Backward, "mutual_info": MutualInfo}


@dataclass(frozen=True)
class Reach:
    """A method, checked against the data's columns."""

    method: str
    features: int
    keep: Subset
    sizes: list[int]  # of the subsets that can win

    @property
    def adaptive(self) -> bool:
        """Whether held-out errors steer which subsets are tried."""
        return self.method in ("forward", "backward")

    @property
    def widest(self) -> int:
        return self.features if self.method == "backward" else max(self.sizes)

    @property
    def evaluations(self) -> int:
        if not self.adaptive:
            return len(self.sizes)
        free = self.features - len(self.keep)
        left = self.features - self.widest
        return (free * (free + 1) - left * (left + 1)) // 2 + bool(self.keep)

    def subsets_of(self, size: int) -> int:
        return math.comb(self.features - len(self.keep), size - len(self.keep))

    @property
    def contenders(self) -> int:
        """The subsets that could have won on the held-out rows: after a search, all that it could reach."""
        return sum(map(self.subsets_of, self.sizes)) if self.adaptive else len(self.sizes)


def reach_of(method: Any, features: int, names: list[str] | None) -> Reach:
    if method is None or method == "all":
        return Reach("all", features, (), [features])
    if isinstance(method, str) and method in METHODS:
        method = METHODS[method]()
    name = next((name for name, kind in METHODS.items() if isinstance(method, kind)), None)
    if name is None:
        raise SelectionError(f"features must be None, Forward(), Backward() or MutualInfo(), not {method!r}.")
    wanted = [method.keep] if isinstance(method.keep, str | Integral) else method.keep
    keep = tuple(sorted({_position(feature, features, names) for feature in (() if wanted is None else wanted)}))
    most = features if method.max_features is None else min(_count(method.max_features, "max_features"), features)
    if most < len(keep):
        raise SelectionError(f"features.max_features is {most}, but features.keep names {len(keep)}. Raise it.")
    least = max(1, len(keep))
    if name != "mutual_info":
        return Reach(name, features, keep, list(range(least, most + 1)))
    ladder = [1, 2, 3, *(digit * 10**power for power in range(7) for digit in (5, 10, 20)), most]
    asked = ladder if method.k is None else [_count(k, "k") for k in np.atleast_1d(method.k).tolist()]
    if not asked:
        raise SelectionError("features.k is empty. Give it at least one size.")
    return Reach(name, features, keep, sorted({min(max(size, least), most) for size in asked}))


def _count(value: Any, key: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise SelectionError(f"features.{key} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def _position(feature: Any, features: int, names: list[str] | None) -> int:
    if names and feature in names:
        return names.index(feature)
    numbered = names and not isinstance(names[0], str)  # then a number is a name, and never a position
    if not numbered and isinstance(feature, Integral) and 0 <= int(feature) < features:
        return int(feature)
    hint = did_you_mean(str(feature), map(str, names or ()))
    raise SelectionError(f"features.keep names {feature!r}, which is not one of the {features} features.{hint}")
