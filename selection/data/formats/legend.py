"""Find the columns of a legend, or of other notes, that a spreadsheet keeps beside its table."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from selection.data.formats.header import NUMBER
from selection.data.parsing.cells import filled_cells
from selection.data.sheet import MISSING, Cells

_NO_NAME = re.compile(r"(Unnamed: \d+)?")  # as pandas fills it in


def legend_positions(names: Sequence[str], columns: Sequence[Cells]) -> list[int]:
    """Return the columns that are short and stand apart, if one of them explains something.

    A column is short if its cells span less than half of the rows. It stands apart if it has no name, or if a blank
    column parts it from all that are not short. One with a name and decimals is a measurement, wherever it stands.
    """
    is_unnamed = [_NO_NAME.fullmatch(name) is not None for name in names]
    half = len(columns[0]) / 2
    if all(_span(cells) >= half for cells in itertools.compress(columns, is_unnamed)):
        return []  # which saves time in a wide table
    spans = [_span(cells) for cells in columns]
    short = {position for position, span in enumerate(spans) if 0 < span < half}
    apart = {position for position in short if is_unnamed[position]}
    for _, positions in itertools.groupby(range(len(names)), lambda at: is_unnamed[at] and not spans[at]):
        block = {position for position in positions if spans[position]}
        if block <= short:
            apart |= {position for position in block if not _has_decimals(columns[position])}
    return sorted(apart) if any(_explains(columns[position]) for position in apart) else []


def _span(cells: Cells) -> int:
    filled = np.flatnonzero(filled_cells(cells))
    return int(np.ptp(filled)) + 1 if len(filled) else 0


def _texts(cells: Cells) -> list[str]:
    return [text for cell in cells.to_pylist() if cell is not None and (text := str(cell).strip()) not in MISSING]


def _has_decimals(cells: Cells) -> bool:
    texts = _texts(cells)
    return all(map(NUMBER.fullmatch, texts)) and any(re.search(r"[.,]0*[1-9]", text) for text in texts)


def _explains(cells: Cells) -> bool:
    """Whether the cells are mostly different words. A category's words repeat."""
    texts = _texts(cells)
    return len({text for text in texts if re.search(r"[^\W\d_]{3}", text)}) > len(texts) / 2
