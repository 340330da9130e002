"""Read JSON Lines, with one object for each row, into a `Sheet`. A key that a row lacks is a missing value."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.assemble import typed_sheet
from selection.data.formats.compressed import check_table_size
from selection.data.formats.signatures import READABLE
from selection.data.formats.text import lines_of
from selection.data.parsing.numerals import number_text
from selection.data.sheet import Sheet, tidy


def read_json_lines(text: bytes, label: str) -> Sheet:
    lines = enumerate(lines_of(text), start=1)
    rows = {number: _row(line, number, label) for number, line in lines if line.strip()}
    if len(rows) == 1 and any(map(_is_table, rows.values())):
        raise SelectionError(f"{label} is a JSON document, a format that is not read. Save its table as {READABLE}.")
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    check_table_size(len(rows) * len(names), text, label)

    values = {name: [row.get(name) for row in rows.values()] for name in names}
    sheet = typed_sheet(label, names, [_cells(column) for column in values.values()])
    # Numbers with "NA" among them are text by now, but were not stored as text.
    texts = {tidy(name) for name, column in values.items() if all(isinstance(cell, str | None) for cell in column)}
    declared = replace(sheet.declared, texts=texts)
    return replace(sheet, row_numbers=np.array(list(rows)), declared=declared, has_typed_numbers=True)


def _row(line: str, number: int, label: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "a value is too large"
        raise SelectionError(f"{label}, row {number} is not valid JSON Lines ({reason}). Correct it.") from None
    if not isinstance(row, dict):
        raise SelectionError(f'{label}, row {number} is no JSON object. Write each row like {{"x": 1, "y": 2}}.')
    return row


def _is_table(row: dict[str, Any]) -> bool:
    """Whether an object holds columns or records, and is no row itself."""
    nested = [value for value in row.values() if isinstance(value, list | dict)]
    holds_records = any(isinstance(value, list) and value and isinstance(value[0], list | dict) for value in nested)
    return holds_records or len(nested) == len(row)


def _cells(values: list[Any]) -> pa.Array:
    """Return one key's values as a column: of floats if all are floats, unreadable if any is nested, else of text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {list, dict}:
        return pa.nulls(len(values), pa.list_(pa.null()))  # of a type that no model takes
    if kinds <= {float}:
        return pa.array(values, pa.float64())
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: str | float) -> str:
    """Return a value as text, in which a whole number keeps all its digits, as a long id needs."""
    if isinstance(value, float):
        return number_text(value)
    return str(value).encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
