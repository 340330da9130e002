"""Leave-one-out for least squares where a few rows have missing values, which each fold imputes with its means.

Leaving a row out moves the imputed means, and so changes the incomplete rows. So only the complete rows are
fitted, once: their design matrix is QR, and in the coordinates bR⁻¹ of a row b, the coefficients are z = Qᵀy.
For each row left out, let U hold, in those coordinates, the incomplete rows as that fold imputes them, and then
the row itself. The diagonal W is 1 to add an incomplete row, −1 to take the left-out row from the complete ones,
and 0 for a left-out row that is incomplete. By Woodbury's identity, the fold's coefficients are

    z + Uᵀ (I + W U Uᵀ)⁻¹ W (y_U − U z).

A grid point is a ridge penalty or a polynomial's degree. A degree uses the first `design.sizes[point]` columns.
"""

from dataclasses import dataclass

import numpy as np

from selection.engines.least_squares.factorise import Model, factorise

MOST_IMPUTED_ROWS = 20
_MOST_ENTRIES = 30_000_000  # of all folds' U
_MOST_LEVERAGE = 1e3  # of an incomplete row, against the complete ones


@dataclass(frozen=True)
class LeftOut:
    """Each row's leave-one-out prediction at some grid points, with what is needed to tell whether it is accurate."""

    predictions: np.ndarray  # (points, rows)
    slack: np.ndarray  # (points, rows) 1 − leverage among the complete rows; 0 where the result is not to be trusted
    condition: np.ndarray  # (points,) a bound on the condition number of the complete rows' design


def left_out_with_imputed_rows(
    model: Model, points: list[int], X: np.ndarray, missing: np.ndarray, y: np.ndarray
) -> LeftOut | None:
    """Return the leave-one-out predictions at grid `points` that share a penalty; None if the work is too large.

    `X` is imputed with the means of all rows, and `missing` marks where.
    """
    rows, is_complete = len(X), ~missing.any(axis=1)
    incomplete = np.flatnonzero(~is_complete)
    if len(incomplete) > rows - 3 or rows * (len(incomplete) + 1) * model.terms(X) > _MOST_ENTRIES:
        return None
    known = np.where(missing, 0, X)
    fills = (known.sum(axis=0) - known) / ((~missing).sum(axis=0) - ~missing)  # (rows, columns) in each row's fold
    refilled = np.where(missing[incomplete], fills[:, None], X[incomplete])  # (rows, incomplete, columns)
    design = model.design(X, refilled.reshape(-1, X.shape[1]))

    centre, mean_y = design.train[is_complete].mean(axis=0), y[is_complete].mean()
    complete = design.train[is_complete] - centre
    alpha = model.alphas[points[0]]
    qr = factorise(np.vstack([complete, np.sqrt(alpha) * np.eye(len(centre))]) if alpha else complete)
    effects = (y[is_complete] - mean_y) @ qr.q[: len(complete)]  # z
    stacked = np.concatenate([design.test.reshape(rows, len(incomplete), -1), design.train[:, None]], axis=1)
    stacked -= centre
    u = (stacked.reshape(-1, len(centre))[:, : qr.rank] @ qr.r_inverse).reshape(*stacked.shape[:2], qr.rank)
    weights = np.column_stack([incomplete != np.arange(rows)[:, None], -1.0 * is_complete])  # W's diagonal
    targets = np.column_stack([np.tile(y[incomplete], (rows, 1)), y])  # y_U

    sizes = design.sizes[points]
    found = LeftOut(np.zeros((len(points), rows)), np.zeros((len(points), rows)), qr.conditions[sizes])
    products = np.full((*weights.shape, weights.shape[1]), 1 / len(complete))  # UUᵀ, so far of the intercept
    fitted, used = np.full(weights.shape, mean_y), 0
    for index in np.argsort(sizes, kind="stable"):  # each degree adds its columns to the sums of the last
        if sizes[index] > qr.rank:
            break
        more = u[:, :, used : sizes[index]]
        products += more @ more.mT
        fitted += more @ effects[used : sizes[index]]
        used = sizes[index]
        leverages = np.einsum("ikk->ik", products)
        slack = np.where(leverages.max(axis=1) < _MOST_LEVERAGE, 1 - is_complete * leverages[:, -1], 0)
        trusted = weights * (slack > 1e-9)[:, None]
        system = np.eye(weights.shape[1]) + trusted[:, :, None] * np.nan_to_num(products)
        multipliers = np.linalg.solve(system, (trusted * (targets - fitted))[:, :, None])[:, :, 0]
        found.predictions[index] = fitted[:, -1] + (products[:, -1] * multipliers).sum(axis=1)
        found.slack[index] = slack
    return found
