"""A finished search and its refitted winner: what assessments work on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.core.losses.base import Loss, Output
from selection.core.problem import Problem
from selection.data.split_data import SplitData
from selection.engines.refit import model_output
from selection.search.procedure import Search
from selection.search.selection import Selection


@dataclass(frozen=True)
class Options:
    """The settings that assessments read."""

    delta: float
    loss_cap: float | None
    bootstrap: bool
    outer: str | None  # the strategy of nested CV
    dependence: str | None  # why the rows cannot be taken as independent


@dataclass(frozen=True)
class HeldOutPredictions:
    problem: Problem  # with the folds that held them out
    values: np.ndarray  # (cells, …)


@dataclass(frozen=True)
class SealedPredictions:
    y: np.ndarray  # numbers, or class codes
    groups: np.ndarray | None
    point: np.ndarray  # what `predict` gives, coded as y is
    for_loss: np.ndarray  # the output that the loss needs


@dataclass
class Study:
    data: SplitData
    search: Search
    selection: Selection
    model: Pipeline  # the winner, refitted
    options: Options
    held_out: dict[str, HeldOutPredictions] = field(init=False)  # by level of folds; an assessment may add one

    def __post_init__(self) -> None:
        self.held_out = {"cv": HeldOutPredictions(self.problem, self.selection.winner.predictions)}

    @property
    def problem(self) -> Problem:
        return self.search.problem

    @property
    def loss(self) -> Loss:
        return self.search.procedure.loss

    @cached_property
    def encoded_training_rows(self) -> Any:
        return self._encoded(self.model, self.problem.folds.fit_rows)

    @cached_property
    def training_predictions(self) -> np.ndarray:
        """Numbers, or class codes."""
        return self._on_training_rows(self._point_output)

    @cached_property
    def training_error(self) -> float:
        output = self.problem.output
        predicted = self.training_predictions if output == self._point_output else self._on_training_rows(output)
        return self.loss.error(self.problem.fit_y, predicted)

    @cached_property
    def margins(self) -> np.ndarray | None:
        """y·f(x) on the training rows, for two classes and a decision function."""
        if self.problem.class_count != 2 or not hasattr(self.model, "decision_function"):
            return None
        signs = 2 * self.problem.fit_y - 1
        return np.asarray(self._on_training_rows("score") * signs)

    @cached_property
    def hold_out_labels(self) -> np.ndarray:
        """Under hold-out, the class codes that the model of the training part gives."""
        problem = self.problem
        if problem.output == "label":
            return self.selection.winner.predictions
        model = self.selection.refit(fold=0)
        return model_output(model[-1], self._encoded(model, problem.folds.test(0)), "label", problem.classes)

    @cached_property
    def sealed(self) -> SealedPredictions | None:
        rows, problem = self.data.sealed, self.problem
        if rows is None:
            return None
        y = rows.y if problem.classes is None else pd.Index(problem.classes).get_indexer(rows.y)
        point = for_loss = model_output(self.model, rows.X, self._point_output, problem.classes)
        if problem.output != self._point_output:
            for_loss = model_output(self.model, rows.X, problem.output, problem.classes)
        return SealedPredictions(y, rows.groups, point, for_loss)

    @property
    def _point_output(self) -> Output:
        return "label" if self.problem.class_count else "value"

    def _on_training_rows(self, output: Output) -> np.ndarray:
        return model_output(self.model[-1], self.encoded_training_rows, output, self.problem.classes)

    def _encoded(self, model: Pipeline, rows: np.ndarray | slice) -> Any:
        prepare = model[0]
        return prepare.encode(self.problem.table.narrowed(tuple(prepare.subset)).taking(rows))
