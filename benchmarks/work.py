"""Counted work against the clock, for every shipped family: python -m benchmarks.work [WORD ...]

Each line gives the counted seconds over the CPU seconds, on one core. WORDs keep the lines that hold them all.
The one word `default` gives a default run on the widest table instead.
"""

import sys
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import sparse

from benchmarks.coverage import quietly
from selection import SelectionError, run
from selection.config.families import TASKS, build_family, for_task
from selection.config.folders import options
from selection.config.schema import FamilySpec
from selection.config.source import family_file
from selection.search.procedure import Procedure

FOLDS, FACTOR, LEAST_SECONDS, MOST_SECONDS = 3, 2.5, 0.05, 8
SHAPES = {
    "small": (600, 10),
    "medium": (2_500, 40),
    "tall": (40_000, 15),
    "wide": (300, 8_000),
    "widest": (500, 20_000),
    "sparse": (2_000, 10_000),
}
# Fewer trees, as each takes as long as the last.
GRIDS = {
    "boosting": {"max_leaf_nodes": [16], "max_iter": [5, 20]},
    "forest": {"n_estimators": [2, 10]},
    "extra_trees": {"n_estimators": [2, 10]},
    "polynomial": {"degree": [1, 2]},
    "elastic_net": {"l1_ratio": [0.3]},
}


def table(shape: str, task: str, rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return columns of which ten carry the target."""
    (count, columns), random = SHAPES[shape], np.random.default_rng(0)
    if shape == "sparse":
        X = sparse.hstack(
            [sparse.random(count, size, share, random_state=0) for size, share in ((10, 0.3), (columns, 0.005))]
        ).tocsr()
    else:
        X = random.normal(size=(count, columns))
    signal = np.asarray(X[:, :10].sum(axis=1)).ravel()
    y = signal + random.normal(0, signal.std() / 2, count)
    return X[:rows], (y if task == "regression" else y > np.median(y))[:rows]


def measured(name: str, task: str, shape: str) -> tuple[str, float] | None:
    spec = for_task(name, FamilySpec(**family_file(name)), task)
    grid = GRIDS.get(name, spec.grid)
    if "strength" in spec.grid:  # as the default has them
        least = 0.008 if SHAPES[shape][1] > SHAPES[shape][0] else 0
        grid = grid | {"strength": [value for value in spec.grid["strength"] if value > least]}
    procedure = Procedure.of([build_family(name, spec.model_copy(update={"grid": grid}), None)])
    if procedure.loss.classifies() != (task == "classification"):
        return None
    try:
        search = procedure.on(*table(shape, task), None, FOLDS)
        if (counted := search.seconds[0]) > MOST_SECONDS or not (
            search.engines[0] or shape != "sparse" or search.procedure.grids[0].takes_sparse
        ):
            return None
        procedure.on(*table("small", task, 90), None, 2).run()  # which loads the compiled code
        start = time.process_time()
        engine = search.run().paths[0].engine
    except SelectionError:  # it is past a limit
        return None
    seconds = time.process_time() - start
    if max(counted, seconds) < LEAST_SECONDS:
        return None
    return f"{name:<12}{task[:5]:<6}{shape:<7}{engine:<16}{counted:7.3f} s /{seconds:7.3f} s", counted / seconds


def default_on_widest() -> None:
    X, y = table("widest", "classification")
    start = time.process_time()
    keys = ["data.target=y", "n_jobs=1", "tracking.enabled=false"]
    result = run(keys, data=pd.DataFrame(X).add_prefix("x").assign(y=y))
    print(f"{result['best']['family']}: {result['estimate']['error']:.1%} in {time.process_time() - start:.0f} s")


def main() -> None:
    if sys.argv[1:] == ["default"]:
        return default_on_widest()
    cases = [(name, task, shape) for name in options("families") for task in TASKS for shape in SHAPES]
    cases = [case for case in cases if all(any(word in case for word in given.split(",")) for given in sys.argv[1:])]
    ratios = []
    for found in Parallel(-1, return_as="generator")(delayed(quietly)(measured, *case) for case in cases):
        if found:
            ratios.append(found[1])
            print(f"{found[0]} = {found[1]:5.2f}{'' if 1 / FACTOR <= found[1] <= FACTOR else '  beyond'}", flush=True)
    print(f"{len(ratios)} cases, from {min(ratios):.2f} to {max(ratios):.2f}")


if __name__ == "__main__":
    main()
