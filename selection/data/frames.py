"""Save a caller's DataFrame as a Parquet file, so that workers and replays read it like any other data file.

The rows that are sent to a served model are converted in the same way, and not saved.
"""

from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from selection.base.errors import SelectionError
from selection.data.formats.arrow import MIXED
from selection.data.parsing.cells import is_text
from selection.data.parsing.numerals import number_text

FOLDER, FILE = "given-frame", "DataFrame.parquet"
ARTIFACT = f"{FOLDER}/{FILE}"  # also the run's stored data.path, which for any other data is absolute


def is_saved_frame(path: str | None) -> bool:
    return Path(path or "").as_posix().endswith(f"/{ARTIFACT}")


def save_frame(frame: Any, folder: Path) -> Path:
    """Write the DataFrame to `ARTIFACT` within `folder`, and return that file's path."""
    from pyarrow import parquet

    table, file = arrow_table(frame), folder / ARTIFACT
    try:
        file.parent.mkdir()
        parquet.write_table(table, file)
    except OSError as error:
        raise SelectionError(f"data could not be saved in {folder} ({error.strerror}). Make room there.") from None
    return file


def arrow_table(frame: Any) -> pa.Table:
    """Convert to Arrow. Numbers with a "?" among them become text, marked `MIXED` so as not to be read as codes."""
    table = pa.Table.from_pandas(_storable(frame))
    for position in np.flatnonzero(frame.dtypes == np.dtype(object)).tolist():
        field = table.field(position)
        if is_text(field.type) and any(map(_is_number, frame.iloc[:, position].dropna())):
            table = table.set_column(position, field.with_metadata(MIXED), table.column(position))
    return table


def _is_number(cell: object) -> bool:
    return isinstance(cell, Number) and not isinstance(cell, bool)


def _storable(frame: Any) -> pd.DataFrame:
    """Check the DataFrame, and return a copy with text for names and only types that Arrow can store."""
    if not isinstance(frame, pd.DataFrame):
        kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}".removeprefix("builtins.")
        raise SelectionError(f"data takes a pandas DataFrame, not a {kind}. Convert it, or name a file in data.path=…")
    if frame.columns.nlevels > 1:
        raise SelectionError("data has several levels of column names. Join them: data.columns.map('_'.join).")
    if frame.empty:
        raise SelectionError(f"data has {len(frame):,} rows and {frame.shape[1]:,} columns. Give it some of each.")
    names = pd.Index(map(str, frame.columns))
    if names.has_duplicates:
        raise SelectionError(f"data has two columns named {names[names.duplicated()][0]!r}. Rename or drop one.")
    columns = {name: _column(column) for name, (_, column) in zip(names, frame.items(), strict=True)}
    index = _index(frame.index, names)
    stored = pd.DataFrame(columns | index)
    return stored.set_index(list(index)) if index else stored


def _index(index: pd.Index, columns: pd.Index) -> dict[str, pd.Series]:
    """Return the index levels that a key such as data.time could name. They are not features by default."""
    levels = {}
    for position, name in enumerate(index.names):
        values = index.get_level_values(position)
        is_numbering = name is None and pd.api.types.is_integer_dtype(values)
        default = "index" if index.nlevels == 1 else f"level_{position}"  # as reset_index names it
        name = default if name is None else str(name)
        if not is_numbering and name not in columns:
            levels[name] = _column(values.to_series())
    return levels


def _column(column: pd.Series) -> pd.Series:
    """Return the column in a type that Arrow has; failing that, as the text that a CSV file would hold."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column if _has_arrow_type(column.cat.categories) else _as_text(column).astype("category")
    return column if _has_arrow_type(column) else _as_text(column)


def _has_arrow_type(values: pd.Series | pd.Index) -> bool:
    try:
        return not isinstance(pa.array(values, from_pandas=True).type, pa.BaseExtensionType)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return False


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(_cell_text, na_action="ignore")


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return number_text(float(cell))
    return str(cell).encode(errors="replace").decode()  # a file's name can hold half of a surrogate pair
