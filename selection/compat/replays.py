"""What a replay, which runs a stored run again, must do differently for an earlier format of stored runs.

It reads the files as the run did, uses only the engines (shortcuts to refitting) that the run had, and keeps the order
of its fold errors.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from selection.core.grid import Grid
from selection.core.result import Result

REFITTED_BEFORE = "the run that is replayed refitted it"  # stored, as the reason why a family had no engine


def reads_by_old_rules(reading: Mapping[str, Any]) -> bool:
    """Whether the run is of format 1 or 2, or replays such a run.

    Those left the merged cells of an .ods file missing, dropped the whole days of SPSS and SAS durations, kept value
    labels that repeat their number, and took 1 and 0 in a test file for other levels than True and False.
    """
    return bool(reading.get("old_rules", True))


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
