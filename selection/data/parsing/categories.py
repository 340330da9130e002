"""Handle categorical columns: merge the spellings of one level, and recognize digits that are codes, not amounts.

`column.plain` holds a column's values if every cell is missing or a number without thousands marks, and its `has_mark`
says that one has decimals. `column.sheet.declared` is what the file itself says of its columns' types.
"""

import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selection.base import limits
from selection.base.errors import SelectionError, listing, notice
from selection.core.table import number_key, sole_by
from selection.data.parsing.cells import batches, concatenated
from selection.data.parsing.column import Column
from selection.data.parsing.plain import PlainNumbers
from selection.data.sheet import SEVERAL_LEVELS

_BOOLEANS = {"true": ("yes", "on", "1"), "false": ("no", "off", "0")}
_FLAGS = {"true": 1.0, "false": 0.0}
_CODE_SAMPLE_CELLS = 1000
_PADDED_CODE = r"^ *0\d{2,} *$"  # two digits are more often a month or an hour
_SAMPLED_TEXTS, _WORDS = 200, 5  # names and addresses have fewer words than free text


def spelling_key(level: str) -> str:
    """Return a level without its letter case, spacing, character width and final period."""
    return "".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")


def merge_spellings(levels: pd.Categorical, column: Column, is_label: bool) -> pd.Categorical:
    """Merge each rare spelling of a level, taken for a typo, into the usual one.

    Two common spellings may be meant, like Aa and aa: a notice, or an error in the target or the groups (`is_label`).
    """
    names = levels.categories.tolist()
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(names))
    usual: dict[str, int] = {}
    merged, apart = {}, []
    for code in np.argsort(-counts, kind="stable"):
        main = usual.setdefault(spelling_key(names[code]), code)
        if main != code:
            pair = names[code], names[main]
            if counts[code] <= counts[main] / 10:
                merged[pair[0]] = pair[1]
            else:
                apart.append("{!r} and {!r}".format(*pair))
    if apart and is_label:
        raise SelectionError(
            f"{column}: the labels {listing(apart, 3)} differ only in case or spacing. "
            "Spell them alike, or name the column in data.categorical if they really differ."
        )
    if apart:
        notice(f"{column}: {listing(apart, 3)} differ only in case or spacing, and count as different levels.")
    if merged:
        typos = listing((f"{rare!r} as {main!r}" for rare, main in merged.items()), 3)
        notice(f"{column}: read {typos} (data.categorical keeps a column's spellings apart).")
    if len(counts) - len(merged) > limits.LEVELS and not is_label and not is_free_text(column):
        notice(
            f"{column} has {len(counts) - len(merged):,} levels; for a family that needs indicators, the "
            f"{limits.LEVELS} most frequent get one, and the rest count as one. data.drop leaves a column out."
        )
    return _renamed(levels, merged)


def is_free_text(column: Column) -> bool:
    """Whether the column has more different texts than get indicators, and most of them are several words long."""
    texts = [] if not column.is_readable or column.is_numeric else column.distinct.texts
    return len(texts) > limits.LEVELS and np.median([len(text.split()) for text in texts[:_SAMPLED_TEXTS]]) >= _WORDS


def levels_meant(written: str, levels: Sequence[str]) -> list[str]:
    """Return the levels that a config value names, in any spelling. YAML turns a bare yes or no into True or False."""
    same = [level for level in levels if number_key(spelling_key(level)) == number_key(spelling_key(written))]
    return same or [level for level in levels if spelling_key(level) in _BOOLEANS.get(written.casefold(), ())]


def with_known_spellings(levels: pd.Categorical, known: list[str], flags_are_numbers: bool) -> pd.Categorical:
    """Respell a further file's levels as the `known` ones of the training file, where only one can be meant."""
    exact = set(known)
    renames: dict[str, str] = {}
    for key in (_flag_key if flags_are_numbers else number_key, spelling_key):
        only = sole_by(key, known)
        renames |= {level: only[key(level)] for level in levels.categories if level not in exact and key(level) in only}
    return _renamed(levels, renames)


def _flag_key(level: str) -> object:
    """Return a level as a number if it is one. True is 1 and False is 0."""
    return _FLAGS.get(level.casefold(), number_key(level))


def with_flags_as_numbers(column: Column) -> Column:
    """Return a further file's column of True and False as 1 and 0, and any other column as it is."""
    if column.plain or not all(text.casefold() in _FLAGS for text in column.distinct.texts):
        return column
    numbers = np.array([_FLAGS[text.casefold()] for text in column.distinct.texts])
    return replace(column, plain=PlainNumbers(column.distinct.by_row(numbers, missing=np.nan)))


def _renamed(levels: pd.Categorical, renames: dict[str, str]) -> pd.Categorical:
    if not renames:
        return levels
    codes, names = pd.factorize(np.array([renames.get(level, level) for level in levels.categories], object))
    return pd.Categorical.from_codes(np.append(codes, -1)[levels.codes], pd.Index(names, dtype=object))


def is_declared_categorical(column: Column) -> bool:
    """Whether the file declares the column categorical, or has a label for each of its values."""
    if labels := column.value_labels:
        return set(column.levels().categories) <= set(labels.values())
    return column.name in column.sheet.declared.categories


def holds_text_codes(column: Column) -> bool:
    """Whether the column was stored as text, and its cells that look like numbers are just digits, like 01067.

    If the file stores every column as text, that is no evidence, and only leading zeros count.
    """
    if column.name not in column.sheet.declared.texts or (column.plain and column.plain.has_mark):
        return False
    numbers = list(itertools.compress(column.distinct.texts, column.is_number))
    if not numbers or not all(text.isdigit() for text in numbers):
        return False
    _, unit = column.without_unit
    if unit:  # only amounts have one
        return False
    return len(column.sheet.declared.texts) < len(column.sheet.names) or any(map(_is_padded, numbers))


def holds_class_codes(column: Column) -> bool:
    """Whether a target holds a few whole numbers that name classes: padded like 01, or stored as text."""
    if column.plain is None or column.is_typed_number:
        return False
    if len(np.unique(column.plain.values[:_CODE_SAMPLE_CELLS])) > SEVERAL_LEVELS:
        return False
    texts = column.distinct.texts
    return holds_text_codes(column) or (all(text.isdigit() for text in texts) and any(map(_is_padded, texts)))


def with_leading_zeros(columns: list[Column]) -> list[str]:
    """Return the names of the columns whose text is whole numbers, some of them padded like 01067."""
    whole = [each for each in columns if each.plain and not each.plain.has_mark and each.cells.type == pa.string()]
    if not whole:
        return []
    names = []
    rows = min(len(whole[0].cells), _CODE_SAMPLE_CELLS)
    for batch in batches(whole, rows):
        cells = concatenated([each.cells if len(each.cells) == rows else each.cells[:rows] for each in batch])
        is_padded = np.asarray(pc.match_substring_regex(cells, _PADDED_CODE).fill_null(False))
        indices = np.flatnonzero(is_padded.reshape(len(batch), -1).any(axis=1)).tolist()
        names += [batch[index].name for index in indices]
    return names


def _is_padded(digits: str) -> bool:
    return len(digits) > 1 and digits.startswith("0")
