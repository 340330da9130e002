"""Numbers and users' text, made fit for a terminal, a page or a spreadsheet."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from selection.core.result import Model


def number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:.2f}" if 1e5 <= abs(value) < 1e9 else f"{value:.6g}"


def settings_text(params: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={f'{value:.6g}' if isinstance(value, float) else value}" for key, value in params.items())


def model_text(entry: Model) -> str:
    return f"{entry['family']} {settings_text(entry['params'])}".strip()


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def for_terminal(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def for_markdown(text: str) -> str:
    """Entities, which every renderer shows as text; backslashes are not so sure."""
    special = r"[<>&|*`\[\]\\$~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@"
    return re.sub(special, lambda match: f"&#{ord(match[0])};", for_terminal(text))


def for_spreadsheet(cell: Any) -> Any:
    """A leading apostrophe keeps what a spreadsheet would run as a formula as text."""
    if isinstance(cell, str) and re.match(r"[=@\t\r]|[+-](?![\d.]*$)", cell):
        return f"'{cell}"
    return cell


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines, without the columns that are empty throughout."""
    kept = [i for i in range(len(header)) if any(row[i] not in ("", "–") for row in rows)]
    widths = {i: max(len(row[i]) for row in (header, *rows)) for i in kept}
    return ["  ".join(row[i].ljust(widths[i]) for i in kept).rstrip() for row in (header, *rows)]
