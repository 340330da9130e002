"""Whether what looks like numbers is codes for categories."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.data.cells import batches, joined
from selection.data.column import Column

_MOST_CLASS_CODES = 20
_CODE_SAMPLE_CELLS = 1000
_PADDED_CODE = r"^ *0\d{2,} *$"  # two digits are more often a month or an hour


def is_declared_categorical(column: Column) -> bool:
    """Whether the file says so, or has a label for each of its values."""
    if labels := column.value_labels:
        return set(column.levels().categories) <= set(labels.values())
    return column.name in column.sheet.declared.categories


def holds_text_codes(column: Column) -> bool:
    """Whether it was stored as text, and those cells that look like numbers are just digits, like 01067.

    A file that stores every column as text says nothing by that, and only leading zeros do.
    """
    if column.name not in column.sheet.declared.texts or (column.plain and column.plain.has_mark):
        return False
    numbers = list(itertools.compress(column.distinct.texts, ~column.non_numbers(column.likeliest_style())))
    if not numbers or not all(text.isdigit() for text in numbers) or column.without_unit[1]:
        return False
    return len(column.sheet.declared.texts) < len(column.sheet.names) or any(map(_is_padded, numbers))


def holds_class_codes(column: Column) -> bool:
    """Whether the cells are a few whole numbers like 01, whose zeros belong to their names; or stored as text."""
    if column.plain is None or column.typed_number:
        return False
    if len(np.unique(column.plain.values[:_CODE_SAMPLE_CELLS])) > _MOST_CLASS_CODES:
        return False
    texts = column.distinct.texts
    return holds_text_codes(column) or (all(text.isdigit() for text in texts) and any(map(_is_padded, texts)))


def with_leading_zeros(columns: list[Column]) -> list[str]:
    """The names of those whose text is whole numbers, of which some are padded like 01067."""
    whole = [each for each in columns if each.plain and not each.plain.has_mark and each.cells.type == pa.string()]
    if not whole:
        return []
    names = []
    rows = min(len(whole[0].cells), _CODE_SAMPLE_CELLS)
    for batch in batches(whole, rows):
        cells = joined([each.cells if len(each.cells) == rows else each.cells[:rows] for each in batch])
        is_padded = np.asarray(pc.match_substring_regex(cells, _PADDED_CODE).fill_null(False))
        places = np.flatnonzero(is_padded.reshape(len(batch), -1).any(axis=1)).tolist()
        names += [batch[place].name for place in places]
    return names


def _is_padded(digits: str) -> bool:
    return len(digits) > 1 and digits.startswith("0")
