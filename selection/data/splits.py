"""Every division of a run's rows, made once and before any fit."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from selection.base import limits
from selection.base.errors import SelectionError, counted, listing, notice
from selection.core.folds import Folds, Strategy, groups_by_last_row
from selection.data.dataset import Dataset, Rows


@dataclass(frozen=True)
class Splits:
    used: np.ndarray  # positions in the dataset of the rows that select and fit
    sealed: np.ndarray  # and of the test rows
    folds: Folds  # within `used`, then the validation file's rows
    outer: Folds | None = None
    inner: list[Folds] = field(default_factory=list)  # within each outer fold's training rows


def make_splits(
    dataset: Dataset,
    cv: Strategy,
    outer: Strategy | None,
    test_fraction: float,
    most_rows: int | None,
    timed: bool,
    seed: int,
) -> Splits:
    used, sealed = _seal(dataset, test_fraction, timed, seed)
    if most_rows is not None:
        if most_rows > len(used):
            raise SelectionError(f"data.rows is {most_rows}, but there are only {len(used)} rows to use. Lower it.")
        # A prefix of one order, so that the samples of a learning curve hold each other.
        order = np.arange(len(used))[::-1] if timed else np.random.RandomState(seed).permutation(len(used))
        used = np.sort(used[order[:most_rows]])
    rows = dataset.rows.take(used)
    if dataset.classifies:
        _check_classes(dataset, rows, sealed, test_fraction)
    _check_groups_apart(dataset)
    labels = np.unique(rows.y, return_inverse=True)[1] if dataset.classifies else None
    groups = None if rows.groups is None else pd.factorize(rows.groups, sort=True)[0]

    def split(strategy: Strategy, part: Any) -> Folds:
        count = len(used[part])
        if dataset.valid is not None and strategy is cv:
            return Folds.validation(count, len(dataset.valid))
        own_labels, own_groups = (None if each is None else each[part] for each in (labels, groups))
        return strategy.split(count, own_labels, own_groups, seed)

    folds = split(cv, slice(None))
    if outer is None:
        return Splits(used, sealed, folds)
    around = split(outer, slice(None))
    if (cells := len(around) * len(folds.held_out)) > limits.FOLD_TABLE_CELLS:
        raise SelectionError(
            f"Nested CV would hold out {cells:,} rows in all, past the limit of {limits.FOLD_TABLE_CELLS:,}. "
            "Use cv@outer=kfold."
        )
    inner = []
    for fold in range(len(around)):
        train = np.sort(around.train(fold))
        try:
            if labels is not None and len(np.unique(labels[train])) < 2:
                raise SelectionError("They hold only one class. Use other outer folds.")
            inner.append(split(cv, train))
        except SelectionError as error:
            raise SelectionError(
                f"Outer fold {fold} trains on {counted(len(train), 'row')}, too few for cv={cv.name} inside it. {error}"
            ) from None
    return Splits(used, sealed, folds, around, inner)


def _seal(dataset: Dataset, fraction: float, timed: bool, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Never stratified: the test rows' labels must have no say, and their bound needs a plain sample."""
    rows, groups = np.arange(len(dataset.rows)), dataset.rows.groups
    if not fraction:
        return rows, rows[:0]
    units = rows if groups is None else groups_by_last_row(pd.factorize(groups)[0])
    count = int(units.max()) + 1
    if (kept := count - math.ceil(fraction * count)) < 2:
        noun = "row" if groups is None else "group"
        raise SelectionError(
            f"test.fraction={fraction} leaves {kept} of {counted(count, noun)} to select on. Lower it."
        )
    if timed:
        return rows[units < kept], rows[units >= kept]
    kind = ShuffleSplit if groups is None else GroupShuffleSplit
    used, sealed = next(kind(1, test_size=fraction, random_state=seed).split(rows, groups=groups))
    return np.sort(used), np.sort(sealed)


def _check_classes(dataset: Dataset, used: Rows, sealed: np.ndarray, fraction: float) -> None:
    counts = pd.Series(dataset.rows.y).value_counts()
    tested = dataset.rows.y[sealed] if dataset.test is None else dataset.test.y
    if fraction and (counts.min() * len(sealed) < len(dataset.rows) or len(sealed) < len(counts)):
        rare = f"{counts.idxmin()!s} has {counted(counts.min(), 'row')}"
        fix = f"Raise it to {math.ceil(100 / counts.min()) / 100}" if counts.min() > 1 else "Drop that class"
        raise SelectionError(
            f"test.fraction={fraction} seals {counted(len(sealed), 'row')}, too few to hold every class "
            f"({rare}). {fix}, or use cv@outer=kfold."
        )
    if dataset.test is not None and len(tested) < len(counts):
        raise SelectionError(
            f"data.test_path has {counted(len(tested), 'row')}, too few to hold all {len(counts)} classes. Add rows."
        )
    if len(tested) and (absent := set(counts.index) - set(tested)):
        notice(f"The test rows hold no {listing(sorted(map(str, absent)))}, so they say nothing of that class.")
    known = set(used.y)
    further = [*tested, *(() if dataset.valid is None else dataset.valid.y)]
    if len(known) < 2 or not known.issuperset(further):
        raise SelectionError(
            f"The rows left to select on hold no {listing(sorted(map(str, set(counts.index) - known)))}. "
            "Lower test.fraction, raise data.rows, or try another seed."
        )


def _check_groups_apart(dataset: Dataset) -> None:
    if dataset.rows.groups is None:
        return
    seen = set(map(str, dataset.rows.groups))
    for key, rows in (("valid_path", dataset.valid), ("test_path", dataset.test)):
        if rows is not None and rows.groups is not None:
            own = set(map(str, rows.groups))
            if shared := sorted(seen & own):
                raise SelectionError(
                    f"data.{key} shares the group {listing(shared)} with another file, and no split may divide "
                    "a group. Keep each group in one file, or remove data.group."
                )
            seen |= own
