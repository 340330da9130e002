"""Delimited text, as UTF-8 with Unix line ends → a `Sheet`.

| module      | its step                                                     |
|-------------|--------------------------------------------------------------|
| `separator` | what lies between the cells                                  |
| `layout`    | from the first rows: the header, and where the data start    |
| `fast`      | Arrow parses the data, if every line is a row of equal width |
| `careful`   | else Python does, and names any row that is wrong            |
"""

import csv
import itertools
from collections.abc import Collection

import numpy as np

from selection.base.errors import SelectionError
from selection.data.formats.assemble import assemble_sheet
from selection.data.formats.delimited import careful, fast
from selection.data.formats.delimited.layout import find_layout
from selection.data.formats.delimited.separator import choose_separator, separator_name
from selection.data.formats.header import head_length
from selection.data.formats.text import lines_of
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec


def read_delimited(text: bytes, label: str, spec: DataSpec, wanted: Collection[str]) -> Sheet:
    first_lines = list(itertools.islice(lines_of(text), head_length(spec)))
    try:
        separator = choose_separator(first_lines, spec.separator, wanted)
        layout = find_layout(first_lines, separator, spec, wanted, label)
        columns = fast.read_columns(text, layout, spec)
        if columns is None:
            columns = careful.read_columns(text, layout, spec, label)
    except csv.Error as error:
        raise SelectionError(f"{label} cannot be read as a table ({error}). Look for an unclosed quote.") from None

    row_numbers = layout.rows_before + 1 + np.arange(len(columns[0]))
    sheet = assemble_sheet(label, layout.header, columns, row_numbers, spec)
    sheet.facts["separator"] = separator_name(separator)
    return sheet
