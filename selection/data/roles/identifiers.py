"""Recognize columns that tell the rows apart and measure nothing: names, codes and account numbers."""

import re

import numpy as np

from selection.data.parsing.categories import holds_text_codes
from selection.data.parsing.column import Column
from selection.data.parsing.mixed_columns import is_meant_as_numbers
from selection.data.roles.row_labels import INDEX_NAME, LEAST_ROWS, NEARLY_ALL, are_whole, is_unnamed_first

NEARLY_UNIQUE = "different in nearly every row"

_LEAST_NAMES = 3  # fewer texts often all differ by chance
_LEAST_ACCOUNT = 10_000  # a mass number or a cell number is seldom so large
# The last word says what a column holds: "account number" is one, and "account balance" and "number of visits" are not.
_SURE_WORDS, _OTHER_WORDS = "id|account|acct", "number|num|no|nr"
_SURE_NAME = re.compile(rf"(.* )?({_SURE_WORDS})( ({_OTHER_WORDS}))?|id .*")
_ID_NAME = re.compile(rf"(.* )?({_SURE_WORDS}|{_OTHER_WORDS})|id .*")
_LIKE_AN_ID_NAME = re.compile(rf".*({_SURE_WORDS}|{_OTHER_WORDS}|code|key)|id .*")  # pid, but also lipid


def reason_for_text(column: Column) -> str | None:
    """Return why a column of text is an identifier, or None."""
    distinct = column.distinct
    different, filled = len(distinct.texts), distinct.counts.sum()
    if different < max(_LEAST_NAMES, len(column.row_numbers) / 2, NEARLY_ALL * filled):
        return None
    labels_rows = is_unnamed_first(column.name, column.sheet) or INDEX_NAME.fullmatch(column.name)
    if not (labels_rows or holds_text_codes(column)) and is_meant_as_numbers(column):
        return None  # measurements differ in every row too
    if different == filled:
        return "different in every row"
    # Names start with a letter. A text such as 120/80 may be a measurement.
    are_names = sum(text[:1].isalpha() for text in distinct.texts) > different / 2
    return NEARLY_UNIQUE if are_names or _ID_NAME.fullmatch(_words(column.name)) else None


def is_account_number(column: Column) -> bool:
    """Whether the column is named like an id, and holds whole numbers that all differ and have one width."""
    if not _ID_NAME.fullmatch(_words(column.name)) or (values := _distinct_whole_numbers(column, share=1)) is None:
        return False
    digits = {len(str(int(end))) for end in (values.min(), values.max())}
    is_padded_to_one_width = len(set(map(len, column.distinct.texts))) == 1
    is_sure = values.max() >= _LEAST_ACCOUNT or _SURE_NAME.fullmatch(_words(column.name)) is not None
    return is_sure and (len(digits) == 1 or is_padded_to_one_width)


def may_be_an_id(column: Column) -> bool:
    """Whether the column has only some marks of an account number, and so could also be a measurement."""
    is_named_so = _LIKE_AN_ID_NAME.fullmatch(_words(column.name)) is not None
    return is_named_so and _distinct_whole_numbers(column, NEARLY_ALL) is not None


def _distinct_whole_numbers(column: Column, share: float) -> np.ndarray | None:
    """Return the values if most rows have one, all are whole and not negative, and this `share` of them differ."""
    if column.plain_numbers is None:
        return None
    values = column.plain_numbers[~np.isnan(column.plain_numbers)]
    if len(values) < max(LEAST_ROWS, len(column.row_numbers) / 2) or not are_whole(values) or values.min() < 0:
        return None
    return values if len(column.distinct.texts) >= share * len(values) else None  # as text, long ids keep all digits


def _words(name: str) -> str:
    """Return a name such as CustomerID or account_no. as lower-case words with single spaces."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
