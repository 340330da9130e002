"""Work out from a delimited file's first rows where its header and data start, and how wide the table is."""

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass

from selection.data.formats.delimited.separator import split_rows
from selection.data.formats.header import (
    HEAD_ROWS,
    Row,
    commonest_length,
    count_wanted,
    find_first_row,
    head_length,
    is_blank,
)
from selection.data.formats.text import lines_of
from selection.data.spec import DataSpec

_HEAD_CHARACTERS = 2**18
_LIKE_A_NUMBER = re.compile(r"[-+\d.]+")


@dataclass(frozen=True)
class Layout:
    """How a delimited file is laid out, which is all that a parser needs to know of it."""

    separator: str
    header: Row | None
    width: int  # cells in a row
    rows_before: int  # above the data, with the header
    lines_before: int  # more than those rows, if a quoted cell holds a line end
    sample: list[Row]  # the first rows of data, without blank ones
    is_short: bool  # fewer than HEAD_ROWS rows were looked at: the file has few rows, or very long ones


def first_lines(text: bytes, spec: DataSpec) -> list[str]:
    """Return the lines that the layout is learned from. Of a wide table a few do, and 200 could be all of it."""
    lines = lines_of(text)
    head = list(itertools.islice(lines, max([spec.header_row or 0, *_skipped_in_head(spec)])))
    size = 0
    while size < _HEAD_CHARACTERS and len(head) < head_length(spec) and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    # As many again, so that the table's rows outnumber any notes above them.
    return head + list(itertools.islice(lines, min(len(head) + 1, head_length(spec) - len(head))))


def _skipped_in_head(spec: DataSpec) -> list[int]:
    return [row for row in spec.skip_rows or () if row <= HEAD_ROWS]


def find_layout(lines: list[str], separator: str, spec: DataSpec, wanted: Collection[str], label: str) -> Layout:
    """Find the layout in the first `lines`. `wanted` are column names from the config, to help find the header."""
    head, lines_above = _split_counting_lines(lines, separator)
    first = find_first_row(head, spec, wanted, label)
    start = first if spec.header is False else first + 1
    sample = [row for row in head[start:] if not is_blank(row)]
    width = commonest_length(sample) if sample else len(head[first])

    header = None
    if spec.header is not False:
        header = _without_comment_mark(head[first], width, wanted)
        if width == len(header) + 1 and _has_row_names(sample, lines[lines_above[start] :]):
            header = ["", *header]  # R's write.table gives them no name
        if is_blank(header[width:]):  # a separator at the end of the header alone
            header = header[:width]
        width = len(header)

    return Layout(
        separator=separator,
        header=header,
        width=width,
        rows_before=start,
        lines_before=lines_above[start],
        sample=sample,
        is_short=len(head) < HEAD_ROWS,
    )


def _split_counting_lines(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """Return the rows; and how many lines lie above each, and above the row that would come next."""
    reader = split_rows(lines, separator)
    rows = []
    lines_above = [0]
    for row in reader:
        rows.append(row)
        lines_above.append(reader.line_num)
    return rows, lines_above


def _without_comment_mark(header: Row, width: int, wanted: Collection[str]) -> Row:
    """Remove the "# " that NumPy's savetxt puts before a header. Where spaces separate, it is a cell of its own."""
    if header[0] == "#" and len(header) == width + 1:
        header = header[1:]
    first_name, *others = header
    if count_wanted([first_name], wanted):
        return header
    return [first_name.removeprefix("# "), *others]


def _has_row_names(sample: list[Row], lines: list[str]) -> bool:
    """Whether rows that have a cell more than the header start with their names.

    Else the extra cell has another cause, such as a separator at the end of each line or a decimal comma.
    """
    if not any(row[-1].strip() for row in sample):
        return False
    names = [row[0].strip() for row in sample]
    are_distinct = len(set(names)) == len(names)
    if are_distinct and all(line.startswith('"') for line in lines if line.strip()):
        return True  # R quotes them, also when they are the numbers of rows that were sorted or sampled since
    if all(name.isdecimal() for name in names):
        return all(float(above) < float(below) for above, below in itertools.pairwise(names))
    return are_distinct and not any(_LIKE_A_NUMBER.fullmatch(name) for name in names)
