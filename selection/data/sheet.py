"""`Sheet`, a file's named columns before their cells are parsed; and how a name in the config finds its column."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError, did_you_mean, listing

Cells: TypeAlias = pa.Array | pa.ChunkedArray  # of text, unless the format has types

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "NaT")
FEW_LEVELS = 10  # so few distinct values may well be classes, doses or codes
SEVERAL_LEVELS = 20  # so many whole numbers can still be
_TEXT_TYPES = pa.string(), pa.large_string()
_NAMES_SHOWN = 20
_CHARACTERS_SHOWN = 100
NO_HEADER_ADVICE = "The first row looks like data; data.header=false names the columns c0, c1, …"
TRANSPOSE_ADVICE = "If the features are in rows, set data.transpose=true."


@dataclass(frozen=True)
class Declared:
    """What a format such as Parquet or Stata declares about its columns, by their names."""

    categories: Collection[str] = ()
    texts: Collection[str] = ()  # stored as text, where they could have been stored as numbers
    index: Collection[str] = ()  # saved to label the rows
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by column, then by code
    periods: Mapping[str, str] = field(default_factory=dict)  # of dates that are stored as counts since 1960


@dataclass
class Sheet:
    """A table as the reader of a file format found it."""

    label: str  # how messages name the file
    names: list[str]  # which may repeat
    columns: list[Cells]
    row_numbers: np.ndarray  # as an editor or a spreadsheet counts them
    facts: dict[str, str] = field(default_factory=dict)  # how the file is written: separator, encoding, worksheet
    declared: Declared = field(default_factory=Declared)
    is_padded: bool = False  # spaces around a cell are layout, and no part of it
    has_typed_numbers: bool = False  # some text was stored as numbers, so has a point whatever data.decimal says
    shows_decimal_point: bool = False  # columns already parsed as numbers prove that the decimal mark is a point
    unnamed: int = 0  # how many of the first columns the header leaves without a name
    header_is_suspect: bool = False  # the header looks like a row of data
    beside: Mapping[str, str] = field(default_factory=dict)  # columns that are no part of the table, with what they are
    part: str | None = None  # the worksheet's name, unless it is the workbook's first

    def find(self, name: str, key: str) -> str:
        """Return the one column that the config `key` means by `name`, or raise an error with advice."""
        if len(matches := self.matches(name)) == 1:
            return matches[0]
        advice = f" {NO_HEADER_ADVICE}" if self.header_is_suspect else ""
        if not matches and self._starts_a_row(name):
            advice = f" A row starts with that name. {TRANSPOSE_ADVICE}"
        return find_name(name, self.names, key, self.label, advice=advice)

    def matches(self, name: str) -> list[str]:
        """Return the column with exactly this name, or else all that differ from it only in letter case."""
        return _matching_names(name, self._by_folded_name.get(tidy(name).casefold(), []))

    def _starts_a_row(self, name: str) -> bool:
        """Whether `name` is a cell of the first column or of an index, as it is in a transposed table."""
        indices = [index for index, other in enumerate(self.names) if index == 0 or other in self.declared.index]
        texts = [self.columns[index] for index in indices if self.columns[index].type in _TEXT_TYPES]
        return any(pc.index(cells, name).as_py() >= 0 for cells in texts)

    @cached_property
    def repeated_names(self) -> set[str]:
        return {name for name, count in Counter(self.names).items() if count > 1}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        """The names by their case-folded form. Without this index, look-ups take seconds in a wide table."""
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(name.casefold(), []).append(name)
        return names


def find_name(name: str, names: Sequence[str], key: str, label: str, *, advice: str = "") -> str:
    """Return the one of `names` that the config `key` means by `name`. Letter case may differ if only one matches.

    If there is none, the error says that `label` has no such column, and adds the `advice`.
    """
    matches = _matching_names(name, names)
    if not matches:
        hint = did_you_mean(name, names) + advice
        raise SelectionError(f"{key}: {label} has no column {name!r}.{hint} Its columns: {list_names(names)}.")
    if len(matches) > 1:
        raise SelectionError(f"{key}: {name!r} could be {listing(map(repr, matches))}. Use the exact case.")
    return matches[0]


def _matching_names(name: str, names: Sequence[str]) -> list[str]:
    name = tidy(name)
    if name in names:
        return [name]
    return [other for other in dict.fromkeys(names) if other.casefold() == name.casefold()]


def list_names(names: Iterable[str]) -> str:
    """List the names of a file's columns or worksheets, shortened for a message."""
    return listing((repr(name[:_CHARACTERS_SHOWN]) for name in names), _NAMES_SHOWN)


def tidy(text: str) -> str:
    """Return the text with composed accents and single spaces, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def count_unnamed(header: Sequence[str]) -> int:
    """Count the blank names at the start of a header."""
    return next((index for index, name in enumerate(header) if tidy(name)), len(header))


def default_name(index: int) -> str:
    """Return the name for a column that the file does not name."""
    return f"c{index}"
