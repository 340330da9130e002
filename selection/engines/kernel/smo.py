"""Sequential minimal optimisation for the two-class SVM dual, from any feasible start.

In signed coefficients βᵢ = yᵢαᵢ the problem is: maximise yᵀβ − βᵀKβ / 2, with Σβ = 0 and
lowᵢ ≤ βᵢ ≤ highᵢ. Its gradient is g = y − Kβ, and it is solved when no coefficient that can rise has
a gradient more than `tolerance` above one that can fall. Pairs are chosen by second-order gain
(Fan, Chen and Lin 2005). K is single precision, as in libsvm.
"""

import numpy as np

from selection.core.compiled import bits_of, compiled, decay, dot, single_bits_of

_CLEARANCE = 50  # in tolerances: a decision value this far from 0 has a settled sign
_SCORE_LEEWAY = 5e-4  # half of libsvm's default tolerance
_BLOCKED = 1e30  # added to a gradient, it takes a coefficient at its bound out of the running
_INDEX_BITS = 2**16 - 1  # a mask that holds a row's index; the kernel's memory budget keeps the rows below it


@compiled
def rbf_block(products: np.ndarray, left: np.ndarray, right: np.ndarray, gamma: float, out: np.ndarray) -> None:
    """Fill `out` with exp(−γ‖a − b‖²), from the rows' inner products and their squared norms, `left` and `right`."""
    distance, value = np.empty(len(right)), np.empty(len(right))
    for a in range(len(left)):
        for b in range(len(right)):
            distance[b] = max(left[a] + right[b] - 2 * products[a, b], 0.0)
        decay(distance, gamma, 700.0, value)
        for b in range(len(right)):
            out[a, b] = value[b]


@compiled
def mirror_lower(matrix: np.ndarray) -> None:
    """Copy the lower triangle to the upper."""
    size = len(matrix)
    for top in range(0, size, 32):  # tiles keep both sides in cache
        for left in range(0, top + 1, 32):
            for b in range(left, min(left + 32, size)):
                for a in range(max(top, b + 1), min(top + 32, size)):
                    matrix[b, a] = matrix[a, b]


@compiled
def _ranked(value: float, index: int) -> int:
    """Return an integer that sorts as `value` does, with `index` in its last bits, for an argmax that vectorises."""
    bits = bits_of(value)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~_INDEX_BITS) | index


@compiled
def _partner(
    gradient: np.ndarray,
    no_fall: np.ndarray,
    diagonal: np.ndarray,
    row: np.ndarray,
    top: float,
    diagonal_i: float,
    tolerance: float,
) -> int:
    """Return the coefficient to lower as i rises, or -1: that of most gain, for which single precision will do.

    `top` is i's gradient, and `row` its row of the kernel.
    """
    least, flat, zero = np.float32(tolerance), np.float32(1e-12), np.float32(0)
    best, value_bits = np.int32(0), np.int32(~_INDEX_BITS)
    for t in range(len(gradient)):
        difference = np.float32(top - (gradient[t] + no_fall[t]))
        curvature = np.float32(diagonal_i) + diagonal[t] - (row[t] + row[t])
        gain = difference * difference / (curvature if curvature > flat else flat) if difference > least else zero
        best = max(best, np.int32((single_bits_of(gain) & value_bits) | t))
    return int(best & _INDEX_BITS) if best & value_bits else -1


