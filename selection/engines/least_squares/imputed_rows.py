"""Leave-one-out with a few imputed rows.

Leaving a row out moves the imputed means, and so changes the rows that have gaps. So the complete rows
are fitted once, as B = QR with the effects z = Qᵀy. For each row left out, let U hold, in the coordinates
bR⁻¹, the rows with gaps as that fold imputes them, and then the row itself. Let W weigh them by 1, by −1 to
take the row out of the complete ones, or by 0. By Woodbury's identity, the fold's effects are

    z + Uᵀ (I + W U Uᵀ)⁻¹ W (y_U − U z).
"""

from dataclasses import dataclass

import numpy as np

from selection.engines.least_squares.factorise import Model, factorise

MOST_ROWS_WITH_GAPS = 20
_MOST_CELLS = 30_000_000
_MOST_LEVERAGE = 1e3  # of a row with gaps, against the complete ones


@dataclass(frozen=True)
class LeftOut:
    predictions: np.ndarray  # (points, rows)
    slack: np.ndarray  # (points, rows) 1 − h among the complete rows; 0 where the result is not to be trusted
    condition: np.ndarray  # (points,)


def left_out_with_gaps(
    model: Model, points: list[int], X: np.ndarray, gaps: np.ndarray, y: np.ndarray
) -> LeftOut | None:
    """`X` is imputed with the means of all rows, and the `points` share a penalty. None if it is too large."""
    rows, is_complete = len(X), ~gaps.any(axis=1)
    gapped = np.flatnonzero(~is_complete)
    if len(gapped) > rows - 3 or rows * (len(gapped) + 1) * model.terms(X) > _MOST_CELLS:
        return None
    known = np.where(gaps, 0, X)
    fills = (known.sum(axis=0) - known) / ((~gaps).sum(axis=0) - ~gaps)  # (rows, columns) in each row's fold
    refilled = np.where(gaps[gapped], fills[:, None], X[gapped])  # (rows, gapped, columns)
    design = model.design(X, refilled.reshape(-1, X.shape[1]))

    centre, level = design.train[is_complete].mean(axis=0), y[is_complete].mean()
    complete, alpha = design.train[is_complete] - centre, model.alphas[points[0]]
    qr = factorise(np.vstack([complete, np.sqrt(alpha) * np.eye(len(centre))]) if alpha else complete)
    effects = (y[is_complete] - level) @ qr.q[: len(complete)]
    stacked = np.concatenate([design.test.reshape(rows, len(gapped), -1), design.train[:, None]], axis=1)
    stacked -= centre
    u = (stacked.reshape(-1, len(centre))[:, : qr.rank] @ qr.r_inverse).reshape(*stacked.shape[:2], qr.rank)
    weights = np.column_stack([gapped != np.arange(rows)[:, None], -1.0 * is_complete])
    targets = np.column_stack([np.tile(y[gapped], (rows, 1)), y])

    sizes = design.sizes[points]
    found = LeftOut(np.zeros((len(points), rows)), np.zeros((len(points), rows)), qr.conditions[sizes])
    products = np.full((*weights.shape, weights.shape[1]), 1 / len(complete))  # UUᵀ, so far of the intercept
    fitted, used = np.full(weights.shape, level), 0
    for place in np.argsort(sizes, kind="stable"):
        if sizes[place] > qr.rank:
            break
        more = u[:, :, used : sizes[place]]
        products += more @ more.mT
        fitted += more @ effects[used : sizes[place]]
        used = sizes[place]
        leverages = np.einsum("ikk->ik", products)
        slack = np.where(leverages.max(axis=1) < _MOST_LEVERAGE, 1 - is_complete * leverages[:, -1], 0)
        trusted = weights * (slack > 1e-9)[:, None]
        system = np.eye(weights.shape[1]) + trusted[:, :, None] * np.nan_to_num(products)
        pulls = np.linalg.solve(system, (trusted * (targets - fitted))[:, :, None])[:, :, 0]
        found.predictions[place], found.slack[place] = fitted[:, -1] + (products[:, -1] * pulls).sum(axis=1), slack
    return found
