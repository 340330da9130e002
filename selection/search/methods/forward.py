"""Forward selection: a greedy search that adds one feature at a time. `Stepwise` holds the loop."""

from collections.abc import Sequence
from dataclasses import dataclass

from selection.base.section import Count, Texts, config_key
from selection.core.result import PathStep
from selection.core.table import Subset
from selection.engines.base import Batch
from selection.search.methods.base import SearchSpace
from selection.search.methods.stepwise import Stepwise, additions, removals


@dataclass
class Forward(Stepwise):
    """Add the best feature at each step. The best subset on the way wins.

    Parameters
    ----------
    max_features : int, optional
        Where the search stops. The default is all features.
    keep : list of str or int, optional
        Names or positions of the features that are in every subset.
    floating : bool, default=False
        Whether to remove features again after each step, for as long as that gives a better subset.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from selection import Family, Forward, SelectionCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SelectionCV([Family(LinearRegression())], features=Forward(3)).fit(X, y).best_features_
    ['bmi', 'bp', 's5']
    """

    name = "forward"

    max_features: int | None = config_key(Count)
    keep: Sequence[str | int] | None = config_key(Texts)
    floating: bool = config_key(bool, False)

    def in_words(self) -> str:
        if self.floating:
            return "floating forward selection on the cross-validated error (Pudil et al. 1994)"
        return "forward selection on the cross-validated error (Kohavi and John 1997)"

    def start(self, space: SearchSpace) -> Subset:
        return space.keep

    def moves(self, space: SearchSpace) -> int:
        return space.largest - len(space.keep)

    def neighbours(self, current: Subset, space: SearchSpace) -> Batch:
        return additions(current, space.features)

    def steps_back(self, current: Subset, space: SearchSpace, latest: int) -> Batch:
        return removals(current, but=(*space.keep, latest))

    def widest(self, space: SearchSpace) -> int:
        return space.largest

    def reported_path(self, steps: list[PathStep], empty: PathStep, space: SearchSpace) -> list[PathStep]:
        return [empty, *steps]
