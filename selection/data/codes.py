"""Whether what looks like numbers is codes for categories."""

import itertools

import numpy as np

from selection.data.column import Column

_MOST_CLASS_CODES = 20
_CODE_SAMPLE_CELLS = 1000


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


def _is_padded(digits: str) -> bool:
    return len(digits) > 1 and digits.startswith("0")
