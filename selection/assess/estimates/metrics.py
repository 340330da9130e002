"""The usual metrics with their intervals, whatever loss chose the winner; and a winner's risk under convex losses."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from selection.assess.base import Assessment, WithoutSearch
from selection.assess.evidence import Evidence, Linearised
from selection.assess.scored_model import ScoredModel
from selection.assess.stats import influence
from selection.assess.stats.influence import Statistic
from selection.assess.study import Study
from selection.core.estimates import best_rows
from selection.core.losses.base import Loss, PooledLoss
from selection.core.losses.classification import Brier, ZeroOne
from selection.core.losses.ranking import ApError, AucError
from selection.core.losses.regression import AbsoluteError, SquaredError
from selection.core.outputs import Outputs
from selection.core.problem import Problem
from selection.core.result import ClassCount, MetricsSource
from selection.core.strategies.mixing import are_alike
from selection.search.cv_error import cv_errors
from selection.theory.surrogates import surrogate_losses

Measured = dict[str, np.ndarray]  # by metric: its value, and the two ends of its interval. NaN where there is none


class _OfHeldOutRows(WithoutSearch):
    """An assessment on the least optimistic held-out rows: test rows, else outer folds, else the run's folds."""

    needs_same_bits = True  # rounding can move a row across the decision boundary, and change a metric but not the loss

    def applies(self, study: ScoredModel) -> bool:
        return True


class Metrics(_OfHeldOutRows):
    """The regression or classification metrics of the winner's held-out predictions."""

    name = "metrics"

    def assess(self, study: ScoredModel) -> dict[str, float]:
        kind = best_rows(study.parts).kind
        with np.errstate(invalid="ignore", divide="ignore"):
            found = _Measurer(study, kind).of(study.outputs_on(kind))
        for name, (_, *ends) in found.items():
            study.metric_intervals[name] = sorted(ends) if np.isfinite(ends).all() else None
        return {name: float(value) for name, (value, *_) in found.items()}


class MetricIntervals(_OfHeldOutRows):
    name = "metric_intervals"

    def assess(self, study: ScoredModel) -> dict[str, Any]:
        return study.metric_intervals


class SourceOfMetrics(_OfHeldOutRows):
    """Which rows the metrics were measured on, and why they may mislead."""

    name = "metrics_source"

    def assess(self, study: ScoredModel) -> MetricsSource:
        kind = best_rows(study.parts).kind
        problem, outputs = _for_ranking(study, kind), study.outputs_on(kind)
        pools_ranks = outputs.ranking is not None and not problem.folds.scored_apart
        return {
            "kind": kind,
            "rows": len(problem.held_out_y),
            "optimistic": kind == "cv" and study.is_a_choice,
            "uneven_folds": pools_ranks and not are_alike(problem.folds, problem.y),
            "class_counts": _class_counts(problem, outputs.point),
        }


