"""Read Stata, SPSS and SAS files into a `Sheet`, with the labels of their values."""

import io
import math
import re
from typing import Any

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.core.table import level_name, number_key
from selection.data.formats.assemble import typed_sheet
from selection.data.parsing.cells import is_number
from selection.data.sheet import Sheet, tidy

_NAMES = {"stata": "Stata", "spss": "SPSS", "sas": "SAS"}
_STATA_DATE = re.compile(r"%-?(?:t(?=[dcCmqh])|(?=d))(.)")  # what follows only says how to display it
_STATA_PERIODS = {"d": "D", "c": "ms", "C": "ms", "m": "M", "q": "3M", "h": "6M"}  # in NumPy's terms


def read_statistical(content: bytes, label: str, file_format: str, encoding: str | None, old_rules: bool) -> Sheet:
    """Read the file. What it declares missing, such as Stata's .a or SPSS's user-missing codes, is missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_extension(content, file_format)}")
    options = {"encoding": encoding} if encoding and read is not pyreadstat.read_por else {}
    try:
        frame, metadata = read(io.BytesIO(content), **options)
        columns = {name: pa.array(column, from_pandas=True) for name, column in frame.items()}
        # pyreadstat makes a time of day of any duration, and so drops its whole days.
        times = [name for name, cells in columns.items() if pa.types.is_time(cells.type)]
        if times and file_format != "stata" and not old_rules:
            seconds, _ = read(io.BytesIO(content), usecols=times, disable_datetime_conversion=True, **options)
            columns |= {name: pa.array(map(_duration_text, seconds[name]), pa.string()) for name in times}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise SelectionError(
            f"{label} cannot be read as a {_NAMES[file_format]} file ({error}). Copy it again, or set data.encoding."
        ) from None
    value_labels = {name: _labels(labels, old_rules) for name, labels in metadata.variable_value_labels.items()}
    periods = {
        name: _STATA_PERIODS[date[1]]
        for name, cells in columns.items()
        if file_format == "stata" and is_number(cells.type)
        if (date := _STATA_DATE.match(metadata.original_variable_types[name] or ""))
    }
    return typed_sheet(label, list(columns), list(columns.values()), value_labels=value_labels, periods=periods)


def _labels(labels: dict[Any, str], old_rules: bool) -> dict[str, str]:
    """Return the labels by their codes. One that only repeats its number, as on a rating scale, is none."""
    texts = {level_name(code): tidy(text) for code, text in labels.items() if tidy(text)}
    return {code: text for code, text in texts.items() if old_rules or number_key(code) != number_key(text)}


def _duration_text(seconds: float) -> str | None:
    """Return seconds as Arrow writes a time of day, but with as many hours as there are."""
    if math.isnan(seconds):
        return None
    minutes, microseconds = divmod(round(abs(seconds) * 10**6), 60 * 10**6)
    return f"{'-' if seconds < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{microseconds / 10**6:09.6f}"


def _extension(content: bytes, file_format: str) -> str:
    """Return the extension that names pyreadstat's reader. SPSS and SAS each have a second format, for exchange."""
    if file_format == "spss":
        return "sav" if content.startswith(b"$FL") else "por"
    if file_format == "sas":
        return "xport" if content.startswith(b"HEADER RECORD") else "sas7bdat"
    return "dta"
