"""A report as sections of blocks, and how it is written: as one page through page.html, or as files for a paper."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from selection.base.errors import notice
from selection.base.hashing import digest
from selection.report.table import Table
from selection.report.text import SHORT_ID, for_latex, for_markdown_file, for_terminal

_ROWS_SHOWN, _ROWS_HELD = 20, 2_000  # of a table on the page: at first, and after a click


@dataclass(frozen=True)
class Picture:
    """A drawn plot, with its caption."""

    name: str
    caption: str
    files: dict[str, bytes]  # by format

    @property
    def address(self) -> str:
        """The SVG as a data URL. As an image it can run no script, and its ids cannot clash with another's."""
        return "data:image/svg+xml;base64," + base64.b64encode(_compact(self.files["svg"].decode()).encode()).decode()

    @property
    def inches(self) -> float:
        width = re.search(rb'width="([\d.]+)pt"', self.files["svg"])
        return float(width[1]) / 72 if width else 7.0


def _compact(svg: str) -> str:
    """Return the picture at half its size. Matplotlib writes six decimals, and a style for every dot."""
    classes: dict[str, int] = {}

    def as_class(style: re.Match[str]) -> str:
        return f' class="s{classes.setdefault(style[1], len(classes))}"'

    def compact_tag(tag: re.Match[str]) -> str:
        is_exact = "transform=" in tag[1]  # a scale needs its decimals
        return re.sub(' style="([^"]*)"', as_class, tag[1] if is_exact else re.sub(r"(\.\d\d)\d+", r"\1", tag[1]))

    svg = re.sub(r"(?:\n *)?(<[^>]*>)", compact_tag, svg)  # what lies between tags may be a user's text
    return svg.replace(
        "</style>", "".join(f".s{number}{{{style}}}" for style, number in classes.items()) + "</style>", 1
    )


@dataclass(frozen=True)
class LeftOut:
    """A plot or table that could not be made."""

    name: str
    reason: str


@dataclass(frozen=True)
class Facts:
    """A list of labelled lines."""

    entries: Sequence[tuple[str, Sequence[str]]]


@dataclass(frozen=True)
class Command:
    """A shell command to copy."""

    text: str


@dataclass(frozen=True)
class Prose:
    """Text for a paper."""

    name: str
    text: str
    references: Sequence[str]

    def formats(self, label: str | None = None) -> dict[str, str]:
        paragraphs = [*self.text.split("\n\n"), *self.references]
        return {
            ending: "\n\n".join(map(escape, paragraphs)) + "\n"
            for ending, escape in (("md", for_markdown_file), ("tex", for_latex))
        }


@dataclass(frozen=True)
class Folded:
    """A block that the page shows only after a click on its `summary`."""

    summary: str
    block: Facts | Table


Block = str | Facts | Command | Prose | Table | Picture | LeftOut | Folded


@dataclass(frozen=True)
class Document:
    """A report: its sections, each a heading with its blocks. A plain string is a paragraph."""

    title: str
    subtitle: str
    sections: Sequence[tuple[str, Sequence[Block]]]
    run_ids: Sequence[str | None]

    @cached_property
    def key(self) -> str:
        """What tells its tables from another report's: the start of its run's id, or of a hash of several."""
        ids = sorted(map(str, self.run_ids))
        return (ids[0] if len(ids) == 1 else digest(ids))[:SHORT_ID]

    def label(self, block: Table | Prose) -> str:
        return f"tab:{self.key}-{block.name}"

    def html(self) -> str:
        """Return the report as one page, with any control characters spelled out."""
        return for_terminal(_template().render(document=self, rows_shown=_ROWS_SHOWN, rows_held=_ROWS_HELD))

    def export(self, folder: Path) -> list[Path]:
        """Write each picture, table and text for a paper in all its formats, and the captions. Return the files."""
        folder.mkdir(parents=True, exist_ok=True)
        files, earlier = dict(self._files()), folder / "tables.tex"
        if earlier.is_file() and f"tab:{self.key}-".encode() not in earlier.read_bytes():
            notice(f"{folder} held the files of other runs. Those of the same names are replaced, and the rest stay.")
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return [folder / name for name in files]

    def _files(self) -> Iterator[tuple[str, bytes]]:
        captions, tables = [], []
        for each in (block for _, blocks in self.sections for block in blocks):
            block = each.block if isinstance(each, Folded) else each
            if isinstance(block, Picture):
                yield from ((f"{block.name}.{ending}", content) for ending, content in block.files.items())
            elif isinstance(block, Table | Prose):
                yield from ((f"{block.name}.{ending}", text.encode()) for ending, text in block.formats().items())
            if isinstance(block, Table):
                tables.append(block.latex(self.label(block)))
            if isinstance(block, Picture | Table):
                captions.append(f"{block.name}: {block.caption}\n")
            elif isinstance(block, LeftOut):
                captions.append(f"{block.name} is left out: {block.reason}.\n")
        yield "captions.txt", "\n".join(captions).encode()
        yield "tables.tex", "".join(tables).encode()


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
