"""Make every division of a run's rows, once and before any fit: test rows, folds, and the folds of nested CV."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

from selection.base import limits
from selection.base.errors import SelectionError, counted, listing, notice
from selection.core.folds import Folds, Scheme, Splits
from selection.core.strategies.base import Sample, Strategy
from selection.core.strategies.time import moments
from selection.data.dataset import Dataset, Rows


def make_splits(
    dataset: Dataset,
    cv: Strategy,
    outer: Strategy | None,
    test_fraction: float,
    most_rows: int | None,
    time_ordered: bool,
    seed: int,
    is_ranked: bool,
) -> Splits:
    """Set the test rows aside, sample `most_rows` of the rest if asked, and split those by `cv`.

    With `outer`, also make the outer and inner folds of nested CV. `is_ranked` marks a loss that ranks rows, like AUC.
    """
    times = dataset.rows.times
    if time_ordered and dataset.group and groups_overlap(dataset.rows):
        times = None  # no split can keep both the groups and the times whole
        notice(
            "The groups overlap in time, and each is kept whole. So a model trains on rows that are later than some "
            "that it predicts. For a forecast of the same groups, remove data.group."
        )
    used, test_rows = _split_off_test(dataset.rows, test_fraction, time_ordered, times, seed)
    if (gap := cv.rows_left_out) and (len(test_rows) or dataset.test is not None):
        if gap > len(used) - 2:
            raise SelectionError(f"cv.gap={gap} leaves too few of {len(used):,} rows to select on. Lower it.")
        apart = _apart_from_flagged(dataset, gap) if dataset.test_is_flagged else used[:-gap]
        notice(f"cv.gap leaves out {counted(len(used) - len(apart), 'row')} beside the test rows.")
        used = apart
    if most_rows is not None:
        if most_rows > len(used):
            raise SelectionError(f"data.rows is {most_rows}, but there are only {len(used)} rows to use. Lower it.")
        # A prefix of one order, so that the samples of a learning curve are nested.
        order = np.arange(len(used))[::-1] if time_ordered else np.random.RandomState(seed).permutation(len(used))
        used = np.sort(used[order[:most_rows]])
    rows = dataset.rows.take(used)
    if dataset.classifies:
        _check_classes(dataset, rows, test_rows, test_fraction)
    labels = np.unique(rows.y, return_inverse=True)[1] if dataset.classifies else None
    groups = None if rows.groups is None else pd.factorize(rows.groups, sort=True)[0]

    whole = Sample(len(used), labels, groups, seed, is_ranked=is_ranked, times=_at(times, used))
    folds = _selection_folds(dataset, cv, whole)
    if outer is None:
        return Splits(used, test_rows, folds)
    outer_folds = outer.split(replace(whole, section="outer"))
    if (held_out := len(outer_folds) * len(folds.held_out)) > limits.FOLD_ERRORS:
        raise SelectionError(
            f"Nested CV would hold out {held_out:,} rows in all, past the limit of {limits.FOLD_ERRORS:,}. "
            "Use cv@outer=kfold."
        )
    fold_count = len(outer_folds) * len(folds)
    if (entries := fold_count * folds.rows) > limits.SPLIT_ENTRIES and folds.scheme != Scheme.LEAVE_ONE_OUT:
        raise SelectionError(
            f"Nested CV's {folds.rows:,} rows × {fold_count:,} folds is {entries:,}, past the limit of "
            f"{limits.SPLIT_ENTRIES:,}. Use fewer outer or inner folds, or select on a sample with data.rows."
        )
    inner = [_inner_folds(dataset, cv, whole, outer_folds, fold) for fold in range(len(outer_folds))]
    return Splits(used, test_rows, folds, outer_folds, inner)


def groups_overlap(rows: Rows) -> bool:
    """Whether a group that lasts for several times begins before, or as, an earlier one ends."""
    times = pd.Series(np.arange(len(rows)) if rows.times is None else rows.times)
    first, last = times.groupby(rows.groups).agg(["min", "max"]).sort_values(["max", "min"]).to_numpy().T
    return bool(((first[1:] <= last[:-1]) & (first[1:] < last[1:])).any())


def _at(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def _apart_from_flagged(dataset: Dataset, gap: int) -> np.ndarray:
    """Return the rows that are more than `gap` rows from every flagged test row, wherever in time those lie."""
    assert dataset.test is not None
    both = dataset.rows.followed_by(dataset.test)
    order = np.argsort(both.numbers if both.times is None else both.times, kind="stable")
    is_near = ndimage.maximum_filter1d(order >= len(dataset.rows), 2 * gap + 1, mode="constant")
    if (~is_near).sum() < 2:
        raise SelectionError(f"cv.gap={gap} leaves too few rows apart from the test rows. Flag one block, or lower it.")
    return np.sort(order[~is_near])


def _selection_folds(dataset: Dataset, cv: Strategy, sample: Sample) -> Folds:
    if dataset.valid is not None:
        return Folds.validation(sample.rows, len(dataset.valid))
    return cv.split(sample)


def _inner_folds(dataset: Dataset, cv: Strategy, whole: Sample, outer: Folds, fold: int) -> Folds:
    train = np.sort(outer.train(fold))
    labels, groups, times = (_at(values, train) for values in (whole.labels, whole.groups, whole.times))
    try:
        if labels is not None and len(np.unique(labels)) < 2:
            raise SelectionError("They hold only one class. Use other outer folds.")
        return _selection_folds(dataset, cv, replace(whole, rows=len(train), labels=labels, groups=groups, times=times))
    except SelectionError as error:
        raise SelectionError(
            f"Outer fold {fold} trains on {counted(len(train), 'row')}, too few for cv={cv.name} inside it. {error}"
        ) from None


def _split_off_test(
    whole: Rows, fraction: float, time_ordered: bool, times: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of the remaining rows and of the test rows: the latest, or a random `fraction`.

    The draw is never stratified, since the bound on the test error needs a sample that ignores the labels.
    """
    rows, groups = np.arange(len(whole)), whole.groups
    if not fraction:
        return rows, rows[:0]
    units = moments(len(rows), None, groups)
    count = int(units.max()) + 1
    if (kept := count - math.ceil(fraction * count)) < 2:
        noun = "row" if groups is None else "group"
        raise SelectionError(
            f"test.fraction={fraction} leaves {kept} of {counted(count, noun)} to select on. Lower it."
        )
    if time_ordered:
        moment = moments(len(rows), times, groups)
        is_test = moment >= max(moment[units >= kept].min(), 1)  # the time that the cut would divide is tested whole
        if not is_test.any():
            raise SelectionError("test.fraction needs two times, but all rows share one. Make data.time finer.")
        if not 0.5 < is_test.sum() / (units >= kept).sum() < 2:
            notice(f"The rows of one time stay together, so {is_test.sum():,} of {len(rows):,} are test rows.")
        return rows[~is_test], rows[is_test]
    splitter = ShuffleSplit if groups is None else GroupShuffleSplit
    used, test_rows = next(splitter(1, test_size=fraction, random_state=seed).split(rows, groups=groups))
    return np.sort(used), np.sort(test_rows)


