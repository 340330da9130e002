"""Tell the user what a fitted model does with the missing values, unseen levels and extreme values in new rows.

That depends on the encoding in `Prepare`, the model's first step. `FrameEncoding` passes on pandas categories,
`GivenFrame` leaves encoding to the user's Pipeline, and the default makes one-hot indicators.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from selection.base.errors import counted, listing
from selection.base.numbers import as_given
from selection.core.table import MISSING_LEVEL, FeatureTable
from selection.encoding import FrameEncoding, GivenFrame, Prepare

_LEFT_TO_STEPS = "left to the model's own steps"
_FAR = 0.5  # of the training range's width, beyond either end


def with_stand_ins(prepare: Prepare, X: Any) -> Any:
    """Return new rows with a usual value in each column that they lack, for a model that is given it and ignores it."""
    if not isinstance(X, pd.DataFrame):
        return X
    usual = {
        name: next(iter(prepare.levels_[at]), None) if at in prepare.levels_ else prepare.encoding_.fill[at]
        for at, name in enumerate(prepare.names_ or ())
        if name not in X
    }
    return X.join(pd.DataFrame(usual, X.index))


def notices_on_new_rows(prepare: Prepare, X: pd.DataFrame) -> Iterator[str]:
    """Yield a notice for each way that missing values are handled, for unseen levels, and for extreme values."""
    names = list(prepare.names_ or X.columns)
    is_given, X = np.isin(names, X.columns), with_stand_ins(prepare, X)
    table = prepare.chosen_table(X)
    by_handling: dict[str, list[int]] = {}
    for feature in np.flatnonzero(X[names].isna().any() & is_given).tolist():
        by_handling.setdefault(_describe_missing(prepare, feature), []).append(feature)
    for handling, features in by_handling.items():
        columns = [names[feature] for feature in features]
        rows = int(X[columns].isna().any(axis=1).sum())
        listed = listing(map(repr, columns), 4)
        yield f"{rows:,} of {len(X):,} rows have missing values in {listed}. Each is {handling}."
    for feature in table.levels:
        levels, rows = _unseen_levels(prepare, table, feature)
        if levels:
            yield (
                f"Column {names[feature]!r} holds levels that the model has not seen, or too rarely, in "
                f"{counted(rows, 'row')}: {listing(map(repr, levels))}. Each is {_describe_unseen(prepare, feature)}."
            )
    if prepare.ranges_ is not None:
        yield from _far_outside(prepare, table, names)


def _far_outside(prepare: Prepare, table: FeatureTable, names: list[str]) -> Iterator[str]:
    assert prepare.ranges_ is not None
    least, most = prepare.ranges_
    excess = np.fmax(least - table.values, table.values - most)
    is_far = excess > _FAR * (most - least) + 1e-9 * np.abs(most)
    is_far[:, list(table.levels)] = False
    texts = []
    for at in np.flatnonzero(is_far.any(axis=0)).tolist():
        words = _date if at in prepare.dates_ else as_given
        furthest = table.values[np.nanargmax(excess[:, at]), at]
        texts.append(f"{names[at]!r} reaches {words(furthest)}, where it was {words(least[at])} to {words(most[at])}")
    if texts:
        yield (
            f"{is_far.any(axis=1).sum():,} of {table.rows:,} rows have values far outside the training range, where "
            f"the model only guesses: {listing(texts, 3)}. If that is a slip, check the units."
        )


def _date(elapsed_days: float) -> str:
    return str(np.datetime64(int(elapsed_days), "D"))


def _known_levels(prepare: Prepare, feature: int) -> list[str]:
    """Return the levels that the model tells apart."""
    encoding, levels = prepare.encoding_, prepare.levels_[feature]
    if isinstance(encoding, FrameEncoding):
        return encoding.categories[feature]
    if isinstance(encoding, GivenFrame):
        return levels
    reference = _reference_level(prepare, feature)
    return [levels[code] for code in encoding.indicators[feature]] + ([] if reference is None else [reference])


def _reference_level(prepare: Prepare, feature: int) -> str | None:
    """Return the level without an indicator, if the feature had just two levels in training."""
    encoding, levels = prepare.encoding_, prepare.levels_[feature]
    if encoding.references is not None:
        return levels[encoding.references[feature]] if feature in encoding.references else None
    # A model stored in format 1 has no `references`, but the answer is plain where there were only two.
    return levels[0] if len(levels) == 2 and encoding.indicators[feature].tolist() == [1] else None


def _unseen_levels(prepare: Prepare, table: FeatureTable, feature: int) -> tuple[list[str], int]:
    """Return the feature's levels in `table` that the model does not know, and how many rows hold them."""
    known = {*_known_levels(prepare, feature), MISSING_LEVEL}
    levels = table.levels[feature]
    counts = np.bincount(table.values[:, feature].astype(int), minlength=len(levels))
    unseen = {level: int(count) for level, count in zip(levels, counts, strict=True) if count and level not in known}
    return sorted(unseen), sum(unseen.values())


def _describe_missing(prepare: Prepare, feature: int) -> str:
    encoding = prepare.encoding_
    if feature not in encoding.owners():
        return "ignored, as the column was empty in training"
    if feature not in prepare.levels_:
        if np.broadcast_to(encoding.impute, len(encoding.widths))[feature]:
            return "filled in with the column's mean in training"
        return _LEFT_TO_STEPS if isinstance(encoding, GivenFrame) else "passed to the model as missing"
    if isinstance(encoding, GivenFrame):
        return _LEFT_TO_STEPS
    if MISSING_LEVEL in _known_levels(prepare, feature):
        return "a level of its own, as in training"
    return _describe_unseen(prepare, feature)


def _describe_unseen(prepare: Prepare, feature: int) -> str:
    encoding = prepare.encoding_
    if isinstance(encoding, GivenFrame):
        return _LEFT_TO_STEPS
    if isinstance(encoding, FrameEncoding):
        return "passed to the model as missing"
    if (level := _reference_level(prepare, feature)) is not None:  # its one indicator is 0
        return f"treated as {level!r}" if level != MISSING_LEVEL else "treated as a missing value was in training"
    return "treated as none of the known levels: all of the column's indicators are 0"
