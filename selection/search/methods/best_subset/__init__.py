"""Best-subset regression: inside each fold, find the subset of each size with the least residual sum of squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge

from selection.base import limits
from selection.base.errors import SelectionError, listing
from selection.base.progress import with_progress
from selection.base.section import Count, Texts, config_key
from selection.base.workers import parallel_map
from selection.core.folds import Folds
from selection.core.grid import Grid
from selection.core.problem import Problem
from selection.core.result import PathStep
from selection.core.table import Subset
from selection.engines.least_squares import LeastSquares
from selection.engines.sums import SumsCache
from selection.search.methods.base import FeatureMethod, SearchSpace, Stage
from selection.search.methods.best_subset.least_error import least_error_subsets
from selection.search.scoring import Evaluator, Step

_FLOATING = "Use features=forward with features.floating=true"
_OTHERS = f"{_FLOATING}, or features=exhaustive with a small features.max_features."


@dataclass
class BestSubset(FeatureMethod):
    """For least squares: in each fold, find the subset of each size with the least training error. The sizes compete.

    The search is exact, by branch and bound. A categorical feature enters whole. Ridge gets the subsets that are
    best without a penalty.

    Parameters
    ----------
    max_features : int, optional
        The largest size. The default is all features.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selection import BestSubset, Family, SelectionCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SelectionCV([Family(LinearRegression())], features=BestSubset(5)).fit(X, y).best_features_
    ['sex', 'bmi', 'bp', 's3', 's5']
    """

    name = "best_subset"
    adaptive = False
    default_family = "linear"

    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)

    def in_words(self) -> str:
        return (
            "best-subset regression (Furnival and Wilson 1974) on each split's training rows, "
            "with the number to keep tuned"
        )

    def check(self, problem: Problem, grids: list[Grid]) -> None:
        if problem.class_count:
            raise SelectionError(f"features=best_subset is for least squares, but the target holds classes. {_OTHERS}")
        if others := [grid.name for grid in grids if not _is_least_squares(grid)]:
            raise SelectionError(
                f"features=best_subset is for the families linear and ridge, and not {listing(others)}. {_OTHERS}"
            )
        folds = problem.folds
        rows = min(len(folds.train(fold)) for fold in {*folds.training, int(folds.sizes.argmax())})
        if (columns := int(problem.table.widths.sum()) - len(problem.table.levels)) >= rows:
            raise SelectionError(
                f"features=best_subset needs more rows than columns, but a fold trains on {rows:,} rows of "
                f"{columns:,}. {_OTHERS}"
            )

    def space(self, features: int, names: list[Any] | None) -> SearchSpace:
        space = super().space(features, names)
        if (free := features - len(space.keep)) > limits.BEST_SUBSET_FEATURES:
            raise SelectionError(
                f"features=best_subset would choose among {free:,} features, past the limit of "
                f"{limits.BEST_SUBSET_FEATURES}. {_FLOATING}, or name fewer in data.columns."
            )
        return space

    def evaluations(self, space: SearchSpace) -> int:
        return len(space.sizes)

    def stages(self, space: SearchSpace) -> list[Stage]:
        return [Stage(size, 1) for size in space.sizes]

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        problem, grid = evaluator.problem, replace(evaluator.grid, scale=False)
        rows = np.arange(problem.table.rows)[problem.folds.fit_rows]
        # The final model's subsets come from one fold that trains on all its rows. What it holds out is not used.
        refitted_on = replace(problem, folds=Folds.of(problem.table.rows, [(rows, rows[:1])]))
        (final,) = _of_each_fold(refitted_on, grid, space)
        by_fold = _of_each_fold(problem, grid, space)
        sizes = with_progress(space.sizes, "sizes", len(space.sizes))
        return [
            evaluator.with_fold_subsets([best[size] for best in by_fold], final[size], are_cheap=True) for size in sizes
        ]

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        return [empty, *steps]


def _is_least_squares(grid: Grid) -> bool:
    """Whether the family is LinearRegression or Ridge, with an intercept and no constraint."""
    is_plain = all(each.get("fit_intercept") and not each.get("positive") for each in grid.settings)
    return type(grid.estimator) in (LinearRegression, Ridge) and is_plain


def _of_each_fold(problem: Problem, grid: Grid, space: SearchSpace) -> list[dict[int, Subset]]:
    """Return, for each fold, the best subset of each size on its training rows."""
    work = partial(_of_fold, SumsCache(LeastSquares(problem, grid), penalised=False), space)
    return list(parallel_map(work, range(len(problem.folds)), problem.n_jobs, "best subsets", threads=True))


def _of_fold(sums: SumsCache, space: SearchSpace, fold: int) -> dict[int, Subset]:
    training = sums.of_fold(fold)
    return least_error_subsets(training.gram, training.moment, sums.owners, space.keep, space.sizes)
