"""Many subsets of one table, each from the work of the one before it.

Gram–Schmidt takes a subset's columns in turn. Let q₀, q₁, … be the orthonormal columns so far. A new column c has
the loadings ℓⱼ = qⱼᵀc, which follow from the Gram matrix as in a Cholesky factorisation, and what they leave of it is
the next q. The same combination of its held-out rows gives that q there, and the prediction grows by (qᵀy) q.

All of that depends only on the columns before it, so a subset that begins like the last reuses it. A column also
keeps what the first d of them leave of it, for each d. Over all subsets, each then costs a few passes over the
held-out rows, whatever its size.

Beside its held-out rows, a column carries its coefficients on the subset's columns. For q those are a column of R⁻¹,
and their squares add up to the trace of the inverse Gram matrix, by which `updates` judges safety.
"""

import math

import numpy as np

from selection.core.compiled import compiled


@compiled
def predict_subsets(
    gram: np.ndarray,
    moment: np.ndarray,
    mean_y: float,
    test: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    predictions: np.ndarray,
    first_cell: int,
    traces: np.ndarray,
) -> None:
    """One fold, with a unit diagonal. Subset s is `columns[starts[s]:starts[s + 1]]`, and fills row s."""
    size, rows = test.shape
    deepest = np.max(starts[1:] - starts[:-1])
    left = np.zeros((size, deepest + 1, rows + deepest))  # of each column, by the first d of the subset's
    left[:, 0, :rows] = test
    loadings = np.empty((size, deepest))
    known = np.zeros(size, np.int64)  # up to which d those two hold
    taken, held = np.empty(deepest, np.int64), 0  # the last subset's columns
    basis, norms, effects = np.empty((deepest, rows + deepest)), np.empty(deepest), np.empty(deepest)
    fitted, trace = np.full((deepest + 1, rows), mean_y), np.zeros(deepest + 1)

    for subset in range(len(starts) - 1):
        own = columns[starts[subset] : starts[subset + 1]]
        shared = 0
        while shared < min(held, len(own)) and taken[shared] == own[shared]:
            shared += 1
        for c in range(size):
            known[c] = min(known[c], shared)
        for d in range(shared, len(own)):
            c = taken[d] = own[d]
            for j in range(known[c], d):
                loading = gram[c, taken[j]]
                for k in range(j):
                    loading -= loadings[c, k] * loadings[taken[j], k]
                loading = loadings[c, j] = loading / norms[j]
                before, after, q = left[c, j], left[c, j + 1], basis[j]
                for i in range(len(q)):
                    after[i] = before[i] - loading * q[i]
            known[c] = d
            square, effect = 1.0, moment[c]
            for j in range(d):
                square -= loadings[c, j] ** 2
                effect -= loadings[c, j] * effects[j]
            norms[d] = math.sqrt(square) if square > 0 else math.nan
            inverse = 1 / norms[d]
            effect = effects[d] = effect * inverse
            rest, q, before, after = left[c, d], basis[d], fitted[d], fitted[d + 1]
            for i in range(len(q)):
                q[i] = rest[i] * inverse
            q[rows + d] = inverse
            for i in range(rows):
                after[i] = before[i] + effect * q[i]
            trace[d + 1] = trace[d]
            for j in range(d + 1):
                trace[d + 1] += q[rows + j] ** 2
        held = len(own)
        source, target = fitted[held], predictions[subset, first_cell : first_cell + rows]
        for i in range(rows):
            target[i] = source[i]
        traces[subset] = trace[held]
