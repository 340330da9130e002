"""Searches of all subsets, floating search, the F filter, sampled grids and the permutation test, beside their peers.

Best subsets need an `Rscript` on the PATH that has leaps. A peer that would take hours is timed on a sample.
"""

import tempfile
import time
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, permutation_test_score
from sklearn.pipeline import make_pipeline

from benchmarks.specialists import SQUARED, correlated, fold_numbers, in_r
from benchmarks.workloads import FOLDS, GRID, Call, Timed, Workload, cv_errors, grid_search
from selection import BestSubset, Exhaustive, Family, Forward, FTest, SelectionCV
from selection.config.validate import validate
from selection.jobs.run import Job, execute
from selection.search.procedure import Procedure

LINEAR = [Family(LinearRegression())]
_LEAPS = """
library(leaps)
y <- read("y"); x <- matrix(read("x"), length(y), byrow = TRUE); fold <- read("fold")
search <- function() lapply(1:max(fold), function(k) regsubsets(x[fold != k, ], y[fold != k], nvmax = ncol(x)))
times <- c()
while (sum(times) < 3) times <- c(times, system.time(found <- search())[["elapsed"]])
errors <- sapply(1:ncol(x), function(size) mean(unlist(lapply(1:max(fold), function(k) {
    used <- summary(found[[k]])$which[size, ]
    (y[fold == k] - cbind(1, x[fold == k, ])[, used] %*% coef(found[[k]], size))^2
}))))
cat(median(times), format(errors, digits = 17))
"""


def exhaustive(rows: int) -> tuple[Call, Call]:
    """The peer scores all 495 subsets of 8 among 12 columns, as 8 is the mean size of the 65,535."""
    X, y = correlated(rows, 16)
    sample = list(combinations(range(12), 8))

    def ours() -> list[float]:
        selection = Procedure.of(LINEAR, features=Exhaustive()).on(X, y, None, FOLDS).run()
        selection.refit()
        of_that_size = (scores for scores in selection.paths[0].archive if len(scores.subsets[0]) == 8)
        errors = {
            subset: row for scores in of_that_size for row, subset in zip(scores.errors, scores.subsets, strict=True)
        }
        return [errors[subset][0] for subset in sample]

    def peer() -> Timed:
        from mlxtend.feature_selection import ExhaustiveFeatureSelector

        search = ExhaustiveFeatureSelector(LinearRegression(), 8, 8, print_progress=False, scoring=SQUARED, cv=FOLDS)
        start = time.perf_counter()
        search.fit(X[:, :12], y)
        seconds = (time.perf_counter() - start) * (2**16 - 1) / len(sample)
        errors = {each["feature_idx"]: -each["avg_score"] for each in search.subsets_.values()}
        return Timed([errors[subset] for subset in sample], seconds)

    return ours, peer


def _path_errors(method: Any, X: np.ndarray, y: np.ndarray, family: Family = LINEAR[0]) -> np.ndarray:
    path = SelectionCV([family], features=method, cv=FOLDS).fit(X, y).path_
    return path["cv_error"][path["features"].map(len) > 0].to_numpy()


def _best_subsets(X: np.ndarray, y: np.ndarray) -> tuple[Call, Call]:
    """The peer's time is that of its 10 searches alone. Ours also scores them, and searches all rows."""
    inputs = {"x": X, "y": y, "fold": 1 + fold_numbers(len(y))}
    return lambda: _path_errors(BestSubset(), X, y), lambda: in_r(_LEAPS, inputs)


def best_subset(rows: int) -> tuple[Call, Call]:
    return _best_subsets(*correlated(rows, 35))


def best_subset_sparse(rows: int) -> tuple[Call, Call]:
    X, random = correlated(rows, 35)[0], np.random.default_rng(1)
    return _best_subsets(X, X[:, :5].sum(axis=1) + random.normal(0, 2, rows))


