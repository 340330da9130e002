"""Decide what a sheet's columns mean, and read further files the same way."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selection import limits
from selection.data.column import Column
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec
from selection.errors import SelectionError, listing, notice

_INDEX_NAME = re.compile(r"(?i:unnamed: \d+|index|id|row|rownames|row\.names|level_0|__index_level_\d+__|\.\.\.1)")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)


@dataclass
class Schema:
    """How the first file was read. A run stores it as JSON, for `predict`."""

    kinds: dict[str, str] = field(default_factory=dict)  # number, category or date
    levels: dict[str, list[str]] = field(default_factory=dict)
    date_formats: dict[str, str] = field(default_factory=dict)
    decimal: str | None = None
    sparse_indices: list[int] | None = None  # of a LIBSVM file's features


def spelling_key(level: str) -> str:
    """What is left of a label without its case, spacing, width and final period."""
    return "".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")


class Reader:
    """Reads columns of one sheet. The first file fills `schema`; later ones follow it."""

    def __init__(self, sheet: Sheet, spec: DataSpec, schema: Schema) -> None:
        self.sheet, self.spec, self.schema = sheet, spec, schema
        self.columns = {
            name: Column(name, cells, sheet.label, sheet.row_numbers, spec.na_values or [])
            for name, cells in zip(sheet.names, sheet.columns, strict=True)
        }

    def kind_of(self, name: str) -> str:
        column = self.columns[name]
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
            levels = _merge_spellings(levels, self.columns[name], is_label)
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

    def check_no_totals_row(self) -> None:
        if len(self.sheet.row_numbers) < 5:
            return
        sums, labelled = [], False
        for column in self.columns.values():
            if column.is_numeric:
                values = column.plain
                if values is None:
                    values = np.append(column.styles[column.fitting_styles[0]], np.nan)[column.distinct[0]]
                if np.isfinite(values[-1]) and np.count_nonzero(np.nan_to_num(values[:-1][-1000:])) > 3:
                    total = values[:-1].sum(where=~np.isnan(values[:-1]))
                    sums.append(values[-1] != 0 and np.isclose(values[-1], total, 1e-4, 0))
            elif not column.typed_date and (last := column.distinct[0][-1]) >= 0 and column.counts[last] == 1:
                labelled |= bool(_TOTAL.fullmatch(column.distinct[1][last]))
        if labelled or (len(sums) > 1 and 2 * sum(sums) > len(sums)):
            row = self.sheet.row_numbers[-1]
            raise SelectionError(
                f"{self.sheet.label}, row {row} looks like a row of totals. "
                f"Delete it, or leave it out with 'data.skip_rows=[{row}]'."
            )

    def _values(self, name: str, column: Column) -> Any:
        kind = self.schema.kinds[name]
        if kind == "number":
            return column.numbers(self._style(column))
        if kind == "date":
            values, pattern = column.dates(self.spec.date_format, self.schema.date_formats.get(name))
            self.schema.date_formats.setdefault(name, pattern)
            return values
        return _as_known(column.levels(), self.schema.levels[name])

    @cached_property
    def _proven_styles(self) -> set[str]:
        styles = [column.fitting_styles for column in self.columns.values() if _readable(column)]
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
        proven = self._proven_styles or {self.schema.decimal} - {None}
        if len(proven) == 1:
            return str(next(iter(proven)))
        if not proven and column.plain is not None and self.sheet.facts.get("separator") != "semicolon":
            return "point"
        marked = np.array(["." in text or "," in text for text in column.distinct[1]])
        raise SelectionError(
            f"{column}: the mark in {column.quote(marked, 1)} could be for decimals or for thousands. "
            "Set data.decimal=point or data.decimal=comma."
        )


def _readable(column: Column) -> bool:
    try:
        return column.is_numeric
    except SelectionError:
        return False


def _merge_spellings(levels: pd.Categorical, column: Column, is_label: bool) -> pd.Categorical:
    """A rare other spelling of a label is a slip. Two common ones may be meant, like Aa and aa."""
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(levels.categories))
    usual: dict[str, int] = {}
    merged, apart = {}, []
    for code in np.argsort(-counts, kind="stable"):
        main = usual.setdefault(spelling_key(levels.categories[code]), code)
        if main != code:
            pair = levels.categories[code], levels.categories[main]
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
        slips = listing((f"{rare!r} as {main!r}" for rare, main in merged.items()), 3)
        notice(f"{column}: read {slips} (data.categorical keeps a column's spellings apart).")
    if len(counts) - len(merged) > limits.LEVELS and not is_label:
        notice(
            f"{column} has {len(counts) - len(merged):,} levels; in each fold the {limits.LEVELS} most frequent "
            "get an indicator, and the rest count as one. data.drop leaves a column out."
        )
    return _renamed(levels, merged)


def _as_known(levels: pd.Categorical, known: list[str]) -> pd.Categorical:
    by_key: dict[str, list[str]] = {}
    for level in known:
        by_key.setdefault(spelling_key(level), []).append(level)
    matches = {level: by_key.get(spelling_key(level), []) for level in levels.categories}
    return _renamed(levels, {level: found[0] for level, found in matches.items() if len(found) == 1})


def _renamed(levels: pd.Categorical, renames: dict[str, str]) -> pd.Categorical:
    codes, names = pd.factorize(np.array([renames.get(level, level) for level in levels.categories], object))
    return pd.Categorical.from_codes(np.append(codes, -1)[levels.codes], pd.Index(names, dtype=object))
