"""Read delimited text such as CSV, given as UTF-8 with Unix line ends, into a `Sheet`.

| module      | its step                                                     |
|-------------|--------------------------------------------------------------|
| `separator` | what lies between the cells                                  |
| `layout`    | from the first rows: the header, and where the data start    |
| `fast`      | Arrow parses the data, if every line is a row of equal width |
| `careful`   | else Python does, and names any row that is wrong            |
"""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np

from selection.base.errors import SelectionError
from selection.data.formats.assemble import assemble_sheet
from selection.data.formats.delimited import careful, fast
from selection.data.formats.delimited.layout import find_layout, first_lines
from selection.data.formats.delimited.separator import choose_separator, separator_name
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec

_LONGEST_CELL = 2**31 - 1  # the most that csv takes on Windows


def read_delimited(text: bytes, label: str, spec: DataSpec, wanted: Collection[str]) -> Sheet:
    """Read the table. `wanted` are column names from the config, which help to find the separator and the header."""
    try:
        with _cells_of_any_length():
            head = first_lines(text, spec)
            separator = choose_separator(head, spec.separator, wanted)
            layout = find_layout(head, separator, spec, wanted, label)
            columns = fast.read_columns(text, layout, spec)
            if columns is None:
                columns = careful.read_columns(text, layout, spec, label)
    except csv.Error as error:
        raise SelectionError(f"{label} cannot be read as a table ({error}). Look for an unclosed quote.") from None

    row_numbers = layout.rows_before + 1 + np.arange(len(columns[0]))
    sheet = assemble_sheet(label, layout.header, columns, row_numbers, spec)
    sheet.shows_decimal_point = fast.shows_decimal_point(layout, columns)
    sheet.facts["separator"] = separator_name(separator)
    return sheet


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """Lift the csv module's limit on a cell's length, and then restore it, since it holds for the whole process."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)
