"""The usual metrics, whatever loss chose the winner; and a two-class winner's training risk under convex losses."""

from dataclasses import replace
from typing import Any

import numpy as np

from selection.assess.base import Assessment, Strictness
from selection.assess.study import Study
from selection.core.estimates import best_rows
from selection.core.folds import Weights
from selection.core.losses.classification import Brier
from selection.core.losses.ranking import ApError, AucError
from selection.core.problem import Problem
from selection.core.result import ClassCount, MetricsSource
from selection.core.strategies.mixing import are_alike
from selection.search.cv_error import cv_errors
from selection.theory.surrogates import surrogate_losses

Numbers = dict[str, float | None]


class _OfHeldOutRows(Assessment):
    def applies(self, study: Study) -> bool:
        return True

    def compared(self, part: Any, strictness: Strictness) -> dict[str, Any]:
        # The last digits can move a row across the boundary, where the loss does not notice.
        return {self.name: part} if strictness.bit_for_bit else {}


class Metrics(_OfHeldOutRows):
    name = "metrics"

    def assess(self, study: Study) -> Numbers:
        kind = best_rows(study.parts).kind
        problem, outputs = study.evidence[kind].problem, study.outputs_on(kind)
        y, weights = problem.held_out_y, problem.held_out_weights
        if not problem.class_count:
            return of_numbers(y, outputs.point, weights)
        of_labels = _of_labels(problem, outputs.point, study.loss.positive)
        metrics = {"accuracy": of_labels.pop("accuracy")}
        if outputs.ranking is not None:
            metrics |= _of_ranks(study, _for_ranking(study, kind), outputs.ranking)
        metrics |= of_labels
        if outputs.probability is not None:
            metrics["brier"] = Brier().error(y, outputs.probability, weights)
        return metrics


class SourceOfMetrics(_OfHeldOutRows):
    name = "metrics_source"

    def assess(self, study: Study) -> MetricsSource:
        kind = best_rows(study.parts).kind
        problem, outputs = _for_ranking(study, kind), study.outputs_on(kind)
        pools_ranks = outputs.ranking is not None and not problem.folds.scored_apart
        return {
            "kind": kind,
            "rows": len(problem.held_out_y),
            "optimistic": kind == "cv" and study.search.contenders > 1,
            "uneven_folds": pools_ranks and not are_alike(problem.folds, problem.y),
            "class_counts": _class_counts(problem, outputs.point),
        }


def of_numbers(y: np.ndarray, predicted: np.ndarray, weights: Weights) -> Numbers:
    squared = np.average(np.square(predicted - y), weights=weights)
    variance = np.average(np.square(y - np.average(y, weights=weights)), weights=weights)
    return {
        "rmse": float(np.sqrt(squared)),
        "mae": float(np.average(np.abs(predicted - y), weights=weights)),
        "r2": float(1 - squared / variance) if np.ptp(y) else None,
    }


def _for_ranking(study: Study, kind: str) -> Problem:
    """One family's scores cannot be ranked among another's, unless they are probabilities."""
    problem = replace(study.evidence[kind].problem, averages_folds=False)
    if kind == "nested" and study.outputs_on(kind).score is not None:
        families = {fold["family"] for fold in study.parts[kind]["folds"]}
        if len(families) > 1 and problem.has_every_class.any():
            return replace(problem, folds=replace(problem.folds, scored_apart=True))
    return problem


def _of_ranks(study: Study, problem: Problem, ranking: np.ndarray) -> Numbers:
    losses = {"auc": AucError(), "average_precision": ApError().for_classes(problem.classes, study.loss.positive)}
    if len(np.unique(problem.held_out_y)) < 2:
        return dict.fromkeys(losses)
    return {name: float(1 - cv_errors(problem, loss, ranking[None])[0][0]) for name, loss in losses.items()}


def _tallies(problem: Problem, predicted: np.ndarray, weights: Weights) -> list[np.ndarray]:
    """For each class: its rows, the rows said to be of it, and those that are both."""
    y, each = problem.held_out_y, np.ones(len(predicted)) if weights is None else weights
    is_class = predicted >= 0  # a model may fail, or make a label up
    cells = (y, each), (predicted[is_class].astype(int), each[is_class]), (y, each * (predicted == y))
    return [np.bincount(codes, amounts, minlength=problem.class_count) for codes, amounts in cells]


def _of_labels(problem: Problem, predicted: np.ndarray, positive: int | None) -> Numbers:
    """Of the positive class; without one, the mean over the classes of each against the rest."""
    actual, said, found = _tallies(problem, predicted, problem.held_out_weights)
    others, false_alarms = actual.sum() - actual, said - found
    shares = {
        "sensitivity": (found, actual),
        "specificity": (others - false_alarms, others),
        "precision": (found, said),
        "f1": (2 * found, actual + said),
    }
    metrics: Numbers = {"accuracy": float(found.sum() / actual.sum())}
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, (part, whole) in shares.items():
            by_class = part / whole
            metrics[name] = float(
                np.nan_to_num(by_class[actual > 0]).mean() if positive is None else by_class[positive]
            )
    return metrics


def _class_counts(problem: Problem, predicted: np.ndarray) -> list[ClassCount]:
    if problem.classes is None:
        return []
    counts = zip(problem.classes.tolist(), *_tallies(problem, predicted, None), strict=True)
    return [
        {"class": label, "rows": int(rows), "predicted": int(said), "correct": int(found)}
        for label, rows, said, found in counts
    ]


class SurrogateRisks(Assessment):
    name = "surrogates"
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.margins is not None

    def assess(self, study: Study) -> dict[str, float]:
        assert study.margins is not None
        weights, each = study.problem.fit_weights, surrogate_losses(study.margins)
        return {name: float(np.average(losses, weights=weights)) for name, losses in each.items()}
