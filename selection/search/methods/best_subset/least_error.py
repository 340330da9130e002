"""Find the least-squares subset of each size from a Gram matrix XᵀX and the "moment" Xᵀy, whatever X's rank.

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

_NOTHING_LEFT = 1e-12  # a smaller share of a column's sum of squares is zero, as for LinearRegression
_LEAST_EIGENVALUE = 1e-6  # with a smaller one, unit columns count as dependent
_TIE = 1e-12  # errors tie within this share of the sum of squares that the best column explains
_MOST_SPLITS = 20_000


@dataclass(frozen=True)
class _Part:
    """A part of the search: the subsets that hold all `certain` features, and any of the `undecided`."""

    certain: Subset
    error: float  # of the certain features alone
    gram: np.ndarray  # of the undecided features' columns, with the certain ones projected out
    moment: np.ndarray
    owners: np.ndarray  # the feature of each column
    undecided: Subset

    def without(self, feature: int) -> "_Part":
        rest, others = self.owners != feature, tuple(each for each in self.undecided if each != feature)
        return _Part(self.certain, self.error, self.gram[rest][:, rest], self.moment[rest], self.owners[rest], others)

    def holding(self, feature: int) -> "_Part":
        """Return the part in which this feature is certain, and so projected out of the rest."""
        columns, rest = self.owners == feature, self.without(feature)
        basis = _orthonormal(self.gram[columns][:, columns])
        loadings, effects = self.gram[~columns][:, columns] @ basis, self.moment[columns] @ basis
        gram, moment = rest.gram - loadings @ loadings.T, rest.moment - loadings @ effects
        error = self.error - float(effects @ effects)
        return _Part((*self.certain, feature), error, gram, moment, rest.owners, rest.undecided)

    def whitened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the Gram matrix, moment and widths with each feature's columns orthonormal, which changes no fit."""
        if len(self.owners) == len(self.undecided) and (self.gram.diagonal() > _NOTHING_LEFT).all():
            scaling = self.gram.diagonal() ** -0.5  # each has one column
            return self.gram * np.outer(scaling, scaling), self.moment * scaling, np.ones(len(scaling), np.int64)
        masks = [self.owners == feature for feature in self.undecided]
        bases = [_orthonormal(self.gram[columns][:, columns]) for columns in masks]
        basis = linalg.block_diag(np.empty((0, 0)), *bases)
        return basis.T @ self.gram @ basis, self.moment @ basis, np.array([each.shape[1] for each in bases], np.int64)


def least_error_subsets(
    gram: np.ndarray, moment: np.ndarray, owners: np.ndarray, keep: Subset, sizes: list[int]
) -> dict[int, Subset]:
    """Return the best subset of each size. The columns are centred, and `owners` names the feature of each."""
    from selection.search.methods.best_subset.branching import branch_and_bound

    features = tuple(range(owners[-1] + 1))
    scaling = np.where(gram.diagonal() > 0, gram.diagonal(), 1.0) ** -0.5
    root = _Part((), 0.0, gram * np.outer(scaling, scaling), moment * scaling, owners, features)
    tie = _TIE * float(np.square(root.moment).max())
    for feature in keep:
        root = root.holding(feature)
    found: dict[int, Subset] = {}
    errors = np.full(len(features) + 1, -np.inf)
    errors[sizes] = np.inf  # so that no subset of another size is worth a look
    waiting, splits = [root], 0
    while waiting:
        part = waiting.pop()
        part_gram, part_moment, widths = part.whitened()
        values, vectors = np.linalg.eigh(part_gram)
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
        beta = inverse @ part_moment
        chosen = branch_and_bound(inverse, beta, widths, part.error - beta @ part_moment, least, tie)
        for bits in chosen[chosen >= 0].tolist():
            subset = part.certain + tuple(each for index, each in enumerate(part.undecided) if bits >> index & 1)
            found[len(subset)] = tuple(sorted(subset))
    return found


def _orthonormal(gram: np.ndarray) -> np.ndarray:
    """Return the coefficients of orthonormal combinations of the columns that span them."""
    values, vectors = np.linalg.eigh(gram)
    is_left = values > _NOTHING_LEFT
    return np.asarray(vectors[:, is_left] / np.sqrt(values[is_left]))
