"""Parquet and Feather, which both hold an Arrow table → a `Sheet`, whose columns keep their types."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from selection.base.errors import SelectionError, one_line
from selection.data.formats.compressed import check_table_size
from selection.data.formats.typed import typed_sheet
from selection.data.sheet import Sheet, tidy

_RANGE = {b"selection": b"range"}  # marks the column that an index of even steps became
MIXED = {b"selection": b"mixed"}  # marks a column of text, some of whose cells were numbers


def read_parquet(content: bytes, label: str) -> Sheet:
    return arrow_sheet(parquet_table(content, label), label)


def parquet_table(content: bytes, label: str) -> pa.Table:
    from pyarrow import parquet

    with _naming_damage(label, "Parquet"):
        file = parquet.ParquetFile(pa.BufferReader(content))
        facts = file.metadata
        pages = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
        check_table_size(facts.num_rows * facts.num_columns, content, label, pages)
        return _with_named_range(_checked(file.read()))


def read_feather(content: bytes, label: str) -> Sheet:
    from pyarrow import dataset, feather

    with _naming_damage(label, "Feather"):
        if content.startswith(b"ARROW1"):  # the version that can be compressed
            file = dataset.IpcFileFormat().make_fragment(pa.py_buffer(content))
            check_table_size(file.count_rows() * len(file.physical_schema), content, label)
        table = _with_named_range(_checked(feather.read_table(pa.BufferReader(content))))
    return arrow_sheet(table, label)


def arrow_sheet(table: pa.Table, label: str) -> Sheet:
    categories, index = _pandas_columns(table)
    categories += [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    sheet = typed_sheet(label, table.column_names, table.columns, categories=categories, index=index)
    mixed = {tidy(name) for name in _marked(table, MIXED)}
    declared = replace(sheet.declared, texts=set(sheet.declared.texts) - mixed)
    return replace(sheet, declared=declared, has_typed_numbers=bool(mixed))


def _marked(table: pa.Table, mark: dict[bytes, bytes]) -> list[str]:
    return [field.name for field in table.schema if field.metadata == mark]


def _pandas_columns(table: pa.Table) -> tuple[list[str], list[str]]:
    """The names of its categories, which may come back as plain numbers; and those of its saved index."""
    metadata = table.schema.pandas_metadata or {}
    described = metadata.get("columns", ())
    categories = [str(column["name"]) for column in described if column["pandas_type"] == "categorical"]
    index = [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]  # a range has no column
    return categories, index + _marked(table, _RANGE)


def _with_named_range(table: pa.Table) -> pa.Table:
    """pandas saves an index of even steps, such as years, as a range and not as a column."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] is not None and str(index["name"]) not in table.column_names:
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == len(table):  # else rows were removed since
                field = pa.field(str(index["name"]), pa.int64(), metadata=_RANGE)
                table = table.append_column(field, pa.array(values, pa.int64()))
    return table


def _checked(table: pa.Table) -> pa.Table:
    """Arrow trusts a file's buffers, so damage would show only later, or end the process."""
    table.validate(full=True)
    _pandas_columns(table)
    return table


@contextmanager
def _naming_damage(label: str, file_format: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, SelectionError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise SelectionError(f"{label} is a damaged {file_format} file ({one_line(error)}). Copy it again.") from None
