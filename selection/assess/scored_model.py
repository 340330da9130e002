"""A final model with the held-out rows that it is scored on: all that test rows need, and no search.

There are up to three kinds of held-out rows: "cv" (the folds that chose it), "nested" (the outer folds of nested CV)
and "test". For each kind, an `Evidence` holds the predictions, and gives their error. A `Study` adds the search that
found the model. An `Evaluation` has a stored model, and later rows as its test rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from selection.assess.evidence import Evidence
from selection.assess.probing.effects import Effects
from selection.assess.probing.shuffles import Importances
from selection.assess.probing.workload import Workload
from selection.assess.stats.column_shares import ColumnShares
from selection.base.errors import SelectionError, one_line
from selection.core.estimates import EstimateKind, best_rows, estimates_in
from selection.core.folds import Weights
from selection.core.losses.base import Loss, Reading
from selection.core.outputs import Outputs, model_output
from selection.core.problem import Problem
from selection.core.strategies.base import Strategy
from selection.core.table import Subset
from selection.data.spec import DataSpec
from selection.data.splitting.split_data import SplitData
from selection.search.scoring import Scoring


@dataclass(frozen=True)
class Options:
    """The settings that assessments read."""

    delta: float  # intervals and bounds have level 1 − delta
    loss_cap: float | None  # where bounds clip a loss that has no largest value
    bootstrap: bool
    outer: str | None  # the strategy of nested CV
    dependence: str | None  # why the rows cannot be taken as independent
    time_ordered: bool
    gap: int = 0  # rows between the last that a prediction may know, and its own
    outer_gap: int = 0
    permutations: int = 0
    cv: Strategy | None = None  # the run's strategy, to split again when the permutation test has shuffled the classes
    data: DataSpec = field(default_factory=DataSpec)  # which a caution's advice adds to


@dataclass(frozen=True)
class TestPredictions:
    """The test rows' targets, and the final model's predictions for them."""

    y: np.ndarray  # numbers, or class codes
    groups: np.ndarray | None
    weights: Weights
    outputs: Outputs
    for_loss: np.ndarray  # the output that the loss needs

    @property
    def point(self) -> np.ndarray:
        """What `predict` gives, coded as y is."""
        return self.outputs.point


@dataclass(kw_only=True)
class ScoredModel(ABC):
    """A final model and its data. Assessments read it, and add what they find."""

    data: SplitData
    problem: Problem  # of the rows that chose and fitted the model
    scoring: Scoring
    model: Pipeline  # its steps are the encoding and the estimator
    used_features: Subset  # of those that the model is given, the ones that it depends on
    options: Options
    parts: dict[str, Any] = field(default_factory=dict)  # what the assessments have found so far, by their names
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by the kind of held-out rows
    outputs: dict[str, Outputs] = field(default_factory=dict)  # labels, probabilities and scores, by the same kinds
    metric_intervals: dict[str, Any] = field(default_factory=dict)
    importances: Importances | None = None

    @property
    def is_a_choice(self) -> bool:
        """Whether any other model could have won on the "cv" rows."""
        return False

    @property
    @abstractmethod
    def test_rows_seen(self) -> int:
        """The number of test rows that are copies of rows that chose or fitted the model."""

    @property
    @abstractmethod
    def training_shares(self) -> list[ColumnShares]:
        """How the target, and then some features, are distributed in the training rows."""

    @property
    @abstractmethod
    def workload(self) -> Workload | None:
        """What permutation importance may take, or None if it is not to be measured."""

    @property
    @abstractmethod
    def effects(self) -> Effects:
        """The effect curves of the features whose importance was measured."""

    def outputs_on(self, name: str) -> Outputs:
        return self.outputs[name]

    def evidence_of(self, problem: Problem, predictions: np.ndarray, loss: Loss | None = None) -> Evidence:
        return Evidence(problem, loss or self.loss, predictions, self.options.time_ordered, self.seed)

    @property
    def loss(self) -> Loss:
        return self.scoring.loss

    @property
    def seed(self) -> int:
        return self.scoring.seed

    @property
    def leading(self) -> EstimateKind | None:
        """The kind of estimate to report, of those that have been made so far."""
        return next(iter(estimates_in(self.parts)), None)

    @property
    def leading_evidence(self) -> Evidence:
        """The predictions on the least optimistic rows that have an estimate: "test", else "nested", else "cv"."""
        return self.evidence[best_rows(self.parts).kind]

    @property
    def only_class_predicted(self) -> str | None:
        """The class that the winner gives to all rows of the leading evidence, if it does."""
        counts = self.parts["metrics_source"]["class_counts"]
        predicted = [str(each["class"]) for each in counts if each["predicted"]]
        return predicted[0] if len(predicted) == 1 else None

    def file_rows(self, evidence: Evidence) -> np.ndarray:
        """Return the row number in its data file of each row of the evidence's problem."""
        if self.data.test_rows is not None and evidence is self.evidence.get("test"):
            return np.concatenate([self.data.used.numbers[self.problem.folds.fit_rows], self.data.test_rows.numbers])
        return self.data.with_validation.numbers

    @property
    def reading(self) -> Reading:
        """The figure that the summary gives errors in, such as the RMSE."""
        return self.loss.reading or Reading(self.loss.words)

    def figure(self, error: float) -> str:
        """Return an error as that figure. What rounding leaves of a perfect fit reads as 0."""
        return self.reading.text(0.0 if abs(error) <= self.scoring.rounding(0) else error)

    @cached_property
    def test_predictions(self) -> TestPredictions | None:
        rows, problem = self.data.test_rows, self.problem
        if rows is None:
            return None
        try:
            for_loss = model_output(self.model, rows.X, problem.output, problem.classes)
        except Exception as error:  # a user's estimator may fail in any way
            raise SelectionError(f"The winner cannot predict the test rows: {one_line(error)}") from error
        outputs = Outputs.of(self.model, rows.X, problem.classes, {problem.output: for_loss})
        return TestPredictions(problem.coded(rows.y), rows.groups, rows.weights, outputs, for_loss)
