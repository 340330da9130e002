"""Whether a target is classes or numbers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from selection.base import limits
from selection.base.errors import SelectionError, listing, notice
from selection.core.table import level_name
from selection.data.meaning import Values

_FEW, _SEVERAL = 10, 20  # distinct whole numbers: up to the first, classes; up to the second, possibly
_TRIAL_ROWS = 1000  # the first rows usually show that a target is no set of classes


@dataclass(frozen=True)
class TargetType:
    """What the first file's target is. Further files follow it."""

    task: str
    is_whole: bool  # it holds whole numbers only

    def convert(self, values: Values) -> np.ndarray:
        """scikit-learn takes whole numbers or text as classes, but not fractions."""
        if isinstance(values, pd.Categorical):
            return np.asarray(values, dtype=object)
        if self.task == "regression":
            return np.asarray(values)
        if not self.is_whole:
            return np.array([level_name(value) for value in values], object)
        if _has_fractions(values):
            raise SelectionError(
                "A further file's target holds fractions, but the classes are whole numbers. Correct it."
            )
        return values.astype(np.int64)


def choose_target_type(values: Values, name: str, asked: str, implied: str | None) -> TargetType:
    """`asked` is data.task; `implied` is the only task that the families or the loss can serve, if so."""
    task = _choose_task(values, name, asked, implied)
    is_whole = not isinstance(values, pd.Categorical) and not _has_fractions(values)
    return TargetType(task, is_whole)


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())  # not !=, which a missing value would satisfy


def _choose_task(values: Values, name: str, asked: str, implied: str | None) -> str:
    known = values[~pd.isna(values)]
    may_be_amounts = asked != "classification" and isinstance(known, np.ndarray)
    if may_be_amounts and len(np.unique(known[:_TRIAL_ROWS])) > _SEVERAL:
        return "regression"
    present = pd.unique(known)
    if len(present) < 2:
        held = f"only one value, {level_name(present[0])!r}" if len(present) else "no values"
        raise SelectionError(f"The target {name!r} holds {held}. Choose a data.target with two classes or more.")
    if isinstance(values, pd.Categorical):
        if asked == "regression":
            raise SelectionError(
                f"data.task is regression, but the target {name!r} holds text ({listing(map(repr, present), 3)}). "
                "Use data.task=classification, or another target."
            )
        task = "classification"
    elif asked != "auto":
        task = asked
    elif len(present) == 2:
        task = implied or "classification"
    elif len(present) <= _SEVERAL and not _has_fractions(present):
        task = implied or ("classification" if len(present) <= min(_FEW, len(values) / 3) else "regression")
        other = "regression" if task == "classification" else "classification"
        notice(
            f"The target {name!r} holds {len(present)} distinct whole numbers, which could be classes or "
            f"amounts. This run does {task}; data.task={other} does the other."
        )
    else:
        task = "regression"
    if task == "classification" and len(present) > min(limits.CLASSES, max(len(values) / 2, _FEW)):
        raise SelectionError(
            f"The target {name!r} has {len(present):,} distinct values in {len(values):,} rows, too many to be "
            f"classes (the limit is {limits.CLASSES:,}, and half the rows). Use numbers with data.task=regression, "
            "or another target."
        )
    return task
