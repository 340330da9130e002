"""How often does the interval that a run leads with miss? python -m benchmarks.intervals [TRIALS] [WORD]

Each regime is run three times a trial, so that it leads with the bootstrap, nested and test estimates in turn.
The final model's true error is measured on 20,000 fresh rows. WORD picks the regimes whose names hold it.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import signal
from sklearn.metrics import roc_auc_score

from benchmarks.coverage import DELTA, noise, quietly, run
from selection.config.source import family_file
from selection.jobs.run import Outcome

Random = np.random.Generator
WEIGHTS = np.array([1, -1, 0.5, 0, 0])
# The cautions that speak against the interval. The others are about the model, or about what the error means.
AGAINST_THE_INTERVAL = {"dependent_rows", "extrapolation", "few_groups", "heavy_tail", "no_interval", "skewed_target"}


def frame(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def gaussian(random: Random, rows: int) -> pd.DataFrame:
    X = random.normal(size=(rows, 5))
    return frame(X, X @ WEIGHTS + random.normal(size=rows))


def lognormal(random: Random, rows: int) -> pd.DataFrame:
    X = random.normal(size=(rows, 5))
    return frame(X, X @ WEIGHTS + random.lognormal(size=rows))


def two_classes(columns: int, strength: float, offset: float, random: Random, rows: int) -> pd.DataFrame:
    X = random.normal(size=(rows, columns))
    return frame(X, (strength * X[:, :5] @ WEIGHTS + offset + random.logistic(size=rows) > 0).astype(int))


def nearly_separable(random: Random, rows: int) -> pd.DataFrame:
    y = random.integers(2, size=rows)
    return frame(random.normal(size=(rows, 2)) + np.outer(y, [4.2, 0]), y)


def grouped(sizes: Callable[[Random, int], np.ndarray], random: Random, groups: int) -> pd.DataFrame:
    """A group shifts its rows' target by as much as the rest of the noise does."""
    members = np.repeat(np.arange(groups), sizes(random, groups))
    rows = gaussian(random, len(members))
    return rows.assign(y=rows["y"] + random.normal(size=groups)[members], group=members)


def autoregressive(random: Random, rows: int) -> pd.DataFrame:
    steps = random.normal(0, np.sqrt(1 - 0.9**2), (rows + 100, 6))
    series = signal.lfilter([1], [1, -0.9], steps, axis=0)[100:]
    return frame(series[:, :5], series[:, :5] @ WEIGHTS + series[:, 5])


def sine_of_gaussian(random: Random, rows: int) -> pd.DataFrame:
    x = random.normal(size=(rows, 1))
    return frame(x, np.sin(2 * x[:, 0]) + random.normal(0, 0.3, rows))


def family(name: str, **grid: Any) -> dict[str, Any]:
    spec = family_file(name)
    return {"families": {name: spec | {"grid": grid or spec.get("grid")}}}


@dataclass(frozen=True, eq=False)
class Regime:
    source: Callable[[Random, int], pd.DataFrame]
    size: int  # rows, or groups
    config: dict[str, Any]
    folds: dict[str, Any] = field(default_factory=lambda: {"name": "kfold"})  # at both levels
    caution_excuses: bool = False  # no interval from such rows can be right, so the run must say so


RIDGE, LOGISTIC = family("ridge"), family("logistic")
FORWARD = {"features": {"name": "forward", "max_features": 3}}
twenties = partial(grouped, lambda random, groups: np.full(groups, 20))
uneven = partial(grouped, lambda random, groups: 1 + random.lognormal(2, 1, groups).astype(int))
BY_GROUP = {"name": "group", "folds": 3}
REGIMES = {
    "ridge, 5 Gaussian columns, 100 rows": Regime(gaussian, 100, RIDGE),
    "the same, 30 rows": Regime(gaussian, 30, RIDGE),
    "1-NN, 100 rows": Regime(partial(two_classes, 5, 1.5, 0), 100, family("knn", n_neighbors=1)),
    "logistic, 100 rows, 20 columns": Regime(partial(two_classes, 20, 1, 0), 100, LOGISTIC),
    "AUC, a class of 8%, 200 rows": Regime(partial(two_classes, 5, 1, -3.2), 200, LOGISTIC | {"loss": "auc_error"}),
    "forward search on noise, 3 of 30 columns, 60 rows": Regime(
        partial(noise, columns=30), 60, family("logistic", C=1) | FORWARD
    ),
    "1-NN, 500 rows": Regime(partial(two_classes, 5, 1.5, 0), 500, family("knn", n_neighbors=1)),
    "forward search on noise, 3 of 30 columns, 500 rows": Regime(
        partial(noise, columns=30), 500, family("logistic", C=1) | FORWARD
    ),
    "2% true error, 60 rows": Regime(nearly_separable, 60, LOGISTIC),
    "18 groups of 20, with a group effect": Regime(twenties, 18, RIDGE),
    "30 groups of unequal size": Regime(uneven, 30, RIDGE),
    "6 groups of 20": Regime(twenties, 6, RIDGE, BY_GROUP, caution_excuses=True),
    "lognormal noise, 100 rows": Regime(lognormal, 100, RIDGE, caution_excuses=True),
    "lognormal noise, 1,000 rows": Regime(lognormal, 1000, RIDGE, caution_excuses=True),
    "AR(0.9) columns and noise, time folds, 200 rows": Regime(
        autoregressive, 200, RIDGE, {"name": "time"}, caution_excuses=True
    ),
    "degrees 1–10 on a sine of Gaussian x, 100 rows": Regime(
        sine_of_gaussian, 100, family("polynomial"), caution_excuses=True
    ),
}
KINDS = "bootstrap", "nested", "test"