@compiled
def solve(
    kernel: np.ndarray,
    diagonal: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> bool:
    """Improve `beta` and `gradient` in place, by raising one coefficient i and lowering one j. True once optimal."""
    rows = len(beta)
    no_rise, no_fall = np.empty(rows), np.empty(rows)
    for t in range(rows):
        no_rise[t] = 0.0 if beta[t] < high[t] else _BLOCKED
        no_fall[t] = 0.0 if beta[t] > low[t] else _BLOCKED
    i = j = 0
    move = 0.0
    for _ in range(most_steps):
        row_i, row_j, best = kernel[i], kernel[j], np.int64(-(2**63))
        for t in range(rows):
            gradient[t] -= move * (np.float64(row_i[t]) - np.float64(row_j[t]))
            best = max(best, _ranked(gradient[t] - no_rise[t], t))
        i = int(best & _INDEX_BITS)
        top, row_i, diagonal_i = gradient[i] - no_rise[i], kernel[i], diagonal[i]
        j = _partner(gradient, no_fall, diagonal, row_i, top, diagonal_i, tolerance)
        if j < 0:
            return True
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        move = min((top - gradient[j]) / max(diagonal_i - 2.0 * row_i[j] + diagonal[j], 1e-12), room_i, room_j)
        beta[i] = high[i] if move == room_i else beta[i] + move
        beta[j] = low[j] if move == room_j else beta[j] - move
        for t in (i, j):
            no_rise[t] = 0.0 if beta[t] < high[t] else _BLOCKED
            no_fall[t] = 0.0 if beta[t] > low[t] else _BLOCKED
    _add_row(gradient, kernel[i], -move)
    _add_row(gradient, kernel[j], move)
    return False


@compiled
def _add_row(gradient: np.ndarray, row: np.ndarray, amount: float) -> None:
    for t in range(len(row)):
        gradient[t] += amount * np.float64(row[t])


@compiled
def intercept(
    low: np.ndarray, high: np.ndarray, beta: np.ndarray, gradient: np.ndarray, needs_free: bool
) -> tuple[float, int, float]:
    """Return libsvm's intercept, the number of free coefficients, and the leeway: how far rounding could move it.

    The intercept is the mean gradient of the free coefficients, those strictly between their bounds. With none free,
    a range is optimal: this takes its midpoint, or NaN if `needs_free`. libsvm takes one end of the range instead
    if a coefficient that went back to zero has kept some rounding error.
    """
    total, free = 0.0, 0
    above, below = -np.inf, np.inf  # the optimal intercepts lie above the one and below the other
    largest, any_zero = 0.0, False
    for t in range(len(beta)):
        largest = max(largest, abs(beta[t]))
    slack = 1e-10 * largest  # a warm start leaves rounding where a cold one lands on the bound
    for t in range(len(beta)):
        rises, falls = beta[t] < high[t] - slack, beta[t] > low[t] + slack
        any_zero |= abs(beta[t]) <= slack and (rises or falls)
        if rises and falls:
            total += gradient[t]
            free += 1
        elif rises:
            above = max(above, gradient[t])
        elif falls:
            below = min(below, gradient[t])
    if free:
        return total / free, free, 0.0
    leeway = (below - above) / 2 if any_zero else 0.0
    return (np.nan if needs_free else (above + below) / 2), free, leeway


@compiled
def is_in_doubt(leeway: float, nearest: float, signs_only: bool) -> bool:
    """Whether the intercept's leeway could move a score, or the label of the row `nearest` to the boundary."""
    return leeway > (nearest if signs_only else _SCORE_LEEWAY)


@compiled
def raise_cost(signs: np.ndarray, beta: np.ndarray, gradient: np.ndarray, ratio: float) -> None:
    """Scale a solution up as the start for a C that is `ratio` times as large, unless that overshoots too far."""
    linear = dot(signs, beta)
    quadratic = linear - dot(gradient, beta)
    # Bounded coefficients stay bounded only at the full ratio, which is worth some overshoot.
    stretch = ratio if quadratic * (ratio + 1) < 2.5 * linear else 1.0
    for t in range(len(beta)):
        beta[t] *= stretch
        gradient[t] = signs[t] - stretch * (signs[t] - gradient[t])


@compiled
def without_each(
    kernel: np.ndarray,
    diagonal: np.ndarray,
    signs: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    beta: np.ndarray,
    gradient: np.ndarray,
    rows: np.ndarray,
    needs_free: bool,
    signs_only: bool,
    first_tolerance: float,
    tight: float,
    most_steps: int,
) -> np.ndarray:
    """Return the decision value of each of `rows` when the SVM is trained without it; NaN where it is in doubt.

    `beta` is the solution on all rows. Dropping a row with βᵢ = 0 changes nothing. Otherwise its
    coefficient passes to the most similar rows with room for it, and the solver goes on from there.
    """
    decisions = np.empty(len(rows))
    full_intercept, free, _ = intercept(low, high, beta, gradient, needs_free)
    for n, row in enumerate(rows):
        if beta[row] == 0 and free:
            decisions[n] = signs[row] - gradient[row] + full_intercept
            continue
        b, g, lo, hi = beta.copy(), gradient.copy(), low.copy(), high.copy()
        spare = b[row]
        b[row] = lo[row] = hi[row] = 0.0
        _add_row(g, kernel[row], spare)
        while spare != 0:
            limit = hi if spare > 0 else lo
            receiver, best_similarity = -1, -np.inf
            for t in range(len(b)):
                similarity = 2.0 * kernel[row, t] - diagonal[t]
                if b[t] != limit[t] and similarity > best_similarity:
                    receiver, best_similarity = t, similarity
            if receiver < 0:
                break
            room = limit[receiver] - b[receiver]
            given = spare if abs(spare) < abs(room) else room
            b[receiver] = limit[receiver] if given == room else b[receiver] + given
            _add_row(g, kernel[receiver], -given)
            spare -= given
        tolerance, leeway = first_tolerance, 0.0
        while tolerance:
            done = solve(kernel, diagonal, lo, hi, b, g, tolerance, most_steps)
            new_intercept, _, leeway = intercept(lo, hi, b, g, needs_free)
            decisions[n] = signs[row] - g[row] + new_intercept if done else np.nan
            tolerance = next_tolerance(tolerance, abs(decisions[n]), tight)
        if is_in_doubt(leeway, abs(decisions[n]), signs_only):
            decisions[n] = np.nan
    return decisions


@compiled
def next_tolerance(tolerance: float, nearest: float, tight: float) -> float:
    """Return the tolerance to solve to next, given the decision `nearest` to 0; or 0 to stop."""
    if tolerance <= tight or not nearest < _CLEARANCE * tolerance:
        return 0.0
    return max(min(0.8 * nearest / _CLEARANCE, tolerance / 2), tight)
