"""Read a `SelectionCV` that was pickled in format 1, when it kept its whole search.

The private objects of that search arrive as `old_paths.Retired`, with their attributes and no methods.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

Row = dict[str, Any]  # of `SelectionCV.results_` or `path_`


def upgraded_state(state: dict[str, Any], findings: type) -> dict[str, Any]:
    """Return a pickled `SelectionCV`'s attributes as today's class has them. `findings` is the class `Findings`."""
    state = {"scoring": None} | state
    if "_selection" not in state:
        return state
    old, labels = state.pop("_selection"), state.pop("_labels")
    candidates = [_row(each.path, each.step, each.point, labels) for each in old.candidates]
    steps = [_step_row(path, step, labels) for path in old.paths for step in path.steps]
    winner = [(id(each.step), each.point) for each in old.candidates].index((id(old.winner.step), old.winner.point))
    found = findings(candidates, steps, winner, 0.0)  # without `scoring`, a score is 0 minus the error
    return state | {"_findings": found, "best_score_": found.best_score, "best_index_": winner}


def _row(path: Any, step: Any, point: int, labels: Sequence[Any]) -> Row:
    """Return one candidate: a family's `path`, at one `step` of its feature search and one grid `point`."""
    scores = step.scores
    index = step.row, point  # into arrays of (subsets, grid points)
    fold_errors = scores.fold_errors[index].copy()
    return {
        "family": path.grid.name,
        "params": path.grid.points[point],
        "features": [labels[feature] for feature in scores.subsets[step.row]],
        "cv_error": float(scores.errors[index]),
        "se": float(step.se[point]),
        "fold_errors": fold_errors,
        "engine": "refit" if scores.refitted[index] == len(fold_errors) else path.engine,
        "failure": scores.failures.get(index),
    }


def _step_row(path: Any, step: Any, labels: Sequence[Any]) -> Row:
    """Return a step of the feature search, at its best grid point."""
    best = int(np.nan_to_num(step.scores.errors[step.row], nan=np.inf).argmin())
    return _row(path, step, best, labels) | {"changed": None if step.changed is None else labels[step.changed]}