def _check_classes(dataset: Dataset, used: Rows, test_rows: np.ndarray, fraction: float) -> None:
    """Refuse test rows too few for the classes, and `used` rows that lack a class which will be scored."""
    counts = pd.Series(dataset.rows.y).value_counts()
    tested = dataset.rows.y[test_rows] if dataset.test is None else dataset.test.y
    if fraction and (counts.min() * len(test_rows) < len(dataset.rows) or len(test_rows) < len(counts)):
        rare = f"{counts.idxmin()!s} has {counted(counts.min(), 'row')}"
        fix = f"Raise it to {math.ceil(100 / counts.min()) / 100}" if counts.min() > 1 else "Drop that class"
        raise SelectionError(
            f"test.fraction={fraction} sets aside {counted(len(test_rows), 'row')}, too few to hold every class "
            f"({rare}). {fix}, or use cv@outer=kfold."
        )
    if dataset.test is not None and len(tested) < len(counts):
        rows = counted(len(tested), "row")
        raise SelectionError(f"{dataset.test_key} has {rows}, too few to hold all {len(counts)} classes. Add rows.")
    if len(tested) and (absent := set(counts.index) - set(tested)):
        notice(f"The test rows hold no {listing(sorted(map(str, absent)))}, so they say nothing of that class.")
    known = set(used.y)
    further = [*tested, *(() if dataset.valid is None else dataset.valid.y)]
    if len(known) < 2 or not known.issuperset(further):
        raise SelectionError(
            f"The rows left to select on hold no {listing(sorted(map(str, set(counts.index) - known)))}. "
            "Lower test.fraction, raise data.rows, or try another seed."
        )


def check_groups_apart(dataset: Dataset) -> None:
    """Refuse a group that occurs in more than one of the training, validation and test rows."""
    if dataset.rows.groups is None:
        return
    seen = set(map(str, dataset.rows.groups))
    for key, rows in dataset.further_rows.items():
        groups = set() if rows.groups is None else set(map(str, rows.groups))
        if shared := sorted(seen & groups):
            others = "the other rows" if key == "test.column" else "another file"
            where = "on one side" if key == "test.column" else "in one file"
            raise SelectionError(
                f"{key} shares the group {listing(shared)} with {others}, and no split may divide "
                f"a group. Keep each group {where}, or remove data.group."
            )
        seen |= groups
