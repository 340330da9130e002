"""What one column's cells could be: numbers, dates or levels."""

import itertools
import re
import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from selection.base.errors import SelectionError, listing
from selection.data import dates
from selection.data.sheet import MISSING, tidy
from selection.data.spec import DataSpec


def _number_pattern(point: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}((\{group}\d{{3}})+|([ '’]\d{{3}})+))"
    return rf"^[+-]?(({whole}(\{point}\d*)?|\{point}\d+)([eE][+-]?\d+)?|(?i:inf|infinity))$"


_STYLES = {"point": (".", ","), "comma": (",", ".")}
_AMOUNT = re.compile(r"(\D*?(?:np\.float64\()?\D*?)(\d+(?:[.,:]\d+)*)(\D*)")
_PLACEHOLDERS = {".", "-", "--", "–", "—"}


def _are_amounts(texts: list[str]) -> bool:
    """Whether texts are each one number in the same wrapping, like -$1.50 or 4:15; and not codes, like S12."""
    found = [match.groups() for text in texts if (match := _AMOUNT.fullmatch(text))]
    wrappings = {(before.replace("-", "").replace("+", "").strip(), after.strip()) for before, _, after in found}
    if len(found) < max(4, 0.9 * len(texts)) or len(wrappings) > 3:
        return False
    if all(re.search("[$€£¥%]", before + after) for before, after in wrappings):
        return True
    is_code = all(re.search(r"\w", before) or after.startswith(".") for before, after in wrappings)
    return len(texts) > 10 and (not is_code or not all(number.isdigit() for _, number, _ in found))


class Column:
    def __init__(self, name: str, cells: Any, label: str, rows: np.ndarray, spec: DataSpec) -> None:
        self.name, self.label, self.row_numbers = name, label, rows
        na_values = spec.na_values or []
        self.markers = [*(MISSING if spec.default_na else [""]), *(marker.strip() for marker in na_values)]
        self.missing_numbers = pd.to_numeric(na_values, errors="coerce") if na_values else np.empty(0)
        self.cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        kind = self.cells.type
        self.typed_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        self.typed_date = pa.types.is_timestamp(kind) or pa.types.is_date(kind)

    def __str__(self) -> str:
        return f"{self.label}, column {self.name!r}"

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The cells as numbers, if all are missing or written as a program writes numbers."""
        if self.typed_date:
            return None
        try:
            cells = self.cells
            if not self.typed_number:
                pc.cast(self._without_markers(cells[:100]), pa.float64())  # a failing cast is slow on many cells
                cells = self._without_markers(cells)
            return self._without_codes(np.asarray(pc.cast(cells, pa.float64(), safe=False)))
        except pa.ArrowInvalid:
            return None

    @cached_property
    def distinct(self) -> tuple[np.ndarray, list[str]]:
        """Each cell's position in the list of distinct texts, or -1 if it is missing; and that list."""
        encoded = pc.dictionary_encode(self._without_markers(self.cells))
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        codes = np.asarray(encoded.indices.fill_null(-1))
        merged, texts = pd.factorize(np.array([tidy(text) for text in encoded.dictionary.to_pylist()], object))
        return np.append(merged, -1)[codes], list(texts)

    @cached_property
    def counts(self) -> np.ndarray:
        codes, texts = self.distinct
        return np.bincount(codes[codes >= 0], minlength=len(texts))

    @cached_property
    def styles(self) -> dict[str, np.ndarray]:
        """Each distinct text as a number with a decimal point, and with a decimal comma; else NaN."""
        texts = pa.array([unicodedata.normalize("NFKC", t).replace("−", "-") for t in self.distinct[1]], pa.string())
        found = {}
        for style, (point, group) in _STYLES.items():
            fitting = pc.if_else(pc.match_substring_regex(texts, _number_pattern(point, group)), texts, None)
            bare = pc.replace_substring(pc.replace_substring_regex(fitting, f"^\\+|[{group} '’]", ""), point, ".")
            found[style] = np.asarray(pc.cast(bare, pa.float64()))
        return found

    @cached_property
    def fitting_styles(self) -> list[str]:
        """The decimal marks with which every cell is a number."""
        if self.typed_number or self.typed_date:
            return []
        if self.plain is not None:
            pattern = _number_pattern(*_STYLES["comma"])
            parts = (self._without_markers(cells) for cells in (self.cells[:100], self.cells))
            fits = all(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py() for part in parts)
            return ["point", "comma"] if fits else ["point"]
        return [style for style, values in self.styles.items() if not np.isnan(values).any()]

    @property
    def is_numeric(self) -> bool:
        return self.plain is not None or bool(self.fitting_styles)

    @property
    def has_marks(self) -> bool:
        """Whether any cell holds a point or a comma."""
        return bool(pc.any(pc.match_substring_regex(self._without_markers(self.cells), "[.,]")).as_py())

    def numbers(self, style: str) -> np.ndarray:
        """The cells as finite numbers, or an error that quotes those that are not."""
        if self.plain is not None and (style == "point" or self.typed_number):
            values = self.plain
        else:
            if (stray := np.isnan(self.styles[style])).any():
                raise self._stray_error(stray)
            values = self._without_codes(np.append(self.styles[style], np.nan)[self.distinct[0]])
        if (infinite := np.isinf(values)).any():
            raise SelectionError(
                f"{self}: row {listing(self.row_numbers[infinite])} holds an infinite value. "
                "Correct it, or count it as missing with 'data.na_values=[inf,-inf]'."
            )
        return values

    def likeliest_style(self) -> str:
        return max(self.styles, key=lambda style: self.counts[~np.isnan(self.styles[style])].sum())

    def check_not_spoiled_numbers(self) -> None:
        """Text that is mostly numbers, or numbers with a unit, must never become categories."""
        texts, stray = self.distinct[1], np.isnan(self.styles[self.likeliest_style()])
        numbers = int((~stray).sum())
        mostly = 2 * self.counts[~stray].sum() >= self.counts.sum() or (numbers > 5 and numbers > 2 * stray.sum())
        if mostly or (numbers and _PLACEHOLDERS.issuperset(itertools.compress(texts, stray))):
            raise self._stray_error(stray)
        if _are_amounts(texts[:200]):
            raise SelectionError(
                f"{self} holds numbers with a unit or other marks, such as {self.quote(stray, 2)}. "
                "Write plain numbers, or name the column in data.categorical or data.drop."
            )

    def quote(self, chosen: np.ndarray, most: int = 5) -> str:
        """Some of the distinct texts, each with its first row."""
        codes, texts = self.distinct
        places = np.flatnonzero(chosen)
        shown = [f"{texts[p][:40]!r} (row {self.row_numbers[np.argmax(codes == p)]})" for p in places[:most]]
        return ", ".join(shown) + (f" and {len(places) - most} more" if len(places) > most else "")

    @cached_property
    def date_readings(self) -> dict[str, pd.Series]:
        """The distinct texts under each format that fits the most of them."""
        texts = self.distinct[1]
        formats = dict.fromkeys(pattern for text in texts[:2] for pattern in dates.fitting_formats(text))
        return dates.plausible_readings(texts, formats)

    @property
    def is_date(self) -> bool:
        return self.typed_date or (not self.is_numeric and bool(self.date_readings))

    def dates(self, given: str | None, known: str | None = None) -> tuple[pd.Series, str]:
        """The cells as UTC times, and their format: the `given` one, or the only one that fits, or the `known`."""
        if self.typed_date:
            return pd.to_datetime(self.cells.to_pandas(), utc=True), dates.ISO
        codes, texts = self.distinct
        readings = {given: dates.parse(texts, given)} if given else self.date_readings
        if known in readings:
            readings = {known: readings[known]}
        pattern, parsed = next(iter(readings.items()), ("", pd.Series([pd.NaT] * len(texts))))
        if parsed.isna().any():
            raise SelectionError(
                f"{self} holds {self.quote(parsed.isna().to_numpy())}, which cannot be read as "
                f"{'dates like the rest' if pattern and not given else 'dates'}. Correct the cells, or set "
                "data.date_format (such as \"data.date_format='%d/%m/%Y'\") or data.na_values."
            )
        for other, rival in readings.items():
            if not rival.equals(parsed):
                raise SelectionError(
                    f"{self}: day and month cannot be told apart in {self.quote((rival != parsed).to_numpy(), 1)}. "
                    f"Set \"data.date_format='{pattern}'\" or \"data.date_format='{other}'\"."
                )
        return parsed.reindex(codes).reset_index(drop=True), pattern

    def levels(self) -> pd.Categorical:
        """The cells as written, since 01 and 1 or 1.1 and 1.10 may be different codes; but 1.0 is 1."""
        codes, texts = self.distinct
        names = np.array([re.sub(r"^(-?\d+)\.0+$", r"\1", text) for text in texts], object)
        names[np.isin(pd.to_numeric(names, errors="coerce"), self.missing_numbers) | (names == "nan")] = None
        merged, levels = pd.factorize(names)
        return pd.Categorical.from_codes(np.append(merged, -1)[codes], pd.Index(levels, dtype=object))

    @property
    def holds_padded_codes(self) -> bool:
        """Whether the cells are a few whole numbers like 01, whose zeros belong to their names."""
        if self.plain is None or self.typed_number or len(np.unique(self.plain[:1000])) > 20:
            return False
        return all(map(str.isdigit, texts := self.distinct[1])) and any(text != str(int(text)) for text in texts)

    @property
    def is_readable(self) -> bool:
        return not (pa.types.is_nested(self.cells.type) or pa.types.is_binary(self.cells.type))

    def _without_markers(self, cells: Any) -> Any:
        if pa.types.is_boolean(cells.type):
            cells = pc.if_else(cells, "True", "False")
        try:
            cells = pc.utf8_trim_whitespace(pc.cast(cells, pa.string()))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
            raise SelectionError(f"{self} holds {cells.type}, not numbers or text. Name it in data.drop.") from None
        missing = pc.is_in(cells, pa.array(self.markers))
        return pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells

    def _without_codes(self, values: np.ndarray) -> np.ndarray:
        """A marker such as -999 also stands for -999.0."""
        return np.where(np.isin(values, self.missing_numbers), np.nan, values) if len(self.missing_numbers) else values

    def _stray_error(self, stray: np.ndarray) -> SelectionError:
        rows = self.row_numbers[np.append(stray, False)[self.distinct[0]]]
        example = self.distinct[1][int(np.argmax(stray))][:40].replace("'", "\\'")
        fix = f"count such text as missing with \"data.na_values=['{example}']\""
        if len(rows) == 1 and rows[0] in (self.row_numbers[0], self.row_numbers[-1]):
            fix = f"leave out a row of units or notes with 'data.skip_rows=[{rows[0]}]', {fix}"
        return SelectionError(
            f"{self} holds numbers, but also {self.quote(stray)}. Correct the cells, {fix}, "
            "or name the column in data.categorical."
        )
