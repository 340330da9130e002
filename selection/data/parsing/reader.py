"""Parse a sheet's columns as numbers, categories, dates or times.

The first file is the training file, and `Reader.learn` records in a `Schema` how it was read. `Reader.follow` reads
further files (validation, test or new rows) the same way. A style names the decimal mark: "point" or "comma".
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from selection.base.errors import SelectionError, listing, notice
from selection.data.parsing.bad_columns import BadColumn, read_all
from selection.data.parsing.categories import (
    is_declared_categorical,
    merge_spellings,
    with_flags_as_numbers,
    with_known_spellings,
)
from selection.data.parsing.column import Column, columns_of
from selection.data.parsing.description_rows import check_no_description_rows
from selection.data.parsing.mixed_columns import checked_hours, checked_numbers, is_meant_as_numbers, mixed_column_error
from selection.data.parsing.summary_rows import check_no_summary_rows
from selection.data.parsing.times import HOURS
from selection.data.parsing.units import PERCENT_SIGNS, is_money, unit_key
from selection.data.sheet import NO_HEADER_ADVICE, Sheet, default_name, list_names
from selection.data.spec import DataSpec

Values: TypeAlias = np.ndarray | pd.Categorical | pd.Series  # a column of numbers, of levels or of dates


@dataclass
class Schema:
    """How the first file was read. A run stores it as JSON, for `predict`."""

    kinds: dict[str, str] = field(default_factory=dict)  # number, category, date, hours, or clock (in data.time)
    levels: dict[str, list[str]] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # such as $ or kg
    decimal: str | None = None
    separator: str | None = None
    headerless: list[int] | None = None  # the number of columns, and the target's index among them
    sparse_indices: list[int] | None = None  # of a LIBSVM file's features


@dataclass(frozen=True)
class Precedent:
    """How a stored run read its data. Its replay does the same, even where today's guesses differ."""

    features: list[str]
    left_out: dict[str, str]
    kinds: dict[str, str]
    guessed: dict[str, str]
    old_rules: bool = False  # see `compat.replays.reads_by_old_rules`


def uses_old_rules(precedent: Precedent | None) -> bool:
    return precedent is not None and precedent.old_rules


