"""Least-squares predictions for many subsets of the columns, each from the work of the subset before it.

Gram–Schmidt takes a subset's columns in turn. Let q₀, q₁, … be the orthonormal columns so far. A new column c has
the loadings ℓⱼ = qⱼᵀc, which follow from the Gram matrix as in a Cholesky factorisation, and what they leave of it is
the next q. The same combination of its held-out rows gives that q there, and the prediction grows by (qᵀy) q.

All of that depends only on the columns before it, so a subset that begins like the last reuses it. A column also
keeps what the first d of them leave of it, for each d. Over all subsets, each then costs a few passes over the
held-out rows, whatever its size.

Beside its held-out rows, a column carries its coefficients on the subset's columns. For q those are a column of R⁻¹,
and their squares add up to the trace of the inverse Gram matrix, by which `updates.is_safe` tests the conditioning.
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
    first: int,
    traces: np.ndarray,
) -> None:
    """Fill in one fold's `predictions`, from column `first` on, and `traces`. Both have a row for each subset.

    Subset s is `columns[starts[s]:starts[s + 1]]`. `gram` is XᵀX with a unit diagonal, `moment` is Xᵀy, and `test`
    is (columns, held-out rows).
    """
    size, rows = test.shape
    deepest = np.max(starts[1:] - starts[:-1])
    remainders = np.zeros((size, deepest + 1, rows + deepest))  # of each column, after the subset's first d
    remainders[:, 0, :rows] = test
    loadings = np.empty((size, deepest))
    known = np.zeros(size, np.int64)  # up to which d those two hold
    taken, previous_size = np.empty(deepest, np.int64), 0  # the last subset's columns
    basis, norms, effects = np.empty((deepest, rows + deepest)), np.empty(deepest), np.empty(deepest)
    fitted, trace = np.full((deepest + 1, rows), mean_y), np.zeros(deepest + 1)

    for subset in range(len(starts) - 1):
        wanted = columns[starts[subset] : starts[subset + 1]]
        shared = 0
        while shared < min(previous_size, len(wanted)) and taken[shared] == wanted[shared]:
            shared += 1
        for c in range(size):
            known[c] = min(known[c], shared)
        for d in range(shared, len(wanted)):
            c = taken[d] = wanted[d]
            for j in range(known[c], d):
                loading = gram[c, taken[j]]
                for k in range(j):
                    loading -= loadings[c, k] * loadings[taken[j], k]
                loading = loadings[c, j] = loading / norms[j]
                before, after, q = remainders[c, j], remainders[c, j + 1], basis[j]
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
            rest, q, before, after = remainders[c, d], basis[d], fitted[d], fitted[d + 1]
            for i in range(len(q)):
                q[i] = rest[i] * inverse
            q[rows + d] = inverse
            for i in range(rows):
                after[i] = before[i] + effect * q[i]
            trace[d + 1] = trace[d]
            for j in range(d + 1):
                trace[d + 1] += q[rows + j] ** 2
        previous_size = len(wanted)
        source, target = fitted[previous_size], predictions[subset, first : first + rows]
        for i in range(rows):
            target[i] = source[i]
        traces[subset] = trace[previous_size]
