"""What one column's cells could be: numbers, dates or levels."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError, listing
from selection.core.table import level_name
from selection.data import dates, numerals
from selection.data.sheet import MISSING, Cells, tidy
from selection.data.spec import DataSpec

_PLACEHOLDERS = {".", "-", "--", "–", "—"}  # often typed for a missing number
_WHOLE_WITH_ZEROS = re.compile(r"^(-?\d+)\.0+$")
_QUOTED_CHARACTERS = 40
_FEW_NUMBERS = 5  # so few distinct numbers may be levels, like 1 to 5 beside "unsure"
_MOST_PADDED_CODES = 20

# A test that fails on the first cells need not look at the rest.
_TRIAL_CELLS = 100
_CODE_SAMPLE_CELLS = 1000
_AMOUNT_SAMPLE_TEXTS = 200
_DATE_SAMPLE_TEXTS = 2


@dataclass(frozen=True)
class Distinct:
    """A column's distinct texts. Parsing each once is far quicker than parsing every cell."""

    texts: list[str]
    codes: np.ndarray  # each row's position in `texts`, or -1 if its cell is missing

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows that hold each text."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.texts))

    def by_row(self, by_text: np.ndarray, missing: float) -> np.ndarray:
        """One value for each text → one for each row."""
        return np.append(by_text, missing)[self.codes]  # -1 picks what was appended


