"""Nested cross-validation: repeat the whole search in each outer fold, and score its winner on the held-out rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from selection.assess.base import Assessment, Strictness, without
from selection.assess.estimates import last_value
from selection.assess.probing.shuffles import Shuffles, strata_of
from selection.assess.stats import inference
from selection.assess.study import Study
from selection.base.errors import notice
from selection.base.workers import parallel_map
from selection.core.folds import Folds, weights_of
from selection.core.json_values import params_as_json
from selection.core.losses.base import Output
from selection.core.outputs import Outputs, model_output
from selection.core.problem import Problem
from selection.core.result import Nested
from selection.core.table import Subset
from selection.data.dataset import Rows
from selection.search.cv_error import cv_errors, standard_errors
from selection.search.methods.filter import highest_first
from selection.search.procedure import Procedure
from selection.search.used_features import used_features


@dataclass(frozen=True)
class _OuterWinner:
    """The winner of the search in one outer fold."""

    family: str
    params: dict[str, Any]
    subset: Subset  # the features that it was given
    used: Subset  # those that it depends on, which for a lasso can be fewer
    inner_error: float
    engine: str
    predictions: np.ndarray  # of the outer fold's held-out rows
    outputs: Outputs
    shuffled: np.ndarray | None  # its predictions with each feature shuffled, for permutation importance


class NestedCv(Assessment):
    """The error of the outer folds' winners, with each one's settings and how stable their features are."""

    name = "nested"
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.data.splits.outer is not None

    def assess(self, study: Study) -> Nested:
        data, outer = study.data, study.data.splits.outer
        assert outer
        work = study.workload if data.test_rows is None else None
        strata = strata_of(study.problem, study.problem.y[outer.held_out])
        shuffles = Shuffles.drawn(work, outer, strata, study.seed) if work else None
        winners = _outer_winners(study, outer, shuffles)
        problem = _outer_problem(study, outer, winners)
        predictions = np.concatenate([winner.predictions for winner in winners])
        (error,), by_fold = cv_errors(problem, study.loss, predictions[None])
        (se,) = standard_errors(problem, study.loss, predictions[None], by_fold, study.seed)
        evidence = study.evidence[self.name] = study.evidence_of(problem, predictions)
        study.outputs[self.name] = Outputs.joined([winner.outputs for winner in winners])
        if shuffles:
            study.importances = shuffles.importances(evidence, [each.shuffled for each in winners], study.options.delta)
        low, high = evidence.interval(study.options.delta, error)
        chosen = np.zeros((len(winners), problem.table.features))
        for row, winner in zip(chosen, winners, strict=True):
            row[list(winner.used)] = 1
        shares = chosen.mean(axis=0)
        return {
            "error": error,
            "se": se,
            "low": low,
            "high": high,
            "baseline_error": problem.baseline(study.loss),
            "last_value_error": last_value.on_folds(study, problem),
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
                    "used_features": data.names(winner.used),
                    "inner_error": winner.inner_error,
                    "engine": winner.engine,
                }
                for fold_error, winner in zip(by_fold[0], winners, strict=True)
            ],
        }

    def compared(self, part: Nested, strictness: Strictness) -> dict[str, Any]:
        numbers = {
            **part,
            "cv": without(part["cv"], "hash"),
            "folds": [without(fold, "engine") for fold in part["folds"]],
        }
        return super().compared(numbers, strictness)


def _outer_winners(study: Study, outer: Folds, shuffles: Shuffles | None) -> list[_OuterWinner]:
    """Run the procedure afresh on each outer fold's training rows, with that fold's inner folds."""
    procedure, problem, data = study.search.procedure, study.problem, study.data
    # The workers go to the outer folds.
    serial = replace(procedure, n_jobs=1, spares_short_work=False, keeps_outputs=False)
    work = partial(_outer_winner, serial, data.used, data.dataset.valid, problem.output, problem.classes, shuffles)
    tasks = [(fold, outer.only([fold]), inner) for fold, inner in enumerate(data.splits.inner)]
    n_jobs = study.search.workers_for_repeats(len(tasks))
    return list(parallel_map(work, tasks, n_jobs, "outer folds", threads=False))


def _outer_winner(
    procedure: Procedure,
    rows: Rows,
    valid: Rows | None,
    output: Output,
    classes: np.ndarray | None,
    shuffles: Shuffles | None,
    task: tuple[int, Folds, Folds],
) -> _OuterWinner:
    fold, outer_fold, inner = task
    training = rows.take(np.sort(outer_fold.train(0)))  # sorted, to keep time order
    if valid is not None:
        training = training.followed_by(valid)
    selection = procedure.on(training.X, training.y, training.groups, inner, training.weights).run()
    winner, model = selection.winner, selection.refit()
    X = rows.take(outer_fold.test(0)).X
    predictions, used = model_output(model, X, output, classes), used_features(model)
    outputs = Outputs.of(model, X, classes, {output: predictions})
    shuffled = shuffles.predictions(model, fold, rows, output, classes) if shuffles else None
    return _OuterWinner(
        winner.family, winner.params, winner.subset, used, winner.error, winner.engine, predictions, outputs, shuffled
    )


def _outer_problem(study: Study, outer: Folds, winners: list[_OuterWinner]) -> Problem:
    """Return the run's problem on the outer folds, to score their winners' predictions with."""
    inner, name = study.problem, study.loss.name
    rows = slice(outer.rows)  # without a validation file's
    problem = replace(inner, y=inner.y[rows], weights=weights_of(inner.weights, rows), folds=outer)
    if not study.loss.pools_ranks or outer.scored_apart or len({winner.family for winner in winners}) == 1:
        return problem
    # One family's scores cannot be ranked among another's.
    if not problem.has_every_class.all():
        notice(f"Nested {name} pools the scores of several families, so it is too high. Use larger outer folds.")
        return problem
    notice(f"The outer folds' winners are of several families, so nested {name} is their mean, not pooled.")
    return replace(problem, folds=replace(outer, scored_apart=True))
