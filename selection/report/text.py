"""Users' text, shortened, aligned and escaped for a terminal, a page or a spreadsheet."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

SHORT_ID = 7  # characters of a run id that we print where a prefix will do
_LABEL = 10  # columns
_MARKDOWN = re.compile(r"[<>&|*`\[\]\\$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after a row's end, they would be read as its argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\textquotedbl{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "²": "$^2$"}
)


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    """For text that begins with our own words."""
    return f"{text[:1].upper()}{text[1:]}."


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def told_apart(names: Sequence[str], most: int) -> list[str]:
    """Each shortened, and where two would then read alike, to where they differ."""
    short = {name: shortened(name, most) for name in names}
    for text, count in Counter(short.values()).items():
        alike = [name for name in short if short[name] == text] if count > 1 else []
        for name in alike:
            shared = max(_shared_start(name, other) for other in alike if other != name)
            word, head = name.rfind(" ", 0, shared) + 1, most // 4
            start = max(word if shared - word < most // 3 else shared - most // 4, head)
            rest = name[start:]
            short[name] = f"{name[:head]}…{rest if len(rest) < most - head else rest[: most - head - 2] + '…'}"
    repeated = Counter(short.values())
    numbered = {name: f"{text} ({place})" for place, (name, text) in enumerate(short.items(), 1) if repeated[text] > 1}
    return [numbered.get(name, short[name]) for name in names]


def _shared_start(first: str, second: str) -> int:
    return next(
        (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), min(len(first), len(second))
    )


def for_terminal(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def for_markdown(text: str) -> str:
    """Entities, which every renderer shows as text; backslashes are not so sure."""
    return _MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", for_terminal(text))


def for_markdown_file(text: str) -> str:
    """Backslashes, which leave it fit to edit. HTML is ruled out all the same."""
    return _MARKDOWN.sub(lambda match: "&lt;" if match[0] == "<" else f"\\{match[0]}", on_one_line(text))


def for_latex(text: str) -> str:
    return on_one_line(text).translate(_LATEX)


def for_spreadsheet(cell: Any) -> Any:
    """A leading apostrophe keeps what a spreadsheet would run as a formula as text."""
    if isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?![\d.]*$)", cell):
        return f"'{cell}"
    return cell


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines, without the columns that are empty throughout."""
    kept = [i for i in range(len(header)) if any(row[i] not in ("", "–") for row in rows)]
    widths = {i: max(_columns(row[i]) for row in (header, *rows)) for i in kept}
    return ["  ".join(row[i] + " " * (widths[i] - _columns(row[i])) for i in kept).rstrip() for row in (header, *rows)]


def _columns(text: str) -> int:
    """On a terminal, a Chinese character takes two, and an accent none."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def labelled(sections: Sequence[tuple[str, Sequence[str]]], width: int | None = None) -> str:
    """Each label with its lines beside it, wrapped to `width` if there is one."""
    lines = []
    for label, texts in sections:
        wrapped = [part for text in texts for part in _wrapped(on_one_line(text), width)]
        lines += [f"{'' if place else label:<{_LABEL}}{part}" for place, part in enumerate(wrapped)]
    return "\n".join(lines)


def _wrapped(text: str, width: int | None) -> list[str]:
    if width is None or "  " in text:  # a table's row
        return [text]
    room = max(width - _LABEL, 40)
    return textwrap.wrap(text, room, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def on_one_line(text: str) -> str:
    return for_terminal(text).replace("\n", " ")
