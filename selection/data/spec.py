"""The `data` and `test` sections of the config. The manual, in docs/, explains their keys."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator

from selection.base.section import Count, Counts, Section, Text, Texts

Source = Literal["sine", "noise", "two_classes", "iris", "wine", "breast_cancer", "diabetes", "digits"]
Format = Literal["text", "excel", "parquet", "feather", "jsonl", "arff", "stata", "spss", "sas", "libsvm"]


def _one_name_or_several(given: Any) -> str | list[str]:
    names = given if isinstance(given, list) else [given]
    if not names or not all(isinstance(name, str | int | float) and name != "" for name in names):
        raise ValueError("give a column's name, or a list of them such as [date,time].")
    return list(map(str, names)) if isinstance(given, list) else str(given)


class DataSpec(Section):
    """Where the data are, which role each column has, and how the file is written."""

    source: Source | None = None
    path: Text | None = None
    target: Text | None = None
    task: Literal["auto", "regression", "classification"] = "auto"
    columns: Texts | None = None
    drop: Texts | None = None
    categorical: Texts | None = None
    missing: Literal["impute", "drop", "error"] = "impute"
    group: Text | None = None
    time: Annotated[str | list[str], PlainValidator(_one_name_or_several)] | None = None
    weight: Text | None = None
    positive: Text | None = None
    transform: Literal["log"] | None = None
    valid_path: Text | None = None
    test_path: Text | None = None
    rows: Count | None = None
    # How the file is written. None asks for a guess.
    format: Format | None = None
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
    transpose: bool = False

    @property
    def time_columns(self) -> list[str]:
        """data.time as a list. The first column orders the rows, and each further one breaks ties."""
        return [self.time] if isinstance(self.time, str) else self.time or []

    @property
    def decimal_style(self) -> str | None:
        """data.decimal as a word."""
        return {".": "point", ",": "comma"}.get(self.decimal or "", self.decimal)


class TestSpec(Section):
    """Which rows are test rows: a `fraction` of all, or those that hold `value` in `column`."""

    fraction: Annotated[float, Field(ge=0, lt=1)] = 0
    column: Text | None = None
    value: Text | None = None


FILE_KEYS = (  # how a file is written, so `selection predict` takes these too
    *("format", "header", "header_row", "skip_rows", "na_values", "default_na"),
    *("separator", "decimal", "encoding", "sheet", "date_format", "transpose"),
)
PATH_KEYS = ("path", "valid_path", "test_path")
