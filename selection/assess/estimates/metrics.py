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
    """An assessment on the least optimistic held-out rows: test rows, else outer folds, else the run's folds."""

    def applies(self, study: Study) -> bool:
        return True

    def compared(self, part: Any, strictness: Strictness) -> dict[str, Any]:
        # Rounding can move a row across the decision boundary, and so change a metric but not the loss.
        return {self.name: part} if strictness.bit_for_bit else {}


class Metrics(_OfHeldOutRows):
    """The regression or classification metrics of the winner's held-out predictions."""

    name = "metrics"

    def assess(self, study: Study) -> Numbers:
        kind = best_rows(study.parts).kind
        problem, outputs = study.evidence[kind].problem, study.outputs_on(kind)
        y, weights = problem.held_out_y, problem.held_out_weights
        if not problem.class_count:
            return of_numbers(y, outputs.point, weights)
        of_labels = _label_metrics(problem, outputs.point, study.loss.positive)
        metrics = {"accuracy": of_labels.pop("accuracy")}
        if outputs.ranking is not None:
            metrics |= _ranking_metrics(study, _for_ranking(study, kind), outputs.ranking)
        metrics |= of_labels
        if outputs.probability is not None:
            metrics["brier"] = Brier().error(y, outputs.probability, weights)
        return metrics


class SourceOfMetrics(_OfHeldOutRows):
    """Which rows the metrics were measured on, and why they may mislead."""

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
    """Return the regression metrics: RMSE, MAE and R²."""
    squared = np.average(np.square(predicted - y), weights=weights)
    variance = np.average(np.square(y - np.average(y, weights=weights)), weights=weights)
    return {
        "rmse": float(np.sqrt(squared)),
        "mae": float(np.average(np.abs(predicted - y), weights=weights)),
        "r2": float(1 - squared / variance) if np.ptp(y) else None,
    }


def _for_ranking(study: Study, kind: str) -> Problem:
    """Return the problem to compute AUC on: pooled, unless the folds' scores are of several families and scales."""
    problem = replace(study.evidence[kind].problem, averages_folds=False)
    if kind == "nested" and study.outputs_on(kind).score is not None:
        families = {fold["family"] for fold in study.parts[kind]["folds"]}
        if len(families) > 1 and problem.has_every_class.any():
            return replace(problem, folds=replace(problem.folds, scored_apart=True))
    return problem


def _ranking_metrics(study: Study, problem: Problem, ranking: np.ndarray) -> Numbers:
    losses = {"auc": AucError(), "average_precision": ApError().for_classes(problem.classes, study.loss.positive)}
    if len(np.unique(problem.held_out_y)) < 2:
        return dict.fromkeys(losses)
    return {name: float(1 - cv_errors(problem, loss, ranking[None])[0][0]) for name, loss in losses.items()}


def _tallies(problem: Problem, predicted: np.ndarray, weights: Weights) -> list[np.ndarray]:
    """Return three counts by class: its rows, the rows predicted to be of it, and the true positives."""
    y = problem.held_out_y
    weights = np.ones(len(predicted)) if weights is None else weights
    is_class = predicted >= 0  # a model may fail, or make a label up
    summed = (y, weights), (predicted[is_class].astype(int), weights[is_class]), (y, weights * (predicted == y))
    return [np.bincount(codes, amounts, minlength=problem.class_count) for codes, amounts in summed]


def _label_metrics(problem: Problem, labels: np.ndarray, positive: int | None) -> Numbers:
    """Return accuracy, and the positive class's metrics; without one, their means over the classes."""
    actual, predicted, true_positives = _tallies(problem, labels, problem.held_out_weights)
    negatives, false_positives = actual.sum() - actual, predicted - true_positives
    shares = {
        "sensitivity": (true_positives, actual),
        "specificity": (negatives - false_positives, negatives),
        "precision": (true_positives, predicted),
        "f1": (2 * true_positives, actual + predicted),
    }
    metrics: Numbers = {"accuracy": float(true_positives.sum() / actual.sum())}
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
        {"class": label, "rows": int(rows), "predicted": int(times_predicted), "correct": int(correct)}
        for label, rows, times_predicted, correct in counts
    ]


class SurrogateRisks(Assessment):
    """The mean of each surrogate loss, such as the hinge loss, over the final model's training margins y·f(x)."""

    name = "surrogates"
    uses_final_fit = True

    def applies(self, study: Study) -> bool:
        return study.margins is not None

    def assess(self, study: Study) -> dict[str, float]:
        assert study.margins is not None
        weights, by_name = study.problem.fit_weights, surrogate_losses(study.margins)
        return {name: float(np.average(losses, weights=weights)) for name, losses in by_name.items()}
