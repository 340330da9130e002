"""Add a blend to a finished search, as one more family: a weighted average of each family's best candidate.

The weights are chosen greedily on held-out predictions (Caruana et al. 2004), and nothing is fitted for them. To score
the blend, the held-out rows are cut into "parts". Each part gets the members and weights that the other parts choose.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from selection.core.folds import Folds, Scheme
from selection.core.grid import Grid
from selection.core.outputs import Outputs
from selection.core.pipelines import last_step
from selection.core.problem import Problem
from selection.core.table import FeatureTable, Subset
from selection.encoding import Prepare
from selection.engines import ENGINES
from selection.engines.base import Engine, HeldOut
from selection.models.blend import BlendClassifier, BlendRegressor
from selection.models.wrappers import WinnerPipeline
from selection.search.scoring import Evaluator
from selection.search.selection import Candidate, Path, Selection
from selection.search.winner_outputs import held_out_outputs

NAME = "blend"
_STEPS = 20  # each gives one more share to a member
_PARTS = 10


@dataclass(frozen=True)
class Member:
    grid: Grid  # of its one point
    subset: Subset
    weight: float
    engine: str  # that scored it
    fold_subsets: list[Subset] | None  # if each fold chose its own


@dataclass(frozen=True, eq=False, kw_only=True)
class BlendGrid(Grid):
    """A grid of one point, whose estimator gets the columns as they were given. Each member prepares its own."""

    members: list[Member]
    features: int  # of the whole table
    is_sparse: bool

    @property
    def fitted_together(self) -> list[Grid]:
        return [member.grid for member in self.members]

    @property
    def subset(self) -> Subset:
        return tuple(sorted({feature for member in self.members for feature in member.subset}))

    def in_fold(self, fold: int) -> "BlendGrid":
        own = [replace(each, subset=each.fold_subsets[fold]) if each.fold_subsets else each for each in self.members]
        return replace(self, members=own)

    def build(self, point: int, places: Subset = ()) -> Any:
        given = list(places or range(self.features))
        chosen = set(self.subset)
        pipelines = []
        for member in self.members:
            others = chosen.difference(member.subset)  # a feature that is new to all, as in a trial, goes to all
            columns = [column for column, feature in enumerate(given) if feature not in others]
            own = tuple(given[column] for column in columns) if len(columns) < self.features else ()
            dense = not (self.is_sparse and member.grid.takes_sparse)
            prepare = Prepare(columns, dense=dense, **member.grid.preparation(FeatureTable(None, places=own)))
            model = WinnerPipeline([("prepare", prepare), ("model", member.grid.build(0, own))])
            ENGINES.get(member.engine, Engine).as_scored(last_step(model))
            pipelines.append(model)
        return type(self.estimator)(pipelines, [member.weight for member in self.members])


def with_blend(selection: Selection, mode: str) -> Selection:
    """Return the selection with the blend's path last. `mode` is the `engine` setting."""
    problem, mixer = selection.problem, _Mixer(selection, mode)
    bests = [best for path in selection.paths if not (best := selection.best_of(path)).failure]
    weights = mixer.weights(bests, np.ones(len(problem.held_out_y), bool))
    members = [
        Member(best.path.grid.only([best.point]), best.subset, weight, best.engine, best.step.fold_subsets)
        for best, weight in zip(bests, weights.tolist(), strict=True)
        if weight
    ]
    kind = BlendClassifier if problem.class_count else BlendRegressor
    as_given: dict[str, Any] = {"scale": False, "impute": False, "encode": False, "as_given": True}
    table = problem.table
    grid = BlendGrid(
        NAME, kind([], []), [{}], **as_given, members=members, features=table.features, is_sparse=table.is_sparse
    )
    held_out = HeldOut.blank(problem, 1, 1)
    held_out.pending[:] = False
    if len(members) == 1:  # then it is that candidate, which comes first and wins the tie
        held_out.predictions[0, 0] = bests[int(weights.argmax())].predictions
    else:
        mixed = mixer.cross_fitted(bests)
        held_out.predictions[0, 0] = _for_loss(problem, mixed)
        for fold in range(len(problem.folds) if problem.class_count else 0):
            probability = mixed[problem.folds.span(fold)]
            held_out.outputs[0, fold] = Outputs(probability.argmax(axis=1).astype(float), probability)
    evaluator = Evaluator(problem, grid, selection.scoring, mode)
    step = evaluator.scored(grid.subset, held_out)
    if any(member.fold_subsets for member in members):
        step = replace(step, fold_subsets=[grid.in_fold(fold).subset for fold in range(len(problem.folds))])
    return replace(selection, paths=[*selection.paths, Path(grid, [step], evaluator.archive, NAME, "")])


