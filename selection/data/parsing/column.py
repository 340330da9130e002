"""`Column`, which offers a column's cells as text, numbers, dates or levels. `Reader` chooses among these."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError, notice
from selection.core.table import level_name
from selection.data.parsing import dates, numerals, times, units
from selection.data.parsing.bad_columns import BadColumn
from selection.data.parsing.cells import MissingMarkers, is_readable
from selection.data.parsing.plain import PlainNumbers, read_plain
from selection.data.sheet import Cells, Sheet, tidy
from selection.data.spec import DataSpec

_WHOLE_WITH_ZEROS = re.compile(r"^(-?\d+)\.0+$")
QUOTED_CHARACTERS = 40
_DATE_SAMPLE_TEXTS = 2
_SAMPLE_TEXTS = 200  # if none of the first is an amount or a time, the column holds none that matter
_DURATION_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


@dataclass(frozen=True)
class DistinctTexts:
    """A column's distinct texts. Parsing each once is far quicker than parsing every cell."""

    texts: list[str]
    codes: np.ndarray  # each row's position in `texts`, or -1 if its cell is missing

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of rows that hold each text."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    def by_row(self, by_text: np.ndarray, missing: float) -> np.ndarray:
        """Expand one value for each text into one for each row, with `missing` for the missing cells."""
        return np.append(by_text, missing)[self.codes]  # -1 picks what was appended


