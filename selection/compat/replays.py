"""What a replay, which runs a stored run again, must do differently for format 1, the first layout of stored runs.

It uses only the engines (shortcuts to refitting) that the run had, and keeps the order of its fold errors.
"""

from collections.abc import Collection
from dataclasses import replace

from selection.core.grid import Grid
from selection.core.result import Result

REFITTED_BEFORE = "the run that is replayed refitted it"  # stored, as the reason why a family had no engine


def refitted_families(old: Result) -> list[str] | None:
    """Return the families that format 1 refitted, for such a run or its replay; else None.

    An engine that came later solves to convergence, which the estimator that was refitted may not have.
    """
    if old["format"] == 1:
        return [used["family"] for used in old["engines"] if used["engine"] == "refit"]
    return [used["family"] for used in old["engines"] if used["reason"] == REFITTED_BEFORE] or None


def with_old_engines(grids: list[Grid], refitted: Collection[str]) -> list[Grid]:
    """Return the grids, marked so that no shortcut that is newer than format 1 serves them."""
    return [replace(grid, is_refitted=grid.name in refitted, takes_new_shortcuts=False) for grid in grids]


def lists_winner_first(old: Result) -> bool:
    """Whether the run's table of fold errors starts with the winner's."""
    return old["format"] > 1
