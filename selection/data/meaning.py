"""Decide what a sheet's columns mean, and read further files the same way."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.data.column import Column
from selection.data.levels import as_known, merge_spellings
from selection.data.sheet import NAMES_SHOWN, Sheet, default_name
from selection.data.spec import DataSpec
from selection.data.summary_rows import check_no_summary_rows

Values: TypeAlias = np.ndarray | pd.Categorical | pd.Series  # a column of numbers, of levels or of dates

_STYLE_OF_MARK = {".": "point", ",": "comma"}


@dataclass
class Schema:
    """How the first file was read. A run stores it as JSON, for `predict`."""

    kinds: dict[str, str] = field(default_factory=dict)  # number, category, date or clock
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
            width, target_place = schema.headerless
            sheet = _named_as_first_file(sheet, width, target_place)
        self.sheet = sheet
        self.spec = spec
        self.schema = schema
        self.columns = {
            name: Column(name, cells, sheet.label, sheet.row_numbers, spec)
            for name, cells in zip(sheet.names, sheet.columns, strict=True)
        }

    def check_rows(self, categorical: Collection[str]) -> None:
        """Refuse rows of totals. In a column that the user calls `categorical`, "Total" is a level like any other."""
        columns = [column for name, column in self.columns.items() if name not in categorical and column.is_readable]
        check_no_summary_rows(columns)

    def guess_kind(self, name: str) -> str:
        column = self.columns[name]
        if name in self.sheet.categorical:
            return "category"
        if column.is_numeric:
            return "number"
        if column.is_date:
            return "date"
        column.check_not_spoiled_numbers()
        return "category"

    def learn(self, name: str, kind: str, *, as_spelled: bool = False, is_label: bool = False) -> Values:
        """A column of the first file. The schema notes how it was read."""
        column = self.columns[name]
        self.schema.kinds[name] = kind
        if kind != "category":
            return self._values(name, column)
        levels = column.levels()
        if not as_spelled:
            levels = merge_spellings(levels, column, is_label)
        self.schema.levels[name] = list(levels.categories)
        return levels

    def follow(self, names: list[str], purpose: str) -> dict[str, Values]:
        """The named columns of a further file, read as they were in the first."""
        absent = [name for name in names if not self.sheet.matches(name)]
        if absent:
            raise SelectionError(
                f"{self.sheet.label} lacks the column {listing(map(repr, absent))}, which {purpose}. "
                f"Its columns: {listing(map(repr, self.sheet.names), NAMES_SHOWN)}."
            )
        values = {}
        for name in names:
            column = self.columns[self.sheet.find(name, "data")]
            values[name] = self._values(name, column)
        return values

    def _values(self, name: str, column: Column) -> Values:
        kind = self.schema.kinds[name]
        if kind == "number":
            return column.numbers(self._number_style(column))
        if kind == "clock":
            return column.hours_of_day()
        if kind == "date":
            values, pattern = column.dates(self.spec.date_format, self.schema.date_formats.get(name))
            self.schema.date_formats.setdefault(name, pattern)
            return values
        return as_known(column.levels(), self.schema.levels[name])

    def _number_style(self, column: Column) -> str:
        """Whether the column's decimal mark is a point or a comma."""
        if column.typed_number:
            return "point"
        if self.spec.decimal:
            return _STYLE_OF_MARK.get(self.spec.decimal, self.spec.decimal)
        if len(column.fitting_styles) > 1:
            return self._style_from_context(column)
        style = column.fitting_styles[0] if column.fitting_styles else column.likeliest_style()
        if not self.schema.decimal:
            self.schema.decimal = style
        return style

    def _style_from_context(self, column: Column) -> str:
        """1,234 and 1.234 can be read both ways, so other columns decide, or else the first file."""
        if not column.has_point_or_comma:
            return "point"  # either style gives the same numbers
        if len(self._proven_styles) == 1:
            return self._proven_styles[0]
        if not self._proven_styles:
            separator = self.sheet.facts.get("separator")
            if self.schema.decimal and separator == self.schema.separator:
                return self.schema.decimal
            # Semicolons are how spreadsheets save where the decimal mark is a comma.
            if column.plain_numbers is not None and separator != "semicolon":
                return "point"
        has_mark = np.array(["." in text or "," in text for text in column.distinct.texts])
        raise SelectionError(
            f"{column}: the mark in {column.quote(has_mark, 1)} could be for decimals or for thousands. "
            "Set data.decimal=point or data.decimal=comma."
        )

    @cached_property
    def _proven_styles(self) -> list[str]:
        """The styles of the columns that can be read in one way only."""
        fitting = [column.fitting_styles for column in self.columns.values() if column.is_readable]
        return sorted({styles[0] for styles in fitting if len(styles) == 1})


def _named_as_first_file(sheet: Sheet, width: int, target_place: int) -> Sheet:
    """Without a header, only its place says which column is which."""
    if len(sheet.names) == width:
        return sheet
    if len(sheet.names) != width - 1:
        raise SelectionError(
            f"{sheet.label} has {len(sheet.names)} columns and no header, and the training file had {width}. "
            "Give the same columns, or add a header (c0, c1, …) and set data.header=true."
        )
    notice(
        f"{sheet.label} has one column fewer than the training file, "
        f"which is taken to be the target, {default_name(target_place)}."
    )
    return replace(sheet, names=[default_name(place) for place in range(width) if place != target_place])