class Column:
    def __init__(self, name: str, cells: Cells, label: str, row_numbers: np.ndarray, spec: DataSpec) -> None:
        self.name = name
        self.label = label
        self.row_numbers = row_numbers
        self.cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells

        kind = self.cells.type
        self.typed_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        self.typed_date = pa.types.is_timestamp(kind) or pa.types.is_date(kind)

        na_values = spec.na_values or []
        defaults = MISSING if spec.default_na else ("",)
        self._missing_texts = [*defaults, *(text.strip() for text in na_values)]
        self._missing_numbers = pd.to_numeric(na_values, errors="coerce") if na_values else np.empty(0)

    def __str__(self) -> str:
        return f"{self.label}, column {self.name!r}"

    # As text

    @property
    def is_readable(self) -> bool:
        return not (pa.types.is_nested(self.cells.type) or pa.types.is_binary(self.cells.type))

    @cached_property
    def distinct(self) -> Distinct:
        encoded = pc.dictionary_encode(self._as_text(self.cells))
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        raw = Distinct(encoded.dictionary.to_pylist(), np.asarray(encoded.indices.fill_null(-1)))
        # Texts that differed only in their spacing become one.
        codes, texts = pd.factorize(np.array([tidy(text) for text in raw.texts], object))
        return Distinct(list(texts), raw.by_row(codes, missing=-1))

    def as_written(self) -> np.ndarray:
        """Each cell's text, even where it reads as missing: NA may be someone's id."""
        if not self.is_readable:
            raise SelectionError(f"{self} holds {self.cells.type}, not numbers or text. Leave it out.")
        if pa.types.is_floating(self.cells.type):  # Arrow would write a long whole number with an exponent
            return np.array([None if pd.isna(cell) else level_name(cell) for cell in self.cells.to_pylist()], object)
        return np.array([None if cell is None else str(cell) for cell in self.cells.to_pylist()], object)

    def quote(self, chosen: np.ndarray, most: int = 5) -> str:
        """Some of the distinct texts that the mask `chosen` picks, each with its first row."""
        codes = np.flatnonzero(chosen)
        quoted = ", ".join(self._quote_one(code) for code in codes[:most])
        if len(codes) > most:
            return f"{quoted} and {len(codes) - most} more"
        return quoted

    def _quote_one(self, code: int) -> str:
        text = self.distinct.texts[code][:_QUOTED_CHARACTERS]
        first_row = self.row_numbers[np.argmax(self.distinct.codes == code)]
        return f"{text!r} (row {first_row})"

    def _as_text(self, cells: Cells) -> Cells:
        """Trimmed text, with null for a missing value."""
        if pa.types.is_boolean(cells.type):
            cells = pc.if_else(cells, "True", "False")
        try:
            cells = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise SelectionError(f"{self} holds {cells.type}, not numbers or text. Name it in data.drop.") from None
        missing = pc.is_in(cells, pa.array(self._missing_texts))
        if pc.any(missing).as_py():
            return pc.if_else(missing, None, cells)
        return cells

    # As numbers. A style is "point" or "comma": the decimal mark, with the other one for thousands.

    @property
    def is_numeric(self) -> bool:
        return self.plain_numbers is not None or bool(self.fitting_styles)

    @cached_property
    def plain_numbers(self) -> np.ndarray | None:
        """The cells as numbers, if all are missing or written as a program writes numbers."""
        if self.typed_date:
            return None
        cells = self.cells
        try:
            if not self.typed_number:
                pc.cast(self._as_text(cells[:_TRIAL_CELLS]), pa.float64())  # a failing cast is slow on many cells
                cells = self._as_text(cells)
            values = np.asarray(pc.cast(cells, pa.float64(), safe=False))
        except pa.ArrowInvalid:
            return None
        return self._without_missing_numbers(values)

    @cached_property
    def fitting_styles(self) -> list[str]:
        """The styles in which every cell is a number."""
        if self.typed_number or self.typed_date:
            return []
        if self.plain_numbers is None:
            return [style for style, values in self._numbers_by_style.items() if not np.isnan(values).any()]
        for cells in (self.cells[:_TRIAL_CELLS], self.cells):
            if not numerals.all_fit(self._as_text(cells), "comma"):
                return ["point"]
        return ["point", "comma"]

    def likeliest_style(self) -> str:
        """The style in which the most cells are numbers."""
        return max(self._numbers_by_style, key=lambda style: self.distinct.counts[~self._non_numbers(style)].sum())

    @property
    def has_point_or_comma(self) -> bool:
        found = pc.match_substring_regex(self._as_text(self.cells), "[.,]")
        return bool(pc.any(found).as_py())

    def numbers(self, style: str) -> np.ndarray:
        """The cells as finite numbers, or an error that quotes those that are not."""
        if self.plain_numbers is not None and (style == "point" or self.typed_number):
            values = self.plain_numbers
        else:
            non_numbers = self._non_numbers(style)
            if non_numbers.any():
                raise self._non_numbers_error(non_numbers)
            values = self._without_missing_numbers(self.unchecked_numbers(style))
        infinite = np.isinf(values)
        if infinite.any():
            raise SelectionError(
                f"{self}: row {listing(self.row_numbers[infinite])} holds an infinite value. "
                "Correct it, or count it as missing with 'data.na_values=[inf,-inf]'."
            )
        return values

    def unchecked_numbers(self, style: str) -> np.ndarray:
        """The cells as numbers, with NaN for any that is not."""
        return self.distinct.by_row(self._numbers_by_style[style], missing=np.nan)

    def check_not_spoiled_numbers(self) -> None:
        """Text that is mostly numbers, or numbers with a unit, must never become categories."""
        non_numbers = self._non_numbers(self.likeliest_style())
        if self._is_meant_as_numbers(non_numbers):
            raise self._non_numbers_error(non_numbers)
        if numerals.are_amounts(texts := self.distinct.texts[:_AMOUNT_SAMPLE_TEXTS]):
            clock = (
                " A time of day can follow the date in data.time=[DATE,TIME]." if dates.are_clock_times(texts) else ""
            )
            raise SelectionError(
                f"{self} holds numbers with a unit or other marks, such as {self.quote(non_numbers, 2)}. "
                f"Write plain numbers, or name the column in data.categorical or data.drop.{clock}"
            )

    @cached_property
    def _numbers_by_style(self) -> dict[str, np.ndarray]:
        return numerals.parse_in_each_style(self.distinct.texts)

    def _non_numbers(self, style: str) -> np.ndarray:
        """For each distinct text, whether it is no number in this style."""
        return np.isnan(self._numbers_by_style[style])

    def _is_meant_as_numbers(self, non_numbers: np.ndarray) -> bool:
        """Whether numbers are most of the cells, or most of the distinct texts, or all but placeholders."""
        counts = self.distinct.counts
        if counts[~non_numbers].sum() >= counts[non_numbers].sum():
            return True
        others = set(itertools.compress(self.distinct.texts, non_numbers))
        distinct_numbers = len(self.distinct.texts) - len(others)
        if distinct_numbers > max(_FEW_NUMBERS, 2 * len(others)):
            return True
        return distinct_numbers > 0 and others <= _PLACEHOLDERS

    def _non_numbers_error(self, non_numbers: np.ndarray) -> SelectionError:
        first = self.distinct.texts[int(np.argmax(non_numbers))]
        example = first[:_QUOTED_CHARACTERS].replace("'", "\\'")
        fix = f"count such text as missing with \"data.na_values=['{example}']\""
        rows = self.row_numbers[self.distinct.by_row(non_numbers, missing=False)]
        if len(rows) == 1 and rows[0] in (self.row_numbers[0], self.row_numbers[-1]):
            fix = f"leave out a row of units or notes with 'data.skip_rows=[{rows[0]}]', {fix}"
        return SelectionError(
            f"{self} holds numbers, but also {self.quote(non_numbers)}. Correct the cells, {fix}, "
            "or name the column in data.categorical."
        )

    def _without_missing_numbers(self, values: np.ndarray) -> np.ndarray:
        """A -999 in data.na_values also stands for -999.0."""
        if not len(self._missing_numbers):
            return values
        return np.where(np.isin(values, self._missing_numbers), np.nan, values)

    # As dates

    @property
    def is_date(self) -> bool:
        return self.typed_date or (not self.is_numeric and bool(self._dates_by_format))

    def dates(self, given: str | None, known: str | None = None) -> tuple[pd.Series, str]:
        """The cells as UTC times, and their format: the `given` one, or the only one that fits, or the `known`."""
        if self.typed_date:
            return pd.to_datetime(self.cells.to_pandas(), utc=True), dates.ISO
        texts = self.distinct.texts
        readings = {given: dates.parse(texts, given)} if given else self._dates_by_format
        if known in readings:
            readings = {known: readings[known]}

        if readings:
            pattern, parsed = next(iter(readings.items()))
        else:
            pattern, parsed = "", pd.Series([pd.NaT] * len(texts))
        self._check_all_dates(parsed, was_guessed=bool(readings) and not given)
        self._check_readings_agree(readings, pattern)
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
        for other, rival in readings.items():
            if not rival.equals(readings[pattern]):
                differing = (rival != readings[pattern]).to_numpy()
                raise SelectionError(
                    f"{self}: day and month cannot be told apart in {self.quote(differing, 1)}. "
                    f"Set \"data.date_format='{pattern}'\" or \"data.date_format='{other}'\"."
                )

    def hours_of_day(self) -> np.ndarray:
        hours = np.array([dates.hour_of_day(text) for text in self.distinct.texts])
        if np.isnan(hours).any():
            raise SelectionError(
                f"{self} holds {self.quote(np.isnan(hours))}, which cannot be read as a time of day. "
                "After its first column, data.time takes numbers, or times like 18:30."
            )
        return self.distinct.by_row(hours, missing=np.nan)

    # As levels

    def levels(self) -> pd.Categorical:
        """The cells as written, since 01 and 1 or 1.1 and 1.10 may be different codes; but 1.0 is 1."""
        names = np.array([_WHOLE_WITH_ZEROS.sub(r"\1", text) for text in self.distinct.texts], object)
        is_missing_number = np.isin(pd.to_numeric(names, errors="coerce"), self._missing_numbers)
        names[is_missing_number | (names == "nan")] = None
        codes, levels = pd.factorize(names)
        return pd.Categorical.from_codes(self.distinct.by_row(codes, missing=-1), pd.Index(levels, dtype=object))

    @property
    def holds_padded_codes(self) -> bool:
        """Whether the cells are a few whole numbers like 01, whose zeros belong to their names."""
        if self.plain_numbers is None or self.typed_number:
            return False
        if len(np.unique(self.plain_numbers[:_CODE_SAMPLE_CELLS])) > _MOST_PADDED_CODES:
            return False
        texts = self.distinct.texts
        return all(text.isdigit() for text in texts) and any(text != str(int(text)) for text in texts)
