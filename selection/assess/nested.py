"""Nested cross-validation: resample the whole procedure, choice included."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from selection.base.errors import notice
from selection.base.workers import parallel_map
from selection.core.folds import Folds
from selection.core.table import Subset
from selection.data.dataset import Rows
from selection.engines.base import Problem
from selection.engines.refit import model_output
from selection.search.baseline import baseline_error
from selection.search.estimator import SelectionCV
from selection.search.scoring import Scoring, fold_errors, standard_errors


@dataclass(frozen=True)
class OuterWinner:
    family: str
    params: dict[str, Any]
    subset: Subset
    inner_error: float
    engine: str
    predictions: np.ndarray


@dataclass(frozen=True)
class Nested:
    problem: Problem  # with the outer folds
    winners: list[OuterWinner]
    error: float
    se: float
    fold_errors: np.ndarray
    baseline: float

    @property
    def predictions(self) -> np.ndarray:
        return np.concatenate([winner.predictions for winner in self.winners])


def cross_validate(search: SelectionCV, rows: Rows, valid: Rows | None, outer: Folds, inner: list[Folds]) -> Nested:
    """Run the fitted `search` afresh on each outer fold's training rows, with that fold's `inner` folds."""
    whole, scoring = search._selection.problem, search._selection.scoring
    problem = Problem(whole.table, whole.y[: len(rows)], whole.classes, outer, whole.output)
    work = partial(_outer_fold, clone(search).set_params(n_jobs=1, cv=None), rows, valid, whole.output, whole.classes)
    tasks = [(outer.only([fold]), folds) for fold, folds in enumerate(inner)]
    winners = list(parallel_map(work, tasks, search.n_jobs, "outer folds", threads=False))
    predictions = np.concatenate([winner.predictions for winner in winners])[None]
    errors, by_fold = fold_errors(problem, scoring.loss, predictions)
    se = standard_errors(problem, Scoring(scoring.loss, 0.0, scoring.seed, scoring.groups), predictions, by_fold)
    if scoring.loss.name == "auc_error" and len({winner.family for winner in winners}) > 1:
        # One family's scores cannot be ranked among another's.
        if np.isfinite(by_fold).all():
            errors, se = by_fold.mean(axis=1), by_fold.std(axis=1, ddof=1) / np.sqrt(len(outer) / outer.repeats)
            notice("The outer folds' winners are of several families, so nested auc_error is their mean, not pooled.")
        else:
            notice("Nested auc_error pools the scores of several families, so it is too high. Use larger outer folds.")
    return Nested(problem, winners, float(errors[0]), float(se[0]), by_fold[0], baseline_error(problem, scoring.loss))


def _outer_fold(
    template: SelectionCV, rows: Rows, valid: Rows | None, output: Any, classes: Any, task: tuple[Folds, Folds]
) -> OuterWinner:
    fold, inner = task
    training = rows.take(np.sort(fold.train(0)))  # sorted, to keep time order
    training = training if valid is None else training.followed_by(valid)
    search = clone(template).set_params(cv=inner).fit(training.X, training.y, training.groups)
    model, winner = search.best_estimator_, search._selection.winner
    predictions = model_output(model, rows.take(fold.test(0)).X, output, classes)
    return OuterWinner(
        search.best_family_, search.best_params_, winner.step.subset, winner.error, winner.engine, predictions
    )
