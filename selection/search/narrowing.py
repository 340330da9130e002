"""Give an engine only the columns that a batch of feature subsets uses, in position of a very wide table.

On a wide table, a batch is cut into parts that each touch few columns. A part then gets a table of only
those, so that its Gram matrices stay small, and an engine that the whole table is too large for can serve it.
"""

from dataclasses import replace

from selection.core.problem import Problem
from selection.core.table import Subset
from selection.engines.base import Batch

_WIDE = 300  # features; a table with no more is never narrowed
_ADDED_AT_ONCE = 128  # features that one part of a forward step tries


def largest_part(problem: Problem, batch: Batch) -> int:
    """Return how many of the batch's subsets to score together."""
    is_cut = batch.adds and _is_narrow_enough(problem, len(batch.subsets[0]) + _ADDED_AT_ONCE)
    return _ADDED_AT_ONCE if is_cut else len(batch.subsets)


def narrowed(problem: Problem, batch: Batch) -> tuple[Problem, Batch] | None:
    """Return the problem and the batch on a table of only the features in use, or None if that gains little."""
    if not _is_narrow_enough(problem, len(batch.subsets[0])):
        return None
    used = sorted({*(batch.base or ()), *batch.changed} if batch.base is not None else set().union(*batch.subsets))
    if not _is_narrow_enough(problem, len(used)):
        return None
    position = {feature: new for new, feature in enumerate(used)}

    def moved(subset: Subset) -> Subset:
        return tuple(map(position.__getitem__, subset))

    base = None if batch.base is None else moved(batch.base)
    part = Batch(list(map(moved, batch.subsets)), base, moved(tuple(batch.changed)))
    return replace(problem, table=problem.table.narrowed(tuple(used))), part


def _is_narrow_enough(problem: Problem, features: int) -> bool:
    return problem.table.features > max(_WIDE, 2 * features)
