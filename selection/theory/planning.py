"""Sample-size planning: how many rows a bound needs to reach an accuracy, and what accuracy some rows give."""

from collections.abc import Callable

from selection.base.errors import SelectionError
from selection.theory.bounds import check, finite_class_gap, float64_gap, vc_gap

_MOST_ROWS = 10**15


def accuracy_from_rows(
    rows: int, *, k: int | None = None, parameters: int | None = None, vc: int | None = None, delta: float = 0.05
) -> float:
    """The accuracy γ: how far any hypothesis's error on m rows can lie from its true error. Less is better.

    Give exactly one of `k`, `parameters` and `vc`.

    Parameters
    ----------
    rows : int
        m, the number of rows.
    k : int, optional
        The number of hypotheses, for `finite_class_gap`.
    parameters : int, optional
        The number of 64-bit parameters, for `float64_gap`.
    vc : int, optional
        The VC dimension, for `vc_gap` with δ/2 on each side.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    float
        The accuracy γ.

    Examples
    --------
    >>> from selection.theory import accuracy_from_rows
    >>> round(accuracy_from_rows(1000, k=10), 4)
    0.0547
    >>> round(accuracy_from_rows(10_000, parameters=3), 4)
    0.0827
    """
    check(delta)
    if k is not None and parameters is None and vc is None:
        return finite_class_gap(rows, k, delta)
    if parameters is not None and k is None and vc is None:
        return float64_gap(rows, parameters, delta)
    if vc is not None and k is None and parameters is None:
        return vc_gap(rows, vc, delta / 2)  # half for each side
    raise SelectionError("Give exactly one of k (hypotheses), parameters (64-bit) and vc (dimension).")


def rows_needed(
    gamma: float, *, k: int | None = None, parameters: int | None = None, vc: int | None = None, delta: float = 0.05
) -> int:
    """The fewest rows for which `accuracy_from_rows` is at most γ.

    Give exactly one of `k`, `parameters` and `vc`. For k hypotheses, the answer is ⌈ln(2k/δ) / 2γ²⌉.

    Parameters
    ----------
    gamma : float
        γ, the accuracy that is wanted, strictly between 0 and 1.
    k : int, optional
        The number of hypotheses, for `finite_class_gap`.
    parameters : int, optional
        The number of 64-bit parameters, for `float64_gap`.
    vc : int, optional
        The VC dimension, for `vc_gap` with δ/2 on each side.
    delta : float, default=0.05
        δ, the probability that the bound fails.

    Returns
    -------
    int
        The number of rows.

    Raises
    ------
    SelectionError
        If it would take more than about 10¹⁵ rows.

    Examples
    --------
    >>> from selection.theory import rows_needed
    >>> rows_needed(0.05, k=10)
    1199
    >>> rows_needed(0.05, vc=3)
    32572
    """
    if not 0 < gamma < 1:
        raise SelectionError(f"gamma is {gamma}, but it must lie strictly between 0 and 1, such as 0.05.")
    rows = fewest_rows(lambda m: accuracy_from_rows(m, k=k, parameters=parameters, vc=vc, delta=delta) <= gamma)
    if rows is None:
        raise SelectionError(f"gamma={gamma} needs more than {_MOST_ROWS:.0e} rows. Ask for a larger gamma.")
    return rows


def worst_case_rows(epsilon: float, vc: int, delta: float = 0.01) -> float:
    """The rows that any learner needs, on some distribution, to come within ε of the best.

    This lower bound is d / 320ε². It is stated only for the ranges below.

    Parameters
    ----------
    epsilon : float
        ε, the error allowed beyond that of the best classifier in the class: above 0, and at most 1/64.
    vc : int
        d, the VC dimension of the class: at least 2.
    delta : float, default=0.01
        δ, the probability with which the learner may fail: above 0, and below 1/64.

    Returns
    -------
    float
        The number of rows, not rounded.

    Examples
    --------
    >>> from selection.theory import worst_case_rows
    >>> round(worst_case_rows(0.01, vc=3), 2)
    93.75
    """
    if not (0 < delta < 1 / 64 and 0 < epsilon <= 1 / 64 and vc >= 2):
        raise SelectionError("The lower bound is stated only for delta < 1/64, 0 < epsilon ≤ 1/64 and vc ≥ 2.")
    return vc / (320 * epsilon**2)


def fewest_rows(enough: Callable[[int], bool], start: int = 1) -> int | None:
    """Return the least m ≥ `start` for which `enough` holds, or None past about 10¹⁵. It must hold for all larger m."""
    low, high = start - 1, start
    while not enough(high):
        low, high = high, 2 * high
        if high > _MOST_ROWS:
            return None
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high
