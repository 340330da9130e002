"""Nested cross-validation: resample the whole procedure, choice included."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from selection.assess import inference
from selection.assess.base import Assessment, Strictness, without
from selection.assess.study import HeldOutPredictions, Study
from selection.base.errors import notice
from selection.base.workers import parallel_map
from selection.core.folds import Folds
from selection.core.json_values import params_as_json
from selection.core.losses.base import Output, RowLoss
from selection.core.problem import Problem
from selection.core.result import Nested
from selection.core.table import Subset
from selection.data.dataset import Rows
from selection.engines.refit import model_output
from selection.search.cv_error import cv_errors, standard_errors
from selection.search.methods.filter import highest_first
from selection.search.procedure import Procedure


@dataclass(frozen=True)
class _OuterWinner:
    family: str
    params: dict[str, Any]
    subset: Subset
    inner_error: float
    engine: str
    predictions: np.ndarray  # of the outer fold's held-out rows


class NestedCv(Assessment):
    name = "nested"
    estimate_rank = 2
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.data.splits.outer is not None

    def assess(self, study: Study) -> Nested:
        data, outer = study.data, study.data.splits.outer
        assert outer
        problem = replace(study.problem, y=study.problem.fit_y, folds=outer)
        winners = _outer_winners(study, outer)
        predictions = np.concatenate([winner.predictions for winner in winners])
        study.held_out["outer"] = HeldOutPredictions(problem, predictions)
        error, se, fold_errors = _errors(study, problem, winners, predictions)
        half_width = _half_width(study, problem, predictions)
        chosen = np.zeros((len(winners), problem.table.features))
        for row, winner in zip(chosen, winners, strict=True):
            row[list(winner.subset)] = 1
        shares = chosen.mean(axis=0)
        return {
            "error": error,
            "se": se,
            "low": np.maximum(error - half_width, 0),
            "high": error + half_width,
            "baseline_error": problem.baseline(study.loss),
            "cv": data.describe_folds(outer, str(study.options.outer)),
            "stability": inference.stability(chosen),
            "frequency": [
                {"feature": data.dataset.features[feature], "share": shares[feature]}
                for feature in highest_first(shares)
                if shares[feature]
            ],
            "folds": [
                {
                    "error": fold_error,
                    "family": winner.family,
                    "params": params_as_json(winner.params),
                    "features": data.names(winner.subset),
                    "inner_error": winner.inner_error,
                    "engine": winner.engine,
                }
                for fold_error, winner in zip(fold_errors, winners, strict=True)
            ],
        }

    def compared(self, part: Nested, strictness: Strictness) -> dict[str, Any]:
        numbers = {
            **part,
            "cv": without(part["cv"], "hash"),
            "folds": [without(fold, "engine") for fold in part["folds"]],
        }
        return super().compared(numbers, strictness)


def _outer_winners(study: Study, outer: Folds) -> list[_OuterWinner]:
    """Run the procedure afresh on each outer fold's training rows, with that fold's inner folds."""
    procedure, problem, data = study.search.procedure, study.problem, study.data
    serial = replace(procedure, n_jobs=1)  # the workers go to the outer folds
    work = partial(_outer_winner, serial, data.used, data.dataset.valid, problem.output, problem.classes)
    tasks = [(outer.only([fold]), inner) for fold, inner in enumerate(data.splits.inner)]
    return list(parallel_map(work, tasks, procedure.n_jobs, "outer folds", threads=False))


def _outer_winner(
    procedure: Procedure,
    rows: Rows,
    valid: Rows | None,
    output: Output,
    classes: np.ndarray | None,
    task: tuple[Folds, Folds],
) -> _OuterWinner:
    outer_fold, inner = task
    training = rows.take(np.sort(outer_fold.train(0)))  # sorted, to keep time order
    if valid is not None:
        training = training.followed_by(valid)
    selection = procedure.on(training.X, training.y, training.groups, inner).run()
    predictions = model_output(selection.refit(), rows.take(outer_fold.test(0)).X, output, classes)
    winner = selection.winner
    return _OuterWinner(winner.family, winner.params, winner.subset, winner.error, winner.engine, predictions)


def _errors(
    study: Study, problem: Problem, winners: list[_OuterWinner], predictions: np.ndarray
) -> tuple[float, float, np.ndarray]:
    """The nested error, its standard error, and each outer fold's error."""
    loss, folds = study.loss, problem.folds
    errors, by_fold = cv_errors(problem, loss, predictions[None])
    se = standard_errors(problem, loss, predictions[None], by_fold, study.search.procedure.seed)
    # One family's scores cannot be ranked among another's.
    if loss.needs == "score" and len({winner.family for winner in winners}) > 1:
        if np.isfinite(by_fold).all():
            errors = by_fold.mean(axis=1)
            se = by_fold.std(axis=1, ddof=1) / np.sqrt(len(folds) / folds.repeats)
            notice(
                f"The outer folds' winners are of several families, so nested {loss.name} is their mean, not pooled."
            )
        else:
            notice(
                f"Nested {loss.name} pools the scores of several families, so it is too high. Use larger outer folds."
            )
    return float(errors[0]), float(se[0]), by_fold[0]


def _half_width(study: Study, problem: Problem, predictions: np.ndarray) -> float:
    if not isinstance(study.loss, RowLoss):
        return np.nan
    losses = inference.unit_means(study.loss.per_row(problem.held_out_y, predictions), problem.held_out_units)
    return inference.normal_interval(losses, study.options.delta)[0]
