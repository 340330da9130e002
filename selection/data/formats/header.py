"""Find where a table starts among rows of text. Titles and notes may come before it.

`wanted` are the column names that the config mentions, such as the target. The header is the first row that holds the
most of them, or else the first that is about as wide as the table. A `dict[int, Row]` holds rows by their index.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable

from selection.base.errors import SelectionError, listing, notice
from selection.data.parsing.dates import may_be_years
from selection.data.sheet import FEW_LEVELS, TRANSPOSE_ADVICE, Cells, tidy
from selection.data.spec import DataSpec

Row = list[str]

HEAD_ROWS = 200  # how far down a header may be
_SAMPLE_COLUMNS = 50  # enough to tell names from data
_FEW_ROWS = 8  # up to this many, titles and notes may be most of the rows
_LEAST_STEPS = 3  # of equal size, in names that are a scale
_LEAST_UNEVEN_STEPS = 8  # if the steps differ in size
NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?")


def head_length(spec: DataSpec) -> int:
    """Return how many of a file's first rows are looked at to learn its layout."""
    return HEAD_ROWS + (spec.header_row or 0)


def find_first_row(head: list[Row], spec: DataSpec, wanted: Collection[str], label: str) -> int:
    """Return the index of the header in `head`, or that of the first data row if there is no header."""
    if spec.header_row:
        if spec.header_row > len(head) or is_blank(head[spec.header_row - 1]):
            raise SelectionError(f"data.header_row is {spec.header_row}, but that row of {label} is empty.")
        return spec.header_row - 1

    skipped = spec.skip_rows or ()
    rows = {index: row for index, row in enumerate(head) if not is_blank(row) and index + 1 not in skipped}
    if not rows:
        raise SelectionError(f"{label} is empty. Export the data again.")

    wanted = () if spec.transpose else wanted  # they are in a column then
    candidates = _data_candidates(rows) if spec.header is False else _header_candidates(rows, wanted)
    first = min(candidates or rows)
    above = [index + 1 for index in rows if index < first]
    if above:
        advice = f" {TRANSPOSE_ADVICE}" if _is_a_feature_row(rows[first], rows[above[-1] - 1], wanted) else ""
        notice(f"{label}: skipped row {listing(above)} above the table (data.header_row says where it starts).{advice}")
    return first


def looks_like_data(names: list[str], columns: list[Cells]) -> bool:
    """Whether most of a header's names are numbers, or occur again in their own columns."""
    if _is_numbered(names) or _is_a_scale(names[:_SAMPLE_COLUMNS]):
        return False
    sample = names[:_SAMPLE_COLUMNS]
    like_cells = [
        name
        for name, column in zip(sample, columns, strict=False)
        if NUMBER.fullmatch(name) or name in (str(cell).strip() for cell in column[:HEAD_ROWS].to_pylist() if cell)
    ]
    return len(like_cells) > len(sample) / 2


def count_wanted(cells: Iterable[str], wanted: Collection[str]) -> int:
    """Count the wanted names that are among the cells, in any letter case."""
    return len(_casefolded(cells) & _casefolded(wanted)) if wanted else 0


def wanted_above_data(head: list[Row], wanted: Collection[str]) -> tuple[int, bool]:
    """Return the most wanted names that one row holds, and whether data lie below them.

    A codebook lists the names down a column. Below one are other names: each once, or once for each of its few codes.
    """
    counts = [count_wanted(row, wanted) for row in head]
    at = counts.index(max(counts))
    named = [position for position, cell in enumerate(head[at]) if count_wanted([cell], wanted)]
    below = [row[position] for position in named for row in head[at + 1 :] if row[position].strip()]
    words = {cell for cell in below if cell[0].isalpha()}
    is_first = all(_count_filled(row) < _count_filled(head[at]) for row in head[:at])
    return counts[at], len(words) < len(below) / (2 if is_first else FEW_LEVELS)


def is_blank(row: Row) -> bool:
    return not any(cell.strip() for cell in row)


def commonest_length(rows: Iterable[Row]) -> int:
    lengths = Counter(len(row) for row in rows)
    return lengths.most_common(1)[0][0]


