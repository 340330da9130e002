"""A Parquet file → a `Sheet`, whose columns keep their types."""

import numpy as np
import pyarrow as pa

from selection.base.errors import SelectionError, one_line
from selection.data.sheet import Sheet, tidy


def read_parquet(content: bytes, label: str) -> Sheet:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(content)).read()
    except (pa.ArrowException, OSError) as error:
        raise SelectionError(f"{label} is a damaged Parquet file ({one_line(error)}). Copy it again.") from None
    if not table.num_rows:
        raise SelectionError(f"{label} has no rows of data. Export the data again.")
    names = [tidy(name) for name in table.column_names]
    row_numbers = 1 + np.arange(table.num_rows)
    sheet = Sheet(label, names, table.columns, row_numbers, categorical=_pandas_categoricals(table))
    sheet.check_unique_names()
    return sheet


def _pandas_categoricals(table: pa.Table) -> set[str]:
    """Categories that are numbers come back as plain numbers, so only pandas' metadata tell them apart."""
    metadata = table.schema.pandas_metadata or {}
    columns = metadata.get("columns", ())
    return {tidy(str(column["name"])) for column in columns if column["pandas_type"] == "categorical"}
