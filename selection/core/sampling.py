"""A random part of a grid that is too large to list."""

import math
import random
from typing import Any, TypedDict

import numpy as np

Axes = dict[str, list[Any]]  # the values of each key

_TRIES = 50  # for each draw. A discrete distribution may have fewer values than are asked for.


class Draw(TypedDict):
    """One drawn setting, as a run stores it. A key that it leaves out keeps all its values."""

    grid: int  # which of a list of grids
    drawn: dict[str, Any]  # a place among the key's values, or the value that its distribution gave


def is_distribution(value: Any) -> bool:
    """Of SciPy's older kind, or of its newer."""
    return hasattr(value, "rvs") or (hasattr(value, "sample") and hasattr(value, "icdf"))


def draw(grids: list[Axes], kept: list[list[str]], count: int, seed: int) -> list[Draw] | None:
    """`count` distinct settings in the declared order, or None if there are no more than that.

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
    generator, draws, shares = random.Random(seed), dict[str, Draw](), [size / sum(sizes) for size in sizes]
    for _ in range(_TRIES * count):
        (grid,) = generator.choices(range(len(grids)), shares)
        one = Draw(grid=grid, drawn={key: _pick(values, generator) for key, values in drawn[grid].items()})
        draws[repr(one)] = one
        if len(draws) == count:
            break
    return sorted(draws.values(), key=lambda one: (one["grid"], list(one["drawn"].values())))


def narrowed(grids: list[Axes], one: Draw) -> Axes:
    """The grid that a draw stands for."""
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
