"""Named columns of cells, before anything is known of what they mean."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError, did_you_mean, listing

Cells: TypeAlias = pa.Array | pa.ChunkedArray  # of text, unless the format has types

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "NaT")
NAMES_SHOWN = 20  # in a message that lists a file's columns or sheets
_NO_HEADER_ADVICE = "The first row looks like data; data.header=false names the columns c0, c1, …"


@dataclass
class Sheet:
    label: str  # how messages name the file
    names: list[str]
    columns: list[Cells]
    row_numbers: np.ndarray  # as an editor or a spreadsheet counts them
    facts: dict[str, str] = field(default_factory=dict)  # what was guessed
    categorical: Collection[str] = ()  # where the format says so
    unnamed_first: bool = False  # the header leaves the first column without a name
    header_is_suspect: bool = False  # the header looks like a row of data
    part: str | None = None  # its name, if it is not the first table of its file

    def find(self, name: str, key: str) -> str:
        """`find_name` among this sheet's columns."""
        advice = f" {_NO_HEADER_ADVICE}" if self.header_is_suspect else ""
        return find_name(name, self.names, key, self.label, advice=advice)

    def matches(self, name: str) -> list[str]:
        return _matching_names(name, self.names)

    def check_unique_names(self) -> None:
        repeated = [name for name, count in Counter(self.names).items() if count > 1]
        if repeated:
            fix = _NO_HEADER_ADVICE if self.header_is_suspect else "Give each its own name."
            raise SelectionError(f"{self.label} has more than one column named {listing(map(repr, repeated))}. {fix}")


def find_name(name: str, names: Sequence[str], key: str, label: str, *, advice: str = "") -> str:
    """The one of `names` that the config `key` means by `name`, allowing another letter case where only one matches.

    If there is none, the error says that `label` has no such column, and adds the `advice`.
    """
    matches = _matching_names(name, names)
    if not matches:
        hint = did_you_mean(name, names) + advice
        raise SelectionError(
            f"{key}: {label} has no column {name!r}.{hint} Its columns: {listing(map(repr, names), NAMES_SHOWN)}."
        )
    if len(matches) > 1:
        raise SelectionError(f"{key}: {name!r} could be {listing(map(repr, matches))}. Use the exact case.")
    return matches[0]


def _matching_names(name: str, names: Sequence[str]) -> list[str]:
    name = tidy(name)
    if name in names:
        return [name]
    return [other for other in names if other.casefold() == name.casefold()]


def tidy(text: str) -> str:
    """The text with its accents composed and single spaces, so that what looks equal is equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def default_name(place: int) -> str:
    """The name of a column that the file does not name."""
    return f"c{place}"
