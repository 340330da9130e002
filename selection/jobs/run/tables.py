"""Build the tables that a run stores. None is cut short, whatever its size."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from selection.assess.explain import curves
from selection.assess.explain.coefficient_path import coefficient_path
from selection.assess.scored_model import ScoredModel
from selection.assess.study import Study
from selection.core.estimates import PREFERRED, TEST_ROWS, HeldOutRows
from selection.core.folds import Folds
from selection.core.json_values import json_text, params_as_json
from selection.core.losses.base import RowLoss
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.data.splitting.split_data import SplitData
from selection.engines.base import Batch
from selection.search.scoring import Evaluator

Evaluation = tuple[str, str, str]  # a family, its settings and its features, as the fold table writes them


def evidence_tables(study: Study) -> dict[str, pd.DataFrame]:
    """Return the tables that every run stores, by name: its folds, and the errors and predictions on them."""
    tables = {
        "fold_errors": fold_table(study, _winners_evaluation(study)),
        "folds": _folds(study.data),
        "held_out": held_out_table(study),
        **model_tables(study),
    }
    if study.shuffled_errors is not None:
        tables["permutations"] = pd.DataFrame({"cv_error": study.shuffled_errors})
    return tables


def model_tables(study: ScoredModel) -> dict[str, pd.DataFrame]:
    """Return the tables that need no search: the predictions, and what the features do."""
    tables = {"predictions": _predictions(study)}
    if found := study.importances:
        names = study.data.names(tuple(found.table.index))
        tables["importance"] = found.table.set_axis(pd.Index(names, name="feature")).reset_index()
        tables["importance"][["rows", "repeats"]] = found.rows, found.repeats
    if study.effects.curves is not None:
        tables["effects"] = study.effects.curves
    return tables


def plot_tables(study: Study) -> dict[str, pd.DataFrame]:
    """Return the tables that only plots need. They are computed here, since a report fits and predicts nothing."""
    margins = None if study.margins is None else pd.DataFrame({"margin": study.margins})
    tables = {
        "training_errors": _training_errors(study),
        "fit": curves.winners_curve(study),
        "fit_ends": curves.curves_at_grid_ends(study),
        "margins": margins,
        "coefficient_path": coefficient_path(study),
    }
    return {name: table for name, table in tables.items() if table is not None}


def _winners_evaluation(study: Study) -> Evaluation:
    winner = study.selection.winner
    return winner.family, json_text(params_as_json(winner.params)), json_text(study.data.names(winner.subset))


def fold_table(study: Study, first: Evaluation | None) -> pd.DataFrame:
    """Return the error of each family, subset, grid point and fold: `first`, and then in the order evaluated."""
    evaluations, errors = [], []
    for path in study.selection.paths:
        points = [json_text(params_as_json(point)) for point in path.grid.points]
        seen: set[Subset] = set()  # a floating search meets some again
        for scores in path.archive:
            rows = [row for row, subset in enumerate(scores.subsets) if subset not in seen]
            seen.update(scores.subsets)
            errors.append(scores.fold_errors[rows].ravel())
            for row in rows:
                features = json_text(study.data.names(scores.subsets[row]))
                for point, params in enumerate(points):
                    evaluations.append((path.grid.name, params, features, scores.failures.get((row, point))))
    folds = len(study.problem.folds)
    order = np.argsort([evaluation[:3] != first for evaluation in evaluations], kind="stable")
    labels = pd.DataFrame(evaluations, columns=["family", "params", "features", "failure"], dtype=object).iloc[order]
    frame = pd.DataFrame({name: column.array.repeat(folds) for name, column in labels.astype("category").items()})
    frame.insert(3, "fold", np.tile(np.arange(folds, dtype=np.int32), len(evaluations)))
    frame.insert(4, "error", np.concatenate(errors).reshape(-1, folds)[order].ravel())
    return frame


def _held_out_rows(level: str, folds: Folds, data: SplitData) -> pd.DataFrame:
    """Return the rows that each fold holds out. `row` is a position among the rows that choose the winner."""
    file_rows = data.with_validation.numbers[folds.held_out]
    return pd.DataFrame({"level": level, "fold": folds.held_out_folds, "row": folds.held_out, "file_row": file_rows})


def _test_rows(data: SplitData) -> pd.DataFrame:
    assert data.test_rows is not None
    return pd.DataFrame({"level": "test", "fold": 0, "row": -1, "file_row": data.test_rows.numbers})


def _folds(data: SplitData) -> pd.DataFrame:
    parts = [_held_out_rows("cv", data.splits.folds, data)]
    if data.splits.outer:
        parts.append(_held_out_rows("outer", data.splits.outer, data))
    if data.test_rows is not None:
        parts.append(_test_rows(data))
    return pd.concat(parts, ignore_index=True)


def _scored_rows(study: ScoredModel) -> list[HeldOutRows]:
    """Return the sets of held-out rows that the run has, its own folds first."""
    return [rows for rows in reversed(PREFERRED) if rows.kind in study.evidence]


def held_out_table(study: Study) -> pd.DataFrame:
    """Return the winner's loss on each held-out row, which `compare` pairs; or else what stands in for it."""
    parts = []
    for rows in _scored_rows(study):
        if rows is not TEST_ROWS:
            evidence = study.evidence[rows.kind]
            problem = evidence.problem
            losses = evidence.terms if isinstance(study.loss, RowLoss) else np.nan  # AUC has no loss per row
            part = _held_out_rows(rows.level, problem.folds, study.data)
            part = part.assign(unit=problem.held_out_units, loss=losses, **_weights(problem))
            if evidence.terms is None:
                part["pseudo_value"] = evidence.pseudo_values()
            elif (apart := problem.folds_scored_apart) is not None and not isinstance(study.loss, RowLoss):
                part["fold_error"] = part["fold"].map(pd.Series(evidence.terms, np.flatnonzero(apart)))
            parts.append(part)
    return pd.concat(parts, ignore_index=True)


