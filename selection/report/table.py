"""A table for readers, which can be taken as text, CSV, Markdown or LaTeX."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selection.report.stored_tables import write_csv
from selection.report.text import aligned, for_latex, for_markdown_file, on_one_line
from selection.report.wording.numbers import Number

_LETTERS_ON_A_LINE, _ROWS_ON_A_PAGE = 85, 35  # in LaTeX; a line in small type holds 1.25 times as many
_LONGEST_WORD = 30  # letters
_BEYOND_PDFLATEX = re.compile("[^\x00-\xff\u2013-\u2026]")  # what is neither Latin-1 nor punctuation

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

    def markdown(self, escape: Callable[[str], str] = for_markdown_file) -> str:
        rules = ["---:" if is_number else "---" for is_number in self.are_numbers]
        header, *rows = ([escape(on_one_line(text)) for text in row] for row in (self.header, *self.texts))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *rows))

    def latex(self, label: str | None = None) -> str:
        """Return the table in LaTeX: bare, or with its caption if it has a `label`. A wide one is set small."""
        header, *rows = (" & ".join(map(_latex_entry, row)) + r" \\" for row in (self.header, *self.texts))
        is_long, columns = len(rows) > _ROWS_ON_A_PAGE, self._wrapping_columns()
        kind, plain = "longtable" if is_long else "tabular", "".join("lr"[each] for each in self.are_numbers)
        caption = [rf"\caption{{{for_latex(self.caption)}}}\label{{{label}}}"] if label else []
        head = [r"\toprule", header, r"\midrule"]
        if is_long:  # it cannot float, and holds its own caption
            head = [*(line + r" \\" for line in caption), *head, r"\endfirsthead", *head, r"\endhead"]
        lines = [rf"\begin{{{kind}}}{{{columns or plain}}}", *head, *rows, r"\bottomrule", rf"\end{{{kind}}}"]
        if columns:
            lines = [r"{\footnotesize\setlength{\tabcolsep}{3pt}\noindent", *lines, "}"]
        if label and not is_long:
            lines = [r"\begin{table}[htbp]\centering", *caption, *lines, r"\end{table}"]
        packages = ["array"] * bool(columns) + ["booktabs"] + ["longtable"] * is_long
        needs = rf"% Needs \usepackage{{{','.join(packages)}}}"
        if any(map(_BEYOND_PDFLATEX.search, lines)):
            needs += ", and perhaps XeLaTeX or LuaLaTeX with a font that has its letters"
        return "\n".join([needs, *lines, "", ""])  # the empty line keeps the next table off this one's line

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

    def formats(self, label: str | None = None) -> dict[str, str]:
        """Return the table in each format, by its file's extension."""
        return {"csv": self.csv(), "md": self.markdown(), "tex": self.latex(label)}


def _latex_entry(text: str) -> str:
    """Return the text escaped for LaTeX, where a long name may break at its underscores."""
    is_long = any(len(word) > _LONGEST_WORD for word in text.split())
    return for_latex(text).replace(r"\_", r"\_\allowbreak{}") if is_long else for_latex(text)
