"""Sweeps, on two idle cores: python -m benchmarks.sweeps [peer] [large_store] [cores] [memory]"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.overhead import SELECTION, run

OURS = [*SELECTION, "experiments=polynomial_degree"]
PEER = [sys.executable, str(Path(__file__).with_name("plain_stack.py"))]
QUIET = {"stderr": subprocess.DEVNULL, "env": os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}}
ROUNDS = 3


def answer_and_end(command: list[str], answer: bytes) -> tuple[float, float]:
    """Return the seconds until a line that starts with `answer` is printed, and until the command has ended."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, **QUIET) as process:
        times = [time.perf_counter() - start for line in process.stdout if line.startswith(answer)]
    assert process.returncode == 0
    return times[0], time.perf_counter() - start


def stored_bytes() -> int:
    files = [Path("mlflow.db"), *Path("mlruns").glob("selection-*/**/*")]
    return sum(file.stat().st_size for file in files if file.is_file())


def peer() -> None:
    """The two take turns, since a shared machine's speed drifts."""
    run(OURS), run(PEER)  # they make their stores
    singles = [(*answer_and_end(OURS, b"Ranking"), *answer_and_end(PEER, b"{")) for _ in range(2 * ROUNDS + 1)]
    answer, end, their_answer, their_end = np.median(singles, axis=0)
    print(f"one run, to its answer: ours {answer:.1f} s, peer {their_answer:.1f} s, ratio {answer / their_answer:.2f}")
    print(f"one run, to its end: ours {end:.1f} s, peer {their_end:.1f} s, ratio {end / their_end:.2f}")
    before, sweeps = stored_bytes(), []
    for first in range(1, 40 * ROUNDS, 40):
        jobs = ["-m", f"seed=range({first},{first + 40})"]
        sweeps.append([run([*OURS, *jobs]), run([*OURS, *jobs]), run(OURS), run([*PEER, *jobs])])
    ours, skipped, single, theirs = np.median(sweeps, axis=0)
    print(f"40 jobs: ours {ours:.1f} s, peer {theirs:.1f} s, ratio {ours / theirs:.2f}")
    print(f"the same again, all skipped: {skipped:.1f} s, or {skipped / single:.2f} single runs")
    print(f"a run takes {(stored_bytes() - before) / (41 * ROUNDS) / 1000:.0f} KB of store")


def large_store() -> None:
    """What a job, a resume, `compare` and `ui` cost at 100 runs and at 1,000. Their start-up is included."""
    for size in (100, 1000):
        sweep = [*OURS, "-m", f"seed=range({size})", "tracking.plots=false"]
        run(sweep)
        start = time.perf_counter()
        said = subprocess.run(sweep, capture_output=True, check=True, text=True).stderr
        took = {"resume": time.perf_counter() - start}
        took["compare"] = run([*SELECTION, "compare", next(word for word in said.split() if word.startswith("sweep="))])
        took["ui"] = seconds_to_open_ui()
        job = run([*OURS, "-m", f"seed=range({10 * size},{10 * size + 40})"]) / 40
        each = ", ".join(
            f"{name} {seconds:.1f} s ({1000 * seconds / size:.0f} ms a run)" for name, seconds in took.items()
        )
        print(f"at {size:,} runs: each of 40 more jobs {job:.2f} s, {each}", flush=True)


def seconds_to_open_ui() -> float:
    start = time.perf_counter()
    with subprocess.Popen([*SELECTION, "ui", "port=5917"], stdout=subprocess.PIPE, **QUIET) as server:
        assert b"http" in server.stdout.readline()
        took = time.perf_counter() - start
        server.terminate()
    time.sleep(3)  # for its port
    return took


def cores() -> None:
    heavy = [*SELECTION, "-m", "data=wine", "families=[forest]", "seed=range(12)", "resume=false"]
    run(OURS)  # it makes the store
    one, two = (run([*heavy, f"n_jobs={n}"]) for n in (1, 2))
    print(f"12 forest jobs: {one:.0f} s on one core, {two:.0f} s on two, speed-up {one / two:.2f}")


def peak_bytes(command: list[str]) -> tuple[int, int]:
    """Return the most memory that a command and its workers held at once: with shared pages split, and summed."""
    process, peaks = psutil.Popen(command, stdout=subprocess.DEVNULL, **QUIET), np.zeros(2, int)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            held = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
            peaks = np.maximum(peaks, np.sum([(each.pss, each.rss) for each in held], axis=0))
        time.sleep(0.05)
    assert process.returncode == 0
    return int(peaks[0]), int(peaks[1])


def memory() -> None:
    """The peak, against what `dry_run` expects."""
    cases = [
        (1_000_000, 20, "classes", []),
        (200_000, 20, "numbers", []),
        (300_000, 50, "classes", ["families=[logistic]"]),
        (2_000, 5_000, "numbers", ["families=[ridge]"]),
        (8_000, 10, "classes", ["families=[svm]", "cv.folds=3"]),
        (100_000, 8, "numbers", ["families=[polynomial]", "families.polynomial.grid.degree=[1,2,3]"]),
    ]
    for rows, columns, target, keys in cases:
        random = np.random.default_rng(0)
        X = random.normal(size=(rows, columns)).round(4)
        y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows)
        pd.DataFrame(X).add_prefix("x").assign(y=y if target == "numbers" else y > 0).to_csv("large.csv", index=False)
        command = [*SELECTION, "data.path=large.csv", "data.target=y", *keys]
        plan = subprocess.run([*command, "dry_run=true", "format=json"], stdout=subprocess.PIPE, check=True, **QUIET)
        expected, (split, summed) = json.loads(plan.stdout)["memory"], peak_bytes(command)
        print(
            f"{rows:,} × {columns:,}, {target}, {' '.join(keys) or 'the default'}: expected {expected / 1e9:.1f} GB, "
            f"peak {split / 1e9:.1f} GB, or {summed / 1e9:.1f} GB with shared pages counted in each process",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peer, large_store, cores, memory)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            parts[name]()
