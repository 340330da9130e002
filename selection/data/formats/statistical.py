"""Read Stata, SPSS and SAS files into a `Sheet`, with the labels of their values."""

import io

import pyarrow as pa

from selection.base.errors import SelectionError
from selection.core.table import level_name
from selection.data.formats.assemble import typed_sheet
from selection.data.sheet import Sheet, tidy

_NAMES = {"stata": "Stata", "spss": "SPSS", "sas": "SAS"}


def read_statistical(content: bytes, label: str, file_format: str, encoding: str | None) -> Sheet:
    """Read the file. What it declares missing, such as Stata's .a or SPSS's user-missing codes, is missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{_extension(content, file_format)}")
    options = {"encoding": encoding} if encoding and read is not pyreadstat.read_por else {}
    try:
        frame, metadata = read(io.BytesIO(content), **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise SelectionError(
            f"{label} cannot be read as a {_NAMES[file_format]} file ({error}). Copy it again, or set data.encoding."
        ) from None
    value_labels = {
        name: {level_name(code): tidy(text) for code, text in labels.items() if tidy(text)}
        for name, labels in metadata.variable_value_labels.items()
    }
    columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
    return typed_sheet(label, list(frame.columns), columns, value_labels=value_labels)


def _extension(content: bytes, file_format: str) -> str:
    """Return the extension that names pyreadstat's reader. SPSS and SAS each have a second format, for exchange."""
    if file_format == "spss":
        return "sav" if content.startswith(b"$FL") else "por"
    if file_format == "sas":
        return "xport" if content.startswith(b"HEADER RECORD") else "sas7bdat"
    return "dta"
