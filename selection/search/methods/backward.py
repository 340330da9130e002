"""Backward elimination: a greedy search that removes one feature at a time. `Stepwise` holds the loop."""

from collections.abc import Sequence
from dataclasses import dataclass

from selection.base.section import Count, Texts, config_key
from selection.core.result import PathStep
from selection.core.table import Subset
from selection.engines.base import Batch
from selection.search.methods.base import SearchSpace
from selection.search.methods.stepwise import Stepwise, additions, removals


@dataclass
class Backward(Stepwise):
    """Start from all features, and remove the least useful at each step. The best subset on the way wins.

    Parameters
    ----------
    max_features : int, optional
        Only subsets up to this size can win. The default is all features.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.
    floating : bool, default=False
        Whether to add features again after each step, for as long as that gives a better subset.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selection import Backward, Family, SelectionCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> method = Backward(max_features=3, keep=["age"])
    >>> SelectionCV([Family(LinearRegression())], features=method).fit(X, y).best_features_
    ['age', 'bmi', 's5']
    """

    name = "backward"

    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)
    floating: bool = config_key(bool, False)

    def in_words(self) -> str:
        if self.floating:
            return "floating backward elimination on the cross-validated error (Pudil et al. 1994)"
        return "backward elimination on the cross-validated error (Kohavi and John 1997)"

    def start(self, space: SearchSpace) -> Subset:
        return tuple(range(space.features))

    def moves(self, space: SearchSpace) -> int:
        return space.features - min(space.sizes)

    def neighbours(self, current: Subset, space: SearchSpace) -> Batch:
        return removals(current, but=space.keep)

    def steps_back(self, current: Subset, space: SearchSpace, latest: int) -> Batch:
        return additions(current, space.features, but=[latest])

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        if not space.keep:
            (empty["changed"],) = steps[-1]["features"]  # the step to the baseline removes the last feature
        return [*steps, empty]