@dataclass(eq=False)
class Column:
    """One column of a sheet. A "typed" number or date is one that the file stores as such, and not as text."""

    name: str
    cells: Cells
    sheet: Sheet
    spec: DataSpec
    markers: MissingMarkers
    plain: PlainNumbers | None  # set if every cell is missing or a number without thousands marks

    def __str__(self) -> str:
        return f"{self.sheet.label}, column {self.name!r}"

    @property
    def row_numbers(self) -> np.ndarray:
        return self.sheet.row_numbers

    @property
    def is_typed_number(self) -> bool:
        return self.plain is not None and not self.plain.styles

    @property
    def is_typed_date(self) -> bool:
        kind = self.cells.type
        return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind)) or self.name in self.sheet.declared.periods

    @property
    def duration_unit(self) -> str | None:
        """The unit that the numbers count, if they are stored as durations."""
        return _DURATION_UNITS[self.cells.type.unit] if pa.types.is_duration(self.cells.type) else None

    def ticks_per(self, unit: str | None) -> float:
        """Return how many of this column's duration units make one `unit`; 1 unless both are units of time."""
        if self.duration_unit is None or unit not in times.NANOSECONDS:
            return 1
        return times.NANOSECONDS[unit] / times.NANOSECONDS[self.duration_unit]

    # As text

    @cached_property
    def is_readable(self) -> bool:
        return self.plain is not None or is_readable(self.cells)

    @cached_property
    def distinct(self) -> DistinctTexts:
        encoded = pc.dictionary_encode(self._text)
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        raw = DistinctTexts(encoded.dictionary.to_pylist(), np.asarray(encoded.indices.fill_null(-1)))
        # Texts that differed only in their spacing become one.
        codes, texts = pd.factorize(np.array([tidy(text) for text in raw.texts], object))
        return DistinctTexts(list(texts), raw.by_row(codes, missing=-1))

    def as_written(self) -> np.ndarray:
        """Return each cell's text, even where it reads as missing: NA may be someone's id."""
        if not self.is_readable:
            raise SelectionError(f"{self} holds {self.cells.type}, not numbers or text. Leave it out.")
        if pa.types.is_floating(self.cells.type):  # Arrow would write a long whole number with an exponent
            return np.array([None if pd.isna(cell) else level_name(cell) for cell in self.cells.to_pylist()], object)
        cells = self.cells
        if self.sheet.is_padded and cells.type == pa.string():
            cells = pc.utf8_trim_whitespace(cells)
        return np.array([None if cell is None else str(cell) for cell in cells.to_pylist()], object)

    def quote(self, chosen: np.ndarray, most: int = 5) -> str:
        """Quote for a message some of the distinct texts that the mask `chosen` picks, each with its first row."""
        codes = np.flatnonzero(chosen)
        quoted = ", ".join(self._quote_one(code) for code in codes[:most])
        if len(codes) > most:
            return f"{quoted} and {len(codes) - most} more"
        return quoted

    def _quote_one(self, code: int) -> str:
        text = self.distinct.texts[code][:QUOTED_CHARACTERS]
        first_row = self.row_numbers[np.argmax(self.distinct.codes == code)]
        return f"{text!r} (row {first_row})"

    def check_readable(self) -> None:
        if not self.is_readable:
            held = "lists or records" if pa.types.is_nested(self.cells.type) else self.cells.type
            cause = f"{self} holds {held}, not numbers or text."
            raise BadColumn(cause, "Name it in data.drop.", {"drop": [self.name]})

    @property
    def _text(self) -> Cells:
        """The cells as trimmed text, with null for a missing value."""
        self.check_readable()
        return self.markers.in_text(self.cells)

    # As numbers. A style is "point" or "comma": the decimal mark, with the other one for thousands.

    @property
    def is_numeric(self) -> bool:
        return self.plain is not None or bool(self.fitting_styles)

    @property
    def plain_numbers(self) -> np.ndarray | None:
        """The cells as numbers, if all are missing or written as a program writes numbers, with a point."""
        return self.plain.values if self.plain and self.plain.style == "point" else None

    @property
    def fitting_styles(self) -> Sequence[str]:
        """The styles in which every cell's text is a number."""
        if self.plain:
            return self.plain.styles
        if self.is_typed_date or not all(map(numerals.may_be_number, self.distinct.texts)):
            return []
        return [style for style, values in self._numbers_by_style.items() if not np.isnan(values).any()]

    def likeliest_style(self) -> str:
        """Return the style in which the most cells are numbers."""
        return max(self._numbers_by_style, key=lambda style: self.distinct.counts[~self.non_numbers(style)].sum())

    @property
    def has_point_or_comma(self) -> bool:
        if self.plain:
            return self.plain.has_mark
        return any("." in text or "," in text for text in self.distinct.texts)

    def unchecked_numbers(self, style: str) -> np.ndarray:
        """Return the cells as numbers, with NaN for any that is not one."""
        return self.distinct.by_row(self._numbers_by_style[style], missing=np.nan)

    @cached_property
    def without_unit(self) -> tuple["Column", str | None]:
        """The column of bare numbers and their unit, such as $ or kg; else this column and None."""
        if self.plain or self.is_typed_date or not units.may_be_amounts(self.distinct.texts, _SAMPLE_TEXTS):
            return self, None
        if self.holds_times or not (amounts := units.find_amounts(self.distinct.texts)):
            return self, None
        codes = self.distinct.codes
        cells = pa.array(amounts.texts, pa.string()).take(pa.array(codes, mask=codes < 0))
        return replace(self, cells=cells, plain=read_plain([cells], self.markers)[0]), amounts.unit

    @cached_property
    def wrappings(self) -> list[str | None]:
        """For each distinct text, what stands around its number; None if it is no amount."""
        texts = self.distinct.texts
        if all(units.wrapping(text) is None for text in texts[:_SAMPLE_TEXTS]):
            return [None] * len(texts)
        return list(map(units.wrapping, texts))

    @cached_property
    def holds_times(self) -> bool:
        """Whether most texts are times of day or lengths of time."""
        return not self.plain and times.are_times(self.distinct.texts[:_SAMPLE_TEXTS])

    @cached_property
    def hours(self) -> np.ndarray:
        """Each distinct text in hours, or NaN if it is no time."""
        return times.in_hours(self.distinct.texts)

    @cached_property
    def _numbers_by_style(self) -> dict[str, np.ndarray]:
        numbers = numerals.parse_in_each_style(self.distinct.texts)
        if self.sheet.has_typed_numbers and self.spec.decimal_style == "comma":
            numbers["comma"] = np.where(np.isnan(numbers["comma"]), numbers["point"], numbers["comma"])
        return numbers

    @cached_property
    def is_number(self) -> np.ndarray:
        """For each distinct text, whether it is a number, with a decimal point or comma: whichever reads more."""
        return ~self.non_numbers(self.likeliest_style())

    def non_numbers(self, style: str) -> np.ndarray:
        """Return, for each distinct text, whether it is not a number in this style."""
        return np.isnan(self._numbers_by_style[style])

    # As dates

    @property
    def is_date(self) -> bool:
        return self.is_typed_date or (not self.is_numeric and bool(self._dates_by_format))

    def dates(self, given: str | None, known: str | None = None) -> tuple[pd.Series, str]:
        """Return the cells as UTC times, and their format: the `given` one, else the `known` or only one that fits."""
        if period := self.sheet.declared.periods.get(self.name):
            return dates.since_1960(self.unchecked_numbers("point"), period), dates.ISO
        if self.is_typed_date:
            return pd.to_datetime(self.cells.to_pandas(), utc=True), dates.ISO
        texts = self.distinct.texts
        readings = {given: dates.parse(texts, given)} if given else self._dates_by_format
        if known and not given:
            readings = dates.most_like(known, readings)
        if given and known and readings[given].isna().all() and dates.ISO in self._dates_by_format:
            readings = {dates.ISO: self._dates_by_format[dates.ISO]}  # programs send these, whatever people typed

        if readings:
            pattern, parsed = next(iter(readings.items()))
        else:
            pattern, parsed = "", pd.Series([pd.NaT] * len(texts))
        self._check_all_dates(parsed, was_guessed=bool(readings) and not given)
        self._check_readings_agree(readings, pattern)
        if known and not given and dates.swaps_day_and_month(known, pattern):
            notice(f"{self} is read as {pattern}, since some of its dates cannot be {known}, as they were in training.")
        return parsed.reindex(self.distinct.codes).reset_index(drop=True), pattern

    @cached_property
    def _dates_by_format(self) -> dict[str, pd.Series]:
        """The distinct texts under each format that fits the most of them."""
        texts = self.distinct.texts
        patterns = [pattern for text in texts[:_DATE_SAMPLE_TEXTS] for pattern in dates.fitting_formats(text)]
        return dates.plausible_readings(texts, dict.fromkeys(patterns))

    def _check_all_dates(self, parsed: pd.Series, was_guessed: bool) -> None:
        failed = parsed.isna().to_numpy()
        if failed.any():
            expected = "dates like the rest" if was_guessed else "dates"
            raise SelectionError(
                f"{self} holds {self.quote(failed)}, which cannot be read as {expected}. Correct the cells, or set "
                "data.date_format (such as \"data.date_format='%d/%m/%Y'\") or data.na_values."
            )

    def _check_readings_agree(self, readings: dict[str, pd.Series], pattern: str) -> None:
        """Refuse dates that two formats read differently, like 01/02/2020."""
        for other, rival in readings.items():
            if not rival.equals(readings[pattern]):
                differing = (rival != readings[pattern]).to_numpy()
                raise SelectionError(
                    f"{self}: day and month cannot be told apart in {self.quote(differing, 1)}. "
                    f"Set \"data.date_format='{pattern}'\" or \"data.date_format='{other}'\"."
                )

    def hours_of_day(self) -> np.ndarray:
        hours = np.array([times.hour_of_day(text) for text in self.distinct.texts])
        if np.isnan(hours).any():
            raise SelectionError(
                f"{self} holds {self.quote(np.isnan(hours))}, which cannot be read as a time of day. "
                "After its first column, data.time takes numbers, or times like 18:30."
            )
        return self.distinct.by_row(hours, missing=np.nan)

    # As levels

    def levels(self) -> pd.Categorical:
        """Return the cells as categories, spelled as written: 01 and 1, or 1.1 and 1.10, may differ. But 1.0 is 1."""
        names = np.array([_WHOLE_WITH_ZEROS.sub(r"\1", text) for text in self.distinct.texts], object)
        is_missing = names == "nan"
        if len(self.markers.numbers):
            is_missing |= np.isin(numerals.parse_in_each_style(list(names))["point"], self.markers.numbers)
        if labels := self.value_labels:
            names = np.array([labels.get(name, name) for name in names], object)
            is_missing |= np.isin(names, self.spec.na_values or [])
        names[is_missing] = None
        codes, levels = pd.factorize(names)
        return pd.Categorical.from_codes(self.distinct.by_row(codes, missing=-1), pd.Index(levels, dtype=object))

    @property
    def value_labels(self) -> Mapping[str, str]:
        return self.sheet.declared.value_labels.get(self.name, {})


def columns_of(sheet: Sheet, spec: DataSpec) -> list[Column]:
    markers = MissingMarkers.of(spec)
    described = zip(sheet.names, sheet.columns, read_plain(sheet.columns, markers), strict=True)
    periods = sheet.declared.periods
    return [
        Column(name, cells, sheet, spec, markers, None if name in periods else plain)
        for name, cells, plain in described
    ]
