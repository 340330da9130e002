"""Read Parquet and Feather files, and folders of Parquet parts, into a `Sheet` whose columns keep their types."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from selection.base.errors import SelectionError, counted, notice, one_line
from selection.data.formats.assemble import typed_sheet
from selection.data.formats.categoricals import decoded, intervals_as_records
from selection.data.formats.compressed import check_table_size
from selection.data.sheet import Sheet, list_names, tidy

_RANGE = {b"selection": b"range"}  # marks the column that an index of even steps became
MIXED = {b"selection": b"mixed"}  # marks a column of text, some of whose cells were numbers
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_SUFFIXES = (".parquet", ".parq", ".pq")


def read_parquet(content: bytes, label: str) -> Sheet:
    return arrow_sheet(parquet_table(content, label), label)


def parquet_table(content: bytes, label: str) -> pa.Table:
    from pyarrow import parquet

    with _reporting_damage(label, "Parquet"), intervals_as_records():
        file = parquet.ParquetFile(pa.BufferReader(content))
        facts = file.metadata
        pages = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        check_table_size(facts.num_rows * facts.num_columns, content, label, pages)
        return _with_named_range(_checked(file.read()))


def read_feather(content: bytes, label: str) -> Sheet:
    from pyarrow import dataset, feather

    with _reporting_damage(label, "Feather"), intervals_as_records():
        if content.startswith(b"ARROW1"):  # the version that can be compressed
            file = dataset.IpcFileFormat().make_fragment(pa.py_buffer(content))
            check_table_size(file.count_rows() * len(file.physical_schema), content, label)
        table = _with_named_range(_checked(feather.read_table(pa.BufferReader(content))))
    return arrow_sheet(table, label)


def arrow_sheet(table: pa.Table, label: str) -> Sheet:
    categories, index = _pandas_columns(table)
    categories += [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    columns = list(map(decoded, table.schema, table.columns))
    sheet = typed_sheet(label, table.column_names, columns, categories=categories, index=index)
    mixed = {tidy(name) for name in _marked(table, MIXED)}
    declared = replace(sheet.declared, texts=set(sheet.declared.texts) - mixed)
    return replace(sheet, declared=declared, has_typed_numbers=bool(mixed))


def _marked(table: pa.Table, mark: dict[bytes, bytes]) -> list[str]:
    """Return the names of the columns whose metadata is `mark`."""
    return [field.name for field in table.schema if field.metadata == mark]


def _pandas_columns(table: pa.Table) -> tuple[list[str], list[str]]:
    """Return the names of the columns that pandas saved as categories, and of those that were its index."""
    metadata = table.schema.pandas_metadata or {}
    described = metadata.get("columns", ())
    categories = [str(column["name"]) for column in described if column["pandas_type"] == "categorical"]
    index = [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]  # a range has no column
    return categories, index + _marked(table, _RANGE)


def _with_named_range(table: pa.Table) -> pa.Table:
    """Add a column for a named index of even steps, such as years, which pandas saves only as a range."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None and str(index["name"]) not in table.column_names:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == len(table):  # else rows were removed since
                field = pa.field(str(index["name"]), pa.int64(), metadata=_RANGE)
                table = table.append_column(field, pa.array(values, pa.int64()))
    return table


def _checked(table: pa.Table) -> pa.Table:
    """Validate the table now. Arrow trusts a file's buffers, so damage would show later, or end the process."""
    table.validate(full=True)
    _pandas_columns(table)  # raises if pandas' metadata is damaged
    return table


@contextmanager
def _reporting_damage(label: str, file_format: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, SelectionError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise SelectionError(f"{label} is a damaged {file_format} file ({one_line(error)}). Copy it again.") from None


def find_parts(folder: Path, key: str) -> list[Path]:
    """Return a folder's Parquet files in the order of their names, with part 2 before part 10."""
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
    """Read one part, adding a categorical column for each Hive partition folder (COLUMN=VALUE) that it lies in."""
    table = parquet_table(part.read_bytes(), f"{label}/{name}")
    for partition in name.split("/")[:-1]:
        column, value = map(unquote, partition.split("=", 1))
        if column not in table.column_names:
            level = pa.scalar(None if value == _NULL_PARTITION else value, pa.string())
            table = table.append_column(column, pa.repeat(level, len(table)).dictionary_encode())
    return table


def _entries(folder: Path) -> Iterator[Path]:
    """Yield a folder's entries, also from its partitions, without records such as _SUCCESS and checksums."""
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
