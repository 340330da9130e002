"""Bounds from learning theory, as pure functions. Logarithms are natural, and δ is the allowed chance of failure.

`k` counts the candidates that could have won, and may be an integer of any size.
"""

from selection.theory.betting import betting_bound
from selection.theory.bounds import (
    binomial_bound,
    conformal_rank,
    empirical_bernstein_bound,
    finite_class_gap,
    float64_gap,
    growth_function,
    kfold_bound,
    margin_dimension,
    normal_bound,
    polynomial_dimension,
    vc_gap,
)
from selection.theory.planning import accuracy_from_rows, rows_needed, worst_case_rows
from selection.theory.shattering import Shattering, shatter
from selection.theory.surrogates import surrogate_losses

__all__ = [
    "Shattering",
    "accuracy_from_rows",
    "betting_bound",
    "binomial_bound",
    "conformal_rank",
    "empirical_bernstein_bound",
    "finite_class_gap",
    "float64_gap",
    "growth_function",
    "kfold_bound",
    "margin_dimension",
    "normal_bound",
    "polynomial_dimension",
    "rows_needed",
    "shatter",
    "surrogate_losses",
    "vc_gap",
    "worst_case_rows",
]
