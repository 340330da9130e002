"""A folder of Parquet parts, as Spark, Dask and Arrow write one → a `Sheet`."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from selection.base.errors import SelectionError, counted, notice, one_line
from selection.data.formats.arrow import arrow_sheet, parquet_table
from selection.data.sheet import Sheet, list_names

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_SUFFIXES = (".parquet", ".parq", ".pq")


def find_parts(folder: Path, key: str) -> list[Path]:
    """In the order of their names, with part 2 before part 10."""
    if (folder / "_delta_log").exists():
        raise SelectionError(
            f"{key}: {str(folder)!r} is a Delta Lake table, a format that is not read. Save it as Parquet."
        )
    try:
        parts = list(filter(_is_part, _entries(folder)))
    except OSError as error:
        raise SelectionError(f"{key}: {error.filename!r} cannot be read ({error.strerror}).") from None
    if not parts:
        raise SelectionError(f"{key}: {str(folder)!r} is a folder without Parquet parts. Name a data file.")
    return parts


def read_parts(folder: Path, key: str) -> Sheet:
    label, parts = folder.resolve().name, find_parts(folder, key)
    names = [part.relative_to(folder).as_posix() for part in parts]
    tables = [_part_table(part, name, label) for part, name in zip(parts, names, strict=True)]
    for name, table in zip(names, tables, strict=True):
        if differing := set(table.column_names) ^ set(tables[0].column_names):
            raise SelectionError(
                f"{label}: only one of {names[0]} and {name} has the column {list_names(sorted(differing))}. "
                "Keep one table in the folder, or name one file."
            )
    try:
        whole = pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise SelectionError(f"{label}: its parts differ in a type ({one_line(error)}). Save them alike.") from None

    others = [entry.name for entry in _entries(folder) if not _is_part(entry)]
    passed_over = f" Not read: {list_names(others)}." if others else ""
    notice(f"{label}: read {counted(len(parts), 'Parquet part')} as one table, from {names[0]} on.{passed_over}")
    return arrow_sheet(whole, label)


def _part_table(part: Path, name: str, label: str) -> pa.Table:
    """A folder named COLUMN=VALUE stands for a column of categories, which its parts leave out."""
    table = parquet_table(part.read_bytes(), f"{label}/{name}")
    for partition in name.split("/")[:-1]:
        column, value = map(unquote, partition.split("=", 1))
        if column not in table.column_names:
            level = pa.scalar(None if value == _NULL_PARTITION else value, pa.string())
            table = table.append_column(column, pa.repeat(level, len(table)).dictionary_encode())
    return table


def _entries(folder: Path) -> Iterator[Path]:
    """Without the writers' own records, such as _SUCCESS and checksums."""
    for entry in sorted(folder.iterdir(), key=_natural_order):
        if entry.is_dir() and "=" in entry.name:
            yield from _entries(entry)
        elif not entry.name.startswith((".", "_")):
            yield entry


def _is_part(entry: Path) -> bool:
    if not entry.is_file():
        return False
    with entry.open("rb") as file:
        return entry.suffix.lower() in _SUFFIXES or file.read(4) == b"PAR1"


def _natural_order(entry: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), entry.name), entry.name
