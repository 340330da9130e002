"""Read one worksheet of a workbook into a `Sheet`. Its cells become text, and are then parsed as a CSV file's are."""

import datetime
import io
from collections.abc import Collection, Sequence
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError, listing, notice
from selection.data.formats import ods
from selection.data.formats.assemble import assemble_sheet
from selection.data.formats.header import HEAD_ROWS, find_first_row, head_length, wanted_above_data
from selection.data.parsing.numerals import number_text
from selection.data.sheet import Sheet, list_names, tidy
from selection.data.spec import DataSpec

_Worksheet = Sequence[Sequence[object]]  # rows of typed cells
_NAME_COLUMNS = 5


def read_excel(content: bytes, label: str, spec: DataSpec, wanted: Collection[str], old_rules: bool) -> Sheet:
    """Read the worksheet in data.sheet, or else the one whose header has the `wanted` names of the config."""
    worksheets, hidden, first_name = _read_worksheets(content, label, spec.sheet, old_rules)
    name = _choose_worksheet(worksheets, hidden, wanted, spec.transpose)
    if len(worksheets) > 1:
        kind = "hidden sheet" if name in hidden else "sheet"
        notice(f"{label}: read the {kind} {name!r} of {listing(map(repr, worksheets))} (data.sheet names another).")

    rows = _as_text(worksheets[name])
    first = find_first_row(rows[: head_length(spec)], spec, wanted, label)
    if spec.header is False:
        header, start = None, first
    else:
        header, start = rows[first], first + 1
    body = rows[start:]
    columns = [pa.array([row[index] for row in body], pa.string()) for index in range(len(rows[first]))]
    row_numbers = start + 1 + np.arange(len(body))

    sheet = assemble_sheet(label, header, columns, row_numbers, spec)
    sheet.has_typed_numbers = True
    sheet.facts["sheet"] = name
    sheet.part = None if name == first_name else name
    return sheet


def _read_worksheets(
    content: bytes, label: str, given: str | None, old_rules: bool
) -> tuple[dict[str, _Worksheet], set[str], str]:
    """Return the `given` worksheet, or else all; the names of the hidden ones; and the name of the workbook's first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [_find_worksheet(given, book.sheet_names, label)] if given else book.sheet_names
        is_ods = ods.is_ods(content)
        in_ods = ods.ranges_merged_down(content) if is_ods and not old_rules else {}
        worksheets = {}
        for name in names:
            worksheet = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            merged = in_ods.get(name, []) if is_ods else worksheet.merged_cell_ranges
            worksheets[name] = _unmerged(worksheet.to_python(skip_empty_area=False), merged)
    except (CalamineError, ParseError) as error:
        raise SelectionError(f"{label} cannot be opened as a workbook ({error}). Save it as .xlsx or CSV.") from None
    hidden = {each.name for each in book.sheets_metadata if each.visible != SheetVisibleEnum.Visible}
    return worksheets, hidden, book.sheet_names[0]


def _choose_worksheet(
    worksheets: dict[str, _Worksheet], hidden: set[str], wanted: Collection[str], transpose: bool
) -> str:
    """Name the first worksheet with the most wanted names above data. A visible one comes before a hidden one."""

    def rank(name: str) -> tuple[int, ...]:
        head = _as_text((_first_columns(worksheets[name]) if transpose else worksheets[name])[:HEAD_ROWS])
        if not head:
            return (-1,)
        count, is_above_data = wanted_above_data(head, wanted)
        return count > 0, is_above_data, name not in hidden, count

    return max(worksheets, key=rank)


def _find_worksheet(given: str, names: list[str], label: str) -> str:
    """Return the name of the worksheet that is `given` by its name, or else by its number from 1."""
    for name in names:
        if tidy(name).casefold() == tidy(given).casefold():
            return name
    if given.isdigit() and 1 <= int(given) <= len(names):
        return names[int(given) - 1]
    raise SelectionError(f"data.sheet: {label} has no sheet {given!r}. Its sheets: {list_names(names)}.")


def _unmerged(rows: list[list[Any]], merged: list[ods.Range]) -> _Worksheet:
    """Return the rows, with a cell that is merged down a column repeated in each of its rows."""
    for (top, left), (bottom, _) in merged:
        column = slice(left, left + 1)  # not an index, since an empty range may lie right of every cell
        for row in rows[top + 1 : bottom + 1]:
            row[column] = rows[top][column]
    return rows


def _first_columns(worksheet: _Worksheet) -> _Worksheet:
    """Return the first few columns as rows. In a transposed table, one of them holds the names."""
    return list(zip(*(row[:_NAME_COLUMNS] for row in worksheet), strict=True))


def _as_text(worksheet: _Worksheet) -> list[list[str]]:
    return [list(map(_cell_text, row)) for row in worksheet]


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return number_text(cell)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)
