"""Find the least-squares subset of each size of independent features, by branch and bound (Furnival and Wilson 1974).

A node is a subset whose features are each fixed or free, and stands for all that dropping free ones can give. Let H be
the inverse of its Gram matrix, and β its coefficients. Dropping the columns D raises the error by β_Dᵀ H_DD⁻¹ β_D.

The free features are sorted by that cost, the highest first. Child i drops the i-th and fixes those before it, so the
largest families of subsets lack the most useful features. Only H and β on the free columns are kept.

A child is passed over if, for each size below it, one of two lower limits is no better than the best subset yet:

- Dropping more never helps, so the child's own error is one.
- Every node's H is a Schur complement of the root's, and so at most λ times the root's diagonal, where λ is the largest
  eigenvalue of the root's H with a unit diagonal. So D costs at least Σ βⱼ² / (λ Hⱼⱼ), which adds up over its features.
"""

import numpy as np

from selection.core.compiled import cholesky, compiled, solve_lower


def branch_and_bound(
    inverse: np.ndarray, beta: np.ndarray, widths: np.ndarray, error: float, least: np.ndarray, tie: float
) -> np.ndarray:
    """Lower `least`, the error for each size, in place. Return the bit mask of each subset that did, or else -1.

    `inverse`, `beta` and `error` are H, β and the error with all features, and `widths` is each feature's number of
    columns. A subset must be better by more than `tie`.
    """
    diagonal = inverse.diagonal()
    largest = np.linalg.eigvalsh(inverse / np.sqrt(np.outer(diagonal, diagonal))).max(initial=1.0)
    return np.asarray(_search(inverse, beta, widths, 1 / (largest * diagonal), error, least, tie))


@compiled
def _search(
    root_inverse: np.ndarray,
    root_beta: np.ndarray,
    widths: np.ndarray,
    weights: np.ndarray,
    root_error: float,
    least: np.ndarray,
    tie: float,
) -> np.ndarray:
    """Walk the tree depth first, with arrays for a stack. `weights` holds 1 / (λ Hⱼⱼ) for each column."""
    features, columns = len(widths), len(root_beta)
    depths, firsts = features + 1, np.cumsum(widths) - widths
    chosen = np.full(depths, -1, np.int64)
    if root_error < least[features] - tie:
        least[features], chosen[features] = root_error, (1 << features) - 1

    # The nodes on the way down. That at depth d has dropped d features.
    inverse, beta = np.empty((depths, columns, columns)), np.empty((depths, columns))
    error, bits = np.empty(depths), np.empty(depths, np.int64)
    free = np.empty((depths, features), np.int64)  # by falling cost
    offsets = np.empty((depths, features), np.int64)  # where their columns start in the node's H
    costs, floors = np.empty((depths, features)), np.empty((depths, features))  # of dropping each: exact, and additive
    cheapest = np.empty((depths, features + 1))  # the sum of that many of the least floors
    count, child = np.empty(depths, np.int64), np.empty(depths, np.int64)  # free features, and the last child taken
    widest = max(1, widths.max()) if features else 1
    factor, solved = np.empty((widest, widest)), np.empty((columns + 1, widest))
    kept = np.empty(columns, np.int64)

    inverse[0], beta[0], error[0], bits[0] = root_inverse, root_beta, root_error, (1 << features) - 1
    free[0], offsets[0], count[0] = np.arange(features), firsts, features
    depth, is_new = 0, True
    while depth >= 0:
        H, b, m = inverse[depth], beta[depth], count[depth]
        size = features - depth - 1  # of the children
        order, at, cost, floor, sums = free[depth], offsets[depth], costs[depth], floors[depth], cheapest[depth]
        if is_new:  # sort its free features by cost, record its best child, and sum the floors in rising order
            for i in range(m):
                feature, offset, width = order[i], at[i], widths[order[i]]
                exact = additive = 0.0
                for k in range(width):
                    additive += b[offset + k] ** 2 * weights[firsts[feature] + k]
                if width == 1:
                    exact = b[offset] ** 2 / H[offset, offset]
                else:
                    _factorise(H, offset, width, factor)
                    _solve(factor, b[offset : offset + width], solved[columns])
                    for k in range(width):
                        exact += solved[columns, k] ** 2
                j = i  # the parent's order is nearly right, so insertion is quick
                while j and cost[j - 1] < exact:
                    order[j], at[j], cost[j], floor[j] = order[j - 1], at[j - 1], cost[j - 1], floor[j - 1]
                    j -= 1
                order[j], at[j], cost[j], floor[j] = feature, offset, exact, additive
            if m and error[depth] + cost[m - 1] < least[size] - tie:
                least[size], chosen[size] = error[depth] + cost[m - 1], bits[depth] ^ (1 << order[m - 1])
            sums[0] = 0
            for i in range(m):
                j, additive = i + 1, floor[m - 1 - i]
                while j > 1 and sums[j - 1] > additive:
                    sums[j] = sums[j - 1]
                    j -= 1
                sums[j] = additive
            for i in range(m):
                sums[i + 1] += sums[i]
            child[depth], is_new = m - 1, False

        # The next child that may have a better subset below it. Small families first, as they tighten the bounds.
        i, is_promising = child[depth], False
        while i > 0 and not is_promising:
            i -= 1
            for more in range(1, m - i):
                if error[depth] + max(cost[i], floor[i] + sums[more]) < least[size - more] - tie:
                    is_promising = True
                    break
        if not is_promising:
            depth -= 1
            continue

        child[depth], left = i, 0  # go down to that child, whose free features are those after the i-th
        for j in range(i + 1, m):
            free[depth + 1, j - i - 1], offsets[depth + 1, j - i - 1] = order[j], left
            for k in range(widths[order[j]]):
                kept[left] = at[j] + k
                left += 1
        _drop(H, b, at[i], widths[order[i]], kept[:left], inverse[depth + 1], beta[depth + 1], factor, solved)
        error[depth + 1], bits[depth + 1] = error[depth] + cost[i], bits[depth] ^ (1 << order[i])
        count[depth + 1] = m - i - 1
        depth, is_new = depth + 1, True
    return chosen


