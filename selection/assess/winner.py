"""The refitted winner, and what it does on its training rows and on the sealed ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from selection.core.losses import Output
from selection.data.dataset import Rows
from selection.engines.refit import model_output
from selection.search.baseline import constant_error
from selection.search.estimator import SelectionCV, fit_candidate
from selection.theory.surrogates import surrogate_losses


@dataclass(frozen=True)
class Tested:
    y: np.ndarray  # numbers, or class codes
    groups: np.ndarray | None
    plain: np.ndarray  # what `predict` gives, coded as y is
    error: float
    baseline: float


class Winner:
    def __init__(self, search: SelectionCV, sealed: Rows | None) -> None:
        self.selection, self.model = search._selection, search.best_estimator_
        self.problem, self.loss = self.selection.problem, self.selection.scoring.loss
        self._plain: Output = "label" if self.problem.class_count else "value"
        self.test = None if sealed is None else self._score(sealed)

    @cached_property
    def encoded_training_rows(self) -> Any:
        return self._encoded(self.model, self.problem.folds.fit_rows)

    @cached_property
    def training_labels(self) -> np.ndarray:
        return model_output(self.model[-1], self.encoded_training_rows, self._plain, self.problem.classes)

    @cached_property
    def training_error(self) -> float:
        problem, predicted = self.problem, self.training_labels
        if problem.output != self._plain:
            predicted = model_output(self.model[-1], self.encoded_training_rows, problem.output, problem.classes)
        return self.loss.error(problem.y[problem.folds.fit_rows], predicted)

    @cached_property
    def held_out_labels(self) -> np.ndarray:
        """Under hold-out, the labels that the model of the training part gives."""
        problem, winner = self.problem, self.selection.winner
        if problem.output == "label":
            return winner.predictions
        model = fit_candidate(problem, winner, problem.folds.train(0), None, winner.step.subset_of(0))
        return model_output(model[-1], self._encoded(model, problem.folds.test(0)), "label", problem.classes)

    @cached_property
    def margins(self) -> np.ndarray | None:
        """y·f(x) on the training rows, for two classes and a decision function."""
        if self.problem.class_count != 2 or not hasattr(self.model, "decision_function"):
            return None
        scores = model_output(self.model[-1], self.encoded_training_rows, "score", self.problem.classes)
        return np.asarray(scores * (2 * self.problem.y[self.problem.folds.fit_rows] - 1))

    @property
    def surrogate_risks(self) -> dict[str, float] | None:
        if self.margins is None:
            return None
        return {name: float(losses.mean()) for name, losses in surrogate_losses(self.margins).items()}

    def _encoded(self, model: Any, rows: Any) -> Any:
        return model[0].encode(self.problem.table.narrowed(tuple(model[0].subset)).taking(rows))

    def _score(self, sealed: Rows) -> Tested:
        problem = self.problem
        y = sealed.y if problem.classes is None else pd.Index(problem.classes).get_indexer(sealed.y)
        outputs = {
            kind: model_output(self.model, sealed.X, kind, problem.classes) for kind in {self._plain, problem.output}
        }
        baseline = constant_error(self.loss, problem.y[problem.folds.fit_rows], y, problem.class_count)
        return Tested(y, sealed.groups, outputs[self._plain], self.loss.error(y, outputs[problem.output]), baseline)
