"""Permutation importance (Breiman 2001): how much the loss rises when a feature is taken from other rows.

Each held-out row is predicted by a model that never saw it. Its "donor", which lends the feature, may be of any fold,
since a fold may be one row, or a group in which the feature is constant.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from selection.assess.evidence import Evidence
from selection.assess.probing.altered_rows import column_of, outputs_with
from selection.assess.probing.workload import Workload
from selection.assess.stats.inference import t_quantile
from selection.core.folds import Folds
from selection.core.losses.base import Output
from selection.core.outputs import model_output
from selection.core.table import Subset
from selection.data.dataset import Rows

_BLOCKS = 20  # that the jackknife leaves out in turn


@dataclass(frozen=True)
class Importances:
    """The rise in the loss for each shuffled feature, the highest first."""

    table: pd.DataFrame  # by the feature's position: increase, low, high, and the sd over the shuffles
    rows: int
    repeats: int


@dataclass(frozen=True)
class Shuffles:
    """A sample of the held-out rows, and each one's donor in each repeat."""

    features: Subset
    folds: Folds
    sample: np.ndarray  # rising positions in `folds.held_out`
    donors: np.ndarray  # (repeats, sampled rows) positions in the sample

    @classmethod
    def drawn(cls, work: Workload, folds: Folds, seed: int) -> "Shuffles":
        random, count = np.random.default_rng(seed), min(work.rows, len(folds.held_out))
        sample = np.sort(random.choice(len(folds.held_out), count, replace=False))
        return cls(work.features, folds, sample, np.array([random.permutation(count) for _ in range(work.repeats)]))

    def predictions(
        self, model: Pipeline, fold: int, rows: Rows, output: Output, classes: np.ndarray | None
    ) -> np.ndarray | None:
        """Return a fold's predictions (1 + features, repeats, its sampled rows, …): as they are, and then shuffled.

        `rows` are those that the folds divide. None means that the model refuses the altered rows.
        """
        prepare, own = model[0], self.folds.held_out_folds[self.sample] == fold
        shape = 1 + len(self.features), len(self.donors), own.sum()
        if not own.any():
            return np.empty((*shape, len(classes)) if classes is not None and output == "probability" else shape)
        table = prepare.chosen_table(rows.take(self.folds.held_out[self.sample]).X)
        given = [place for place, feature in enumerate(self.features) if feature in prepare.subset]
        changes = [(0, column_of(table, 0)[own])]  # which changes nothing
        for column in (prepare.subset.index(self.features[place]) for place in given):
            changes += [(column, values) for values in column_of(table, column)[self.donors[:, own]]]
        try:
            ask = partial(model_output, output=output, classes=classes)
            found = outputs_with(model, table.taking(own), changes, ask)
        except Exception:  # a user's estimator may refuse rows that we made up, in any way
            return None
        predicted = np.broadcast_to(found[0], (*shape, *found.shape[2:])).copy()
        predicted[1:][given] = found[1:].reshape(len(given), *predicted.shape[1:])
        return predicted

    def importances(self, evidence: Evidence, by_fold: list[np.ndarray | None], delta: float) -> Importances | None:
        """Return the importances from each fold's `predictions`. `evidence` gives the rows' targets and groups.

        The interval is the jackknife's. A row that is left out is neither predicted nor a donor, as both roles count.
        """
        parts = [part for part in by_fold if part is not None]
        if len(parts) < len(by_fold):
            return None
        problem, (repeats, count) = evidence.problem, self.donors.shape
        clusters = np.unique(evidence.row_design.cluster[self.sample], return_inverse=True)[1]
        blocks = (np.random.default_rng(evidence.seed).permutation(clusters.max() + 1) % _BLOCKS)[clusters]
        left_out = np.arange(blocks.max() + 1)[:, None, None]
        without_each = (blocks != left_out) & (blocks[self.donors] != left_out)  # (blocks, repeats, rows)
        each_repeat = np.broadcast_to(np.eye(repeats)[:, :, None], (repeats, repeats, count))
        weights = np.concatenate([np.ones((1, repeats, count)), each_repeat, without_each])
        if problem.held_out_weights is not None:
            weights *= problem.held_out_weights[self.sample]
        predicted = np.concatenate(parts, axis=2)
        errors = evidence.loss.weighted(
            np.tile(problem.held_out_y[self.sample], repeats),
            predicted.reshape(len(predicted), repeats * count, *predicted.shape[3:]),
            weights.reshape(len(weights), -1),
        )
        rises = pd.DataFrame(errors[:, 1:] - errors[:, :1], columns=list(self.features))  # NaN where it is undefined
        increase, by_repeat, by_block = rises.iloc[0], rises[1 : 1 + repeats], rises[1 + repeats :]
        freedom = by_block.count() - 1
        reach = t_quantile(blocks.max(), delta) * by_block.std() * freedom / np.sqrt(freedom + 1)
        ends = {"increase": increase, "low": increase - reach, "high": increase + reach, "sd": by_repeat.std()}
        table = pd.DataFrame(ends).sort_values("increase", ascending=False, kind="stable")
        return None if increase.isna().any() else Importances(table, count, repeats)
