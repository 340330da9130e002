"""Choose the character between cells, and split lines at it."""

import csv
from collections import Counter
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from selection.base.errors import SelectionError
from selection.data.formats.header import count_wanted

if TYPE_CHECKING:
    from _csv import Reader

TAB, COMMA, SPACE = "\t", ",", " "

# In the order that settles ties: commas and spaces also occur inside cells.
_BY_NAME = {"tab": TAB, "semicolon": ";", "pipe": "|", "comma": COMMA, "space": SPACE}
_LEAST_REGULARITY = 0.3
_SPACE_PENALTY = 0.02  # spaces split titles, dates and names too, so they must do clearly better


class _Score(NamedTuple):
    """How well a separator splits the first lines. Scores compare field by field."""

    wanted_names: int  # the most in any one row
    regularity: float  # the share of rows that it cuts to one width


_NO_TABLE = _Score(-1, 0.0)


def choose_separator(lines: list[str], given: str | None, wanted: Collection[str]) -> str:
    if given:
        return _parse(given)
    return _guess([line for line in lines if line.strip()], wanted)


def separator_name(separator: str) -> str:
    names = {character: name for name, character in _BY_NAME.items()}
    return names.get(separator, separator)


def split_rows(lines: Iterable[str], separator: str) -> "Reader":
    """The rows, of which one may span several lines. As a separator, any run of spaces and tabs counts once."""
    if separator == SPACE:
        lines = (line.replace(TAB, SPACE).strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _parse(given: str) -> str:
    if given == r"\t":
        return TAB
    separator = _BY_NAME.get(given, given)
    if len(separator.encode()) != 1 or separator in '"\n\r':
        raise SelectionError(f"data.separator must be one character, or one of: {', '.join(_BY_NAME)}.")
    return separator


def _guess(lines: list[str], wanted: Collection[str]) -> str:
    """The one that shows the wanted names, and then cuts the most rows to the same width."""
    scores = {separator: _score(lines, separator, wanted) for separator in _BY_NAME.values()}
    best = _best(scores)
    if best == SPACE and _space_is_doubtful(scores):
        del scores[SPACE]
        best = _best(scores)
    if scores[best].wanted_names < 1 and _starts_with_lone_name(lines, wanted):
        return TAB  # a single column, whose cells may hold commas or spaces
    if scores[best] == _NO_TABLE:
        return COMMA
    return best


def _score(lines: list[str], separator: str, wanted: Collection[str]) -> _Score:
    rows = list(split_rows(lines, separator))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return _NO_TABLE
    regularity = max(widths.values()) / len(rows)
    if regularity < _LEAST_REGULARITY:
        return _NO_TABLE
    if separator == SPACE:
        regularity -= _SPACE_PENALTY
    return _Score(max(count_wanted(row, wanted) for row in rows), regularity)


def _best(scores: dict[str, _Score]) -> str:
    return max(scores, key=lambda separator: scores[separator])


def _space_is_doubtful(scores: dict[str, _Score]) -> bool:
    """Whether any split without a wanted name is as regular. A name that spaces show may be a word of a longer one."""
    needed = scores[SPACE].regularity
    return any(score.wanted_names == 0 and score.regularity >= needed for score in scores.values())


def _starts_with_lone_name(lines: list[str], wanted: Collection[str]) -> bool:
    if not lines:
        return False
    name = lines[0].strip().strip('"')
    return count_wanted([name], wanted) > 0
