"""Helpers for Arrow columns: find missing values, convert cells to text, and process many columns as one array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError
from selection.data.sheet import MISSING, Cells
from selection.data.spec import DataSpec

_Item = TypeVar("_Item")
_BATCH_CELLS = 100_000


@dataclass(frozen=True)
class MissingMarkers:
    """The texts and numbers that stand for a missing value."""

    texts: pa.Array
    numbers: np.ndarray  # a -999 in data.na_values also stands for -999.0

    @classmethod
    def of(cls, spec: DataSpec) -> "MissingMarkers":
        given = [text.strip() for text in spec.na_values or ()]
        defaults = MISSING if spec.default_na else ("",)
        return cls(pa.array([*defaults, *given]), np.asarray(pd.to_numeric(given, errors="coerce"), float))

    def in_text(self, cells: Cells) -> Cells:
        """Return the cells as trimmed text, with null for each missing value."""
        cells = pc.utf8_trim_whitespace(_as_string(cells))
        missing = pc.is_in(cells, self.texts)
        if pc.any(missing).as_py():
            return pc.if_else(missing, None, cells)
        return cells

    def in_numbers(self, values: np.ndarray) -> np.ndarray:
        """Return the numbers with NaN for each missing value."""
        if not len(self.numbers):
            return values
        return np.where(np.isin(values, self.numbers), np.nan, values)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind))


def is_readable(cells: Cells) -> bool:
    """Whether the cells are numbers or can be text. Lists and images cannot; old writers store text as bytes."""
    if is_text(cells.type) or is_number(cells.type):
        return True
    try:
        _as_string(cells)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return False
    return True


def filled_cells(cells: Cells) -> np.ndarray:
    """Return, for each cell, whether it holds anything but spaces."""
    if cells.type == pa.string():
        return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False))
    return np.asarray(cells.is_valid())


def text_of(cells: Cells, where: str) -> Cells:
    """Return the cells as text, with "" for a missing value. `where` names the column in an error."""
    if not is_readable(cells):
        raise SelectionError(f"{where} holds {cells.type}, not numbers or text. Leave it out of the file.")
    if pa.types.is_floating(cells.type):
        cells = cells.cast(pa.float64())
    return _as_string(cells).fill_null("")


def batches(items: Sequence[_Item], rows: int) -> Iterator[Sequence[_Item]]:
    """Split columns of `rows` cells each into batches, since one call to Arrow costs as much as a thousand cells."""
    size = max(1, _BATCH_CELLS // rows)
    return (items[start : start + size] for start in range(0, len(items), size))


def concatenated(columns: Sequence[Cells]) -> Cells:
    """Return columns of one type as a single array, one below the other."""
    if len(columns) == 1:
        return columns[0]
    parts = [part for cells in columns for part in (cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells])]
    return pa.concat_arrays(parts)


def transposed(rows: Sequence[Cells]) -> list[Cells]:
    """Return the columns of a table that is given as rows of text."""
    height, width = len(rows), len(rows[0])
    columns = []
    for indices in batches(range(width), height):
        block = concatenated([row[indices[0] : indices[-1] + 1] for row in rows])
        by_column = block.take(np.arange(len(block)).reshape(height, -1).T.ravel())
        columns += [by_column.slice(start, height) for start in range(0, len(block), height)]
    return columns


def _as_string(cells: Cells) -> Cells:
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    return cells if cells.type == pa.string() else cells.cast(pa.string())
