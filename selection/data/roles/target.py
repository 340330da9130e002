"""Decide whether the target is classes or numbers, find its positive class, and take its logarithm if asked."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selection.base import limits
from selection.base.errors import SelectionError, listing, notice
from selection.core.result import DataFacts
from selection.core.table import level_name
from selection.data.dataset import Dataset, Rows
from selection.data.parsing.categories import levels_meant
from selection.data.parsing.reader import Values
from selection.data.sheet import FEW_LEVELS, SEVERAL_LEVELS

_TRIAL_ROWS = 1000  # the first rows usually show that a target is no set of classes


@dataclass(frozen=True)
class TargetType:
    """The task that the training file's target gives. Validation and test files are converted to match."""

    task: str
    is_whole: bool  # it holds whole numbers only

    @classmethod
    def of_run(cls, run: DataFacts) -> "TargetType":
        return cls(run["task"], all(isinstance(label, int) for label in run["classes"] or ()))

    def convert(self, values: Values) -> np.ndarray:
        """Return the target as `y`. Fractions that are classes become text, since scikit-learn refuses them."""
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
    """Choose the task. `asked` is data.task; `implied` is set if the model families or the loss serve only one."""
    task = _choose_task(values, name, asked, implied)
    is_whole = not isinstance(values, pd.Categorical) and not _has_fractions(values)
    return TargetType(task, is_whole)


def class_of_interest(dataset: Dataset, written: str) -> Any:
    """Return the class that data.positive, as `written`, names."""
    if not dataset.classifies:
        raise SelectionError(
            f"data.positive names a class, but this run predicts the numbers in {dataset.target!r}. "
            "Remove it, or set data.task=classification."
        )
    labels = {str(label): label for label in np.unique(dataset.rows.y).tolist()}
    meant = [written] if written in labels else levels_meant(written, list(labels))
    if len(meant) != 1:
        raise SelectionError(
            f"data.positive is {written!r}, which is not one class of {dataset.target!r}. "
            f"Use one of: {listing(map(repr, labels.values()), 20)}."
        )
    return labels[meant[0]]


def on_log_scale(dataset: Dataset) -> Dataset:
    """Return the dataset with the logarithm of every target, for data.transform=log."""
    if dataset.classifies:
        raise SelectionError(
            f"data.transform=log is for numbers, but this run predicts the classes in {dataset.target!r}. "
            "Remove it, or set data.task=regression."
        )

    def logged(rows: Rows | None, where: str) -> Any:
        if rows is not None and (rows.y <= 0).any():
            raise SelectionError(
                f"data.transform=log needs a target above 0, but {dataset.target!r} is 0 or less in row "
                f"{listing(np.sort(rows.numbers[rows.y <= 0]))} of {where}. Correct those rows, or remove the "
                "transform; loss=poisson_deviance suits counts with zeros."
            )
        return None if rows is None else replace(rows, y=np.log(rows.y))

    rows = logged(dataset.rows, dataset.label)
    valid = logged(dataset.valid, "data.valid_path")
    test = logged(dataset.test, dataset.label if dataset.test_is_flagged else dataset.test_key)
    return replace(dataset, rows=rows, valid=valid, test=test, transform="log")


def _has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())  # not !=, which a missing value would satisfy


def _choose_task(values: Values, name: str, asked: str, implied: str | None) -> str:
    known = values[~pd.isna(values)]
    may_be_amounts = asked != "classification" and isinstance(known, np.ndarray)
    if may_be_amounts and len(np.unique(known[:_TRIAL_ROWS])) > SEVERAL_LEVELS:
        return "regression"
    distinct = pd.unique(known)
    if len(distinct) < 2:
        held = f"only one value, {level_name(distinct[0])!r}" if len(distinct) else "no values"
        raise SelectionError(f"The target {name!r} holds {held}. Choose a data.target with two classes or more.")
    if isinstance(values, pd.Categorical):
        if asked == "regression":
            raise SelectionError(
                f"data.task is regression, but the target {name!r} holds text ({listing(map(repr, distinct), 3)}). "
                "Use data.task=classification, or another target."
            )
        task = "classification"
    elif asked != "auto":
        task = asked
    elif len(distinct) == 2:
        task = implied or "classification"
    elif len(distinct) <= SEVERAL_LEVELS and not _has_fractions(distinct):
        task = implied or ("classification" if len(distinct) <= min(FEW_LEVELS, len(values) / 3) else "regression")
        other = "regression" if task == "classification" else "classification"
        notice(
            f"The target {name!r} holds {len(distinct)} distinct whole numbers, which could be classes or "
            f"amounts. This run does {task}; data.task={other} does the other."
        )
    else:
        task = "regression"
    if task == "classification" and len(distinct) > min(limits.CLASSES, max(len(values) / 2, FEW_LEVELS)):
        raise SelectionError(
            f"The target {name!r} has {len(distinct):,} distinct values in {len(values):,} rows, too many to be "
            f"classes (the limit is {limits.CLASSES:,}, and half the rows). Use numbers with data.task=regression, "
            "or another target."
        )
    return task
