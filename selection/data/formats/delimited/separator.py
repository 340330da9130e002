"""Choose the character between cells, and split lines at it.

Each usual separator is tried on the first lines. The best reveals the most `wanted` names (the columns that the
config mentions), and then cuts the most rows to the same width.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from selection.base.errors import SelectionError
from selection.data.formats.header import NUMBER, Row, commonest_length, count_wanted

if TYPE_CHECKING:
    from _csv import Reader

TAB, COMMA, SPACE = "\t", ",", " "

# In the order that settles ties: commas and spaces also occur inside cells.
_BY_NAME = {"tab": TAB, "semicolon": ";", "pipe": "|", "comma": COMMA, "space": SPACE}
_LEAST_REGULARITY = 0.3  # below this, a separator gives no table
_SPACE_PENALTY = 0.02  # the lead in regularity that a space needs over other separators
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3}(\s\d{3})++([.,]\d++)?")


class _Score(NamedTuple):
    """How well a separator splits the first lines. Scores compare field by field."""

    wanted_names: int  # the most in any one row
    regularity: float  # the share of rows that it cuts to one width


_NO_TABLE = _Score(-1, 0.0)


def choose_separator(lines: list[str], given: str | None, wanted: Collection[str]) -> str:
    if given:
        return _parse_given(given)
    return _guess([line for line in lines if line.strip()], wanted)


def separator_name(separator: str) -> str:
    names = {character: name for name, character in _BY_NAME.items()}
    return names.get(separator, separator)


def split_rows(lines: Iterable[str], separator: str) -> "Reader":
    """Return a csv reader of the lines. If the separator is a space, any run of spaces and tabs counts once."""
    if separator == SPACE:
        lines = (line.replace(TAB, SPACE).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _parse_given(given: str) -> str:
    if given == r"\t":
        return TAB
    separator = _BY_NAME.get(given, given)
    if len(separator.encode()) != 1 or separator in '"\n\r':
        raise SelectionError(f"data.separator must be one character, or one of: {', '.join(_BY_NAME)}.")
    return separator


def _guess(lines: list[str], wanted: Collection[str]) -> str:
    used = [separator for separator in _BY_NAME.values() if any(separator in line for line in lines)]
    rows = {separator: list(split_rows(lines, separator)) for separator in dict.fromkeys([*used, SPACE])}
    scores = {separator: _score(rows[separator], wanted) for separator in rows}
    if TAB in rows and scores[SPACE].regularity >= scores[TAB].regularity and _tab_is_a_space(rows[TAB]):
        del scores[TAB]
    if _space_is_doubtful(scores, rows[SPACE]):
        scores[SPACE] = _NO_TABLE
    best = max(scores, key=lambda separator: scores[separator])
    if scores[best].wanted_names < 1 and _starts_with_lone_name(lines, wanted):
        return TAB  # a single column, whose cells may hold commas or spaces
    if scores[best] == _NO_TABLE:
        return COMMA
    return best


def _score(rows: list[Row], wanted: Collection[str]) -> _Score:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _NO_TABLE
    regularity = max(widths.values()) / len(rows)
    if regularity < _LEAST_REGULARITY:
        return _NO_TABLE
    return _Score(max(count_wanted(row, wanted) for row in rows), regularity)


def _tab_is_a_space(rows: list[Row]) -> bool:
    """Whether most rows have one tab, and beside it several numbers with spaces between them."""
    count = sum(len(row) == 2 and any(map(_is_run_of_numbers, row)) for row in rows)
    return count > len(rows) / 2


def _is_run_of_numbers(cell: str) -> bool:
    words = cell.split()
    numbers = sum(bool(NUMBER.fullmatch(word)) for word in words)
    return numbers > max(1, len(words) / 2) and not _SPACED_THOUSANDS.fullmatch(cell.strip())


def _space_is_doubtful(scores: dict[str, _Score], rows: list[Row]) -> bool:
    """Whether a space fails to do clearly better than other separators. Spaces also split titles, dates and names."""
    space = scores[SPACE]
    if space == _NO_TABLE:
        return False
    if not space.wanted_names and commonest_length(rows) <= 2 and not any(map(NUMBER.fullmatch, rows[-1])):
        return True  # one column of dates with times, or of names
    # A name that only spaces show may be a word of a longer one.
    rivals = [
        score for mark, score in scores.items() if mark != SPACE and score.wanted_names in (0, space.wanted_names)
    ]
    return any(rival.regularity >= space.regularity - _SPACE_PENALTY for rival in rivals)


def _starts_with_lone_name(lines: list[str], wanted: Collection[str]) -> bool:
    if not lines:
        return False
    name = lines[0].strip().strip('"')
    return count_wanted([name], wanted) > 0
