"""Detect the rows of totals, means and comments that a spreadsheet keeps among its data."""

import re
from collections.abc import Sequence

import numpy as np

from selection.base.errors import SelectionError, listing, notice
from selection.data.parsing.cells import batches
from selection.data.parsing.column import Column

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|mean|median|sd|std|stdev|st\. ?dev\.?):?", re.IGNORECASE)
_EDGE = 4  # rows at each end of a table, where unlabelled totals and other statistics are looked for
_LEAST_TERMS = 5  # among fewer numbers, one is often the sum of the others by chance
_SAMPLE_ROWS = 1000
_SUM_TOLERANCE = 1e-4  # relative, since totals are rounded
_RARE_SHARE = 0.25  # a text in more of the rows than this is data
_ROWS_SUGGESTED = 50


def check_no_summary_rows(columns: Sequence[Column]) -> None:
    """Refuse rows that are labelled as a total or mean, or that sum the others. Warn of rows that start with #."""
    if not columns or len(columns[0].row_numbers) < _LEAST_TERMS:
        return
    first, label = columns[0], columns[0].sheet.label
    count = len(first.row_numbers)
    edges = np.unique(np.r_[:_EDGE, count - _EDGE : count])
    bare = [column.without_unit[0] for column in columns]
    numeric = [column for column in bare if column.is_numeric]
    textual = [column for column in columns if not (column.is_numeric or column.is_typed_date)]

    found = set(_rows_of_sums(numeric, edges))
    for column in textual:
        found.update(_labelled_rows(column, edges))
    if found:
        rows = first.row_numbers[sorted(found)].tolist()
        suggested = ",".join(map(str, rows[:_ROWS_SUGGESTED]))
        raise SelectionError(
            f"{label}, row {listing(rows)} looks like totals or means, not data. Delete such rows, or leave them "
            f"out with 'data.skip_rows=[{suggested}]'. If the word is a real level, name its "
            "column in data.categorical."
        )
    if first in textual:
        _notice_comments(first)


def _rows_of_sums(columns: list[Column], edges: np.ndarray) -> np.ndarray:
    """Return those of the `edges` (the first and last rows) that, in most columns, hold the sum of all other rows."""
    filled = np.zeros(len(edges), int)  # for each edge row, a count of columns
    sums = np.zeros(len(edges), int)
    for batch in batches(columns, edges[-1] + 1):
        block = np.stack([_numbers(column) for column in batch])  # (columns, rows)
        block = block[np.count_nonzero(np.nan_to_num(block[:, -_SAMPLE_ROWS:]), axis=1) >= _LEAST_TERMS]
        filled += np.isfinite(block[:, edges]).sum(axis=0)
        totals = block.sum(axis=1, where=np.isfinite(block), keepdims=True)
        # The sum of all other rows is half of the sum of all rows.
        sums += (np.isclose(block[:, edges], totals / 2, rtol=_SUM_TOLERANCE, atol=0) & (totals != 0)).sum(axis=0)
    return edges[(filled > 1) & (sums > filled / 2)]


def _numbers(column: Column) -> np.ndarray:
    return column.plain.values if column.plain else column.unchecked_numbers(column.fitting_styles[0])


def _labelled_rows(column: Column, edges: np.ndarray) -> list[int]:
    """Return the rows in which this column says Total, Mean or the like."""
    distinct = column.distinct
    most = max(1, _RARE_SHARE * len(column.row_numbers))
    rows: list[int] = []
    for code in np.flatnonzero(distinct.counts <= most):
        text = distinct.texts[code]
        occurs_once = distinct.counts[code] == 1
        if _TOTAL.fullmatch(text) and (occurs_once or text.lower().startswith("sub")):
            rows.extend(np.flatnonzero(distinct.codes == code))
        elif occurs_once and _STATISTIC.fullmatch(text) and len(text) > 2:  # SD is also a state
            rows.extend(edges[distinct.codes[edges] == code])
    return rows


def _notice_comments(first: Column) -> None:
    like_comments = np.array([text.startswith("#") for text in first.distinct.texts], bool)
    rows = first.distinct.counts[like_comments].sum()
    if 0 < rows < _RARE_SHARE * len(first.row_numbers):
        quoted = first.quote(like_comments)
        notice(f"{first.sheet.label}: {quoted} starts with #, but is read as data (see data.skip_rows).")
