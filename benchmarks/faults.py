"""Faults, tried for real: python -m benchmarks.faults [crowd kills worker_kills dead_server interrupts]"""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.overhead import SELECTION
from benchmarks.speed import timed
from selection.tracking.opening import open_store

QUIET: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def statuses() -> Counter[str]:
    store = open_store(None)
    runs = store.search([each.experiment_id for each in store.experiments()], "tags.`selection.format` != ''")
    return Counter(run.info.status for run in runs)


def crowd() -> None:
    jobs = [subprocess.Popen([*SELECTION, "experiments=polynomial_degree", f"seed={i}"], **QUIET) for i in range(16)]
    exits = Counter(job.wait() for job in jobs)
    print(f"16 at once on a fresh store: exit statuses {dict(exits)}, runs {dict(statuses())}")


def kills() -> None:
    jobs, moments, left = 120, random.Random(0), 0
    sweep = [*SELECTION, "-m", "experiments=polynomial_degree", f"seed=range({jobs})", "format=json"]
    for kill in range(20):
        process = subprocess.Popen(sweep, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        if kill < 3:  # while the store is being made
            while not Path("mlflow.db.lock").exists():
                time.sleep(0.05)
        else:  # once it has passed what was finished
            next(line for line in process.stderr if line.startswith(b"[") and b"skipped" not in line)
        time.sleep(moments.uniform(0, 2))
        assert process.poll() is None
        workers = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        time.sleep(2)
        left += still_running(workers)
    same = numbers(sweep) == numbers([*sweep, "tracking.enabled=false"])
    print(f"{jobs} jobs killed 20 times: {left} processes left, runs {dict(statuses())}, as if undisturbed: {same}")


def worker_kills() -> None:
    """A worker is killed wherever it is: in a fit, a plot or a write to the store."""
    jobs, moments, kills = 60, random.Random(0), 0
    sweep = [*SELECTION, "-m", "experiments=polynomial_degree", f"seed=range({jobs})", "format=json"]
    process = psutil.Popen(sweep, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    for _ in process.stdout:
        workers = set(process.children(recursive=True)) - set(process.children())  # those of the fork server
        if workers and kills < 20:
            time.sleep(moments.uniform(0, 0.5))
            with contextlib.suppress(psutil.NoSuchProcess):
                moments.choice(sorted(workers, key=lambda worker: worker.pid)).kill()
                kills += 1
    print(f"{kills} workers killed in {jobs} jobs: exit status {process.wait()}, runs {dict(statuses())}")
    same = numbers(sweep) == numbers([*sweep, "tracking.enabled=false"])
    print(f"after a resume: runs {dict(statuses())}, as if undisturbed: {same}")


def numbers(sweep: list[str]) -> list[Any]:
    lines = subprocess.run(sweep, capture_output=True, check=True).stdout.splitlines()
    return [[result[key] for key in ("best", "candidates", "bootstrap", "bounds")] for result in map(json.loads, lines)]


def still_running(processes: list[psutil.Process]) -> int:
    return sum(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)


def dead_server() -> None:
    for state in ("refusing", "silent"):
        with socket.socket() as server:
            server.bind(("127.0.0.1", 0))
            if state == "silent":
                server.listen()
            command = [*SELECTION, f"tracking.uri=http://127.0.0.1:{server.getsockname()[1]}"]
            took, done = timed(lambda command=command: subprocess.run(command, **QUIET))
        print(f"a {state} server: exit status {done.returncode} after {took:.1f} s")


def interrupts() -> None:
    """Ctrl-C goes to the terminal's whole process group."""
    rows = np.random.default_rng(0).normal(size=(20_000, 21))
    np.savetxt("noise.csv", rows, delimiter=",", header=",".join(f"x{i}" for i in range(21)), comments="")
    Path("conf/families").mkdir(parents=True)
    Path("conf/families/svr.yaml").write_text("estimator: {_target_: sklearn.svm.SVR, C: 1000}")
    Path("conf/families/kernel_ridge.yaml").write_text(
        "estimator: {_target_: sklearn.kernel_ridge.KernelRidge, kernel: rbf}"
    )
    run = [*SELECTION, "data.path=noise.csv", "data.target=x0", "cv.folds=2"]
    for work in (
        "families=[lwr] -m seed=0,1",
        "families=[svr] n_jobs=1",
        "families=[svr] n_jobs=2",
        "families=[kernel_ridge] n_jobs=1",
        "families=[kernel_ridge] -m seed=0,1",
        "families=[svr] -m seed=0,1 hydra/launcher=joblib",
        "families=[svr] -m seed=0,1 hydra/launcher=submitit_local",
    ):
        options = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        process = psutil.Popen([*run, *work.split()], **options, **QUIET)
        time.sleep(15)
        workers = process.children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        took, status = timed(process.wait)
        time.sleep(1)
        left = still_running(workers)
        print(f"Ctrl-C in {work}: exit status {status} after {took:.1f} s, {left} processes left, {dict(statuses())}")


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (crowd, kills, worker_kills, dead_server, interrupts)}
    for name in sys.argv[1:] or trials:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            trials[name]()
