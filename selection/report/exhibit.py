"""A table for readers, which can be taken as text, CSV, Markdown or LaTeX."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from selection.report.tables import write_csv
from selection.report.text import for_latex, for_markdown, on_one_line, table


@dataclass(frozen=True)
class Number:
    """A number as it is shown. CSV gets its whole `value`."""

    value: float | None
    text: str


Cell = str | Number


@dataclass(frozen=True)
class Exhibit:
    name: str  # of its files
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    marked: int | None = None  # the winner's row

    @property
    def texts(self) -> list[list[str]]:
        return [[on_one_line(cell) if isinstance(cell, str) else cell.text for cell in row] for row in self.rows]

    @property
    def are_numbers(self) -> list[bool]:
        """For each column."""
        return [any(isinstance(row[place], Number) for row in self.rows) for place in range(len(self.header))]

    def first(self, count: int) -> "Exhibit":
        """With the marked row after them, if it comes later."""
        if self.marked is None or self.marked < count:
            return replace(self, rows=self.rows[:count])
        return replace(self, rows=[*self.rows[:count], self.rows[self.marked]], marked=count)

    def lines(self) -> list[str]:
        return table(self.header, self.texts)

    def csv(self) -> str:
        cells: Any = [[cell if isinstance(cell, str) else cell.value for cell in row] for row in self.rows]
        frame = pd.DataFrame([self.header, *cells], dtype=object)  # names may repeat, as two data sets' can
        write_csv(frame, text := io.StringIO(), header=False)
        return text.getvalue()

    def markdown(self) -> str:
        rules = ["---:" if is_number else "---" for is_number in self.are_numbers]
        header, *rows = ([for_markdown(on_one_line(text)) for text in row] for row in (self.header, *self.texts))
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, rules, *rows))

    def latex(self) -> str:
        """It needs the booktabs package."""
        header, *rows = (" & ".join(map(for_latex, row)) + r" \\" for row in (self.header, *self.texts))
        columns = "".join("r" if is_number else "l" for is_number in self.are_numbers)
        start, end = rf"\begin{{tabular}}{{{columns}}}", r"\end{tabular}"
        return "\n".join([start, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", end, ""])

    def formats(self) -> dict[str, str]:
        """By the endings of their files."""
        return {"csv": self.csv(), "md": self.markdown(), "tex": self.latex()}
