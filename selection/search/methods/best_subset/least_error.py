"""From a Gram matrix to the subsets of least error, whatever its rank.

Branch and bound needs independent columns. Where some depend on others, the search is split in two: without one of
the features involved, and with it for certain. A certain feature is projected out of the rest, and takes along what it
explains. Each half is split again until its undecided features are independent.

The error of a subset is minus the sum of squares that it explains.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from selection.base.errors import SelectionError
from selection.core.table import Subset

_NOTHING_LEFT = 1e-12  # of a column's sum of squares; LinearRegression too takes less for zero
_LEAST_EIGENVALUE = 1e-6  # of columns that are inverted together
_TIE = 1e-12  # of the sum of squares that the best column explains
_MOST_SPLITS = 20_000


@dataclass(frozen=True)
class _Part:
    """The subsets that hold all `certain` features, and any of those in `owners`."""

    certain: Subset
    error: float  # of the certain ones
    gram: np.ndarray  # of what they leave of the other columns
    moment: np.ndarray
    owners: np.ndarray  # the feature of each column
    undecided: Subset

    def without(self, feature: int) -> "_Part":
        rest, others = self.owners != feature, tuple(each for each in self.undecided if each != feature)
        return _Part(self.certain, self.error, self.gram[rest][:, rest], self.moment[rest], self.owners[rest], others)

    def holding(self, feature: int) -> "_Part":
        own, rest = self.owners == feature, self.without(feature)
        basis = _orthonormal(self.gram[own][:, own])
        loadings, effects = self.gram[~own][:, own] @ basis, self.moment[own] @ basis
        gram, moment = rest.gram - loadings @ loadings.T, rest.moment - loadings @ effects
        error = self.error - float(effects @ effects)
        return _Part((*self.certain, feature), error, gram, moment, rest.owners, rest.undecided)

    def whitened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Gram matrix, moment and widths with each feature's columns made orthonormal, which changes no fit."""
        if len(self.owners) == len(self.undecided) and (self.gram.diagonal() > _NOTHING_LEFT).all():
            scaling = self.gram.diagonal() ** -0.5  # each has one column
            return self.gram * np.outer(scaling, scaling), self.moment * scaling, np.ones(len(scaling), np.int64)
        masks = [self.owners == feature for feature in self.undecided]
        bases = [_orthonormal(self.gram[own][:, own]) for own in masks]
        basis = linalg.block_diag(np.empty((0, 0)), *bases)
        return basis.T @ self.gram @ basis, self.moment @ basis, np.array([each.shape[1] for each in bases], np.int64)


def least_error_subsets(
    gram: np.ndarray, moment: np.ndarray, owners: np.ndarray, keep: Subset, sizes: list[int]
) -> dict[int, Subset]:
    """For each size. `gram` and `moment` are of centred columns, and `owners` names the feature of each."""
    from selection.search.methods.best_subset.branching import branch_and_bound

    features = tuple(range(owners[-1] + 1))
    scaling = np.where(gram.diagonal() > 0, gram.diagonal(), 1.0) ** -0.5
    root = _Part((), 0.0, gram * np.outer(scaling, scaling), moment * scaling, owners, features)
    tie = _TIE * float(np.square(root.moment).max())
    for feature in keep:
        root = root.holding(feature)
    errors, found = np.full(len(features) + 1, -np.inf), dict[int, Subset]()
    errors[sizes] = np.inf  # so that no subset of another size is worth a look
    waiting, splits = [root], 0
    while waiting:
        part = waiting.pop()
        own_gram, own_moment, widths = part.whitened()
        values, vectors = np.linalg.eigh(own_gram)
        if len(values) and values[0] < _LEAST_EIGENVALUE:
            if (splits := splits + 1) > _MOST_SPLITS:
                raise SelectionError(
                    "features=best_subset: too many features are combinations of others. Leave those out with "
                    "data.drop, or use features=forward."
                )
            involved = np.flatnonzero(np.abs(vectors[:, 0]) > 0.1 * np.abs(vectors[:, 0]).max())
            latest = int(np.repeat(part.undecided, widths)[involved[-1]])
            waiting += [part.holding(latest), part.without(latest)]  # so that a tie goes to the earlier feature
            continue
        inverse = (vectors / values) @ vectors.T
        least = errors[len(part.certain) :][: len(widths) + 1]  # a view, by the number of undecided features
        beta = inverse @ own_moment
        chosen = branch_and_bound(inverse, beta, widths, part.error - beta @ own_moment, least, tie)
        for bits in chosen[chosen >= 0].tolist():
            subset = part.certain + tuple(each for place, each in enumerate(part.undecided) if bits >> place & 1)
            found[len(subset)] = tuple(sorted(subset))
    return found


def _orthonormal(gram: np.ndarray) -> np.ndarray:
    """Combinations of the columns that are orthonormal, and span them."""
    values, vectors = np.linalg.eigh(gram)
    is_left = values > _NOTHING_LEFT
    return np.asarray(vectors[:, is_left] / np.sqrt(values[is_left]))