def _predictions(study: ScoredModel) -> pd.DataFrame:
    """Return the target and the model's outputs on every held-out row, test rows included."""
    parts = []
    for rows in _scored_rows(study):
        problem = study.evidence[rows.kind].problem
        located = _test_rows(study.data) if rows is TEST_ROWS else _held_out_rows(rows.level, problem.folds, study.data)
        outputs = _output_columns(study.outputs_on(rows.kind), problem.classes, study.loss.positive)
        columns = {"y": problem.labelled(problem.held_out_y), **outputs, **_weights(problem)}
        parts.append(located.join(pd.DataFrame(columns)))
    return pd.concat(parts, ignore_index=True)


def _output_columns(outputs: Outputs, classes: np.ndarray | None, positive: int | None) -> dict[str, Any]:
    if classes is None:
        return {"prediction": outputs.point}
    codes = np.nan_to_num(outputs.point, nan=-1).astype(int)
    columns = {"prediction": pd.Series(classes).reindex(codes).to_numpy()}
    if outputs.probability is not None:
        columns |= {f"probability_{label}": own for label, own in zip(classes, outputs.probability.T, strict=True)}
    if outputs.score is not None:
        columns["score"] = outputs.score if positive else -outputs.score
    return columns


def _weights(problem: Problem) -> dict[str, Any]:
    return {} if problem.weights is None else {"weight": problem.held_out_weights}


def _training_errors(study: Study) -> pd.DataFrame | None:
    """Return each grid point's error on its own training rows, as one more fold through the same engine."""
    selection = study.selection
    rows = np.arange(study.problem.table.rows)[study.problem.folds.fit_rows]
    on_itself = replace(study.problem, keeps_outputs=False, folds=Folds.of(study.problem.table.rows, [(rows, rows)]))
    parts = []
    for candidate in selection.candidates:
        grid = candidate.path.grid
        if candidate.point == 0 and len(grid) > 1:  # once for each family that has a grid
            evaluator = Evaluator(on_itself, grid, selection.scoring, study.search.procedure.engine)
            errors = evaluator.best_of(Batch([candidate.subset])).errors
            params = [json_text(params_as_json(point)) for point in grid.points]
            parts.append(pd.DataFrame({"family": grid.name, "params": params, "error": errors}))
    return pd.concat(parts, ignore_index=True) if parts else None
