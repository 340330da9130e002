"""Open a user's file, and hand it to the reader of its format. Its content decides, not its extension."""

import hashlib
import io
from collections.abc import Collection
from pathlib import Path

from selection.base.errors import SelectionError, did_you_mean
from selection.base.hashing import digest
from selection.data.formats import signatures
from selection.data.formats.arff import read_arff
from selection.data.formats.arrow import find_parts, read_feather, read_parquet, read_parts
from selection.data.formats.assemble import transposed_sheet, without_rows
from selection.data.formats.compressed import unpacked
from selection.data.formats.delimited import read_delimited
from selection.data.formats.excel import read_excel
from selection.data.formats.json_lines import read_json_lines
from selection.data.formats.libsvm import SparseFile, read_libsvm
from selection.data.formats.statistical import read_statistical
from selection.data.formats.text import as_utf8
from selection.data.sheet import Sheet
from selection.data.spec import DataSpec


def file_hash(path: str, key: str) -> str:
    """Return a file's SHA-256. A folder's hash covers its Parquet parts and their paths, which may hold values."""
    folder = Path(path).expanduser()
    if folder.is_dir():
        parts = find_parts(folder, key)
        return digest([(part.relative_to(folder).as_posix(), file_hash(str(part), key)) for part in parts])
    with _open(path, key) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def part_hash(whole_file_hash: str, part: str) -> str:
    """Return the hash that stands for one worksheet of a workbook. The first worksheet uses the file's own."""
    return digest(whole_file_hash, part)


def read_file(
    path: str, key: str, spec: DataSpec, wanted: Collection[str], old_rules: bool = False
) -> Sheet | SparseFile:
    """Read the file that the config `key` names. `wanted` are column names, which help to find the header.

    `old_rules` is for the replay of a run that misread some cells: see `compat.replays.reads_by_old_rules`.
    """
    # The rows to skip are those of the table once it is transposed.
    upright = spec.model_copy(update={"skip_rows": None}) if spec.transpose else spec
    try:
        source = _read(path, key, upright, wanted, old_rules)
    except MemoryError:
        raise SelectionError(f"{key}: {path!r} does not fit in memory. Save fewer rows or columns.") from None
    if isinstance(source, SparseFile):
        if spec.transpose:
            raise SelectionError(f"data.transpose does not apply to {source.label}, a LIBSVM file. Remove it.")
        return source
    return transposed_sheet(source, spec) if spec.transpose else without_rows(source, spec.skip_rows or [])


def _read(path: str, key: str, spec: DataSpec, wanted: Collection[str], old_rules: bool) -> Sheet | SparseFile:
    location = Path(path).expanduser()
    if location.is_dir():
        return read_parts(location, key)
    label = location.name
    with _open(path, key) as file:
        content = unpacked(file.read(), label)

    file_format = spec.format or signatures.binary_format(content, label)
    match file_format:
        case "excel":
            return read_excel(content, label, spec, wanted, old_rules)
        case "parquet":
            return read_parquet(content, label)
        case "feather":
            return read_feather(content, label)
        case "stata" | "spss" | "sas":
            return read_statistical(content, label, file_format, spec.encoding, old_rules)

    text, encoding = as_utf8(content, label, spec.encoding)
    del content  # or a large file would be held twice while it is parsed
    match file_format or signatures.text_format(text, label):
        case "libsvm":
            return read_libsvm(text, label)
        case "arff":
            sheet = read_arff(text, label)
        case "jsonl":
            sheet = read_json_lines(text, label)
        case _:
            sheet = read_delimited(text, label, spec, wanted)
    sheet.facts["encoding"] = encoding
    return sheet


def _open(path: str, key: str) -> io.BufferedReader:
    file = Path(path).expanduser()
    try:
        return file.open("rb")
    except FileNotFoundError:
        hint = did_you_mean(file.name, [other.name for other in file.parent.glob("*")])
        raise SelectionError(f"{key}: there is no file {str(file.absolute())!r}.{hint}") from None
    except OSError as error:
        raise SelectionError(f"{key}: {path!r} cannot be read ({error.strerror}). Name a data file.") from None
