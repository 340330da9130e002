"""A finished search and its refitted winner: what every assessment works on.

The winner is scored on up to three kinds of held-out rows: "cv" (the folds that chose it), "nested" (the outer
folds of nested CV) and "test". For each kind, an `Evidence` holds the predictions, and gives their error.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.assess.evidence import Evidence
from selection.assess.screen import telling_first
from selection.base.errors import SelectionError, one_line
from selection.core.estimates import EstimateKind, best_rows, estimates_in
from selection.core.folds import Weights
from selection.core.losses.base import Loss, Output, Reading
from selection.core.outputs import Outputs, model_output
from selection.core.problem import Problem
from selection.core.strategies.base import Strategy
from selection.core.table import FeatureTable
from selection.data.spec import DataSpec
from selection.data.splitting.split_data import SplitData
from selection.search.procedure import Search
from selection.search.selection import Candidate, Selection
from selection.search.winner_outputs import held_out_outputs

_CLOSE_WITHIN = 2.0  # standard errors of the winner's error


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
    importance: bool = False  # whether to measure it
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


@dataclass
class Study:
    """A search's data, candidates and final model. Assessments read it, and add what they find."""

    data: SplitData
    search: Search
    selection: Selection
    model: Pipeline  # the final model: the winner, refitted. Its steps are the encoding and the estimator
    options: Options
    parts: dict[str, Any] = field(default_factory=dict)  # what the assessments have found so far, by their names
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by the kind of held-out rows
    outputs: dict[str, Outputs] = field(default_factory=dict)  # labels, probabilities and scores, by the same kinds
    outer_importance: pd.DataFrame | None = None  # only nested CV has the models to measure it
    shuffled_errors: np.ndarray | None = None  # the winner's, in each shuffle of the permutation test

    def __post_init__(self) -> None:
        self.evidence["cv"] = self.evidence_of(self.problem, self.selection.winner.predictions)

    def outputs_on(self, name: str) -> Outputs:
        """Return the winner's outputs on one kind of held-out rows. Those for "cv" are made on first use."""
        if name == "cv" and name not in self.outputs:
            self.outputs[name] = held_out_outputs(self.selection, self.search.procedure.engine)
        return self.outputs[name]

    def evidence_of(self, problem: Problem, predictions: np.ndarray) -> Evidence:
        return Evidence(problem, self.loss, predictions, self.options.time_ordered, self.search.procedure.seed)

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

    @property
    def training_table(self) -> FeatureTable:
        """The rows and features that the final model was fitted on."""
        return self.problem.table.narrowed(self.selection.winner.subset).taking(self.problem.folds.fit_rows)

    def file_rows(self, evidence: Evidence) -> np.ndarray:
        """Return the row number in its data file of each row of the evidence's problem."""
        if self.data.test_rows is not None and evidence is self.evidence.get("test"):
            return np.concatenate([self.data.used.numbers[self.problem.folds.fit_rows], self.data.test_rows.numbers])
        return self.data.with_validation.numbers

    def is_close_to_winner(self, candidate: Candidate) -> bool:
        """Whether a candidate's error is so near the winner's that it could have won on other rows."""
        return bool(candidate.error <= self._highest_close_error)

    @cached_property
    def _highest_close_error(self) -> float:
        evidence, error = self.evidence["cv"], self.selection.winner.error
        # An error rate of 0 has no standard error, so a proportion uses its 95% interval. Other losses do not,
        # since their intervals can end at many times the error.
        limit = evidence.interval(0.05, eased=False)[1] if self.loss.is_share else error + _CLOSE_WITHIN * evidence.se
        return float(np.fmax(limit, error) + self.selection.scoring.rounding(error))

    @property
    def seconds_for_refits(self) -> float:
        """The forecast seconds that a plot may spend on refitting other grid points: 5% of the search's, or 0.5."""
        return max(0.5, 0.05 * sum(self.search.seconds))

    @property
    def problem(self) -> Problem:
        return self.search.problem

    @property
    def loss(self) -> Loss:
        return self.search.procedure.loss

    @property
    def reading(self) -> Reading:
        """The figure that the summary gives errors in, such as the RMSE."""
        return self.loss.reading or Reading(self.loss.words)

    def figure(self, error: float) -> str:
        """Return an error as that figure. What rounding leaves of a perfect fit reads as 0."""
        return self.reading.text(0.0 if abs(error) <= self.selection.scoring.rounding(0) else error)

    @cached_property
    def screen(self) -> tuple[np.ndarray, np.ndarray]:
        """The features, the most telling first, and the share of the target's variation that each leaves."""
        return telling_first(self.problem, self.search.procedure.seed)

    @cached_property
    def encoded_training_rows(self) -> Any:
        return self._encoded(self.model, self.problem.folds.fit_rows)

    @cached_property
    def training_predictions(self) -> np.ndarray:
        """The final model's predictions for its training rows: numbers, or class codes."""
        return self._on_training_rows(self._point_output)

    @cached_property
    def training_error(self) -> float:
        output = self.problem.output
        predicted = self.training_predictions if output == self._point_output else self._on_training_rows(output)
        return self.loss.error(self.problem.fit_y, predicted, self.problem.fit_weights)

    @cached_property
    def margins(self) -> np.ndarray | None:
        """y·f(x) on the training rows, for two classes and a decision function."""
        if self.problem.class_count != 2 or not hasattr(self.model, "decision_function"):
            return None
        signs = 2 * self.problem.fit_y - 1
        return np.asarray(np.ravel(self.model[-1].decision_function(self.encoded_training_rows)) * signs)

    @cached_property
    def hold_out_labels(self) -> np.ndarray:
        """With cv=holdout, the held-out rows' class codes as predicted by the winner, fitted on the other rows."""
        problem = self.problem
        if problem.output == "label":
            return self.selection.winner.predictions
        model = self.selection.refit(fold=0)
        return model_output(model[-1], self._encoded(model, problem.folds.test(0)), "label", problem.classes)

    @cached_property
    def test_predictions(self) -> TestPredictions | None:
        rows, problem = self.data.test_rows, self.problem
        if rows is None:
            return None
        y = rows.y if problem.classes is None else pd.Index(problem.classes).get_indexer(rows.y)
        try:
            for_loss = model_output(self.model, rows.X, problem.output, problem.classes)
        except Exception as error:  # a user's estimator may fail in any way
            family = self.selection.winner.family
            raise SelectionError(f"The winner, of {family}, cannot predict the test rows: {one_line(error)}") from error
        outputs = Outputs.of(self.model, rows.X, problem.classes, {problem.output: for_loss})
        return TestPredictions(y, rows.groups, rows.weights, outputs, for_loss)

    @property
    def _point_output(self) -> Output:
        return "label" if self.problem.class_count else "value"

    def _on_training_rows(self, output: Output) -> np.ndarray:
        return model_output(self.model[-1], self.encoded_training_rows, output, self.problem.classes)

    def _encoded(self, model: Pipeline, rows: np.ndarray | slice) -> Any:
        prepare = model[0]
        return prepare.encode(self.problem.table.narrowed(tuple(prepare.subset)).taking(rows))
