"""Compute locally weighted linear fits for many bandwidths τ, from one pass over the distances.

At a query q, row x has the weight exp(−‖x − q‖² / 2τ²). With the weighted means μ and ȳ, covariance C and
covariance with the target c, the fit is ȳ + (q − μ)ᵀ C⁻¹ c. Moments are taken about the nearest row, which has
the largest weight, so that little cancels in C however small τ is.

The system's condition is measured by trace(C⁻¹), once each column has a unit weighted second moment
about the query. That is within a factor of the dimension of the condition number.
"""

import math
from collections.abc import Sequence

import numpy as np

from selection.core.compiled import cholesky, compiled, decay, dot, solve_lower, weighted_moments

SINGULAR_CONDITION = 1e12  # from here on, the prediction is the weighted mean
_NEGLIGIBLE = 200.0  # weights below exp(−200) of the largest count as zero
_WORK_PER_CALL = 20_000_000  # Ctrl-C is only seen between calls


def predict_locally(
    X: np.ndarray,
    y: np.ndarray,
    sloped: np.ndarray,
    queries: np.ndarray,
    taus: Sequence[float],
    left_out: np.ndarray | None = None,
    metric: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions and the local systems' conditions, both (taus, queries).

    Only the columns `sloped` get a slope, though all count in the distance.
    Each query may ignore one row, `left_out`, and weigh the squared differences by its row of `metric`.
    """
    left_out = np.full(len(queries), -1) if left_out is None else left_out
    metric = np.ones(queries.shape) if metric is None else metric
    rates = 0.5 / np.square(np.clip(np.array(taus, dtype=float), 1e-150, 1e150))
    columns, y = np.array(X.T, order="C"), np.array(y, dtype=float)
    step = max(1, _WORK_PER_CALL // (X.size * len(rates)))
    parts = [
        _fit(columns, y, sloped, rates, *(np.array(a[i : i + step], order="C") for a in (queries, left_out, metric)))
        for i in range(0, len(queries), step)
    ]
    return np.hstack([part[0] for part in parts]), np.hstack([part[1] for part in parts])


@compiled
def _fit(
    columns: np.ndarray,
    y: np.ndarray,
    sloped: np.ndarray,
    rates: np.ndarray,
    queries: np.ndarray,
    left_out: np.ndarray,
    metric: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The compiled loop of `predict_locally`. `columns` is X transposed, and `rates` is 1/2τ² for each τ."""
    rows, slopes = len(y), len(sloped)
    predicted, condition = np.empty((len(rates), len(queries))), np.empty((len(rates), len(queries)))
    distance, weights = np.empty(rows), np.empty(rows)
    shifted = np.empty((slopes + 1, rows))  # the sloped columns, then y, less the nearest row's
    offset, means = np.empty(slopes), np.empty(slopes + 1)
    moments, work = np.empty((slopes + 1, slopes + 1)), np.empty((slopes + 4, slopes))
    for q in range(len(queries)):
        nearest = _excess_distance(columns, queries[q], metric[q], left_out[q], distance)
        for a in range(slopes + 1):
            source = columns[sloped[a]] if a < slopes else y
            origin = source[nearest]
            for i in range(rows):
                shifted[a, i] = source[i] - origin
            if a < slopes:
                offset[a] = queries[q, sloped[a]] - origin
        for t in range(len(rates)):
            decay(distance, rates[t], _NEGLIGIBLE, weights)
            total = _summarise(shifted, weights, means, moments)
            rise, condition[t, q] = _along_the_slope(moments, total, means, offset, work)
            predicted[t, q] = y[nearest] + means[slopes] + rise
    return predicted, condition


@compiled
def _summarise(shifted: np.ndarray, weights: np.ndarray, means: np.ndarray, moments: np.ndarray) -> float:
    """Fill in the weighted means and the sums of products, and return the total weight."""
    total = 0.0
    if len(shifted) == 2:  # one input, the usual case, takes one pass
        x = y = xx = xy = 0.0
        for i in range(len(weights)):
            weighted = weights[i] * shifted[0, i]
            total += weights[i]
            x += weighted
            y += weights[i] * shifted[1, i]
            xx += weighted * shifted[0, i]
            xy += weighted * shifted[1, i]
        means[0], means[1], moments[0, 0], moments[0, 1] = x / total, y / total, xx, xy
        return total
    for weight in weights:
        total += weight
    weighted_moments(shifted, weights, moments)
    for a in range(len(shifted)):
        means[a] = dot(weights, shifted[a]) / total
    return total


@compiled
def _excess_distance(columns: np.ndarray, query: np.ndarray, metric: np.ndarray, left_out: int, out: np.ndarray) -> int:
    """Fill `out` with the squared distances less the smallest, so the largest weight is 1. Return the nearest row."""
    out[:] = 0.0
    for a in range(len(query)):
        column, at, weight = columns[a], query[a], metric[a]
        for i in range(len(out)):
            out[i] += weight * (column[i] - at) ** 2
    if left_out >= 0:
        out[left_out] = np.inf
    nearest, least = 0, np.inf
    for i in range(len(out)):
        if out[i] < least:
            nearest, least = i, out[i]
    for i in range(len(out)):
        out[i] -= least
    out[nearest] = 0.0  # even if every distance overflowed
    return nearest


@compiled
def _along_the_slope(
    moments: np.ndarray, total: float, means: np.ndarray, offset: np.ndarray, work: np.ndarray
) -> tuple[float, float]:
    """Return (q − μ)ᵀ C⁻¹ c, or 0 where C is singular; and the condition."""
    slopes = len(offset)
    system, scaling, from_mean, with_target, probe = work[:slopes], work[-4], work[-3], work[-2], work[-1]
    for a in range(slopes):
        about_query = moments[a, a] / total - means[a] ** 2 + (offset[a] - means[a]) ** 2
        # A column on which every weighted row equals the query has no effect on the prediction.
        scaling[a] = 1 / math.sqrt(about_query) if about_query > 0 else 0.0
        from_mean[a] = (offset[a] - means[a]) * scaling[a]
        with_target[a] = (moments[a, slopes] / total - means[a] * means[slopes]) * scaling[a]
        for b in range(a + 1):
            system[a, b] = (moments[a, b] / total - means[a] * means[b]) * scaling[a] * scaling[b]
        if about_query <= 0:
            system[a, a] = 1.0
    if not cholesky(system):
        return 0.0, np.inf
    condition = 0.0
    for a in range(slopes):
        probe[:] = 0.0
        probe[a] = 1.0
        solve_lower(system, probe)
        condition += dot(probe, probe)
    if not condition < SINGULAR_CONDITION:
        return 0.0, condition
    solve_lower(system, from_mean)
    solve_lower(system, with_target)
    return dot(from_mean, with_target), condition
