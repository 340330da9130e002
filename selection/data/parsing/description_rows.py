"""Detect rows under the header that describe the columns, such as units, or the questions of a survey.

A cell stands out if it is text above numbers, or the only one of its kind above levels that repeat. A row describes
the columns if it holds no number, and nearly all of the cells that could stand out do.
"""

from collections.abc import Sequence

import numpy as np

from selection.base.errors import SelectionError, listing
from selection.data.parsing.bad_columns import override
from selection.data.parsing.column import Column

MOST_NOTE_ROWS = 3  # of units or notes, at the top or bottom of a table
_ODDS = 3  # so many cells must stand out for each that is ordinary
_LONE_SHARE = 0.05  # where more of a column's cells are the only ones of their kind, one more shows nothing


def check_no_description_rows(columns: Sequence[Column]) -> None:
    """Refuse the first rows if they describe the columns."""
    if any(column.plain and np.isfinite(column.plain.values[0]) for column in columns):
        return  # as nearly every table does
    texts = [column for column in columns if not (column.plain or column.is_typed_date)]
    if len(texts) < 2 or len(texts[0].row_numbers) <= 2 * MOST_NOTE_ROWS:
        return
    verdicts = np.array([_stand_out(column) for column in texts])  # (columns, rows): 1, 0, or NaN for no evidence
    for_it, against = (verdicts == 1).sum(axis=0), (verdicts == 0).sum(axis=0)
    count = int(np.cumprod(for_it > np.maximum(_ODDS * against, 1)).sum())
    if not count:
        return
    example = texts[int(np.argmax(verdicts[:, 0] == 1))]
    rows = example.row_numbers[:count].tolist()
    quoted = example.quote(np.arange(len(example.distinct.texts)) == example.distinct.codes[0])
    skipping = override("skip_rows", map(str, rows), example.spec)
    raise SelectionError(
        f"{example.sheet.label}: the cells of row {listing(rows)} seem to describe the columns, such as {quoted} in "
        f"{example.name!r}. Delete such rows, or leave them out with {skipping}. "
        "If they are data, name their columns of text in data.categorical."
    )


def _stand_out(column: Column) -> np.ndarray:
    """Return, for each of the first rows, whether its cell stands out; NaN if it is blank, or the column cannot say."""
    distinct = column.distinct
    first, below = distinct.codes[:MOST_NOTE_ROWS], distinct.codes[MOST_NOTE_ROWS:]
    below = below[below >= 0]
    is_text, is_lone = ~column.is_number, distinct.counts == 1
    for is_odd in (is_text, is_lone):
        # The column of a ticked box holds nothing but its own description.
        if len(below) and len(distinct.texts) > 1 and is_odd[below].mean() <= _LONE_SHARE:
            return np.append(is_odd, np.nan)[first]
    return np.full(len(first), np.nan)
