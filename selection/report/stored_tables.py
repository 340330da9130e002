"""A run's tables as files: Parquet to keep and read back, and CSV to preview."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from selection.compat.stored_runs import NOT_KEPT, lacks_predictions
from selection.core.json_values import json_text
from selection.core.result import CandidateEntry, Result
from selection.report.text import for_spreadsheet

_MOST_CSV_CELLS = 2_000_000  # past this, a table is Parquet alone
_CHARACTERS_PER_CELL = 20


class NotStored(Exception):
    """A plot or a table suits the run, but lacks its inputs. The message says why."""


@dataclass(frozen=True)
class StoredTables:
    """The `tables` folder among a run's artifacts."""

    folder: Path
    has_plot_tables: bool = True  # the run computed the tables that only plots need

    def write(self, tables: Mapping[str, pd.DataFrame], previews: bool) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, frame in tables.items():
            frame.to_parquet(self.folder / f"{name}.parquet", index=False)
            if previews and _csv_cells(frame) <= _MOST_CSV_CELLS:
                write_csv(frame, self.folder / f"{name}.csv")

    def read(self, name: str, **options: Any) -> pd.DataFrame | None:
        """Return a table, or None if the run did not store it. `options` are those of `pandas.read_parquet`."""
        file = self.folder / f"{name}.parquet"
        return pd.read_parquet(file, **options) if file.exists() else None

    def fold_errors(self, candidates: Sequence[CandidateEntry], folds: range) -> list[np.ndarray]:
        """Return each candidate's errors on these folds. The table can be huge, so only these are read."""
        keys = [(each["family"], json_text(each["params"]), json_text(each["features"])) for each in candidates]
        wanted = [("fold", "in", list(folds)), ("features", "in", list({features for _, _, features in keys}))]
        table = self.read("fold_errors", filters=wanted)
        assert table is not None  # every run stores it
        labels = ["family", "params", "features"]
        errors = table.drop_duplicates([*labels, "fold"]).groupby(labels, observed=True)["error"]  # a grid may repeat
        return [errors.get_group(key).to_numpy() for key in keys]

    def absence(self, result: Result) -> str | None:
        """Return why the run stored none of the tables that only plots need; None if it did store them."""
        if lacks_predictions(result):
            return NOT_KEPT
        return None if self.has_plot_tables else "the run had tracking.plots=false, and so did not compute it"


def write_sections(result: Result, folder: Path) -> None:
    """Write each of the result's lists, such as its candidates, as a CSV file."""
    sections: dict[str, Sequence[Any]] = {
        "candidates": result["candidates"],
        "path": result["path"],
        "ranking": result["ranking"],
        "bounds": result["bounds"],
        "coefficients": result["coefficients"] or [],
    }
    if nested := result["nested"]:
        sections |= {"outer_folds": nested["folds"], "frequency": nested["frequency"]}
    for name, rows in sections.items():
        if rows:
            write_csv(pd.DataFrame(rows, dtype=object), folder / f"{name}.csv")


def write_csv(frame: pd.DataFrame, target: Path | TextIO, header: bool = True) -> None:
    """Write a CSV file with lists and dicts as JSON, and with no text that a spreadsheet would run as a formula."""
    safe = frame.rename(columns=for_spreadsheet)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(
            lambda cell: json_text(cell) if isinstance(cell, list | dict) else for_spreadsheet(cell)
        )
    safe.to_csv(target, index=False, header=header, lineterminator="\n")


def _csv_cells(frame: pd.DataFrame) -> float:
    """Return the size of a table's CSV file in cells, where a long list of features counts as many."""
    width = frame.shape[1]
    if "features" in frame:
        width += frame["features"].cat.categories.str.len().max() / _CHARACTERS_PER_CELL
    return float(len(frame) * width)
