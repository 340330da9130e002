"""Solve the normal equations for a base subset, and update the solution as columns come or go.

The equations are G β = c, with G = XᵀX + αI and c = Xᵀy, scaled so that G has a unit diagonal. For the
base's columns S, let H = G_SS⁻¹, so that β = H c_S.

Adding the columns J. A = H G_SJ regresses them on the base, and C = G_JJ − G_JS A, the Schur complement,
is the Gram matrix of what that leaves. Eliminating the base from the equations gives

    b = C⁻¹ (c_J − G_JS β)  on the new columns,    and    β − A b  on the base's.

The trace of the inverse grows by tr C⁻¹ (I + AᵀA).

Removing the columns J. Holding their coefficients at zero, by the Lagrange multipliers λ = H_JJ⁻¹ β_J,
gives β − H_·J λ. The trace of the inverse can only fall.

H is computed afresh at each step, so rounding does not build up along a path. The normal equations
square the condition number, so a solution is safe only while the trace of the inverse, which bounds
it, is small.

Subscripts in `einsum`: f is a fold, s a subset, b a column of the base, and v and w columns of J.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from selection.engines.least_squares.factorise import MOST_CONDITION
from selection.engines.sums import StackedSums

_MOST_TRACE = 1e6  # of the inverse, for a safe solution
_LEAST_EIGENVALUE = 1e-30  # stands in for zero, so that a singular block fails the test of the trace


@dataclass(frozen=True)
class Added:
    """The columns that each subset has beyond the base's."""

    columns: np.ndarray  # (subsets, width)
    coefficients: np.ndarray  # (folds, subsets, width)


@dataclass(frozen=True)
class Solutions:
    """Some subsets' coefficients in each fold, in the units of the encoded columns."""

    base: np.ndarray  # (base,) its columns
    coefficients: np.ndarray  # (folds, subsets, base)
    added: Added | None
    safe: np.ndarray  # (folds, subsets)


class NormalEquations:
    """The equations of one penalty and one base, solved in each fold. Raises `LinAlgError` if any is singular."""

    def __init__(self, sums: StackedSums, alpha: float, base: np.ndarray) -> None:
        self.gram = sums.gram
        self.alpha = alpha
        self.base = base
        self.squares = _diagonals(sums.gram) + alpha  # (folds, columns)
        self.scaling = np.where(self.squares > 0, self.squares, 1.0) ** -0.5  # to a unit diagonal
        self.moment = sums.moment * self.scaling  # c, (folds, columns)

        # G_S·, (folds, base, columns)
        self.base_rows = sums.gram[:, base] * self.scaling[:, base, None] * self.scaling[:, None, :]
        self.base_rows[:, np.arange(len(base)), base] = 1  # the diagonal, with the penalty in it

        self.inverse = np.linalg.inv(self.base_rows[:, :, base])  # H, (folds, base, base)
        self.beta = (self.inverse @ self.moment[:, base, None]).mT  # (folds, 1, base)
        self.trace = np.abs(_diagonals(self.inverse)).sum(axis=1)[:, None]  # (folds, 1)

    def unchanged(self) -> Solutions:
        """Return the solution of the base itself, as the only subset."""
        return self._solutions(self.beta, self.trace)

    def adding(self, columns: np.ndarray) -> Solutions:
        """Return the solutions of the base with each block added. `columns` is (subsets, width)."""
        subsets, width = columns.shape
        shape = (len(self.gram), subsets, width, len(self.base))
        cross = self.base_rows[:, :, columns.ravel()].mT  # G_JS, (folds, subsets × width, base)
        regression = (cross @ self.inverse).reshape(shape)  # Aᵀ
        cross = cross.reshape(shape)

        schur_inverse = inverses(self._diagonal_blocks(columns) - _row_products(cross, regression))
        unexplained = self.moment[:, columns] - np.einsum("fswb,fb->fsw", cross, self.beta[:, 0])
        on_added = np.einsum("fsvw,fsw->fsv", schur_inverse, unexplained)
        on_base = self.beta - np.einsum("fsw,fswb->fsb", on_added, regression)

        growth = np.einsum("fsvw,fsvw->fs", schur_inverse, np.eye(width) + _row_products(regression, regression))
        added = Added(columns, on_added * self.scaling[:, columns])
        return self._solutions(on_base, self.trace + np.abs(growth), added)

    def removing(self, columns: np.ndarray) -> Solutions:
        """Return the solutions of the base with each block removed. `columns` is (subsets, width)."""
        subsets = len(columns)
        in_base = np.searchsorted(self.base, columns)  # (subsets, width)
        blocks = self.inverse[:, in_base[:, :, None], in_base[:, None, :]]  # H_JJ
        multipliers = np.einsum("fsvw,fsw->fsv", inverses(blocks), self.beta[:, 0, in_base])
        on_base = self.beta - np.einsum("fsw,fswb->fsb", multipliers, self.inverse[:, in_base])
        on_base[:, np.arange(subsets)[:, None], in_base] = 0  # exactly, and not just to rounding
        return self._solutions(on_base, np.broadcast_to(self.trace, (len(self.gram), subsets)))

    def _diagonal_blocks(self, columns: np.ndarray) -> np.ndarray:
        """Return G_JJ, (folds, subsets, width, width)."""
        down, across = columns[:, :, None], columns[:, None, :]
        blocks = self.gram[:, down, across]
        blocks *= self.scaling[:, down] * self.scaling[:, across]
        _diagonals(blocks)[:] = 1  # with the penalty in it
        return blocks

    def _solutions(self, on_base: np.ndarray, trace: np.ndarray, added: Added | None = None) -> Solutions:
        safe = is_safe(trace, None if self.alpha else self._scale_ratio(added))
        return Solutions(self.base, on_base * self.scaling[:, None, self.base], added, safe)

    def _scale_ratio(self, added: Added | None) -> np.ndarray:
        """Return a bound on how much worse G is conditioned without its scaling to a unit diagonal."""
        nonzero = np.where(self.squares > 0, self.squares, np.inf)
        total = self.squares[:, self.base].sum(axis=1)[:, None]
        least = nonzero[:, self.base].min(axis=1, initial=np.inf)[:, None]
        if added is not None:
            total = total + self.squares[:, added.columns].sum(axis=2)
            least = np.minimum(least, nonzero[:, added.columns].min(axis=2))
        return np.where(total > 0, total / least, np.inf)


