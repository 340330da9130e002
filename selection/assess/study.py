"""A finished search and its refitted winner: what a run's assessments work on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from selection.assess.probing.effects import Effects, effects_of
from selection.assess.probing.workload import Workload
from selection.assess.scored_model import Options, ScoredModel
from selection.assess.screen import telling_first
from selection.assess.stats.column_shares import ColumnShares
from selection.core.losses.base import Output
from selection.core.outputs import Outputs, model_output
from selection.core.problem import Problem
from selection.core.table import FeatureTable
from selection.data.splitting.split_data import SplitData
from selection.engines.work import fit_seconds, prediction_seconds
from selection.search.procedure import Search
from selection.search.selection import Candidate, Selection
from selection.search.used_features import by_coefficient, used_features
from selection.search.winner_outputs import held_out_outputs

_CLOSE_WITHIN = 2.0  # standard errors of the winner's error
_MOST_DESCRIBED = 200  # features, the most telling first, whose shares are taken


@dataclass(kw_only=True)
class Study(ScoredModel):
    """A search's candidates, beside the final model: the winner, refitted."""

    search: Search
    selection: Selection
    shuffled_errors: np.ndarray | None = None  # the winner's, in each shuffle of the permutation test

    @classmethod
    def of(cls, data: SplitData, search: Search, selection: Selection, options: Options) -> "Study":
        model = selection.refit()
        study = cls(
            data=data,
            problem=search.problem,
            scoring=selection.scoring,
            model=model,
            used_features=used_features(model),
            options=options,
            search=search,
            selection=selection,
        )
        study.evidence["cv"] = study.evidence_of(search.problem, selection.winner.predictions)
        return study

    def outputs_on(self, name: str) -> Outputs:
        """Return the winner's outputs on one kind of held-out rows. Those for "cv" are made on first use."""
        if name == "cv" and name not in self.outputs:
            self.outputs[name] = held_out_outputs(self.selection, self.selection.winner, self.search.procedure.engine)
        return self.outputs[name]

    @property
    def is_a_choice(self) -> bool:
        return self.search.contenders > 1

    @property
    def test_rows_seen(self) -> int:
        return self.data.test_rows_seen

    @cached_property
    def training_shares(self) -> list[ColumnShares]:
        return shares_of_training_rows(self.data, self.problem, self.screen[0])

    @cached_property
    def workload(self) -> Workload | None:
        problem, winner, data = self.problem, self.selection.winner, self.data
        if problem.table.features < 2:
            return None
        grid, used = winner.path.grid.only([winner.point]), set(self.used_features)
        narrowed = replace(problem, table=problem.table.narrowed(winner.subset))
        features = [feature for feature in by_coefficient(self.model) or self.screen[0].tolist() if feature in used]
        has_models = data.test_rows or data.splits.outer or problem.folds.score_only
        per_fit = 0 if has_models else fit_seconds(narrowed, grid)[0]
        per_row = prediction_seconds(narrowed, grid, len(getattr(self.model[-1], "support_", problem.fit_y)))
        held_out = len(data.test_rows or (data.splits.outer or problem.folds).held_out)
        return Workload.within(sum(self.search.seconds), per_fit, per_row, features, held_out)

    @cached_property
    def effects(self) -> Effects:
        if not self.importances or not self.workload:
            return Effects(None, {})
        features = {at: self.data.dataset.features[at] for at in self.importances.table.index.tolist()}
        return effects_of(self.model, self.problem, self.loss.positive, features, self.workload.curve_rows)

    @property
    def training_table(self) -> FeatureTable:
        """The rows and features that the final model was fitted on."""
        return self.problem.table.narrowed(self.selection.winner.subset).taking(self.problem.folds.fit_rows)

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

    @property
    def _point_output(self) -> Output:
        return "label" if self.problem.class_count else "value"

    def _on_training_rows(self, output: Output) -> np.ndarray:
        return model_output(self.model[-1], self.encoded_training_rows, output, self.problem.classes)

    def _encoded(self, model: Pipeline, rows: np.ndarray | slice) -> Any:
        prepare = model[0]
        return prepare.encode(self.problem.table.narrowed(tuple(prepare.subset)).taking(rows))


def shares_of_training_rows(data: SplitData, problem: Problem, features: np.ndarray) -> list[ColumnShares]:
    """Return the shares of the target, and of the first of the `features`, in the rows that fit the final model."""
    dataset, table, units = data.dataset, problem.table, data.used.units
    labels = None if problem.classes is None else list(map(str, problem.classes))
    columns = [(f"log({dataset.target})" if dataset.transform else dataset.target, problem.fit_y, labels)]
    for at in () if table.is_sparse else features[:_MOST_DESCRIBED].tolist():
        columns.append((dataset.features[at], table.values[problem.folds.fit_rows, at], table.levels.get(at)))
    return [ColumnShares.of(*column, units) for column in columns]