@cache
def population(regime: Regime) -> pd.DataFrame:
    is_grouped = "group" in regime.source(np.random.default_rng(0), 2)
    return regime.source(np.random.default_rng(2**31), 2_000 if is_grouped else 20_000)


def true_error(model: Any, regime: Regime) -> float:
    rows = population(regime)
    if regime.config.get("loss") == "auc_error":
        return 1 - roc_auc_score(rows["y"], model.decision_function(rows))
    return float(np.square(model.predict(rows) - rows["y"]).mean())  # 0-1 for labels 0 and 1


def trial(name: str, seed: int) -> list[dict[str, Any]]:
    regime, found = REGIMES[name], []
    sample = regime.source(np.random.default_rng(seed), regime.size)
    asked = {
        "bootstrap": {},
        "nested": {"outer": regime.folds, "bootstrap": False},
        "test": {"test": {"fraction": 0.25}},
    }
    for kind in KINDS:
        outcome, _ = run(sample, seed, cv=regime.folds, **regime.config, **asked[kind])
        if outcome.result["estimate"]:  # a search has no bootstrap estimate
            found.append(judged(kind, outcome, true_error(outcome.study.model, regime)))
    return found


def judged(kind: str, outcome: Outcome, truth: float) -> dict[str, Any]:
    """`reach` is how far the truth lies from the estimate, where the interval's end on that side is 1."""
    error, low, high = (outcome.result["estimate"][key] for key in ("error", "low", "high"))
    missed = low is None or not low <= truth <= high
    cautioned = any(caution["name"] in AGAINST_THE_INTERVAL for caution in outcome.result["cautions"])
    reach = np.inf if low is None else abs(truth - error) / max(high - error if truth > error else error - low, 1e-300)
    return {
        "kind": kind,
        "missed": missed,
        "unwarned": missed and not cautioned,
        "cautioned": cautioned,
        "reach": reach,
    }


def shares(found: list[list[dict[str, Any]]]) -> pd.DataFrame:
    """For each kind of estimate: the shares missed, missed unwarned and cautioned, and the width over that needed."""
    table = pd.DataFrame([entry for entries in found for entry in entries]).groupby("kind", sort=False)
    needed = table["reach"].agg(np.quantile, 1 - DELTA, method="inverted_cdf")
    return table[["missed", "unwarned", "cautioned"]].mean().assign(width=1 / needed)


def trials_of(name: str, trials: int, n_jobs: int = 1) -> list[list[dict[str, Any]]]:
    return Parallel(n_jobs)(delayed(quietly)(trial, name, seed) for seed in range(trials))


def summarised(found: list[list[dict[str, Any]]], kinds: tuple[str, ...]) -> str:
    table, entries = shares(found), dict.fromkeys(kinds, "")
    for kind, missed, unwarned, _, width in table.itertuples():
        share = f"{missed:.1%} ({unwarned:.1%})" if unwarned < missed else f"{missed:.1%}"
        entries[kind] = f"{share}, {width:.2f}"
    return " | ".join([*entries.values(), f"{table['cautioned'].min():.0%} to {table['cautioned'].max():.0%}"])


def main(trials: int, word: str) -> None:
    from benchmarks import intervals  # workers find a module's functions by name, but not a script's

    print("| regime | bootstrap | nested | test | cautioned |\n" + "|---" * 5 + "|")
    for name in (name for name in REGIMES if word in name):
        print(f"| {name} | {summarised(intervals.trials_of(name, trials, n_jobs=-1), KINDS)} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2] if sys.argv[2:] else "")