def is_safe(trace: np.ndarray, scale_ratio: np.ndarray | None) -> np.ndarray:
    """Return which solutions are well conditioned, by the trace of the inverse.

    Without a penalty, `scale_ratio` counts too: LinearRegression finds the rank of the columns as they are.
    """
    safe = trace < _MOST_TRACE
    return safe if scale_ratio is None else safe & (trace * scale_ratio < MOST_CONDITION**2)


def _diagonals(matrices: np.ndarray) -> np.ndarray:
    """Return a writable view of each matrix's diagonal."""
    return np.asarray(np.einsum("...ii->...i", matrices))


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left · rightᵀ for each fold and subset."""
    return np.asarray(np.einsum("fsvb,fswb->fsvw", left, right))


def inverses(blocks: np.ndarray) -> np.ndarray:
    """Invert symmetric blocks. A singular one gives huge values, not an error."""
    if blocks.shape[-1] == 1:
        return 1 / np.maximum(blocks, _LEAST_EIGENVALUE)
    values, vectors = np.linalg.eigh(np.nan_to_num(blocks))
    values = np.maximum(values, _LEAST_EIGENVALUE)
    return np.asarray((vectors / values[..., None, :]) @ vectors.mT)


@dataclass(frozen=True)
class Blocks:
    """The columns of some features of equal width, which stack into an array and so are solved together."""

    positions: np.ndarray  # (subsets,) in the batch
    columns: np.ndarray  # (subsets, width)


def blocks_by_width(owners: np.ndarray, changed: Sequence[int]) -> Iterator[Blocks]:
    """Group the `changed` features by their number of columns, leaving out those that have none.

    `owners` is the feature that each column encodes, in rising order.
    """
    starts = np.searchsorted(owners, changed)
    ends = np.searchsorted(owners, changed, side="right")
    widths = ends - starts
    for width in np.unique(widths[widths > 0]):
        positions = np.flatnonzero(widths == width)
        yield Blocks(positions, columns=starts[positions, None] + np.arange(width))
