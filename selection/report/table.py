"""A table for readers, which can be taken as text, CSV, Markdown or LaTeX."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selection.report.stored_tables import write_csv
from selection.report.text import aligned, for_latex, for_markdown_file, on_one_line
from selection.report.wording.numbers import Number

_LETTERS_ON_A_LINE, _ROWS_ON_A_PAGE = 85, 35
_LONGEST_WORD = 30


Entry = str | Number


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    marked: int | None = None  # the winner's row

    @property
    def texts(self) -> list[list[str]]:
        return [[on_one_line(cell) if isinstance(cell, str) else cell.text for cell in row] for row in self.rows]

    @property
    def are_numbers(self) -> list[bool]:
        """For each column."""
        return [any(isinstance(row[place], Number) for row in self.rows) for place in range(len(self.header))]

    def first(self, count: int) -> "Table":
        """With the marked row after them, if it comes later."""
        if self.marked is None or self.marked < count:
            return replace(self, rows=self.rows[:count])
        return replace(self, rows=[*self.rows[:count], self.rows[self.marked]], marked=count)

    def lines(self) -> list[str]:
        return aligned(self.header, self.texts)

    def csv(self) -> str:
        cells: Any = [[cell if isinstance(cell, str) else cell.value for cell in row] for row in self.rows]
        frame = pd.DataFrame([self.header, *cells], dtype=object)  # names may repeat, as two data sets' can
        write_csv(frame, text := io.StringIO(), header=False)
        return text.getvalue()

    def markdown(self) -> str:
        rules = ["---:" if is_number else "---" for is_number in self.are_numbers]
        header, *rows = ([for_markdown_file(text) for text in row] for row in (self.header, *self.texts))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *rows))

    def latex(self) -> str:
        """It needs the packages array, booktabs and longtable. A wide one is set small, and wraps."""
        header, *rows = (" & ".join(map(_latex_cell, row)) + r" \\" for row in (self.header, *self.texts))
        kind, columns = "longtable" if len(rows) > _ROWS_ON_A_PAGE else "tabular", self._wrapping_columns()
        plain = "".join("r" if is_number else "l" for is_number in self.are_numbers)
        rule = r"\midrule\endhead" if kind == "longtable" else r"\midrule"
        lines = [
            rf"\begin{{{kind}}}{{{columns or plain}}}",
            r"\toprule",
            header,
            rule,
            *rows,
            r"\bottomrule",
            rf"\end{{{kind}}}",
        ]
        if columns:
            lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}\noindent", *lines, "}"]
        return "\n".join([*lines, ""])

    def _wrapping_columns(self) -> str | None:
        """None if it fits as it is. Each column gets its longest word, and a share of the room that is left."""
        cells = list(zip(self.header, *self.texts, strict=True))
        whole = np.array([max(map(len, column)) + 2 for column in cells])
        if whole.sum() <= _LETTERS_ON_A_LINE:
            return None
        least = np.array([min(max(map(len, " ".join(column).split())), _LONGEST_WORD) + 2 for column in cells])
        room = max(1.25 * _LETTERS_ON_A_LINE - least.sum(), 0)
        widths = least + (whole - least) * min(1, room / max((whole - least).sum(), 1))
        shares = widths / max(widths.sum(), 1.25 * _LETTERS_ON_A_LINE)
        sides = ["raggedleft" if is_number else "raggedright" for is_number in self.are_numbers]
        return "".join(
            rf">{{\{side}\arraybackslash}}p{{\dimexpr {0.995 * share:.3f}\linewidth-6pt}}"
            for side, share in zip(sides, shares, strict=True)
        )

    def formats(self) -> dict[str, str]:
        """By the endings of their files."""
        return {"csv": self.csv(), "md": self.markdown(), "tex": self.latex()}


def _latex_cell(text: str) -> str:
    """A long name may break at its underscores."""
    is_long = any(len(word) > _LONGEST_WORD for word in text.split())
    return for_latex(text).replace(r"\_", r"\_\allowbreak{}") if is_long else for_latex(text)
