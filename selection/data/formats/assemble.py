"""A header and the columns below it → a `Sheet`, without its empty rows and columns."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError
from selection.data.formats.header import Row, looks_like_data
from selection.data.sheet import Cells, Sheet, default_name, tidy
from selection.data.spec import DataSpec


def assemble_sheet(
    label: str, header: Row | None, columns: list[Cells], row_numbers: np.ndarray, spec: DataSpec
) -> Sheet:
    columns = [_trimmed(column) for column in columns]
    kept = filled_rows(columns) & ~np.isin(row_numbers, spec.skip_rows or [])
    if not kept.any():
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    if not kept.all():
        mask = pa.array(kept)
        columns = [column.filter(mask) for column in columns]
        row_numbers = row_numbers[kept]

    if header is None:
        # Empty columns stay, since only its place says which column is which.
        names = [default_name(place) for place in range(len(columns))]
        return Sheet(label, names, columns, row_numbers)

    given, columns = _without_blank_columns(header, columns)
    names = [name or default_name(place) for place, name in enumerate(given)]
    suspect = spec.header is None and looks_like_data(names, columns)
    sheet = Sheet(label, names, columns, row_numbers, unnamed_first=not given[0], header_is_suspect=suspect)
    sheet.check_unique_names()
    return sheet


def filled_rows(columns: list[Cells]) -> np.ndarray:
    """For each row, whether any of its cells holds something."""
    return np.logical_or.reduce([_filled_cells(column) for column in columns])


def _filled_cells(column: Cells) -> np.ndarray:
    if column.type == pa.string():
        return np.asarray(pc.not_equal(column, ""))
    return np.asarray(column.is_valid())


def _trimmed(column: Cells) -> Cells:
    if column.type == pa.string():
        return pc.utf8_trim_whitespace(column)
    return column


def _without_blank_columns(header: Row, columns: list[Cells]) -> tuple[list[str], list[Cells]]:
    """The names and cells of the columns that have a name or a value."""
    names = [tidy(name) for name in header]
    used = [place for place, name in enumerate(names) if name or _filled_cells(columns[place]).any()]
    return [names[place] for place in used], [columns[place] for place in used]
