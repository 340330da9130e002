"""The paths of penalties, components, neighbours and trees, each beside the fastest peer for it.

The peers need `pip install ikpls`, and an `Rscript` on the PATH that has glmnet.
"""

import contextlib
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, RidgeCV
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.workloads import FOLDS, GRID, STRATIFIED, Call, Timed, Workload, cv_errors, grid_search
from selection import Family, SelectionCV
from selection.models.components import PLSRegressor

SQUARED = "neg_mean_squared_error"
# The threshold that is timed may stop short. Then the answer is taken from a second run, at a tighter one.
_GLMNET = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE)
y <- read("y"); x <- matrix(read("x"), length(y), byrow = TRUE)
fit <- function(threshold) cv.glmnet(
    x, y, family = given[1], lambda = read("lambda"), foldid = read("fold"), standardize = FALSE,
    control = list(thresh = threshold, maxit = 1e8, fdev = 0, devmax = 1)
)
times <- c()
while (sum(times) < 3) times <- c(times, system.time(found <- fit(as.numeric(given[2])))[["elapsed"]])
if (given[3] != given[2]) found <- fit(as.numeric(given[3]))
cat(median(times), format(found$cvm, digits = 17))
"""


def correlated(rows: int, columns: int, correlation: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """Equally correlated columns and falling coefficients, with a signal 3 times the noise (Friedman et al. 2010)."""
    random = np.random.default_rng(0)
    shared, own = random.normal(size=(rows, 1)), random.normal(size=(rows, columns))
    X = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
    signal = X @ ((-1.0) ** np.arange(columns) * np.exp(-np.arange(columns) / 10))
    return X, signal + random.normal(0, signal.std() / 3, rows)


def fold_numbers(rows: int) -> np.ndarray:
    numbers = np.empty(rows, int)
    for fold, (_, test) in enumerate(FOLDS.split(numbers)):
        numbers[test] = fold
    return numbers


def in_r(script: str, inputs: dict[str, np.ndarray], *arguments: Any) -> Timed:
    """The script gets each input by `read(name)`, and prints its seconds and then its answer."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in inputs.items():
            values.astype(float).tofile(Path(folder, name))
        Path(folder, "peer.R").write_text(
            'read <- function(name) readBin(name, "double", file.size(name) / 8)' + script
        )
        command = ["Rscript", "peer.R", *map(str, arguments)]
        seconds, *errors = map(float, subprocess.check_output(command, cwd=folder, text=True).split())
    return Timed(errors, seconds)


def _glmnet(X: np.ndarray, y: np.ndarray, penalties: np.ndarray, family: str, timed: float, checked: float) -> Timed:
    inputs = {"x": X, "y": y, "lambda": penalties, "fold": 1 + fold_numbers(len(y))}
    return in_r(_GLMNET, inputs, family, timed, checked)


