"""Upper bounds on true error, and the quantities that they are made of."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from selection.base.errors import SelectionError

LN_FLOAT64 = 64 * math.log(2)  # the logarithm of the number of values that a double can take


def check(delta: float = 0.5, **at_least_one: float) -> None:
    """Refuse a `delta` outside (0, 1), and any other argument that is below 1 or not finite."""
    if not 0 < delta < 1:
        raise SelectionError(f"delta is {delta}, but it must lie strictly between 0 and 1, such as 0.05.")
    for name, value in at_least_one.items():
        if not 1 <= value < math.inf:
            raise SelectionError(f"{name} is {value}, but it must be at least 1.")


def finite_class_gap(rows: int, k: int = 1, delta: float = 0.05) -> float:
    """How far any of k held-out errors can lie from its true value.

    For a loss in [0, 1], none of k held-out means is further from its true value than

        γ = √(ln(2k/δ) / 2m).

    Parameters
    ----------
    rows : int
        m, the number of held-out rows.
    k : int, default=1
        How many candidates could have won.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    float
        The gap γ.

    Examples
    --------
    >>> from selection.theory import finite_class_gap
    >>> round(finite_class_gap(1000, k=10), 4)
    0.0547
    """
    check(delta, rows=rows, k=k)
    return math.sqrt((math.log(2 * k) - math.log(delta)) / (2 * rows))


def float64_gap(rows: int, parameters: int, delta: float = 0.05, k: int = 1) -> float:
    """How far true error can lie from training error, for a model of d real parameters.

    This is `finite_class_gap` for the 2⁶⁴ᵈ models that d doubles can represent, in each of k classes:

        γ = √((ln(2k/δ) + 64 d ln 2) / 2m).

    Parameters
    ----------
    rows : int
        m, the number of training rows.
    parameters : int
        d, the number of 64-bit parameters.
    delta : float, default=0.05
        δ, the probability that the bound fails.
    k : int, default=1
        How many such classes of models could have won.

    Returns
    -------
    float
        The gap γ, for a loss in [0, 1].

    Examples
    --------
    >>> from selection.theory import float64_gap
    >>> round(float64_gap(10_000, parameters=3), 4)
    0.0827
    """
    check(parameters=parameters)
    return math.sqrt(finite_class_gap(rows, k, delta) ** 2 + parameters * LN_FLOAT64 / (2 * rows))


def binomial_bound(errors: int, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """The exact upper limit on an error rate, from a count of held-out errors.

    It is the Beta(x + 1, n − x) quantile at 1 − δ/k, or 1 if every row is an error.

    Parameters
    ----------
    errors : int
        x, the number of misclassified rows.
    rows : int
        n, the number of held-out rows.
    k : int, default=1
        How many candidates could have won.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    float
        An upper bound on the true error rate.

    Examples
    --------
    >>> from selection.theory import binomial_bound
    >>> round(binomial_bound(errors=4, rows=171), 4)
    0.0527

    The same count says less of a model that was the best of 20:

    >>> round(binomial_bound(errors=4, rows=171, k=20), 4)
    0.0771
    """
    check(delta, rows=rows, k=k)
    if not 0 <= errors <= rows:
        raise SelectionError(f"errors is {errors}, but it must lie between 0 and rows, {rows}.")
    if errors == rows:
        return 1.0
    ln_risk = math.log(delta) - math.log(k)
    if ln_risk > -200:
        return float(special.betainccinv(errors + 1, rows - errors, math.exp(ln_risk)))
    counts = np.arange(errors + 1)  # δ/k is too small for that function, so bisect the binomial tail in logarithms
    ways = _ln_choose(rows, counts)

    def plausible(rate: float) -> bool:
        return bool(special.logsumexp(ways + counts * np.log(rate) + (rows - counts) * np.log1p(-rate)) >= ln_risk)

    return _largest(plausible, errors / rows)


def kfold_bound(cv_error: float, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """An upper bound from cross-validation, for a fold's model drawn at random.

    It is the largest p with

        kl(cv‖p) ≤ (1 + ln(k/δ)) / n,

    where kl is the relative entropy of two Bernoulli distributions. It does not cover the model that
    is refitted on all rows.

    Parameters
    ----------
    cv_error : float
        cv, the cross-validation error, of a loss in [0, 1].
    rows : int
        n, the number of held-out rows in the smallest fold.
    k : int, default=1
        How many candidates could have won. It is not the number of folds.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    float
        An upper bound on the true error.

    Examples
    --------
    >>> from selection.theory import kfold_bound
    >>> round(kfold_bound(0.03, rows=100, k=20), 4)
    0.1393
    """
    check(delta, rows=rows, k=k)
    if not 0 <= cv_error <= 1:
        raise SelectionError(f"cv_error is {cv_error}, but it must lie in [0, 1]. Divide it by the loss's cap.")
    budget = (1 + math.log(k) - math.log(delta)) / rows
    return _largest(lambda p: special.rel_entr(cv_error, p) + special.rel_entr(1 - cv_error, 1 - p) <= budget, cv_error)


def growth_function(rows: int, dimension: int) -> int:
    """Sauer's bound on how many labellings a class of classifiers can give m points.

    S = Σ_{i ≤ d} C(m, i), which is all 2ᵐ of them while m ≤ d.

    Parameters
    ----------
    rows : int
        m, the number of points.
    dimension : int
        d, the VC dimension of the class.

    Returns
    -------
    int
        The bound S.

    Examples
    --------
    >>> from selection.theory import growth_function
    >>> growth_function(3, dimension=3)
    8
    >>> growth_function(10, dimension=3)
    176
    """
    check(rows=rows, dimension=dimension)
    return sum(math.comb(rows, size) for size in range(min(rows, dimension) + 1))


def vc_gap(rows: int, dimension: int, delta: float = 0.05, subsets: int = 1) -> float:
    """How far true error can pass training error, for classifiers of a VC dimension.

    With S from `growth_function`, the gap is

        √(2 ln S / m) + √(ln(1/δ) / 2m).

    Parameters
    ----------
    rows : int
        m, the number of training rows.
    dimension : int
        The VC dimension.
    delta : float, default=0.05
        δ, the probability that the bound fails.
    subsets : int, default=1
        Multiplies S, as C(n, s) does when s of n features were chosen.

    Returns
    -------
    float
        The gap in 0-1 error. On few rows it can pass 1, and then says nothing.

    Examples
    --------
    >>> from selection.theory import vc_gap
    >>> round(vc_gap(1000, dimension=3), 4)
    0.2333

    A linear classifier on 3 features that were chosen from 30:

    >>> from math import comb
    >>> round(vc_gap(398, dimension=4, subsets=comb(30, 3)), 4)
    0.4436
    """
    check(delta, rows=rows, dimension=dimension, subsets=subsets)
    if dimension >= rows:
        ln_growth = rows * math.log(2)
    else:
        sizes = np.arange(1, dimension + 1)  # a running product, since log-gammas cancel badly at large m
        ln_growth = special.logsumexp(np.append(0, np.cumsum(np.log((float(rows) - sizes + 1) / sizes))))
    return math.sqrt(2 * (ln_growth + math.log(subsets)) / rows) + math.sqrt(-math.log(delta) / (2 * rows))


def polynomial_dimension(inputs: int, degree: int = 1) -> int:
    """The VC dimension of polynomial classifiers.

    It is the number of monomials, C(n + p, p), which is n + 1 for linear classifiers.

    Parameters
    ----------
    inputs : int
        n, the number of columns.
    degree : int, default=1
        p, the highest total degree.

    Returns
    -------
    int
        The VC dimension.

    Examples
    --------
    >>> from selection.theory import polynomial_dimension
    >>> polynomial_dimension(2)
    3
    >>> polynomial_dimension(2, degree=3)
    10
    """
    check(inputs=inputs, degree=degree)
    return math.comb(inputs + degree, degree)


def normal_bound(mean: float, sd: float, rows: int, k: int = 1, delta: float = 0.05) -> float:
    """An approximate upper bound on a mean loss, from the normal distribution.

    With z the standard normal quantile, it is

        mean + z(1 − δ/k) · sd / √m.

    It is too low on small samples.

    Parameters
    ----------
    mean : float
        The mean of the held-out rows' losses.
    sd : float
        The standard deviation of those losses.
    rows : int
        m, the number of held-out rows.
    k : int, default=1
        How many candidates could have won.
    delta : float, default=0.05
        δ, the nominal probability that the bound fails.

    Returns
    -------
    float
        An approximate upper bound on the true mean loss.

    Examples
    --------
    >>> from selection.theory import normal_bound
    >>> round(normal_bound(mean=0.1, sd=0.094, rows=100, k=10), 4)
    0.1242
    """
    check(delta, rows=rows, k=k)
    return float(mean - special.ndtri_exp(math.log(delta) - math.log(k)) * sd / math.sqrt(rows))


def empirical_bernstein_bound(losses: ArrayLike, cap: float = 1.0, delta: float = 0.05) -> float:
    """An upper bound on the mean of a clipped loss, from one model's losses on fresh rows.

    The n losses are clipped at B and divided by it. From their mean and sample variance, the bound is

        B · (mean + √(2 var · ln(2/δ) / n) + 7 ln(2/δ) / (3(n − 1))).

    Parameters
    ----------
    losses : array-like of shape (rows,)
        At least 2 losses, none negative.
    cap : float, default=1.0
        B, at which each loss is clipped. It must be above 0.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    float
        An upper bound on the true mean of the clipped loss, in the loss's own units.

    Examples
    --------
    >>> from selection.theory import empirical_bernstein_bound
    >>> losses = [0, 0.1, 0.05, 0.25] * 25
    >>> round(empirical_bernstein_bound(losses), 4)
    0.2125
    """
    unit = scaled_losses(losses, cap, delta)
    rows, confidence = len(unit), math.log(2 / delta)
    spread = math.sqrt(2 * unit.var(ddof=1) * confidence / rows)
    return cap * float(unit.mean() + spread + 7 * confidence / (3 * (rows - 1)))


def scaled_losses(losses: ArrayLike, cap: float, delta: float) -> np.ndarray:
    """Check the arguments, and return the losses clipped at `cap` and divided by it."""
    check(delta)
    if not cap > 0 or np.size(losses) < 2 or not (np.asarray(losses) >= 0).all():
        raise SelectionError("The bound needs a cap above 0, and at least 2 losses, none negative.")
    return np.asarray(np.minimum(losses, cap) / cap)


def conformal_rank(rows: int, coverage: float = 0.9, delta: float = 0.05) -> int | None:
    """The r for which the r-th smallest of n absolute residuals covers a share of new rows.

    r is 1 + the Binomial(n, coverage) quantile at 1 − δ.

    Parameters
    ----------
    rows : int
        n, the number of residuals, from rows that the model was neither fitted nor chosen on.
    coverage : float, default=0.9
        The share of new rows to cover, strictly between 0 and 1.
    delta : float, default=0.05
        δ, the probability that a smaller share is covered.

    Returns
    -------
    int or None
        The rank r, counted from 1, or None if n is too few.

    Examples
    --------
    >>> from selection.theory import conformal_rank
    >>> conformal_rank(100)
    96
    >>> print(conformal_rank(28))
    None
    """
    check(delta, rows=rows)
    if not 0 < coverage < 1:
        raise SelectionError(f"coverage is {coverage}, but it must lie strictly between 0 and 1.")
    from scipy.stats import binom

    rank = 1 + int(binom.ppf(1 - delta, rows, coverage))
    return rank if rank <= rows else None


def margin_dimension(diameter: float, margin: float, inputs: float = math.inf) -> int:
    """A bound on the VC dimension of classifiers with a margin.

    It is min(⌈D²/4γ²⌉, n) + 1.

    Parameters
    ----------
    diameter : float
        D, the diameter of the smallest ball around the data. With its radius, the claim is false.
    margin : float
        γ, the least distance from the boundary to a point: 1/‖w‖ for an SVM.
    inputs : float, default=inf
        n, the dimension of the space, which is infinite for an RBF kernel.

    Returns
    -------
    int
        An upper bound on the VC dimension.

    Examples
    --------
    >>> from selection.theory import margin_dimension
    >>> margin_dimension(diameter=2, margin=0.25)
    17
    >>> margin_dimension(diameter=2, margin=0.25, inputs=3)
    4
    """
    if not (diameter >= 0 and margin > 0):
        raise SelectionError("The margin must be above 0, and the diameter at least 0.")
    return int(min(math.ceil(diameter**2 / (4 * margin**2) - 1e-9), inputs)) + 1


def _ln_choose(total: int, chosen: np.ndarray) -> np.ndarray:
    return np.asarray(special.gammaln(total + 1) - special.gammaln(chosen + 1) - special.gammaln(total - chosen + 1))


def _largest(holds: Callable[[float], bool], low: float) -> float:
    """Return the largest rate in [low, 1] at which `holds` is true, by bisection, rounded up."""
    high = 1.0
    while high - low > 1e-14:
        middle = (low + high) / 2
        low, high = (middle, high) if holds(middle) else (low, middle)
    return high
