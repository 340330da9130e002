"""Shipped families that were released for one task, and now serve both."""

from collections.abc import Mapping
from typing import Any

# By the family's name: the task that it had, and a class that only its shipped file names.
_RELEASED_FOR = {
    "spline": ("regression", "selection.models.spline.SplineClassifier"),
    "svm": ("classification", "selection.models.svm.ScaledSVR"),
}


def first_tasks(targets: Mapping[str, Any]) -> set[str]:
    """Return the tasks that families with these `_target_`s still imply, for a target that could be either."""
    released = [(*_RELEASED_FOR[name], target) for name, target in targets.items() if name in _RELEASED_FOR]
    return {task for task, added, target in released if isinstance(target, dict) and added in target.values()}
