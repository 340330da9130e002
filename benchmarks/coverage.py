"""How often is each bound missed, and noise called significant?

    python -m benchmarks.coverage [TRIALS [TEXT IN A CASE'S NAME]]

Each trial writes a sample to a file and runs the product on it. True errors are exact on noise, and
otherwise measured on 50,000 fresh rows.
"""

import logging
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from selection import theory
from selection.config.source import family_file
from selection.config.validate import validate
from selection.jobs.run import Job, Outcome, execute

DELTA = 0.05
LEVELS = (0.05, 0.25)  # of the permutation test
Checks = Iterator[tuple[str, str, float]]  # what, its kind, and 1 for a miss (or the error, for a bias)


def noise(random: np.random.Generator, rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x").assign(y=random.integers(2, size=rows))


def classes(random: np.random.Generator, rows: int) -> pd.DataFrame:
    X = random.normal(size=(rows, 3))
    return pd.DataFrame(X).add_prefix("x").assign(y=(X @ [3, -2, 0] + random.logistic(size=rows) > 0).astype(int))


def sine(random: np.random.Generator, rows: int) -> pd.DataFrame:
    x = random.uniform(-3, 3, rows)
    return pd.DataFrame({"x": x, "y": np.sin(x) + random.normal(0, 0.3, rows)})


def skewed(random: np.random.Generator, rows: int) -> pd.DataFrame:
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": 2 * x + random.lognormal(size=rows)})


@cache
def population(source: Any) -> pd.DataFrame:
    return source(np.random.default_rng(2**31), 50_000)


def run(
    sample: pd.DataFrame, seed: int, columns: list[str] | None = None, **config: Any
) -> tuple[Outcome, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        sample.to_csv(path := f"{folder}/sample.csv", index=False)
        data = {"path": path, "target": "y", "columns": columns, "group": "group" if "group" in sample else None}
        outcome = execute(Job(validate({"seed": seed, "data": data, "tracking": {"enabled": False}} | config)))
    return outcome, {bound["name"]: bound for bound in outcome.result["bounds"]}


def true_losses(model: Any, source: Any) -> np.ndarray:
    rows = population(source)
    return np.square(model.predict(rows.drop(columns="y")) - rows["y"].to_numpy())  # 0-1 for labels 0 and 1


def fold_losses(outcome: Outcome, source: Any) -> np.ndarray:
    """The true losses of the winner's settings, trained on each fold's training rows."""
    selection = outcome.study.selection
    models = map(selection.refit, range(len(selection.problem.folds)))
    return np.concatenate([true_losses(model, source) for model in models])


def missed(bounds: dict[str, Any], truth: float, *names: str) -> Checks:
    for name in names:
        yield f"`{name}`", bounds[name]["kind"], truth > bounds[name]["value"]


def with_too_small_k(outcome: Outcome, bounds: dict[str, Any], k: int, what: str) -> Checks:
    rows = bounds["binomial"]["n"]
    errors = round(outcome.result["best"]["cv_error"] * rows)
    yield from missed(bounds, 0.5, "binomial", "finite_class", "cv_normal")
    yield f"`binomial` with {what}", "wrong", theory.binomial_bound(errors, rows, k, DELTA) < 0.5


def best_of_fifty(seed: int) -> Checks:
    tree = {"_target_": "sklearn.tree.ExtraTreeClassifier", "max_features": 1}
    families = {"tree": {"estimator": tree, "grid": {"random_state": "1..50"}}}
    sample = noise(np.random.default_rng(seed), 500, 20)
    outcome, bounds = run(sample, seed, families=families, cv={"name": "holdout", "stratify": False})
    yield from with_too_small_k(outcome, bounds, 1, "k = 1")
    yield "`cv_error`", "bias", outcome.result["best"]["cv_error"] - 0.5
    yield "bootstrap estimate", "bias", outcome.result["bootstrap"]["error"] - 0.5


def search_on_noise(seed: int) -> Checks:
    outcome, bounds = run(
        noise(np.random.default_rng(seed), 330, 200),
        seed,
        families={"logistic": family_file("logistic") | {"grid": {"C": 1}}},
        features={"name": "forward", "max_features": 15},
        cv={"name": "holdout", "stratify": False},
    )
    yield from with_too_small_k(outcome, bounds, outcome.study.search.evaluations, "k = subsets visited")


def two_classes(seed: int) -> Checks:
    outcome, bounds = run(
        classes(np.random.default_rng(seed), 600),
        seed,
        families={"logistic": family_file("logistic")},
        cv={"name": "kfold", "folds": 5, "stratify": False},
        test={"fraction": 0.25},
    )
    truth = true_losses(outcome.study.model, classes).mean()
    yield from missed(bounds, truth, "test_set", "vc", "float64")
    yield from missed(bounds, fold_losses(outcome, classes).mean(), "kfold", "cv_normal")


def clipped_regression(seed: int) -> Checks:
    options = {"cv": {"name": "holdout"}, "test": {"fraction": 0.25}, "bounds": {"loss_cap": 0.5}}
    families = {"polynomial": family_file("polynomial")}
    outcome, bounds = run(sine(np.random.default_rng(seed), 1000), seed, families=families, **options)
    shipped = true_losses(outcome.study.model, sine)
    yield from missed(bounds, np.minimum(shipped, 0.5).mean(), "test_set")
    yield from missed(bounds, np.sqrt(np.quantile(shipped, 0.9)), "conformal")
    yield from missed(bounds, np.minimum(fold_losses(outcome, sine), 0.5).mean(), "finite_class")


def degrees_by_loo(rows: int, seed: int) -> Checks:
    families = {"polynomial": family_file("polynomial")}
    outcome, bounds = run(sine(np.random.default_rng(seed), rows), seed, families=families, cv={"name": "loo"})
    truth = true_losses(outcome.study.model, sine).mean()
    yield from missed(bounds, truth, "cv_normal")


def skewed_test_losses(seed: int) -> Checks:
    """The cap is far above most losses, as the default one is."""
    options = {"test": {"fraction": 0.25}, "bounds": {"loss_cap": 20}, "cv": {"name": "holdout"}}
    outcome, bounds = run(
        skewed(np.random.default_rng(seed), 400), seed, families={"linear": family_file("linear")}, **options
    )
    yield from missed(bounds, np.minimum(true_losses(outcome.study.model, skewed), 20).mean(), "test_set")


def _rejected(outcome: Outcome, kind: str = "guarantee", how: str = "") -> Checks:
    for level in LEVELS if kind == "guarantee" else LEVELS[:1]:
        yield f"p ≤ {level}{how}", kind, outcome.result["permutation"]["p"] <= level


def chance_of_a_penalty(seed: int) -> Checks:
    random = np.random.default_rng(seed)
    sample = noise(random, 60, 20).assign(y=random.lognormal(size=60))
    yield from _rejected(run(sample, seed, families={"ridge": family_file("ridge")}, permutations=99)[0])


def chance_of_a_search(seed: int) -> Checks:
    random = np.random.default_rng(seed)
    sample = noise(random, 40, 30).assign(y=random.permutation(40) < 12)
    options = {"features": {"name": "forward", "max_features": 3}, "cv": {"name": "kfold", "folds": 4}}
    families = {"logistic": family_file("logistic") | {"grid": {"C": 1}}}
    yield from _rejected(run(sample, seed, families=families, permutations=19, **options)[0])


def chance_in_groups(spread_within: float, seed: int) -> Checks:
    """Each group has its own level of every feature and of the target, and these are unrelated."""
    random, group = np.random.default_rng(seed), np.repeat(np.arange(20), np.arange(20) % 5 + 2)
    sample = noise(random, len(group), 10).drop(columns="y") + 3 * random.normal(size=(20, 10))[group]
    sample["y"] = random.normal(size=20)[group] + spread_within * random.normal(size=len(group))
    options = {"families": {"ridge": family_file("ridge")}, "permutations": 99, "cv": {"name": "kfold", "folds": 5}}
    yield from _rejected(run(sample.assign(group=group), seed, **options)[0])
    yield from _rejected(run(sample, seed, **options)[0], "wrong", " without `data.group`")


PERMUTATION_CASES = {
    "shuffles: ridge, lognormal noise, 60 × 20": chance_of_a_penalty,
    "shuffles: forward search, 12 cases in 40 × 30, stratified": chance_of_a_search,
    "shuffles of 20 whole groups": partial(chance_in_groups, 0),
    "shuffles within 20 groups": partial(chance_in_groups, 0.5),
}
CASES = {
    "best of 50 trees on noise, hold-out": best_of_fifty,
    "forward search on noise, 15 of 200 columns, hold-out": search_on_noise,
    "logistic, 600 rows, 5-fold, test set": two_classes,
    "10 degrees, 1,000 rows, hold-out, test set, loss cap": clipped_regression,
    "lognormal noise, 400 rows, test set, loss cap": skewed_test_losses,
    **{f"10 degrees, {rows:,} rows, LOO": partial(degrees_by_loo, rows) for rows in (50, 200, 1000)},
    **PERMUTATION_CASES,
}


def quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    logging.disable(logging.WARNING)  # every trial would give the same notices
    try:
        return function(*arguments)
    finally:
        logging.disable(logging.NOTSET)


def _trial(case: str, seed: int) -> list[tuple[str, str, float]]:
    return list(CASES[case](seed))


def study(case: str, trials: int, n_jobs: int = 1) -> dict[tuple[str, str], float]:
    values = defaultdict(list)
    for checks in Parallel(n_jobs)(delayed(quietly)(_trial, case, seed) for seed in range(trials)):
        for what, kind, value in checks:
            values[what, kind].append(value)
    return {key: float(np.mean(each)) for key, each in values.items()}


if __name__ == "__main__":
    from benchmarks import coverage  # workers find a module's functions by name, but not a script's

    print("| problem | statement | kind | missed |\n|---|---|---|---|")
    for name in (name for name in CASES if "".join(sys.argv[2:]) in name):
        means = coverage.study(name, int(sys.argv[1]) if sys.argv[1:] else 500, n_jobs=-1)
        for place, ((what, kind), mean) in enumerate(means.items()):
            shown = f"{mean:+.3f}" if kind == "bias" else f"{mean:.1%}"
            print(f"| {'' if place else name} | {what} | {kind} | {shown} |", flush=True)
