"""Make a `Sheet` from a header and the columns below it, or from a format's named and typed columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.header import Row, looks_like_data
from selection.data.formats.legend import legend_positions
from selection.data.parsing.cells import concatenated, filled_cells, is_text, text_of, transposed
from selection.data.sheet import Cells, Declared, Sheet, count_unnamed, default_name, tidy
from selection.data.spec import DataSpec

_LEGEND = "notes beside the table"


def assemble_sheet(
    label: str, header: Row | None, columns: list[Cells], row_numbers: np.ndarray, spec: DataSpec
) -> Sheet:
    """Make a sheet of delimited text or a worksheet, without its blank and skipped rows and its blank columns."""
    kept = filled_rows(columns) & ~np.isin(row_numbers, spec.skip_rows or [])
    if not kept.any():
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    if not kept.all():
        columns = pa.table(columns, [""] * len(columns)).filter(kept).columns
        row_numbers = row_numbers[kept]

    if header is None:
        # Empty columns stay, since only position tells the columns apart.
        names = [default_name(position) for position in range(len(columns))]
        return Sheet(label, names, columns, row_numbers, is_padded=True)
    if spec.transpose:  # its header is a row of cells, of which some may be blank
        return Sheet(label, header, columns, row_numbers)

    header = [tidy(name) for name in header]
    legend = legend_positions(header, columns)
    used = [position for position, name in enumerate(header) if name or filled_cells(columns[position]).any()]
    names = [header[position] or default_name(index) for index, position in enumerate(used)]
    columns = [columns[position] for position in used]
    return Sheet(
        label,
        names,
        columns,
        row_numbers,
        is_padded=True,
        unnamed=count_unnamed([header[position] for position in used]),
        header_is_suspect=spec.header is None and looks_like_data(names, columns),
        beside={names[used.index(position)]: _LEGEND for position in legend},
    )


def without_rows(sheet: Sheet, skipped: list[int]) -> Sheet:
    """Drop the rows numbered `skipped` from a typed format's sheet. `assemble_sheet` has done so for text."""
    kept = ~np.isin(sheet.row_numbers, skipped)
    if kept.all():
        return sheet
    if not kept.any():
        raise SelectionError(f"data.skip_rows leaves no row of {sheet.label}. Name fewer.")
    # By slices, since Arrow cannot filter every type.
    table = pa.table(sheet.columns, sheet.names)
    runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)  # (start, end) of kept rows
    columns = pa.concat_tables(table[start:end] for start, end in runs.tolist()).columns
    facts = sheet.facts | {"skip_rows": "applied"}
    return replace(sheet, columns=columns, row_numbers=sheet.row_numbers[kept], facts=facts)


def transposed_sheet(sheet: Sheet, spec: DataSpec) -> Sheet:
    """Swap rows and columns: the first column, or a saved index, becomes the header.

    A row's number is then that of its column in the file.
    """
    order = sorted(range(len(sheet.names)), key=lambda position: sheet.names[position] not in sheet.declared.index)
    rows = [text_of(sheet.columns[position], f"{sheet.label}, column {sheet.names[position]!r}") for position in order]
    if spec.header is not False:
        rows = [concatenated([pa.array([sheet.names[i]]), row]) for i, row in zip(order, rows, strict=True)]
    start = next(position for position, row in enumerate(rows) if filled_cells(row).any())

    header = None
    if spec.header is not False:
        header, start = rows[start].to_pylist(), start + 1
    label = f"{sheet.label} (transposed)"
    if start == len(rows):
        raise SelectionError(f"{label} has names and no rows of data. Check data.separator, or remove data.transpose.")
    upright = spec.model_copy(update={"transpose": False})
    result = assemble_sheet(label, header, transposed(rows[start:]), 1 + np.arange(start, len(rows)), upright)
    has_typed_numbers = sheet.has_typed_numbers or any(pa.types.is_floating(cells.type) for cells in sheet.columns)
    return replace(result, facts=sheet.facts, part=sheet.part, has_typed_numbers=has_typed_numbers)


def filled_rows(columns: list[Cells]) -> np.ndarray:
    """Return, for each row, whether any of its cells holds something."""
    filled = np.zeros(len(columns[0]), bool)
    blank = np.arange(len(filled))
    for column in columns:
        filled[blank] = filled_cells(column if len(blank) == len(filled) else column.take(blank))
        blank = np.flatnonzero(~filled)
        if not len(blank):
            break
    return filled


def typed_sheet(
    label: str,
    names: Sequence[str],
    columns: Sequence[Cells],
    *,
    categories: Iterable[str] = (),
    index: Iterable[str] = (),
    value_labels: Mapping[str, Mapping[str, str]] | None = None,
    periods: Mapping[str, str] | None = None,
) -> Sheet:
    """Make a sheet of a format that stores its columns' names and types. The keywords are fields of `Declared`."""
    if not columns or not len(columns[0]):
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    unnamed, legend = count_unnamed(names), legend_positions(names, columns)
    names = [tidy(name) or default_name(position) for position, name in enumerate(names)]
    declared = Declared(
        categories=set(map(tidy, categories)),
        texts={name for name, cells in zip(names, columns, strict=True) if is_text(cells.type)},
        index=set(map(tidy, index)),
        value_labels={tidy(name): labels for name, labels in (value_labels or {}).items()},
        periods=periods or {},
    )
    row_numbers = 1 + np.arange(len(columns[0]))
    beside = {names[position]: _LEGEND for position in legend}
    return Sheet(label, names, list(columns), row_numbers, declared=declared, unnamed=unnamed, beside=beside)
