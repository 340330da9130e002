"""Decide what a sheet's columns mean, and read further files the same way."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from selection.base.errors import SelectionError, listing, notice
from selection.data.column import Column
from selection.data.levels import as_known, merge_spellings
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec
from selection.data.summary_rows import check_no_summary_rows

_INDEX_NAME = re.compile(r"(?i:unnamed: \d+|index|id|row|rownames|row\.names|level_0|__index_level_\d+__|\.\.\.1)")


@dataclass
class Schema:
    """How the first file was read. A run stores it as JSON, for `predict`."""

    kinds: dict[str, str] = field(default_factory=dict)  # number, category or date
    levels: dict[str, list[str]] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    separator: str | None = None
    headerless: list[int] | None = None  # the number of columns, and the target's place among them
    sparse_indices: list[int] | None = None  # of a LIBSVM file's features


class Reader:
    """Reads columns of one sheet. The first file fills `schema`; later ones follow it."""

    def __init__(self, sheet: Sheet, spec: DataSpec, schema: Schema) -> None:
        if schema.headerless and spec.header is False:
            sheet = _numbered_as_first(sheet, *schema.headerless)
        self.sheet, self.spec, self.schema = sheet, spec, schema
        self.columns = {
            name: Column(name, cells, sheet.label, sheet.row_numbers, spec)
            for name, cells in zip(sheet.names, sheet.columns, strict=True)
        }

    def check_rows(self, marked: Collection[str] = ()) -> None:
        check_no_summary_rows(
            [column for name, column in self.columns.items() if name not in marked and column.is_readable]
        )

    def kind_of(self, name: str) -> str:
        column = self.columns[name]
        if name in self.sheet.categorical:
            return "category"
        if column.is_numeric:
            return "number"
        if column.is_date:
            return "date"
        column.check_not_spoiled_numbers()
        return "category"

    def useless_because(self, name: str) -> str | None:
        """Why a column that nobody asked for is no feature."""
        column = self.columns[name]
        unnamed = self.sheet.unnamed_first and name == self.sheet.names[0]
        if column.plain is not None:
            values = column.plain
            if np.isnan(values).all():
                return "empty"
            if name == "X" and len(self.columns) > 3 and np.array_equal(values, 1 + np.arange(len(values))):
                return "a row index"  # as R's read.csv names one
            whole = (unnamed or _INDEX_NAME.fullmatch(name)) and (values == values.round()).all()
            return "a row index" if whole and (unnamed or len(np.unique(values)) == len(values)) else None
        if column.is_date:
            return "dates"
        if column.is_numeric:
            return None
        counts = column.counts
        if counts.tolist() == [len(column.row_numbers)]:
            return "the same in every row"
        if counts.max() == 1 and len(counts) >= max(3, len(column.row_numbers) / 2):
            if not (unnamed or _INDEX_NAME.fullmatch(name)):
                column.check_not_spoiled_numbers()
            return "different in every row"
        return None

    def learn(self, name: str, kind: str, *, as_spelled: bool = False, is_label: bool = False) -> Any:
        self.schema.kinds[name] = kind
        if kind != "category":
            return self._values(name, self.columns[name])
        levels = self.columns[name].levels()
        if not as_spelled:
            levels = merge_spellings(levels, self.columns[name], is_label)
        self.schema.levels[name] = list(levels.categories)
        return levels

    def follow(self, names: list[str], purpose: str) -> dict[str, Any]:
        """The named columns of a further file, read as they were in the first."""
        if absent := [name for name in names if not self.sheet.matches(name)]:
            raise SelectionError(
                f"{self.sheet.label} lacks the column {listing(map(repr, absent))}, which {purpose}. "
                f"Its columns: {listing(map(repr, self.sheet.names), 20)}."
            )
        return {name: self._values(name, self.columns[self.sheet.find(name, "data")]) for name in names}

    def _values(self, name: str, column: Column) -> Any:
        kind = self.schema.kinds[name]
        if kind == "number":
            return column.numbers(self._style(column))
        if kind == "date":
            values, pattern = column.dates(self.spec.date_format, self.schema.date_formats.get(name))
            self.schema.date_formats.setdefault(name, pattern)
            return values
        return as_known(column.levels(), self.schema.levels[name])

    @cached_property
    def _proven_styles(self) -> set[str]:
        styles = [column.fitting_styles for column in self.columns.values() if column.is_readable]
        return {fitting[0] for fitting in styles if len(fitting) == 1}

    def _style(self, column: Column) -> str:
        """The column's decimal mark. 1,234 and 1.234 can be read both ways, so other columns decide."""
        if column.typed_number:
            return "point"
        if self.spec.decimal:
            return {".": "point", ",": "comma"}.get(self.spec.decimal, self.spec.decimal)
        if len(column.fitting_styles) < 2:
            style = column.fitting_styles[0] if column.fitting_styles else column.likeliest_style()
            self.schema.decimal = self.schema.decimal or style
            return style
        if not column.has_marks:
            return "point"
        saved_alike = self.schema.separator == self.sheet.facts.get("separator")
        proven = self._proven_styles or ({self.schema.decimal} - {None} if saved_alike else set())
        if len(proven) == 1:
            return str(next(iter(proven)))
        if not proven and column.plain is not None and self.sheet.facts.get("separator") != "semicolon":
            return "point"
        marked = np.array(["." in text or "," in text for text in column.distinct[1]])
        raise SelectionError(
            f"{column}: the mark in {column.quote(marked, 1)} could be for decimals or for thousands. "
            "Set data.decimal=point or data.decimal=comma."
        )


def _numbered_as_first(sheet: Sheet, width: int, target: int) -> Sheet:
    """Without a header, only its place says which column is which."""
    if len(sheet.names) == width:
        return sheet
    if len(sheet.names) != width - 1:
        raise SelectionError(
            f"{sheet.label} has {len(sheet.names)} columns and no header, and the training file had {width}. "
            "Give the same columns, or add a header (c0, c1, …) and set data.header=true."
        )
    notice(f"{sheet.label} has one column fewer than the training file, which is taken to be the target, c{target}.")
    return replace(sheet, names=[f"c{place}" for place in range(width) if place != target])
