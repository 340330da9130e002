"""The base of filter methods: rank the features on each fold's training rows, and tune how many of the top to keep."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from selection.base.errors import SelectionError, listing
from selection.base.progress import with_progress
from selection.base.ranges import grid_values
from selection.base.section import Count
from selection.core.problem import Problem
from selection.core.table import FeatureTable, Subset
from selection.search.methods.base import FeatureMethod, Ranking, SearchSpace, Stage, checked_count
from selection.search.scoring import Evaluator, Step

Sizes = Annotated[list[Count], BeforeValidator(grid_values), Field(min_length=1)]
_DEFAULT_SIZES = [1, 2, 3, *(digit * 10**power for power in range(7) for digit in (5, 10, 20))]  # 5, 10, 20, 50, …


class Filter(FeatureMethod):
    """A feature method that scores each feature by itself. The top `k` compete, for each size in `k`."""

    adaptive = False
    score_name: ClassVar[Literal["bits", "f"]]  # its key in the result's ranking

    k: int | Sequence[int] | None = None

    @abstractmethod
    def scores(self, table: FeatureTable, y: np.ndarray, regression: bool) -> np.ndarray:
        """Return each feature's strength of association with y. Higher is better."""

    def _with_sizes(self, ranked_by: str) -> str:
        """Return the method's description for a report, given what it ranks by."""
        words = f"{ranked_by}, ranked on each fold's training rows"
        sizes = [] if self.k is None else sorted(set(np.atleast_1d(self.k).tolist()))
        if len(sizes) == 1:
            return f"{words}, keeping the top {sizes[0]}"
        among = f" among {listing(sizes, 12)}" if sizes else ""
        return f"{words}, with the number to keep tuned{among}"

    def sizes(self, least: int, most: int) -> list[int]:
        if self.k is None:
            asked = [*_DEFAULT_SIZES, most]
        else:
            asked = [checked_count(size, "k") for size in np.atleast_1d(self.k).tolist()]
        if not asked:
            raise SelectionError("features.k is empty. Give it at least one size.")
        return sorted({min(max(size, least), most) for size in asked})

    def widest(self, space: SearchSpace) -> int:
        return space.largest

    def evaluations(self, space: SearchSpace) -> int:
        return len(space.sizes)

    def stages(self, space: SearchSpace) -> list[Stage]:
        return [Stage(size, 1) for size in space.sizes]

    def rank(self, problem: Problem, space: SearchSpace) -> Ranking:
        def scores_on(rows: np.ndarray | slice) -> np.ndarray:
            return self.scores(problem.table.taking(rows), problem.y[rows], regression=problem.classes is None)

        def leaders(scores: np.ndarray) -> np.ndarray:
            forced = scores.copy()
            forced[list(space.keep)] = np.inf
            return highest_first(forced)[: space.largest].copy()  # a view would keep the whole order alive

        folds = problem.folds
        overall = scores_on(folds.fit_rows)
        each_fold = with_progress(range(len(folds)), "ranking", len(folds))
        fold_leaders = [leaders(scores_on(folds.train(fold))) for fold in each_fold]
        return Ranking(self.score_name, overall, leaders(overall), fold_leaders)

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        assert space.ranking
        steps = []
        for size in with_progress(space.sizes, "sizes", len(space.sizes)):
            fold_subsets = [_top(leaders, size) for leaders in space.ranking.fold_leaders]
            steps.append(evaluator.with_fold_subsets(fold_subsets, _top(space.ranking.leaders, size)))
        return steps


def highest_first(scores: np.ndarray) -> np.ndarray:
    """Return the features by falling score. Ties within rounding go to the earlier column."""
    return np.argsort(-scores.round(12), kind="stable")


def _top(leaders: np.ndarray, size: int) -> Subset:
    return tuple(np.sort(leaders[:size]).tolist())
