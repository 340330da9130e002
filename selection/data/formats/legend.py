"""Find the columns of a legend, or of other notes, that a spreadsheet keeps beside its table."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from selection.data.parsing.cells import filled_cells, is_text
from selection.data.sheet import Cells

_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # as pandas fills it in


def legend_positions(names: Sequence[str], columns: Sequence[Cells]) -> list[int]:
    """Return the columns that are short and stand apart, if they hold some words. Numbers alone may be measurements.

    A column is short if its cells span less than half of the rows. It stands apart if it has no name, or if a blank
    column parts it from all that are not short.
    """
    is_unnamed = [_NO_NAME.fullmatch(name) is not None for name in names]
    if not any(is_unnamed):
        return []
    spans = [_span(cells) for cells in columns]
    short = {position for position, span in enumerate(spans) if 0 < span < len(columns[0]) / 2}
    apart = {position for position in short if is_unnamed[position]}
    for _, positions in itertools.groupby(range(len(names)), lambda at: is_unnamed[at] and not spans[at]):
        block = {position for position in positions if spans[position]}
        if block <= short:
            apart |= block
    return sorted(apart) if any(_has_words(columns[position]) for position in apart) else []


def _span(cells: Cells) -> int:
    filled = np.flatnonzero(filled_cells(cells))
    return int(np.ptp(filled)) + 1 if len(filled) else 0


def _has_words(cells: Cells) -> bool:
    return is_text(cells.type) and any(re.search(r"[^\W\d_]{3}", cell or "") for cell in cells.to_pylist())
