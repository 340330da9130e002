"""The `data` section of the config."""

from typing import Literal

from selection.base.section import Count, Counts, Section, Text, Texts

Source = Literal["sine", "noise", "two_classes", "iris", "wine", "breast_cancer", "diabetes", "digits"]


class DataSpec(Section):
    source: Source | None = None
    path: Text | None = None
    target: Text | None = None
    task: Literal["auto", "regression", "classification"] = "auto"
    columns: Texts | None = None
    drop: Texts | None = None
    categorical: Texts | None = None
    missing: Literal["impute", "drop", "error"] = "impute"
    group: Text | None = None
    time: Text | None = None
    valid_path: Text | None = None
    test_path: Text | None = None
    rows: Count | None = None
    # How the file is written. None asks for a guess.
    format: Literal["text", "excel", "parquet", "libsvm"] | None = None
    header: bool | None = None
    header_row: Count | None = None
    skip_rows: Counts | None = None
    na_values: Texts | None = None
    default_na: bool = True
    separator: Text | None = None
    decimal: Literal["point", "comma", ".", ","] | None = None
    encoding: Text | None = None
    sheet: Text | None = None
    date_format: Text | None = None


FILE_KEYS = (
    *("format", "header", "header_row", "skip_rows", "na_values", "default_na"),
    *("separator", "decimal", "encoding", "sheet", "date_format"),
)
PATH_KEYS = ("path", "valid_path", "test_path")
