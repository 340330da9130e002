"""Permutation importance (Breiman 2001): how much the loss rises when a feature is taken from other rows.

It is measured on rows that the model never saw: the test rows, or else each outer fold's, by that fold's winner.
The other rows are drawn from all folds, since a fold may be one row, or a group in which the feature is constant.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from selection.assess.study import Study
from selection.core.folds import weights_of
from selection.core.losses.base import Output
from selection.core.outputs import model_output
from selection.core.table import densified
from selection.data.dataset import Rows
from selection.engines.work import prediction_seconds
from selection.search.used_features import used_features

_MOST_FEATURES = 300
_MOST_REPEATS = 10
_FEWEST_ROWS, _MOST_ROWS = 200, 5_000
_MOST_ENTRIES = 20_000_000  # rows × features, in all of one feature's shuffles
_ENTRIES_PER_CALL = 1_000_000  # few large calls, since for boosting a call costs as much as thousands of rows
_SECONDS, _SHARE_OF_SEARCH = 0.6, 0.03  # the time allowed is the larger; the fewest rows may take ten times that

Shuffled = dict[int, np.ndarray]  # by feature: predictions (repeats, sampled rows, …)


@dataclass(frozen=True)
class Shuffles:
    """A sample of the held-out rows, and for each repeat the rows that a shuffled feature's values come from."""

    sample: np.ndarray  # (sampled rows,) positions among the held-out rows
    donors: np.ndarray  # (repeats, sampled rows) positions among all rows

    @classmethod
    def planned(cls, study: Study, held_out: np.ndarray) -> "Shuffles | None":
        """Return as many rows and repeats as time allows. None if importance is not wanted, or would take too long."""
        winner, features = study.selection.winner, len(used_features(study.model))
        if not study.options.importance or not 0 < features <= _MOST_FEATURES:
            return None
        per_row = features * prediction_seconds(study.problem, winner.path.grid, winner.point, len(winner.subset))
        affordable = int(max(_SECONDS, _SHARE_OF_SEARCH * sum(study.search.seconds)) / per_row)
        rows = min(len(held_out), max(affordable, _FEWEST_ROWS), _MOST_ROWS)
        repeats = min(max(affordable // rows, 1), _MOST_REPEATS)
        if rows > 10 * affordable or (1 + repeats) * rows * len(winner.subset) > _MOST_ENTRIES:
            return None
        random = np.random.default_rng(study.search.procedure.seed)
        sample = np.sort(random.choice(len(held_out), rows, replace=False))
        return cls(sample, np.array([random.permutation(held_out[sample]) for _ in range(repeats)]))

    def within(self, span: slice) -> "Shuffles":
        """Return the part in one fold's span of the held-out rows, with positions counted from its start."""
        inside = (self.sample >= span.start) & (self.sample < span.stop)
        return Shuffles(self.sample[inside] - span.start, self.donors[:, inside])

    def predictions(
        self, model: Any, rows: Rows, held_out: np.ndarray, output: Output, classes: np.ndarray | None
    ) -> Shuffled | None:
        """Return the model's predictions with each feature that it uses shuffled. None if they cannot be made."""
        prepare, used = model[0], used_features(model)
        repeats, count = self.donors.shape
        if not count:
            return {}
        if len(used) > _MOST_FEATURES:
            return None
        table = prepare.chosen_table(rows.take(np.concatenate([held_out[self.sample], self.donors.ravel()])).X)
        values, found = densified(table.values), dict[int, np.ndarray]()
        unshuffled = np.tile(values[:count], (repeats, 1))
        at_once = max(1, _ENTRIES_PER_CALL // unshuffled.size)  # features in one call
        for features in (used[first : first + at_once] for first in range(0, len(used), at_once)):
            copies = np.repeat(unshuffled[None], len(features), axis=0)
            for copy, column in zip(copies, map(prepare.subset.index, features), strict=True):
                copy[:, column] = values[count:, column]
            stacked = copies.reshape(-1, table.features)
            X = prepare.encode(replace(table, values=sparse.csr_matrix(stacked) if table.is_sparse else stacked))
            try:
                predicted = model_output(model[-1], X, output, classes)
            except Exception:  # a user's estimator may refuse rows that we made up, in any way
                return None
            found |= zip(features, predicted.reshape(len(features), repeats, count, *predicted.shape[1:]), strict=True)
        return found


def on_test_rows(study: Study) -> pd.DataFrame | None:
    assert study.data.test_rows is not None
    rows, problem = study.data.test_rows, study.problem
    held_out = np.arange(len(rows))
    if (shuffles := Shuffles.planned(study, held_out)) is None:
        return None
    shuffled = shuffles.predictions(study.model, rows, held_out, problem.output, problem.classes)
    return importance(study, "test", shuffles, [shuffled])


def importance(study: Study, name: str, shuffles: Shuffles, by_fold: list[Shuffled | None]) -> pd.DataFrame | None:
    """Return each feature's `increase` in the loss, and its `sd` over the shuffles. `name` is "test" or "nested"."""
    evidence, (repeats, count) = study.evidence[name], shuffles.donors.shape
    parts = [part for part in by_fold if part is not None]
    if len(parts) < len(by_fold):
        return None
    problem, unshuffled = evidence.problem, evidence.predictions[shuffles.sample]
    y, weights = problem.held_out_y[shuffles.sample], weights_of(problem.held_out_weights, shuffles.sample)
    held_out_folds = problem.folds.held_out_folds[shuffles.sample]
    scored = [np.arange(count)]
    if problem.folds_scored_apart is not None:
        scored = [np.flatnonzero(held_out_folds == fold) for fold in np.unique(held_out_folds)]

    def error(predicted: np.ndarray) -> float:
        errors = [study.loss.error(y[rows], predicted[rows], weights_of(weights, rows)) for rows in scored]
        return float(pd.Series(errors).mean())  # of the folds in which it is defined

    unshuffled_error, entries = error(unshuffled), []
    for feature in sorted({feature for part in parts for feature in part}):
        predicted = np.repeat(unshuffled[None], repeats, axis=0)
        for fold, part in enumerate(parts):
            if feature in part:
                predicted[:, held_out_folds == fold] = part[feature]
        increases = pd.Series([error(each) - unshuffled_error for each in predicted])
        entries.append((study.data.dataset.features[feature], increases.mean(), increases.std()))
    table = pd.DataFrame(entries, columns=["feature", "increase", "sd"]).dropna(subset="increase")
    table = table.sort_values("increase", ascending=False, kind="stable", ignore_index=True)
    return table.assign(rows=count, repeats=repeats) if len(table) else None
