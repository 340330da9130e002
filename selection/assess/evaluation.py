"""A stored model, scored on later rows as a run's final model is on its test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.assess import ASSESSMENTS, bounds, cautions
from selection.assess.base import WithoutSearch
from selection.assess.probing.effects import Effects
from selection.assess.probing.workload import Workload
from selection.assess.scored_model import Options, ScoredModel
from selection.assess.stats.column_shares import ColumnShares
from selection.assess.training_record import TrainingRecord
from selection.core.folds import Folds, Splits
from selection.core.losses.base import Loss
from selection.core.problem import Problem
from selection.core.result import Result
from selection.core.table import FeatureTable
from selection.data.checks.new_rows import with_stand_ins
from selection.data.dataset import Dataset, Rows
from selection.data.splitting.repeats import row_hashes
from selection.data.splitting.split_data import SplitData
from selection.search.procedure import positive_code
from selection.search.scoring import Scoring

_SHUFFLED_ROWS = 500  # or as many as the run could afford, if that is more


@dataclass(kw_only=True)
class Evaluation(ScoredModel):
    """Its `data` and `problem` have the training rows' targets, for the baseline, and none of their features."""

    run: Result  # that chose the model
    training: TrainingRecord
    curves: pd.DataFrame | None  # that run's effect curves

    @classmethod
    def of(
        cls,
        run: Result,
        model: Pipeline,
        training: TrainingRecord,
        folds: Folds,
        later: Dataset,
        loss: Loss,
        options: Options,
        curves: pd.DataFrame | None,
    ) -> "Evaluation":
        """Return the evaluation on the `later` rows. The run's `folds` say which rows fitted the model."""
        facts, test, y = run["data"], later.rows, training.rows["y"].to_numpy()
        classes = None if facts["classes"] is None else pd.Index(facts["classes"]).to_numpy()
        loss = loss.for_classes(classes, positive_code(y, classes, facts["positive"]))
        # The later rows decide whether there are groups and weights.
        groups = None if test.groups is None else np.zeros(len(y), int)
        weights = None if test.weights is None else training.rows["weight"].to_numpy()
        table, output = FeatureTable(np.empty((len(y), 0))), loss.output(len(facts["classes"] or ()))
        problem = Problem(table, y, classes, folds, output, groups, weights=weights, averages_folds=loss.averages_folds)
        positions = np.arange(len(y))
        dataset = replace(
            later,
            rows=Rows(table.values, problem.labelled(y), groups, positions, weights),
            test=replace(test, X=with_stand_ins(model[0], test.X)),
            features=facts["features"],
            hashes={"test_path": later.hashes["path"]},
        )
        used = set(run["best"]["used_features"])
        return cls(
            data=SplitData(dataset, Splits(positions, positions[:0], folds), pools_rows=False),
            problem=problem,
            scoring=Scoring(loss, run["baseline"]["cv_error"], run["seed"]),
            model=model,
            used_features=tuple(at for at, name in enumerate(facts["features"]) if name in used),
            options=options,
            run=run,
            training=training,
            curves=curves,
        )

    def assess(self) -> dict[str, Any]:
        """Return the parts of a result that the later rows give."""
        for name, kind in ASSESSMENTS.items():
            if isinstance(assessment := kind(), WithoutSearch):
                self.parts[name] = assessment.assess(self) if assessment.applies(self) else None
        self.parts["bounds"] = bounds.on_test_rows(self)
        self.parts["cautions"] = cautions.on_later_rows(self, self.run["cautions"])
        return self.parts

    @cached_property
    def test_rows_seen(self) -> int:
        rows, prepare = self.data.test_rows, self.model[0]
        assert rows
        table = prepare.chosen_table(rows.X).narrowed(tuple(np.searchsorted(prepare.subset, self.used_features)))
        return self.training.copies_among(row_hashes(table.values, self.problem.coded(rows.y)))

    @property
    def training_shares(self) -> list[ColumnShares]:
        target, *features = self.training.shares
        read = set(self.data.names(self.used_features))
        return [target, *(column for column in features if column.name in read)]

    @cached_property
    def workload(self) -> Workload | None:
        if not (source := self.run["importance_source"]):
            return None
        measured = {each["feature"] for each in self.run["importance"] or ()}
        features = tuple(at for at in self.used_features if self.data.dataset.features[at] in measured)
        return Workload(features, max(source["rows"], _SHUFFLED_ROWS), source["repeats"])

    @property
    def effects(self) -> Effects:
        return Effects(self.curves, {each["feature"]: each["direction"] for each in self.run["importance"] or ()})