class _Mixer:
    """The choice of members and weights, on any of the held-out rows."""

    def __init__(self, selection: Selection, mode: str) -> None:
        self.selection, self.problem, self.mode = selection, selection.problem, mode
        self._averaged: dict[tuple[int, int], np.ndarray] = {}

    def cross_fitted(self, bests: list[Candidate]) -> np.ndarray:
        """Return the blend's held-out numbers or probabilities, each by the choice of the other parts."""
        part = _parts(self.problem)
        mixed = np.mean([self.averaged(best) for best in bests], axis=0)  # for a part that has no other to learn from
        for each in np.unique(part):
            if (known := _known_to(self.problem.folds, part == each)).any():
                members = [self._best_on(best.path, known) for best in bests]
                own = [self.averaged(member)[part == each] for member in members]
                mixed[part == each] = np.average(own, axis=0, weights=self.weights(members, known))
        return np.asarray(mixed)

    def weights(self, members: list[Candidate], rows: np.ndarray) -> np.ndarray:
        """Return the weights after the best number of greedy steps. No step passes the limit on features."""
        predictions = np.array([self.averaged(member)[rows] for member in members])
        counts, total, found, errors = np.zeros(len(members)), np.zeros(predictions.shape[1:]), [], []
        features: set[int] = set()
        for step in range(1, 1 + _STEPS):
            tried = self._errors(_for_loss(self.problem, (total + predictions) / step), rows)
            tried[[len(features.union(each.subset)) > self.selection.space.largest for each in members]] = np.inf
            chosen = self.selection.scoring.first_best(tried)
            counts[chosen] += 1
            total += predictions[chosen]
            features.update(members[chosen].subset)
            found.append(counts / step)
            errors.append(tried[chosen])
        return found[self.selection.scoring.first_best(np.array(errors))]

    def averaged(self, candidate: Candidate) -> np.ndarray:
        """Return what a blend takes of a candidate on the held-out rows: its numbers, or its probabilities."""
        if self.problem.output in ("value", "probability"):
            return candidate.predictions
        if (key := (id(candidate.step), candidate.point)) not in self._averaged:
            outputs = held_out_outputs(self.selection, candidate, self.mode)
            votes = 1.0 * (outputs.point[:, None] == np.arange(self.problem.class_count))
            self._averaged[key] = votes if outputs.probability is None else outputs.probability
        return self._averaged[key]

    def _best_on(self, path: Path, rows: np.ndarray) -> Candidate:
        kept = [each for each in self.selection.contenders([path]) if each.step.predictions is not None]
        rivals = [each for each in kept if not each.failure]
        errors = [self._errors(each.predictions[rows][None], rows)[0] for each in rivals]
        return rivals[self.selection.choose(rivals, np.array(errors))]

    def _errors(self, predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        problem, loss = self.problem, self.selection.scoring.loss
        weights = np.ones(rows.sum()) if problem.held_out_weights is None else problem.held_out_weights[rows]
        return np.array(loss.weighted(problem.held_out_y[rows], predictions, weights[None])[0])


def _parts(problem: Problem) -> np.ndarray:
    """Return each held-out row's part: its fold, or several in a row; or, of a single fold, some rows or groups.

    A row or group that is held out again keeps its part, so that no weight is learned from a row that it scores.
    """
    folds = problem.folds
    _, first, unit = np.unique(problem.held_out_units, return_index=True, return_inverse=True)
    if (count := len(folds) // folds.repeats) == 1:
        return np.asarray(unit % _PARTS)
    return np.asarray(folds.held_out_folds[first][unit] * _PARTS // max(count, _PARTS))


def _known_to(folds: Folds, part: np.ndarray) -> np.ndarray:
    """Return the held-out rows that choose for a part: the others; in time order those before its gap, if any are."""
    if folds.scheme == Scheme.ROLLING_ORIGIN:
        earlier = folds.held_out <= folds.train(int(folds.held_out_folds[part].min())).max()
        if earlier.any():
            return np.asarray(earlier)
    return ~part


def _for_loss(problem: Problem, mixed: np.ndarray) -> np.ndarray:
    if problem.output == "label":
        return np.asarray(mixed.argmax(axis=-1), dtype=float)
    return mixed[..., 1] if problem.output == "score" else mixed
