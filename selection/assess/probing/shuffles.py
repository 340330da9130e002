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
from selection.core.problem import Problem
from selection.core.table import Subset
from selection.data.dataset import Rows

_BLOCKS, FEWEST_BLOCKS = 20, 3  # that the jackknife leaves out in turn


@dataclass(frozen=True)
class Importances:
    """The rise in the loss for each shuffled feature, the highest first."""

    table: pd.DataFrame  # by the feature's position: increase, low, high, and the sd over the shuffles
    rows: int
    repeats: int


@dataclass(frozen=True)
class Shuffles:
    """A sample of the held-out rows, and each one's donor in each repeat. Both are positions in `folds.held_out`."""

    features: Subset
    folds: Folds
    sample: np.ndarray  # rising
    stands_for: np.ndarray  # how many rows each sampled one stands for
    donors: np.ndarray  # (repeats, sampled rows)

    @classmethod
    def drawn(cls, work: Workload, folds: Folds, strata: np.ndarray, seed: int) -> "Shuffles":
        """Return shuffles that take as many rows of each stratum, such as a class. A row of stratum −1 only donates.

        So a rare class is there, however few rows there is time for.
        """
        random = np.random.default_rng(seed)
        shuffled = pd.Series(strata)[strata >= 0].sample(frac=1, random_state=random)
        turn = shuffled.groupby(shuffled).cumcount()
        sample = np.sort(turn.sort_values(kind="stable").index[: work.rows])
        stands_for = np.bincount(shuffled)[strata[sample]] / np.bincount(strata[sample])[strata[sample]]
        donors = [random.choice(len(strata), len(sample), replace=False) for _ in range(work.repeats)]
        return cls(work.features, folds, sample, stands_for, np.array(donors))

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
        needed, place = np.unique(np.vstack([self.sample[own], self.donors[:, own]]), return_inverse=True)
        table = prepare.chosen_table(rows.take(self.folds.held_out[needed]).X)
        themselves, donors = place[0], place[1:]
        given = [at for at, feature in enumerate(self.features) if feature in prepare.subset]
        changes = [(0, column_of(table, 0)[themselves])]  # which changes nothing
        for column in (prepare.subset.index(self.features[at]) for at in given):
            changes += [(column, values) for values in column_of(table, column)[donors]]
        try:
            ask = partial(model_output, output=output, classes=classes)
            found = outputs_with(model, table.taking(themselves), changes, ask)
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
        clusters = evidence.row_design.cluster
        block = (np.random.default_rng(evidence.seed).permutation(clusters.max() + 1) % _BLOCKS)[clusters]
        own_blocks = len(np.unique(block[self.sample]))
        left_out = np.arange(block.max() + 1 if own_blocks >= FEWEST_BLOCKS else 0)[:, None, None]
        without_each = (block[self.sample] != left_out) & (block[self.donors] != left_out)  # (blocks, repeats, rows)
        each_repeat = np.broadcast_to(np.eye(repeats)[:, :, None], (repeats, repeats, count))
        weights = np.concatenate([np.ones((1, repeats, count)), each_repeat, without_each]) * self.stands_for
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
        blocks = by_block.count()
        reach = t_quantile(own_blocks - 1, delta) * by_block.std() * (blocks - 1) / np.sqrt(blocks)
        ends = {"increase": increase, "low": increase - reach, "high": increase + reach, "sd": by_repeat.std()}
        table = pd.DataFrame(ends).sort_values("increase", ascending=False, kind="stable")
        return None if increase.isna().any() else Importances(table, count, repeats)


def strata_of(problem: Problem, y: np.ndarray) -> np.ndarray:
    """Return the class of each of these targets, or one stratum for numbers."""
    return y.copy() if problem.class_count else np.zeros(len(y), int)
