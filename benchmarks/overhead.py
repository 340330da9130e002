"""What surrounds a search: python -m benchmarks.overhead [reading] [wide] [tracking]"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.speed import timed
from selection.data.load import load
from selection.data.spec import DataSpec

SELECTION = [sys.executable, "-m", "selection"]
BARE = "import mlflow\nwith mlflow.start_run(): mlflow.log_metric('error', 1)"


def run(command: list[str]) -> float:
    quiet = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    return timed(lambda: subprocess.run(command, check=True, capture_output=True, env=quiet))[0]


def reading() -> None:
    for rows in (100_000, 1_000_000):
        random = np.random.default_rng(0)
        frame = pd.DataFrame(random.normal(size=(rows, 18)).round(5)).add_prefix("x")
        frame = frame.assign(kind=random.choice(["north", "south", "east"], rows), y=random.normal(size=rows))
        frame.mask(random.random(frame.shape) < 0.01).to_csv("large.csv", index=False)
        ours = min(timed(lambda: load(DataSpec(path="large.csv", target="y"), 0))[0] for _ in range(3))
        theirs = min(timed(lambda: pd.read_csv("large.csv"))[0] for _ in range(3))
        print(f"{rows:,} × 20: ours {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")


def wide() -> None:
    random = np.random.default_rng(0)
    shape, classes = (200, 20_000), random.choice(["ill", "well"], 200)
    floats = pd.DataFrame(random.normal(size=shape)).add_prefix("g")
    counts = pd.DataFrame(random.poisson(random.gamma(0.5, 100, shape[1]), shape)).add_prefix("g")
    rounded = floats.round(3).mask(random.random(shape) < 0.01).assign(y=classes)
    letters = pd.DataFrame(random.choice(["AA", "AB", "BB"], shape)).add_prefix("g")
    forms = {  # the table, how pandas writes and reads it, and our keys
        "floats in full, numeric target": (floats.assign(y=random.normal(size=200)), {}, {}),
        "three decimals, with missing values": (rounded, {}, {}),
        "counts, between tabs": (counts.assign(y=classes), {"sep": "\t"}, {}),
        "between spaces": (rounded.fillna(0), {"sep": " "}, {}),
        "decimal commas": (rounded, {"sep": ";", "decimal": ","}, {}),
        "text in every column": (letters.assign(y=classes), {}, {}),
        "features in rows": (
            rounded.T.add_prefix("s").reset_index(names="gene"),
            {"low_memory": False},
            {"transpose": True},
        ),
    }
    for name, (frame, options, keys) in forms.items():
        frame.to_csv("wide.csv", index=False, sep=options.get("sep", ","), decimal=options.get("decimal", "."))
        ours, theirs = partial(load, DataSpec(path="wide.csv", target="y", **keys), 0), partial(pd.read_csv, **options)
        assert ours().rows.X.shape == shape
        took = np.min([(timed(ours)[0], timed(partial(theirs, "wide.csv"))[0]) for _ in range(3)], axis=0)
        print(f"200 × 20,000, {name}: ours {took[0]:.2f} s, pandas {took[1]:.2f} s, ratio {took[0] / took[1]:.2f}")


def tracking() -> None:
    commands = {
        "whole command": SELECTION,
        "without plots": [*SELECTION, "tracking.plots=false"],
        "without the model": [*SELECTION, "tracking.model=false"],
        "without tracking": [*SELECTION, "tracking.enabled=false"],
        "bare MLflow script": [sys.executable, "-c", BARE],
    }
    print(f"first command, which makes the store: {run(SELECTION):.1f} s")
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(5)]
    took = {name: statistics.median(each[name] for each in rounds) for name in commands}
    print("".join(f"{name}: {value:.1f} s\n" for name, value in took.items()), end="")
    print(f"tracking / bare: {(took['whole command'] - took['without tracking']) / took['bare MLflow script']:.2f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (reading, wide, tracking)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()