@compiled
def _drop(
    H: np.ndarray,
    beta: np.ndarray,
    offset: int,
    width: int,
    kept: np.ndarray,
    new_H: np.ndarray,
    new_beta: np.ndarray,
    factor: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Write H and β on the `kept` columns after dropping `width` columns at `offset`. The last two are scratch."""
    if width == 1:
        pivot = H[offset]
        for a in range(len(kept)):
            row, target, share = H[kept[a]], new_H[a], pivot[kept[a]] / pivot[offset]
            new_beta[a] = beta[kept[a]] - share * beta[offset]
            for c in range(len(kept)):
                target[c] = row[kept[c]] - share * pivot[kept[c]]
        return
    _factorise(H, offset, width, factor)
    _solve(factor, beta[offset : offset + width], solved[-1])
    for a in range(len(kept)):
        _solve(factor, H[kept[a], offset : offset + width], solved[a])
    for a in range(len(kept)):
        new_beta[a] = beta[kept[a]]
        for c in range(len(kept)):
            new_H[a, c] = H[kept[a], kept[c]]
        for k in range(width):
            new_beta[a] -= solved[a, k] * solved[-1, k]
            for c in range(len(kept)):
                new_H[a, c] -= solved[a, k] * solved[c, k]


@compiled
def _factorise(H: np.ndarray, offset: int, width: int, factor: np.ndarray) -> None:
    """Write into `factor` the Cholesky factor of H's diagonal block of `width` columns at `offset`."""
    for a in range(width):
        for c in range(width):
            factor[a, c] = H[offset + a, offset + c]
    cholesky(factor[:width, :width])


@compiled
def _solve(factor: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(vector)):
        out[k] = vector[k]
    solve_lower(factor, out[: len(vector)])
