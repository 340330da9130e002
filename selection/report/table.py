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

_LETTERS_ON_A_LINE, _ROWS_ON_A_PAGE = 85, 35  # in LaTeX; a line in small type holds 1.25 times as many
_LONGEST_WORD = 30  # letters

Entry = str | Number


@dataclass(frozen=True)
class Table:
    """A captioned table, whose entries are text or rounded numbers."""

    name: str  # of its files
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    marked: int | None = None  # the winner's row

    @property
    def texts(self) -> list[list[str]]:
        return [[on_one_line(entry) if isinstance(entry, str) else entry.text for entry in row] for row in self.rows]

    @property
    def are_numbers(self) -> list[bool]:
        """Whether each column holds numbers, and so is aligned right."""
        return [any(isinstance(row[column], Number) for row in self.rows) for column in range(len(self.header))]

    def first(self, count: int) -> "Table":
        """Return the table of the first `count` rows, and of the marked row if it comes later."""
        if self.marked is None or self.marked < count:
            return replace(self, rows=self.rows[:count])
        return replace(self, rows=[*self.rows[:count], self.rows[self.marked]], marked=count)

    def lines(self) -> list[str]:
        return aligned(self.header, self.texts)

    def csv(self) -> str:
        values: Any = [[entry if isinstance(entry, str) else entry.value for entry in row] for row in self.rows]
        frame = pd.DataFrame([self.header, *values], dtype=object)  # names may repeat, as two data sets' can
        write_csv(frame, text := io.StringIO(), header=False)
        return text.getvalue()

    def markdown(self) -> str:
        rules = ["---:" if is_number else "---" for is_number in self.are_numbers]
        header, *rows = ([for_markdown_file(text) for text in row] for row in (self.header, *self.texts))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *rows))

    def latex(self) -> str:
        """Return LaTeX that needs the packages array, booktabs and longtable. A wide table is set small, and wraps."""
        header, *rows = (" & ".join(map(_latex_entry, row)) + r" \\" for row in (self.header, *self.texts))
        kind = "longtable" if len(rows) > _ROWS_ON_A_PAGE else "tabular"
        columns = self._wrapping_columns()
        plain = "".join("r" if is_number else "l" for is_number in self.are_numbers)
        rule = r"\midrule\endhead" if kind == "longtable" else r"\midrule"
        body = [r"\toprule", header, rule, *rows, r"\bottomrule"]
        lines = [rf"\begin{{{kind}}}{{{columns or plain}}}", *body, rf"\end{{{kind}}}"]
        if columns:
            lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}\noindent", *lines, "}"]
        return "\n".join([*lines, ""])

    def _wrapping_columns(self) -> str | None:
        """Return LaTeX's column widths: each one's longest word, plus a share of the rest. None if the table fits."""
        columns = list(zip(self.header, *self.texts, strict=True))
        whole = np.array([max(map(len, column)) + 2 for column in columns])
        if whole.sum() <= _LETTERS_ON_A_LINE:
            return None
        least = np.array([min(max(map(len, " ".join(column).split())), _LONGEST_WORD) + 2 for column in columns])
        room = max(1.25 * _LETTERS_ON_A_LINE - least.sum(), 0)
        widths = least + (whole - least) * min(1, room / max((whole - least).sum(), 1))
        shares = widths / max(widths.sum(), 1.25 * _LETTERS_ON_A_LINE)
        sides = ["raggedleft" if is_number else "raggedright" for is_number in self.are_numbers]
        return "".join(
            rf">{{\{side}\arraybackslash}}p{{\dimexpr {0.995 * share:.3f}\linewidth-6pt}}"
            for side, share in zip(sides, shares, strict=True)
        )

    def formats(self) -> dict[str, str]:
        """Return the table in each format, by its file's extension."""
        return {"csv": self.csv(), "md": self.markdown(), "tex": self.latex()}


def _latex_entry(text: str) -> str:
    """Return the text escaped for LaTeX, where a long name may break at its underscores."""
    is_long = any(len(word) > _LONGEST_WORD for word in text.split())
    return for_latex(text).replace(r"\_", r"\_\allowbreak{}") if is_long else for_latex(text)
