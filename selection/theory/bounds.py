"""Upper bounds on true error, and the quantities that they are made of."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from selection.base.errors import SelectionError

LN_FLOAT64 = 64 * math.log(2)


def check(delta: float = 0.5, **at_least_one: float) -> None:
    if not 0 < delta < 1:
        raise SelectionError(f"delta is {delta}, but it must lie strictly between 0 and 1, such as 0.05.")
    for name, value in at_least_one.items():
        if not 1 <= value < math.inf:
            raise SelectionError(f"{name} is {value}, but it must be at least 1.")


def finite_class_gap(rows: int, k: int = 1, delta: float = 0.05) -> float:
    """γ = √(ln(2k/δ) / 2m): none of k held-out means of a loss in [0, 1] is further from its true value."""
    check(delta, rows=rows, k=k)
    return math.sqrt((math.log(2 * k) - math.log(delta)) / (2 * rows))


def float64_gap(rows: int, parameters: int, delta: float = 0.05, k: int = 1) -> float:
    """`finite_class_gap` for the 2⁶⁴ᵈ models that d doubles can spell, in each of k classes."""
    check(parameters=parameters)
    return math.sqrt(finite_class_gap(rows, k, delta) ** 2 + parameters * LN_FLOAT64 / (2 * rows))


def binomial_bound(errors: int, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """The exact upper limit on an error rate: the Beta(x + 1, n − x) quantile at 1 − δ/k."""
    check(delta, rows=rows, k=k)
    if not 0 <= errors <= rows:
        raise SelectionError(f"errors is {errors}, but it must lie between 0 and rows, {rows}.")
    if errors == rows:
        return 1.0
    ln_risk = math.log(delta) - math.log(k)
    if ln_risk > -200:
        return float(special.betainccinv(errors + 1, rows - errors, math.exp(ln_risk)))
    counts = np.arange(errors + 1)
    ways = _ln_choose(rows, counts)

    def plausible(rate: float) -> bool:
        return bool(special.logsumexp(ways + counts * np.log(rate) + (rows - counts) * np.log1p(-rate)) >= ln_risk)

    return _largest(plausible, errors / rows)


def kfold_bound(cv_error: float, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """The largest p with kl(cv‖p) ≤ (1 + ln(k/δ)) / n, for a fold's model drawn at random.

    `rows` is the smallest fold's, and the loss lies in [0, 1].
    """
    check(delta, rows=rows, k=k)
    if not 0 <= cv_error <= 1:
        raise SelectionError(f"cv_error is {cv_error}, but it must lie in [0, 1]. Divide it by the loss's cap.")
    budget = (1 + math.log(k) - math.log(delta)) / rows
    return _largest(lambda p: special.rel_entr(cv_error, p) + special.rel_entr(1 - cv_error, 1 - p) <= budget, cv_error)


def growth_function(rows: int, dimension: int) -> int:
    """Sauer's bound on the labellings of m points: S = Σ_{i ≤ d} C(m, i)."""
    check(rows=rows, dimension=dimension)
    return sum(math.comb(rows, size) for size in range(min(rows, dimension) + 1))


def vc_gap(rows: int, dimension: int, delta: float = 0.05, subsets: int = 1) -> float:
    """√(2 ln S / m) + √(ln(1/δ) / 2m): how far true error can pass training error.

    `subsets` multiplies S, as C(n, s) does when s of n features were chosen.
    """
    check(delta, rows=rows, dimension=dimension, subsets=subsets)
    if dimension >= rows:
        ln_growth = rows * math.log(2)
    else:
        sizes = np.arange(1, dimension + 1)  # a running product, since log-gammas cancel badly at large m
        ln_growth = special.logsumexp(np.append(0, np.cumsum(np.log((float(rows) - sizes + 1) / sizes))))
    return math.sqrt(2 * (ln_growth + math.log(subsets)) / rows) + math.sqrt(-math.log(delta) / (2 * rows))


def polynomial_dimension(inputs: int, degree: int = 1) -> int:
    """The VC dimension of polynomial classifiers, C(n + p, p); n + 1 for linear ones."""
    check(inputs=inputs, degree=degree)
    return math.comb(inputs + degree, degree)


def normal_bound(mean: float, sd: float, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """mean + z(1 − δ/k) · sd / √m. It is approximate, and too low on small samples."""
    check(delta, rows=rows, k=k)
    return float(mean - special.ndtri_exp(math.log(delta) - math.log(k)) * sd / math.sqrt(rows))


def empirical_bernstein_bound(losses: ArrayLike, cap: float = 1.0, delta: float = 0.05) -> float:
    """An upper bound on the mean of a loss clipped at `cap`, from one model's losses on fresh rows."""
    check(delta)
    if not cap > 0 or np.size(losses) < 2 or not (np.asarray(losses) >= 0).all():
        raise SelectionError("The bound needs a cap above 0, and at least 2 losses, none negative.")
    unit = np.minimum(losses, cap) / cap
    return cap * bernstein(float(unit.mean()), float(unit.var(ddof=1)), len(unit), delta)


def bernstein(mean: float, variance: float, rows: int, delta: float) -> float:
    confidence = math.log(2 / delta)
    return mean + math.sqrt(2 * variance * confidence / rows) + 7 * confidence / (3 * (rows - 1))


def conformal_rank(rows: int, coverage: float = 0.9, delta: float = 0.05) -> int | None:
    """The r for which the r-th smallest of n absolute residuals covers that share of new rows; None if n is too few."""
    check(delta, rows=rows)
    if not 0 < coverage < 1:
        raise SelectionError(f"coverage is {coverage}, but it must lie strictly between 0 and 1.")
    from scipy.stats import binom

    rank = 1 + int(binom.ppf(1 - delta, rows, coverage))
    return rank if rank <= rows else None


def margin_dimension(diameter: float, margin: float, inputs: float = math.inf) -> int:
    """min(⌈D²/4γ²⌉, n) + 1 bounds the VC dimension of classifiers with margin γ.

    D is the diameter of the smallest ball around the data. With its radius, the claim is false.
    """
    if not (diameter >= 0 and margin > 0):
        raise SelectionError("The margin must be above 0, and the diameter at least 0.")
    return int(min(math.ceil(diameter**2 / (4 * margin**2) - 1e-9), inputs)) + 1


def _ln_choose(total: int, chosen: np.ndarray) -> np.ndarray:
    return np.asarray(special.gammaln(total + 1) - special.gammaln(chosen + 1) - special.gammaln(total - chosen + 1))


def _largest(holds: Callable[[float], bool], low: float) -> float:
    """The largest rate in [low, 1] at which `holds`, rounded up."""
    high = 1.0
    while high - low > 1e-14:
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return high