def _penalties(X: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """glmnet's own range."""
    top = np.abs((y - y.mean()) @ X).max() / len(y)
    return top * np.geomspace(1, 1e-4 if len(X) > X.shape[1] else 1e-2, count)


def _lasso(rows: int, columns: int) -> tuple[Call, Call]:
    X, y = correlated(rows, columns)
    alphas = _penalties(X, y, 100)
    return (
        lambda: cv_errors(Family(Lasso(), {"alpha": alphas}), X, y, FOLDS),
        lambda: _glmnet(X, y, alphas, "gaussian", 1e-7, 1e-14),
    )


def l1_logistic(rows: int) -> tuple[Call, Call]:
    X, signal = correlated(rows, 100)
    y = (signal + np.random.default_rng(1).logistic(size=rows) > 0).astype(int)
    penalties = _penalties(X, y, 50)
    family = Family(LogisticRegression(solver="saga", l1_ratio=1), {"C": 1 / (penalties * 0.9 * rows)})
    return (
        lambda: 2 * SelectionCV([family], cv=FOLDS, loss="log_loss").fit(X, y).results_["cv_error"],  # the deviance
        lambda: _glmnet(X, y, penalties, "binomial", 1e-12, 1e-12),
    )


def ridge_loo(rows: int) -> tuple[Call, Call]:
    (X, y), alphas = correlated(rows, 300), np.logspace(-2, 4, 100)
    return (
        lambda: cv_errors(Family(Ridge(), {"alpha": alphas}), X, y, "loo"),
        lambda: RidgeCV(alphas, store_cv_results=True).fit(X, y).cv_results_.mean(axis=0),
    )


def ridge_wide(rows: int) -> tuple[Call, Call]:
    (X, y), grid = correlated(rows, 5000), {"alpha": np.logspace(-1, 5, 20)}
    return (
        lambda: cv_errors(Family(Ridge(), grid), X, y, FOLDS),
        lambda: -grid_search(Ridge(), grid, X, y, cv=FOLDS, scoring=SQUARED),
    )


def pls(rows: int) -> tuple[Call, Call]:
    (X, y), folds = correlated(rows, 300), fold_numbers(rows)

    def peer() -> Any:
        from ikpls.fast_cross_validation.numpy import PLS

        def errors(held_out: np.ndarray, predicted: np.ndarray) -> np.ndarray:
            return np.square(predicted - held_out).mean(axis=(1, 2))

        model = PLS(algorithm=2, scale_X=False, scale_Y=False)
        with contextlib.redirect_stdout(None):
            by_fold = model.cross_validate(X, y, 30, folds, errors, n_jobs=1, verbose=0)
        return np.mean(list(by_fold.values()), axis=0)

    return lambda: cv_errors(Family(PLSRegressor(), {"n_components": range(1, 31)}), X, y, FOLDS), peer


def neighbours(rows: int) -> tuple[Call, Call]:
    (X, y), grid = make_classification(rows, 20, random_state=0), {"n_neighbors": range(1, 51)}
    return (
        lambda: cv_errors(Family(KNeighborsClassifier(), grid), X, y, STRATIFIED),
        lambda: 1 - grid_search(KNeighborsClassifier(), grid, X, y, cv=STRATIFIED),
    )


def boosting(rows: int) -> tuple[Call, Call]:
    (X, y), grid = make_friedman1(rows, 20, noise=1, random_state=0), {"max_iter": range(25, 301, 25)}
    model = HistGradientBoostingRegressor(random_state=0)
    return (
        lambda: cv_errors(Family(model, grid), X, y, FOLDS),
        lambda: -grid_search(model, grid, X, y, cv=FOLDS, scoring=SQUARED),
    )


GLMNET = "cv.glmnet"
SPECIALISTS = {
    "lasso": Workload("lasso, 100 α, 10-fold, 5,000 × 200", GLMNET, 5000, 4, 15, lambda n: _lasso(n, 200), 1e-5),
    "lasso_wide": Workload("the same, 200 × 5,000", GLMNET, 200, 0.7, 3, lambda n: _lasso(n, 5000), 1e-4),
    "l1_logistic": Workload(
        "L1 logistic, 50 C, 10-fold, 2,000 × 100", f"{GLMNET} at 1e-12", 2000, 3, 20, l1_logistic, 1e-4
    ),
    "ridge_loo": Workload("ridge, 100 α, LOO, 2,000 × 300", "RidgeCV", 2000, 2, 10, ridge_loo),
    "ridge_wide": Workload("ridge, 20 α, 10-fold, 200 × 5,000", GRID, 200, 20, 100, ridge_wide),
    "pls": Workload("PLS, 1–30 components, 10-fold, 2,000 × 300", "ikpls's fast CV", 2000, 1, 3, pls),
    "neighbours": Workload("k-NN, 50 k, 10-fold, 5,000 × 20", GRID, 5000, 30, 100, neighbours),
    "boosting": Workload("boosting, 12 sizes, 10-fold, 5,000 × 20", GRID, 5000, 5, 6, boosting),
}