class _Measurer:
    """The metrics on one kind of held-out rows, pooled. Their intervals are made as the reported error's is."""

    def __init__(self, study: ScoredModel, kind: str) -> None:
        self.study, self.kind, self.evidence = study, kind, study.evidence[kind]
        self.y, weights = self.evidence.problem.held_out_y, self.evidence.problem.held_out_weights
        self.shares = np.full(len(self.y), 1 / len(self.y)) if weights is None else weights / weights.sum()
        self.delta, self.positive = study.options.delta, study.loss.positive
        self.scored = np.unique(self.y).tolist() if self.positive is None else [self.positive]  # classes

    def of(self, outputs: Outputs) -> Measured:
        if not self.study.problem.class_count:
            return self._of_numbers(outputs.point)
        found = {"accuracy": self._share(influence.proportion(outputs.point == self.y, self.y >= 0, self.shares))}
        if outputs.ranking is not None:
            found |= self._of_ranking(outputs.ranking)
        found |= self._of_labels(outputs.point)
        if outputs.probability is not None:
            found["brier"] = self._mean(Brier(), Brier().per_row(self.y, outputs.probability))
            found |= self._calibration(outputs.probability)
        if isinstance(self.study.loss, PooledLoss) and (name := self.study.reading.metric) in found:
            found[name][1:] = 1 - self._with_interval(self.evidence)[1:]  # so that a report does not give two
        return found

    def _of_numbers(self, predicted: np.ndarray) -> Measured:
        squared, spread = np.square(predicted - self.y), np.square(self.y - self.shares @ self.y)
        unexplained = influence.ratio(squared, spread * bool(np.ptp(self.y)), self.shares)
        return {
            "rmse": np.sqrt(self._mean(SquaredError(), squared)),
            "mae": self._mean(AbsoluteError(), np.abs(predicted - self.y)),
            "r2": 1 - self._error(SquaredError(), unexplained),
        }

    def _of_labels(self, labels: np.ndarray) -> Measured:
        by_class: dict[str, Callable[[np.ndarray, np.ndarray], Statistic]] = {
            "sensitivity": lambda actual, flagged: influence.proportion(flagged, actual, self.shares),
            "specificity": lambda actual, flagged: influence.proportion(~flagged, ~actual, self.shares),
            "precision": lambda actual, flagged: influence.proportion(actual, flagged, self.shares),
            "f1": lambda actual, flagged: influence.f1(actual, flagged, self.shares),
        }
        return {
            name: self._share(influence.mean_of(of_class(self.y == code, labels == code) for code in self.scored))
            for name, of_class in by_class.items()
        }

    def _of_ranking(self, ranking: np.ndarray) -> Measured:
        problem, present = _for_ranking(self.study, self.kind), np.unique(self.y).tolist()
        metrics = {
            "auc": (AucError(), influence.auc, present if ranking.ndim > 1 else [1]),
            "average_precision": (ApError(), influence.average_precision, self.scored),
        }
        found = {name: np.full(3, np.nan) for name in metrics}
        if len(present) < 2:
            return found
        for name, (kind, of_class, codes) in metrics.items():
            loss = kind.for_classes(problem.classes, self.positive)
            if problem.folds_scored_apart is not None:  # then it is a mean over the folds
                found[name] = 1 - self._with_interval(self.study.evidence_of(problem, ranking, loss))
            elif np.isfinite(error := cv_errors(problem, loss, ranking[None])[0][0]):
                pooled = influence.mean_of(of_class(self.y == at, _score(ranking, at), self.shares) for at in codes)
                found[name] = self._share(replace(pooled, value=1 - error))
        return found

    def _calibration(self, probability: np.ndarray) -> Measured:
        """Return how true the positive class's probabilities are; without one, those of each row's likeliest class."""
        codes = probability.argmax(axis=1) if self.positive is None else np.full(len(self.y), self.positive)
        rows = self.y == codes, probability[np.arange(len(codes)), codes], self.shares
        ratio = influence.ratio(*rows)
        log_ratio = self._normal(Statistic(np.log(ratio.value), ratio.influence / ratio.value))
        return {
            "calibration_slope": self._normal(influence.calibration_slope(*rows)),
            "calibration_intercept": self._normal(influence.calibration_intercept(*rows)),
            "observed_expected": np.exp(log_ratio),
        }

    def _mean(self, loss: Loss, losses: np.ndarray) -> np.ndarray:
        return self._error(loss, Statistic(float(self.shares @ losses), losses))

    def _share(self, statistic: Statistic) -> np.ndarray:
        return 1 - self._error(ZeroOne(), replace(statistic, value=1 - min(statistic.value, 1)))

    def _error(self, loss: Loss, statistic: Statistic) -> np.ndarray:
        return self._with_interval(Linearised.of(self.evidence, loss, statistic))

    def _normal(self, statistic: Statistic) -> np.ndarray:
        return np.array([statistic.value, *Linearised.of(self.evidence, SquaredError(), statistic).around(self.delta)])

    def _with_interval(self, evidence: Evidence) -> np.ndarray:
        return np.array([evidence.error, *evidence.interval(self.delta)])


def _score(ranking: np.ndarray, code: int) -> np.ndarray:
    """Return what ranks the rows for one class. A single score rises with the second of two."""
    if ranking.ndim > 1:
        return ranking[:, code]
    return ranking if code else -ranking


def _for_ranking(study: ScoredModel, kind: str) -> Problem:
    """Return the problem to compute AUC on: pooled, unless the folds' scores are of several families and scales."""
    problem = replace(study.evidence[kind].problem, averages_folds=False)
    if kind == "nested" and study.outputs_on(kind).score is not None:
        families = {fold["family"] for fold in study.parts[kind]["folds"]}
        if len(families) > 1 and problem.has_every_class.any():
            return replace(problem, folds=replace(problem.folds, scored_apart=True))
    return problem


def _class_counts(problem: Problem, predicted: np.ndarray) -> list[ClassCount]:
    if problem.classes is None:
        return []
    y, is_class = problem.held_out_y, predicted >= 0  # a model may fail, or make a label up
    tallied = y, predicted[is_class].astype(int), y[predicted == y]
    counts = (np.bincount(codes, minlength=problem.class_count).tolist() for codes in tallied)
    return [
        {"class": label, "rows": rows, "predicted": times_predicted, "correct": correct}
        for label, rows, times_predicted, correct in zip(problem.classes.tolist(), *counts, strict=True)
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