class Reader:
    """The parser of one sheet's columns. The first file's reader fills `schema`, and later ones follow it."""

    def __init__(self, sheet: Sheet, spec: DataSpec, schema: Schema, precedent: Precedent | None = None) -> None:
        if schema.headerless and spec.header is False:
            width, target_index = schema.headerless
            sheet = _named_as_first_file(sheet, width, target_index)
        self.sheet = sheet
        self.spec = spec
        self.schema = schema
        self.precedent = precedent
        self._all_columns = columns_of(sheet, spec)
        self.columns = {column.name: column for column in self._all_columns}

    def check_rows(self, categorical: Collection[str]) -> None:
        """Refuse rows that are no data. In a column that the user calls `categorical`, any text is a level."""
        if self.precedent:  # its run has used these very rows
            return
        passed_over = {*categorical, *self.sheet.beside}
        columns = [each for each in self._all_columns if each.name not in passed_over and each.is_readable]
        check_no_summary_rows(columns)
        if not self.schema.kinds:  # in a further file, a level may be rare and still known
            check_no_description_rows(columns)

    def check_named_once(self, name: str) -> None:
        """Refuse a name that several columns share. Names of unused columns are not checked, and may repeat."""
        if name in self.sheet.repeated_names:
            fix = NO_HEADER_ADVICE if self.sheet.header_is_suspect else "Give each its own name, or use data.drop."
            remedies = {} if self.sheet.header_is_suspect else {"drop": [name]}
            raise BadColumn(f"{self.sheet.label} has more than one column named {name!r}.", fix, remedies)

    def guess_kind(self, name: str) -> str:
        """Return a column's kind, going by its cells. Numbers with slips, or in several units, are an error."""
        column = self.columns[name]
        if is_declared_categorical(column):
            return "category"
        if column.is_numeric:
            return "number"
        if column.is_date:
            return "date"
        if not is_meant_as_numbers(column):
            return "category"
        if column.holds_times:
            return HOURS
        if column.without_unit[1]:
            return "number"
        raise mixed_column_error(column)

    def learn(self, name: str, kind: str, *, as_spelled: bool = False, is_label: bool = False) -> Values:
        """Parse a column of the first file as `kind`, and record that in the schema.

        `as_spelled` keeps similar spellings of a level apart. `is_label` marks the target or the group column.
        """
        column = self.columns[name]
        self.schema.kinds[name] = kind
        if kind == "number" and (unit := column.without_unit[1] or column.duration_unit):
            self.schema.units[name] = unit
        if kind == HOURS:
            self.schema.units[name] = HOURS
        if kind != "category":
            return self._values(name, kind, column)
        levels = column.levels()
        if not as_spelled:
            levels = merge_spellings(levels, column, is_label)
        self.schema.levels[name] = list(levels.categories)
        return levels

    def follow(self, names: list[str], purpose: str) -> dict[str, Values]:
        """Parse the named columns of a further file as in the first. `purpose` says in an error why they are needed."""
        absent = [name for name in names if not self.sheet.matches(name)]
        if absent:
            raise SelectionError(
                f"{self.sheet.label} lacks the column {listing(map(repr, absent))}, which {purpose}. "
                f"Its columns: {list_names(self.sheet.names)}."
            )
        return read_all(names, self._follow_one, self.spec)

    def _follow_one(self, name: str) -> Values:
        name_in_file = self.sheet.find(name, "data")
        self.check_named_once(name_in_file)
        column = self.columns[name_in_file]
        kind = self.schema.kinds[name]
        if kind == HOURS and column.is_numeric:  # hours already, or stored durations
            kind = "number"
        if kind == "number" and column.is_readable:
            column = with_flags_as_numbers(column)
            _check_has_numbers(column)
        values = self._values(name, kind, column)
        if kind == HOURS:
            return values
        if isinstance(values, np.ndarray):
            unit = self.schema.units.get(name)
            _check_unit(column, values, unit)
            return values / column.ticks_per(unit)
        return values

    def _values(self, name: str, kind: str, column: Column) -> Values:
        if kind == "number":
            bare, unit = column.without_unit
            return checked_numbers(bare, self._number_style(bare, unit))
        if kind == HOURS:
            return checked_hours(column)
        if kind == "clock":
            return column.hours_of_day()
        if kind == "date":
            values, pattern = column.dates(self.spec.date_format, self.schema.date_formats.get(name))
            self.schema.date_formats.setdefault(name, pattern)
            return values
        flags_are_numbers = not uses_old_rules(self.precedent)
        return with_known_spellings(column.levels(), self.schema.levels[name], flags_are_numbers)

    def _number_style(self, column: Column, unit: str | None) -> str:
        """Return the style of the column's numbers."""
        if column.is_typed_number:
            return "point"
        if self.spec.decimal_style:
            return self.spec.decimal_style
        if len(column.fitting_styles) > 1:
            return self._style_from_context(column, unit)
        style = column.fitting_styles[0] if column.fitting_styles else column.likeliest_style()
        if not self.schema.decimal:
            self.schema.decimal = style
        return style

    def _style_from_context(self, column: Column, unit: str | None) -> str:
        """Return the style of a column that fits both, like 1,234 or 1.234, or raise an error if nothing settles it."""
        if not column.has_point_or_comma:
            return "point"  # either style gives the same numbers
        style = self._style_of_the_rest(column, is_amount=bool(unit))
        # Money seldom has three decimals, and often keeps its own country's marks in a foreign file.
        if style and not (is_money(unit or "") and column.plain and column.plain.style == style):
            return style
        has_mark = np.array(["." in text or "," in text for text in column.distinct.texts])
        raise SelectionError(
            f"{column}: the mark in {column.quote(has_mark, 1)} could be for decimals or for thousands. "
            "Set data.decimal=point or data.decimal=comma."
        )

    def _style_of_the_rest(self, column: Column, is_amount: bool) -> str | None:
        """Return the style that the other columns prove, or else the first file or the separator suggests, if any."""
        proven = self._proven_styles
        if is_amount and not proven:
            proven = _styles_proven_by(each.without_unit[0] for each in self._all_columns if each.is_readable)
        if proven:
            return proven[0] if len(proven) == 1 else None
        separator = self.sheet.facts.get("separator")
        if self.schema.decimal and separator == self.schema.separator:
            return self.schema.decimal
        # Semicolons are how spreadsheets save where the decimal mark is a comma.
        if column.plain_numbers is not None and separator != "semicolon":
            return "point"
        return None

    @cached_property
    def _proven_styles(self) -> list[str]:
        proven = _styles_proven_by(column for column in self._all_columns if column.is_readable)
        return proven or (["point"] if self.sheet.shows_decimal_point else [])


def _styles_proven_by(columns: Iterable[Column]) -> list[str]:
    """Return the styles of those columns that can be read in one way only."""
    fitting = [column.fitting_styles for column in columns]
    return sorted({styles[0] for styles in fitting if len(styles) == 1})


def _check_has_numbers(column: Column) -> None:
    """Refuse a further file's column of text, where the first file had numbers. No key can mend that."""
    bare = column.without_unit[0]
    if bare.is_numeric or len(bare.distinct.texts) < 2:  # one text may be a mark of missing values
        return
    if not np.isfinite(bare.unchecked_numbers(bare.likeliest_style())).any():
        texts = listing(map(repr, bare.distinct.texts), 3)
        raise SelectionError(f"{column} holds text ({texts}), but in training it held numbers. Code it as it was then.")


def _check_unit(column: Column, values: np.ndarray, known: str | None) -> None:
    """Refuse a further file's numbers if their unit is not the `known` one, or they may be fractions for percent."""
    unit = column.without_unit[1]
    if unit and unit_key(unit) != unit_key(known or ""):
        before = f"was in {known}" if known else "had no unit"
        raise SelectionError(f"{column} is in {unit}, but in training it {before}. Write it as it was then.")
    if known in PERCENT_SIGNS and not unit and 0 < np.abs(np.nan_to_num(values)).max() <= 1:
        raise SelectionError(
            f"{column} could hold fractions, but in training it was in {known}. Write each value as text, with {known}."
        )


def _named_as_first_file(sheet: Sheet, width: int, target_index: int) -> Sheet:
    """Name a headerless file's columns by their positions in the first file. The target may be absent."""
    if len(sheet.names) == width:
        return sheet
    if len(sheet.names) != width - 1:
        raise SelectionError(
            f"{sheet.label} has {len(sheet.names)} columns and no header, and the training file had {width}. "
            "Give the same columns, or add a header (c0, c1, …) and set data.header=true."
        )
    notice(
        f"{sheet.label} has one column fewer than the training file, "
        f"which is taken to be the target, {default_name(target_index)}."
    )
    return replace(sheet, names=[default_name(index) for index in range(width) if index != target_index])
