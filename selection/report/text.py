"""Users' text, shortened, aligned and escaped for a terminal, a page or a spreadsheet."""

import re
import textwrap
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

SHORT_ID = 7  # characters of a run id that we print where a prefix will do
_LABEL = 10  # the width of a section's label, in terminal columns
# What Markdown would read as markup, or turn into a link.
_MARKDOWN = re.compile(r"[<>&|*`\[\]\\$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after a row's end, they would be read as its argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", '"': r"\texttt{\symbol{34}}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "−": "$-$", "²": "$^2$"}
    | {"τ": r"$\tau$"}
)


def joined(items: Sequence[str]) -> str:
    """Return the items as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    """Return the text with a capital and a full stop. It must not begin with a user's name for something."""
    return f"{text[:1].upper()}{text[1:]}."


def shortened(text: str, most: int) -> str:
    """Return at most `most` characters, cut in the middle, since long names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def told_apart(names: Sequence[str], most: int) -> list[str]:
    """Return the names shortened. Two that would then read alike show where they differ, or else get a number."""
    short = {name: shortened(name, most) for name in names}
    for text, count in Counter(short.values()).items():
        alike = [name for name in short if short[name] == text] if count > 1 else []
        for name in alike:
            shared = max(_shared_start(name, other) for other in alike if other != name)
            word_start = name.rfind(" ", 0, shared) + 1  # of the word in which they first differ
            head = most // 4
            start = max(word_start if shared - word_start < most // 3 else shared - most // 4, head)
            rest = name[start:]
            short[name] = f"{name[:head]}…{rest if len(rest) < most - head else rest[: most - head - 2] + '…'}"
    repeated = Counter(short.values())
    numbered = {name: f"{text} ({nth})" for nth, (name, text) in enumerate(short.items(), 1) if repeated[text] > 1}
    return [numbered.get(name, short[name]) for name in names]


def _shared_start(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def for_terminal(text: str) -> str:
    """Return the text with its control characters spelled out, except tabs and newlines."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def for_markdown(text: str) -> str:
    """Return the text with markup escaped as HTML entities, which every renderer shows as text."""
    return _MARKDOWN.sub(lambda match: f"&#{ord(match[0])};", for_terminal(text))


def for_markdown_file(text: str) -> str:
    """Return the text with markup escaped by backslashes, which are easier to edit. HTML is still ruled out."""
    return _MARKDOWN.sub(lambda match: "&lt;" if match[0] == "<" else f"\\{match[0]}", on_one_line(text))


def for_latex(text: str) -> str:
    return on_one_line(text).translate(_LATEX)


def for_spreadsheet(cell: Any) -> Any:
    """Return the cell with a leading apostrophe, if a spreadsheet would run it as a formula."""
    if isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?![\d.]*$)", cell):
        return f"'{cell}"
    return cell


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table as aligned lines, without the columns that are empty throughout."""
    kept = [i for i in range(len(header)) if any(row[i] not in ("", "–") for row in rows)]
    widths = {i: max(_display_width(row[i]) for row in (header, *rows)) for i in kept}
    return [
        "  ".join(row[i] + " " * (widths[i] - _display_width(row[i])) for i in kept).rstrip() for row in (header, *rows)
    ]


def _display_width(text: str) -> int:
    """Return the text's width on a terminal, where a Chinese character takes two columns, and an accent none."""
    spacing = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def labelled(sections: Sequence[tuple[str, Sequence[str]]], width: int | None = None) -> str:
    """Return the sections as text: each label with its lines beside it, wrapped to `width` if there is one."""
    lines = []
    for label, texts in sections:
        wrapped = [part for text in texts for part in _wrapped(on_one_line(text), width)]
        lines += [f"{'' if index else label:<{_LABEL}}{part}" for index, part in enumerate(wrapped)]
    return "\n".join(lines)


def _wrapped(text: str, width: int | None) -> list[str]:
    if width is None or "  " in text:  # a table's row
        return [text]
    room = max(width - _LABEL, 40)
    return textwrap.wrap(text, room, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def on_one_line(text: str) -> str:
    return for_terminal(text).replace("\n", " ")