def _is_a_feature_row(row: Row, above: Row, wanted: Collection[str]) -> bool:
    """Whether the table seems transposed: a wanted name starts the `row`, and the one `above` is full, so no title."""
    return count_wanted(row[:1], wanted) > 0 and _names_every_column(above, len(row))


def _data_candidates(rows: dict[int, Row]) -> list[int]:
    """Return the indices of the rows that have the usual length, and are mostly filled or hold a number."""
    length = commonest_length(rows.values())
    width = _filled_width(rows.values())
    return [
        index
        for index, row in rows.items()
        if len(row) == length and (_count_filled(row) > width / 2 or _has_number(row))
    ]


def _header_candidates(rows: dict[int, Row], wanted: Collection[str]) -> list[int]:
    """Return the indices of the rows that are most like a header."""
    width = _filled_width(rows.values())
    wide = [index for index, row in rows.items() if _is_wide_enough(row, width)]

    # A lone cell above a wider table is a title, even if it is a wanted name.
    not_titles = {index: row for index, row in rows.items() if index in wide or _count_filled(row) > 1}
    named = _with_most_wanted(not_titles, wanted)
    if not named:
        return wide
    named = _outside_a_legend(rows, named, wanted)

    complete = [index for index in named if _names_every_column(rows[index], width) and not _has_number(rows[index])]
    named_and_wide = [index for index in named if index in wide]
    return complete or named_and_wide or named


def _outside_a_legend(rows: dict[int, Row], named: list[int], wanted: Collection[str]) -> list[int]:
    """Return the `named` rows, without those below the header that hold the names in a legend beside the table."""
    if len(named) == 1:
        return named
    filled = Counter(at for row in rows.values() for at, cell in enumerate(row) if cell.strip())
    table = [at for at, count in filled.items() if count > len(rows) / 2]
    cells = {index: [rows[index][at] for at in table if at < len(rows[index])] for index in named}
    in_table = [index for index in named if count_wanted(cells[index], wanted)]
    return in_table if in_table and _count_filled(cells[in_table[0]]) == len(table) else named


def _with_most_wanted(rows: dict[int, Row], wanted: Collection[str]) -> list[int]:
    counts = {index: count_wanted(row, wanted) for index, row in rows.items()}
    most = max(counts.values(), default=0)
    if most == 0:
        return []
    return [index for index, count in counts.items() if count == most]


def _filled_width(rows: Iterable[Row]) -> int:
    """Return how many cells a full row fills: the upper quartile, since titles and incomplete rows fill fewer."""
    counts = sorted(_count_filled(row) for row in rows)
    if len(counts) <= _FEW_ROWS:
        return counts[-1]
    return counts[(len(counts) - 1) * 3 // 4]


def _names_every_column(row: Row, width: int) -> bool:
    """Whether the row fills `width` cells. The first may be empty, as pandas leaves the name of a row index."""
    needed = width if row[0].strip() else width - 1
    return _count_filled(row) >= needed


def _is_wide_enough(row: Row, width: int) -> bool:
    """Whether the row could be the header. It may lack one name, as R leaves out that of a row index."""
    if width > 2:  # above two columns, a single name would be a title
        return _count_filled(row) >= width - 1
    return _names_every_column(row, width)


def _is_numbered(names: list[str]) -> bool:
    """Whether the names are 0, 1, …, as pandas names an array's columns, and then one more for the target."""
    features = names[:-1]
    return len(features) > 1 and features == [str(index) for index in range(len(features))]


def _is_a_scale(names: list[str]) -> bool:
    """Whether the numeric names only rise or only fall, and are years, evenly spaced or many, like wavelengths."""
    numbers = [float(name.replace(",", ".")) for name in names if NUMBER.fullmatch(name)]
    steps = [after - before for before, after in itertools.pairwise(numbers)]
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    if may_be_years(numbers):
        return True
    return len(steps) >= (_LEAST_STEPS if math.isclose(min(steps), max(steps)) else _LEAST_UNEVEN_STEPS)


def _count_filled(row: Row) -> int:
    return len([cell for cell in row if cell.strip()])


def _has_number(row: Row) -> bool:
    return any(NUMBER.fullmatch(cell.strip()) for cell in row[:_SAMPLE_COLUMNS])


def _casefolded(texts: Iterable[str]) -> set[str]:
    return {tidy(text).casefold() for text in texts}