def floating(rows: int) -> tuple[Call, Call]:
    X, y = correlated(rows, 40)

    def peer() -> list[float]:
        from mlxtend.feature_selection import SequentialFeatureSelector

        search = SequentialFeatureSelector(LinearRegression(), 15, floating=True, scoring=SQUARED, cv=FOLDS).fit(X, y)
        return [-search.subsets_[size]["avg_score"] for size in range(1, 16)]

    return lambda: _path_errors(Forward(15, floating=True), X, y), peer


def f_test(rows: int) -> tuple[Call, Call]:
    (X, y), sizes = correlated(rows, 5000), [1, 2, 3, 5, 10, 20, 50]
    peer = make_pipeline(SelectKBest(f_regression), Ridge())
    return (
        lambda: _path_errors(FTest(sizes), X, y, Family(Ridge())),
        lambda: -grid_search(peer, {"selectkbest__k": sizes}, X, y, cv=FOLDS, scoring=SQUARED),
    )


def sample(rows: int) -> tuple[Call, Call]:
    """The peer is given the points that were drawn."""
    (X, y), model = make_friedman1(rows, 10, noise=1, random_state=0), HistGradientBoostingRegressor(random_state=0)
    grid = {
        "learning_rate": np.geomspace(0.02, 0.5, 20),
        "max_leaf_nodes": range(2, 17),
        "min_samples_leaf": range(5, 55, 5),
        "l2_regularization": [0, 0.1, 1, 10],
        "max_iter": range(20, 101, 20),
    }
    family, folds = Family(model, grid, sample=10), KFold(5, shuffle=True, random_state=0)
    drawn: Any = [{key: [value] for key, value in point.items()} for point in Procedure.of(family).grids[0].points]
    return lambda: cv_errors(family, X, y, folds), lambda: -grid_search(model, drawn, X, y, cv=folds, scoring=SQUARED)


def permutations(rows: int) -> tuple[Call, Call]:
    """Ours is a whole run, from the file. The peer makes 20 of its 1,000 searches, and no outer folds around them."""
    (X, y), alphas = correlated(rows, 50), [1000, 100, 10, 1, 0.1, 0.01]
    folder = tempfile.TemporaryDirectory()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(f"{folder.name}/table")
    ridge = {"estimator": {"_target_": "sklearn.linear_model.Ridge"}, "grid": {"alpha": alphas}}

    def run(count: int) -> Any:
        config = {"data": {"path": f"{folder.name}/table", "target": "y"}, "families": {"ridge": ridge}}
        return execute(Job(validate(config | {"permutations": count, "tracking": {"enabled": False}})))

    def peer() -> Timed:
        search = GridSearchCV(Ridge(), {"alpha": alphas}, cv=list(run(0).study.problem.folds), scoring=SQUARED)
        options = {"cv": [(np.arange(rows),) * 2], "scoring": lambda fitted, X, y: fitted.best_score_}
        start = time.perf_counter()
        score = permutation_test_score(search, X, y, n_permutations=19, **options)[0]
        return Timed(-score, (time.perf_counter() - start) * 1000 / 20)

    return lambda: run(999).result["best"]["cv_error"], peer


LEAPS = "leaps"
SUBSETS = {
    "exhaustive": Workload(
        "all subsets, least squares, 1,000 × 16, 10-fold", "mlxtend, on a sample", 1000, 1000, 10_000, exhaustive
    ),
    "best_subset": Workload("best subsets, 1,000 × 35, falling effects, 10-fold", LEAPS, 1000, 1, 10, best_subset),
    "best_subset_sparse": Workload("the same, 5 equal effects", LEAPS, 1000, 1, 10, best_subset_sparse),
    "floating": Workload(
        "floating, least squares, 1,000 × 40, 15 steps, 10-fold", "mlxtend", 1000, 100, 1000, floating
    ),
    "f_test": Workload("F filter, 7 sizes, ridge, 200 × 5,000, 10-fold", GRID, 200, 1, 5, f_test),
    "sample": Workload("boosting, 10 draws × 5 sizes of 60,000, 1,000 × 10, 5-fold", GRID, 1000, 2, 3, sample),
    "permutations": Workload(
        "999 shuffles, ridge, 6 α, 500 × 50, 10-fold",
        "permutation_test_score, on a sample",
        500,
        100,
        100,
        permutations,
    ),
}
