"""Exhaustive search: the feature method that scores every subset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations

from selection.base import limits
from selection.base.errors import SelectionError
from selection.base.progress import with_progress
from selection.base.section import Count, Texts, config_key
from selection.core.result import PathStep
from selection.engines.base import Batch
from selection.search.methods.base import FeatureMethod, SearchSpace, Stage, forget_losers
from selection.search.methods.stepwise import additions
from selection.search.scoring import Evaluator, Step


@dataclass
class Exhaustive(FeatureMethod):
    """Score every subset by cross-validation, with any family. The path is the best subset of each size.

    Parameters
    ----------
    max_features : int, optional
        The largest size. The default is all features, of which there can then be at most 20.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selection import Exhaustive, Family, SelectionCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SelectionCV([Family(LinearRegression())], features=Exhaustive(5)).fit(X, y).best_features_
    ['sex', 'bmi', 'bp', 's3', 's5']
    """

    name = "exhaustive"

    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)

    def in_words(self) -> str:
        return "scoring every subset of them by the cross-validated error"

    def space(self, features: int, names: list[str] | None) -> SearchSpace:
        space = super().space(features, names)
        for size, subsets in zip(space.sizes, accumulate(map(space.subsets_of, space.sizes)), strict=True):
            if subsets > limits.SUBSETS:
                fewer = f"Set features.max_features to at most {size - 1}, or use" if size > 1 else "Use"
                raise SelectionError(
                    f"features=exhaustive: {features:,} features have {subsets:,} subsets of up to {size}, past the "
                    f"limit of {limits.SUBSETS:,}. {fewer} features=best_subset or features=forward."
                )
        return space

    def evaluations(self, space: SearchSpace) -> int:
        return sum(map(space.subsets_of, space.sizes))

    def stages(self, space: SearchSpace) -> list[Stage]:
        return [Stage(size, space.subsets_of(size), is_step=True) for size in space.sizes]

    def widest(self, space: SearchSpace) -> int:
        return space.largest

    def walk(self, evaluator: Evaluator, space: SearchSpace) -> list[Step]:
        steps, counts = [], [space.subsets_of(size) for size in space.sizes]
        for size in with_progress(space.sizes, "all subsets", counts):
            steps.append(replace(evaluator.best_of(_all_of_size(size, space)), changed=None))
            forget_losers(steps, space.largest)
        return steps

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        return [empty, *steps]


def _all_of_size(size: int, space: SearchSpace) -> Batch:
    """Return every subset of this size, in lexicographic order so that neighbours share their first features."""
    if size == len(space.keep) + 1:  # as a search step, which suits a table of any width
        return additions(space.keep, space.features)
    free = [feature for feature in range(space.features) if feature not in space.keep]
    chosen = combinations(free, size - len(space.keep))
    return Batch([tuple(sorted(space.keep + subset)) for subset in chosen] if space.keep else list(chosen))
