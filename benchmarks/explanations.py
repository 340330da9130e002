"""Metrics and importance: python -m benchmarks.explanations [intervals] [directions] [cost]"""

import sys
import tempfile
import time
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.cautions import default_run, tables
from benchmarks.coverage import quietly
from selection.assess.explain.importance import Importance
from selection.assess.probing import workload
from selection.assess.probing.effects import direction
from selection.config.source import family_file
from selection.config.validate import validate
from selection.jobs.run import Job, execute
from selection.report.wording.importance import what_matters

TRIALS, POPULATION = 200, 60_000
DEFAULT_RUNS = """
modeldata concrete compressive_strength; modeldata mlc_churn churn; modeldata hpc_data class; MASS Boston medv
modeldata credit_data Status; modeldata cells class case; ISLR College Outstate; modeldata ad_data Class
datasets iris Species
"""


def rows(count: int, seed: int, task: str, design: str) -> pd.DataFrame:
    """Return rows in which `a` matters, and `c` does not. Those of a group share much of their features and noise."""
    random, group = np.random.default_rng(seed), np.arange(count) // 5
    draws = random.normal(size=(count, 4))
    if design == "groups":
        draws = (draws + random.normal(size=(count, 4))[group]) / np.sqrt(2)
    y = draws @ [1.5, 0.7, 0, 1.3]
    columns = {"y": (y > 1) * 1 if task == "classes" else y, "group": group + seed * POPULATION}
    return pd.DataFrame(draws[:, :3], columns=list("abc")).assign(**columns, weight=random.lognormal(0, 0.6, count))


def run(first: pd.DataFrame, later: pd.DataFrame | None, family: str, **keys: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        first.to_parquet(f"{folder}/first.parquet")
        data = {"path": f"{folder}/first.parquet", "target": "y", **keys.pop("data", {})}
        if later is not None:
            later.to_parquet(data.setdefault("test_path", f"{folder}/later.parquet"))
        spec = family_file(family, True) | {"grid": keys.pop("grid", {})}
        config = {"data": data, "families": {family: spec}, "n_jobs": 1, "tracking": {"enabled": False}}
        return quietly(execute, Job(validate(config | keys))).result


def measured(task: str, design: str, count: int, seed: int) -> dict[str, tuple[float, float, float]]:
    """Return each metric's value and interval on so many test rows, for a model that is always the same."""
    roles = {"columns": list("abc"), **({design[:-1]: design[:-1]} if design != "plain" else {})}
    family, loss = ("logistic", "log_loss") if task == "classes" else ("linear", "squared_error")
    result = run(rows(300, 0, task, design), rows(count, seed, task, design), family, data=roles, loss=loss)
    found = {name: (value, *(result["metric_intervals"][name] or (0, 0))) for name, value in result["metrics"].items()}
    return found | {f"importance of {each['feature']}": tuple(each.values())[1:4] for each in result["importance"]}


def intervals() -> None:
    """Print how often a 95% interval misses the value on a very large sample."""
    misses = {}
    for design in ("plain", "groups", "weights"):
        for count in (100, 500):
            shares = {}
            for task in ("classes", "numbers"):
                with mock.patch.multiple(workload, _LEAST_SECONDS=100, _MOST_ROWS=POPULATION):
                    truth = measured(task, design, POPULATION, 1)
                trials = Parallel(-1)(delayed(measured)(task, design, count, 2 + seed) for seed in range(TRIALS))
                for name, (true, *_) in truth.items():
                    missed = [not each[name][1] <= true <= each[name][2] for each in trials]
                    shares[f"{name}, {task}" if "importance" in name else name] = 100 * np.mean(missed)
            misses[f"{design} {count}"] = shares
    print(pd.DataFrame(misses).round(1).to_string())


def directions() -> None:
    """Print how often boosting's directions are those of the true curves."""
    shapes = {
        "line": lambda x: x,
        "weak line": lambda x: -0.3 * x,
        "step": lambda x: 1.0 * (x > 0.5),
        "plateau": lambda x: np.minimum(x, 0),
        "U": lambda x: 0.5 * x**2,
        "wave": lambda x: np.sin(2.5 * x),
    }

    def trial(count: int, seed: int) -> dict[str, Any]:
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(count, len(shapes))), columns=list(shapes))
        y = sum(shape(X[name]) for name, shape in shapes.items()) + random.normal(size=count)
        grid = {"max_leaf_nodes": [8], "max_iter": [50, 100, 200]}
        result = run(X.assign(y=y), None, "boosting", grid=grid, cv={"name": "kfold", "folds": 3})
        return {each["feature"]: each["direction"] for each in result["importance"]}

    truth = {
        name: direction(shape(np.sort(np.random.default_rng(0).normal(size=2001))[::100]))
        for name, shape in shapes.items()
    }
    for count in (300, 2000):
        found = pd.DataFrame(Parallel(-1)(delayed(trial)(count, seed) for seed in range(20)))
        print(count, {f"{name} ({true})": int((found[name] == true).sum()) for name, true in truth.items()}, "of 20")


def cost() -> None:
    """Print the CPU time that importance and the effect curves add to a default run, on one core."""

    def timed(entry: list[str]) -> str:
        spent, assess = [], Importance.assess

        def timing(assessment: Importance, study: Any) -> Any:
            start = time.process_time()
            try:
                return assess(assessment, study)
            finally:
                spent.append(time.process_time() - start)

        with mock.patch.object(Importance, "assess", timing):
            outcome, seconds = quietly(default_run, *entry)
        result, added = outcome.result, spent[0] / (seconds - spent[0])
        sizes = [result["importance_source"][key] for key in ("rows", "repeats", "unmeasured")]
        run = f"{entry[1]}: {result['best']['family']}, {seconds:.1f} s"
        return f"{run}, {added:.1%} added, {sizes}: {what_matters(result)}"

    print(*Parallel(-1)(map(delayed(timed), tables(DEFAULT_RUNS))), sep="\n")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["intervals", "directions", "cost"]:
        globals()[part]()
