"""Draw a random sample of a family's grid, as RandomizedSearchCV does, in a form that a run can store and replay."""

import math
import random
from typing import Any, TypedDict

import numpy as np

Axes = dict[str, list[Any]]  # the values of each key

_TRIES = 50  # for each draw. A discrete distribution may have fewer values than are asked for.


class Draw(TypedDict):
    """One drawn setting, as a run stores it. A key that it leaves out keeps all its values."""

    grid: int  # which of a list of grids
    drawn: dict[str, Any]  # by key: an index into its values, or the value that its distribution gave


def is_distribution(value: Any) -> bool:
    """Whether the value is a SciPy distribution, of the older interface or the newer."""
    return hasattr(value, "rvs") or (hasattr(value, "sample") and hasattr(value, "icdf"))


def draw(grids: list[Axes], kept: list[list[str]], count: int, seed: int) -> list[Draw] | None:
    """Return `count` distinct random settings in the declared order, or None if the grids have no more than that.

    Every setting is as likely as any other; where there are distributions, every grid is. `kept` holds the keys
    of each grid that are not drawn, unless they have a distribution.
    """
    drawn = [
        {key: values for key, values in axes.items() if key not in keys or _has_distribution(values)}
        for axes, keys in zip(grids, kept, strict=True)
    ]
    sizes = [math.prod(map(len, axes.values())) for axes in drawn]
    if any(_has_distribution(values) for axes in drawn for values in axes.values()):
        sizes = [1] * len(grids)
    elif sum(sizes) <= count:
        return None
    generator = random.Random(seed)
    shares = [size / sum(sizes) for size in sizes]
    draws: dict[str, Draw] = {}
    for _ in range(_TRIES * count):
        (grid,) = generator.choices(range(len(grids)), shares)
        one = Draw(grid=grid, drawn={key: _pick(values, generator) for key, values in drawn[grid].items()})
        draws[repr(one)] = one
        if len(draws) == count:
            break
    return sorted(draws.values(), key=lambda one: (one["grid"], list(one["drawn"].values())))


def narrowed(grids: list[Axes], one: Draw) -> Axes:
    """Return the grid that a draw stands for: one value of each drawn key, and all values of the others."""
    axes = grids[one["grid"]]
    return axes | {
        key: [pick if _has_distribution(axes[key]) else axes[key][pick]] for key, pick in one["drawn"].items()
    }


def _pick(values: list[Any], generator: random.Random) -> Any:
    if _has_distribution(values):
        return _value_from(values[0], generator.getrandbits(64))
    return generator.randrange(len(values))


def _value_from(distribution: Any, seed: int) -> Any:
    generator = np.random.default_rng(seed)
    if hasattr(distribution, "rvs"):
        return np.asarray(distribution.rvs(random_state=generator)).tolist()
    return np.asarray(distribution.sample(rng=generator)).tolist()


def _has_distribution(values: list[Any]) -> bool:
    return len(values) == 1 and is_distribution(values[0])
