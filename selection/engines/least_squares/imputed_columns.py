"""Leave-one-out for a linear model with a few imputed columns, at any number of penalties or subsets.

Leaving row i out moves the imputed means by δᵢ, so its fold has the columns Zᵢ = Z + M diag δᵢ, where M
marks the missing values. Fit the model on the other columns alone, with the hat matrix H and the residual maker
R = I − H. Without row i that is R⁽ⁱ⁾ = R − Rᵢ Rᵢᵀ / Rᵢᵢ. By the Frisch–Waugh–Lovell theorem, Zᵢ's coefficients solve

    (Zᵢᵀ R⁽ⁱ⁾ Zᵢ + αI) b = Zᵢᵀ R⁽ⁱ⁾ y,    and the held-out residual is    Rᵢᵀ (y − Zᵢ b) / Rᵢᵢ.

So it is enough to fit Z and M as further targets beside y.
"""

import numpy as np

from selection.engines.least_squares.updates import inverses

_MOST_ENTRIES = 10_000_000  # of all candidates' and rows' Gram matrices
_MOST_INFLATION = 1e5  # of a column's variance by the others


class ImputedColumns:
    """The columns Z, (rows, count), imputed with the means of all rows. `targets` stacks Z, M and y, to be fitted."""

    def __init__(self, columns: np.ndarray, missing: np.ndarray, centred_y: np.ndarray) -> None:
        centred = columns - columns.mean(axis=0)
        self.count, self.norms = columns.shape[1], np.linalg.norm(centred, axis=0)
        centred /= self.norms
        self.shifts = -centred / ((~missing).sum(axis=0) - 1)  # δ, (rows, count)
        self.targets = np.vstack([centred.T, (missing - missing.mean(axis=0)).T, centred_y])

    def is_small(self, candidates: int) -> bool:
        return candidates * self.shifts.size * self.count <= _MOST_ENTRIES

    def left_out(self, residuals: np.ndarray, slack: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's held-out residual, (candidates, rows), and a mask of those that are accurate.

        `residuals`, (candidates, targets, rows), and `slack`, Rᵢᵢ, are of the fits without these columns.
        """
        z, marks = slice(self.count), slice(self.count, -1)
        down, across = self.shifts[:, :, None], self.shifts[:, None, :]
        sums = (residuals @ self.targets.T)[:, None]  # (candidates, 1, targets, targets)
        of_z = residuals[:, z].mT + self.shifts * residuals[:, marks].mT  # RᵢᵀZᵢ, (candidates, rows, count)
        of_y, share = residuals[:, -1], of_z / slack[:, :, None]

        gram = sums[..., z, z] + down * sums[..., marks, z]
        gram += across * (sums[..., z, marks] + down * sums[..., marks, marks])
        gram -= share[..., :, None] * of_z[..., None, :]
        gram += alphas[:, None, None, None] * np.diag(self.norms**-2)
        moment = sums[..., z, -1] + self.shifts * sums[..., marks, -1] - share * of_y[:, :, None]

        inverse = inverses(gram)
        left_out = of_y / slack - np.einsum("crv,crvw,crw->cr", share, inverse, moment)
        return left_out, (np.einsum("crvv->cr", inverse) < _MOST_INFLATION) & np.isfinite(left_out)
