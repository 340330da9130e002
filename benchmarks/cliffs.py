"""Shapes at which a shortcut could turn slow, on one thread: python -m benchmarks.cliffs"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from threadpoolctl import threadpool_limits

from benchmarks.specialists import correlated
from benchmarks.speed import median_time, seconds
from selection import Family, Forward, PolynomialRegression, SelectionCV

RIDGE = Family(Ridge(), {"alpha": [1000, 100, 10, 1, 0.1, 0.01]}, scale=True)
LEAST_SQUARES = {
    "linear": Family(LinearRegression()),
    "ridge": RIDGE,
    "degrees 1–3": Family(PolynomialRegression(), {"degree": [1, 2, 3]}),
}


def took(family: Family, X: np.ndarray, y: np.ndarray, **options: Any) -> float:
    return median_time(partial(SelectionCV([family], **options).fit, X, y))


def show(case: str, ours: float, beside: str = "", other: float | None = None) -> None:
    compared = f"{beside}: {seconds(other)}" if other else ""
    print(f"| {case} | {seconds(ours)} | {compared} |", flush=True)


def one_blank_cell(name: str, family: Family, rows: int, columns: int, **options: Any) -> None:
    X, y = correlated(rows, columns)
    clean = took(family, X, y, cv="loo", **options)
    X[7, 0] = np.nan
    case = f"LOO, {rows:,} × {columns:,}, one blank cell, {name}"
    show(case, took(family, X, y, cv="loo", **options), "none blank", clean)


def main() -> None:
    print("| case | time | beside |\n|---|---|---|")
    X, y = correlated(40, 1500)
    for cv in (10, "loo"):
        show(f"ridge, 40 × 1,500, cv={cv}", took(RIDGE, X, y, cv=cv), "refit", took(RIDGE, X, y, cv=cv, engine="refit"))

    linear, steps = LEAST_SQUARES["linear"], Forward(5)
    narrower, wider = (took(linear, *correlated(200, columns), features=steps) for columns in (2000, 2001))
    show("5 forward steps, 200 × 2,001", wider, "200 × 2,000", narrower)
    X, y = correlated(200, 20_000)
    for name, family in {"linear": linear, "ridge": RIDGE}.items():
        show(f"10 forward steps, 200 × 20,000, {name}", took(family, X, y, features=Forward(10)))
    logistic = Family(LogisticRegression(), scale=True)
    show("the same, logistic", took(logistic, X, y > np.median(y), features=Forward(10)))

    for name, family in LEAST_SQUARES.items():
        one_blank_cell(name, family, 2000, 5)
    unscaled = Family(Ridge(), {"alpha": np.logspace(-2, 2, 100)})
    one_blank_cell("unscaled ridge, 100 α", unscaled, 1000, 100)
    one_blank_cell("unscaled ridge, 100 α", unscaled, 200, 1000)
    one_blank_cell("linear, backward search", linear, 500, 25, features="backward")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
