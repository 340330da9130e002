"""Totals and means that a spreadsheet keeps among its data."""

import re
from collections.abc import Collection

import numpy as np

from selection.base.errors import SelectionError, listing, notice
from selection.data.column import Column

_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|mean|median|sd|std|stdev|st\. ?dev\.?):?", re.IGNORECASE)
_EDGE = 4  # rows at each end of a table, where unlabelled totals and other statistics are looked for


def check_no_summary_rows(columns: Collection[Column]) -> None:
    if not columns or len((first := next(iter(columns))).row_numbers) < 5:
        return
    count = len(first.row_numbers)
    edges = np.unique(np.r_[:_EDGE, count - _EDGE : count])
    texts = [column for column in columns if not (column.is_numeric or column.typed_date)]
    found = {*_sums([column for column in columns if column.is_numeric], edges)}
    for column in texts:
        codes, names = column.distinct
        for code in np.flatnonzero(column.counts <= max(1, count / 4)):
            once = column.counts[code] == 1
            if _TOTAL.fullmatch(names[code]) and (once or names[code][:3].lower() == "sub"):
                found.update(np.flatnonzero(codes == code))
            elif once and _STATISTIC.fullmatch(names[code]) and len(names[code]) > 2:  # SD is also a state
                found.update(edges[codes[edges] == code])
    if found:
        rows = first.row_numbers[sorted(found)].tolist()
        raise SelectionError(
            f"{first.label}, row {listing(rows)} looks like totals or means, not data. Delete such rows, or leave them "
            f"out with 'data.skip_rows=[{','.join(map(str, rows[:50]))}]'. If the word is a real level, name its "
            "column in data.categorical."
        )
    if texts and texts[0] is first:
        hashed = np.array([name.startswith("#") for name in first.distinct[1]], bool)
        if 0 < first.counts[hashed].sum() < count / 4:
            notice(f"{first.label}: {first.quote(hashed)} starts with #, but is read as data (see data.skip_rows).")


def _sums(columns: list[Column], edges: np.ndarray) -> np.ndarray:
    """The rows that, in most columns, hold the sum of all others."""
    filled, equal = np.zeros(len(edges), int), np.zeros(len(edges), int)
    for column in columns:
        values = column.plain
        if values is None:
            values = np.append(column.styles[column.fitting_styles[0]], np.nan)[column.distinct[0]]
        if np.count_nonzero(np.nan_to_num(values[-1000:])) > 4:
            total = values.sum(where=np.isfinite(values))
            filled += np.isfinite(values[edges])
            equal += (total != 0) & np.isclose(values[edges], total / 2, 1e-4, 0)
    return edges[(filled > 1) & (2 * equal > filled)]
