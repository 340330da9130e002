"""A table for readers, which can be taken as text, CSV, Markdown or LaTeX."""

import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from selection.base.numbers import Number
from selection.report.stored_tables import write_csv
from selection.report.text import aligned, for_latex, for_markdown_file, on_one_line

# In LaTeX's narrowest common page: the digits that a line holds in each size of type, and the rows.
_LETTERS_ON_A_LINE = {"normalsize": 68, "footnotesize": 82, "scriptsize": 88, "tiny": 102}
_ROWS_ON_A_PAGE = 35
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
        columns: list[list[Any]] = []
        for name, *entries in zip(self.header, *self.rows, strict=True):
            columns.append([name, *(entry if isinstance(entry, str) else entry.value for entry in entries)])
            if any(intervals := [entry.interval if isinstance(entry, Number) else None for entry in entries]):
                ends = [interval or (None, None) for interval in intervals]
                columns += [[f"{name}, low", *(low for low, _ in ends)], [f"{name}, high", *(high for _, high in ends)]]
        frame = pd.DataFrame(columns, dtype=object).T  # names may repeat, as two data sets' can
        write_csv(frame, text := io.StringIO(), header=False)
        return text.getvalue()

    def markdown(self, escape: Callable[[str], str] = for_markdown_file) -> str:
        rules = ["---:" if is_number else "---" for is_number in self.are_numbers]
        header, *rows = ([escape(on_one_line(text)) for text in row] for row in (self.header, *self.texts))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *rows))

    def latex(self, label: str | None = None) -> str:
        """Return the table in LaTeX: bare, or with its caption if it has a `label`. A wide one is set small."""
        header, *rows = (" & ".join(map(_latex_entry, row)) + r" \\" for row in (self.header, *self.texts))
        is_long, (size, columns) = len(rows) > _ROWS_ON_A_PAGE, self._wrapping_columns()
        kind, plain = "longtable" if is_long else "tabular", "".join("lr"[each] for each in self.are_numbers)
        caption = [rf"\caption{{{for_latex(self.caption)}}}\label{{{label}}}"] if label else []
        head = [r"\toprule", header, r"\midrule"]
        if is_long:  # it cannot float, and holds its own caption
            head = [*(line + r" \\" for line in caption), *head, r"\endfirsthead", *head, r"\endhead"]
        lines = [rf"\begin{{{kind}}}{{{columns or plain}}}", *head, *rows, r"\bottomrule", rf"\end{{{kind}}}"]
        if columns:
            lines = [rf"{{\{size}\setlength{{\tabcolsep}}{{3pt}}\noindent", *lines, "}"]
        if label and not is_long:
            lines = [r"\begin{table}[htbp]\centering", *caption, r"\smallskip", *lines, r"\end{table}"]
        packages = ["array"] * bool(columns) + ["booktabs"] + ["longtable"] * is_long
        needs = rf"% Needs \usepackage{{{','.join(packages)}}}"
        if any(map(_BEYOND_PDFLATEX.search, lines)):
            needs += ", and perhaps XeLaTeX or LuaLaTeX with a font that has its letters"
        return "\n".join([needs, *lines, "", ""])  # the empty line keeps the next table off this one's line

    def _wrapping_columns(self) -> tuple[str, str]:
        """Return a size of type, and LaTeX's columns: each its longest word and a share of the rest; "" if all fits."""
        columns = [list(map(_unbroken, column)) for column in zip(self.header, *self.texts, strict=True)]
        whole = np.array([max(map(len, column)) + 2 for column in columns])
        if whole.sum() <= _LETTERS_ON_A_LINE["normalsize"]:
            return "normalsize", ""
        least = np.array([min(max(map(len, " ".join(column).split(" "))), _LONGEST_WORD) + 2 for column in columns])
        size = next(
            (size for size in ("footnotesize", "scriptsize") if least.sum() <= _LETTERS_ON_A_LINE[size]), "tiny"
        )
        room = max(_LETTERS_ON_A_LINE[size] - least.sum(), 0)
        widths = least + (whole - least) * min(1, room / max((whole - least).sum(), 1))
        shares = widths / max(widths.sum(), _LETTERS_ON_A_LINE[size])
        sides = ["raggedleft" if is_number else "raggedright" for is_number in self.are_numbers]
        return size, "".join(
            rf">{{\{side}\arraybackslash}}p{{\dimexpr {0.995 * share:.3f}\linewidth-6pt}}"
            for side, share in zip(sides, shares, strict=True)
        )

    def formats(self, label: str | None = None) -> dict[str, str]:
        """Return the table in each format, by its file's extension."""
        return {"csv": self.csv(), "md": self.markdown(), "tex": self.latex(label)}


def _unbroken(text: str) -> str:
    """Return the text with each interval on one line."""
    return re.sub(r"(?<=[\d%]) to (?=-?\d)", "\xa0to\xa0", text)


def _latex_entry(text: str) -> str:
    """Return the text escaped for LaTeX, where a long name may break at its underscores, but no number at its sign."""
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "$-$", for_latex(_unbroken(text)).replace("\xa0", "~"))
    is_long = any(len(word) > _LONGEST_WORD for word in text.split())
    return escaped.replace(r"\_", r"\_\allowbreak{}") if is_long else escaped
