"""A run's tables, complete whatever their size."""

import json
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from selection.config.plan import Plan
from selection.engines.base import Problem
from selection.jobs.findings import Findings
from selection.report.result import params_as_json
from selection.report.text import for_spreadsheet
from selection.search.scoring import unit_of_cells

_MOST_CSV_CELLS = 2_000_000  # past this, a table is Parquet alone


def write_csv(frame: pd.DataFrame, target: Path | TextIO) -> None:
    safe = frame.rename(columns=for_spreadsheet)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = safe[name].map(
            lambda cell: _as_text(cell) if isinstance(cell, list | dict) else for_spreadsheet(cell)
        )
    safe.to_csv(target, index=False, lineterminator="\n")


def write_tables(found: Findings, result: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True)
    large = {"fold_errors": fold_table(found), "folds": _folds(found.plan), "held_out": _held_out(found)}
    for name, frame in large.items():
        frame.to_parquet(folder / f"{name}.parquet", index=False)
        text = frame["features"].cat.categories.str.len().max() / 20 if "features" in frame else 0
        if len(frame) * (frame.shape[1] + text) <= _MOST_CSV_CELLS:
            write_csv(frame, folder / f"{name}.csv")
    nested = result["nested"] or {}
    small = {key: result[key] for key in ("candidates", "path", "ranking", "bounds")}
    for name, rows in (small | {"outer_folds": nested.get("folds"), "frequency": nested.get("frequency")}).items():
        if rows:
            write_csv(pd.DataFrame(rows, dtype=object), folder / f"{name}.csv")


def fold_table(found: Findings) -> pd.DataFrame:
    """One row per family, subset, grid point and fold, in the order evaluated."""
    names, rows, errors = found.plan.dataset.features, [], []
    for path in found.selection.paths:
        points = [_as_text(params_as_json(point)) for point in path.grid.points]
        for scores in path.archive:
            errors.append(scores.fold_errors.ravel())
            for s, subset in enumerate(scores.subsets):
                features = _as_text([names[feature] for feature in subset])
                rows += [
                    (path.grid.name, point, features, scores.failures.get((s, p))) for p, point in enumerate(points)
                ]
    folds = len(found.selection.problem.folds)
    evaluations = pd.DataFrame(rows, columns=["family", "params", "features", "failure"], dtype=object).astype(
        "category"
    )
    frame = pd.DataFrame({name: column.array.repeat(folds) for name, column in evaluations.items()})
    frame.insert(3, "fold", np.tile(np.arange(folds, dtype=np.int32), len(rows)))
    frame.insert(4, "error", np.concatenate(errors))
    return frame


def _as_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _cells(level: str, problem_folds: Any, numbers: np.ndarray) -> pd.DataFrame:
    fold = np.repeat(np.arange(len(problem_folds)), problem_folds.sizes)
    rows = problem_folds.held_out
    return pd.DataFrame({"level": level, "fold": fold, "row": rows, "file_row": numbers[rows]})


def _folds(plan: Plan) -> pd.DataFrame:
    """Which rows each fold holds out. `row` is a position among the rows that select."""
    splits, numbers = plan.splits, plan.with_validation.numbers
    parts = [_cells("cv", splits.folds, numbers)]
    if splits.outer:
        parts.append(_cells("outer", splits.outer, numbers))
    if plan.sealed is not None:
        parts.append(pd.DataFrame({"level": "test", "fold": 0, "row": -1, "file_row": plan.sealed.numbers}))
    return pd.concat(parts, ignore_index=True)


def _held_out(found: Findings) -> pd.DataFrame:
    """The winner's loss on each held-out row, which `compare` pairs."""
    selection, loss = found.selection, found.selection.scoring.loss

    def level(name: str, problem: Problem, predictions: np.ndarray) -> pd.DataFrame:
        losses = loss.per_row(problem.held_out_y, predictions) if loss.per_row else np.nan
        cells = _cells(name, problem.folds, found.plan.with_validation.numbers)
        return cells.assign(unit=unit_of_cells(problem, selection.scoring.groups), loss=losses)

    parts = [level("cv", selection.problem, selection.winner.predictions)]
    if found.nested:
        parts.append(level("outer", found.nested.problem, found.nested.predictions))
    return pd.concat(parts, ignore_index=True)
