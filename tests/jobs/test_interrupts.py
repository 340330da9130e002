"""Ctrl-C ends work that would never end by itself. How soon is in the benchmarks."""

import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, LEAN, own_module, parent_runs, running, wait_for, write
from troubles import is_gone

from selection import Family, SelectionCV

pytestmark = pytest.mark.slow
MODELS = """
import ctypes, os, signal
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

fits = []

class Swallows(Ridge):
    "As MLPRegressor does."
    def fit(self, X, y):
        fits.append(1)
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            pass
        return super().fit(X, y)

class Compiled(Ridge):
    def fit(self, X, y):
        import numba

        send = getattr(ctypes.CDLL(None), "raise")
        send.argtypes, send.restype = [ctypes.c_int], ctypes.c_int
        fits.append(1)
        numba.njit(lambda: (send(2), np.zeros(1), np.zeros(1)))()

class Endless(Ridge):
    def fit(self, X, y):
        X, y = np.random.default_rng(0).normal(size=(2, 2000))
        open(f"fitting-{os.getpid()}", "w").close()
        SVR(kernel="poly", C=1e15, tol=1e-15).fit(X[:, None] * 100, y)

class HoldsTheLock(Ridge):
    def fit(self, X, y):
        open(f"fitting-{os.getpid()}", "w").close()
        sum(range(10**15))
"""


@pytest.fixture(autouse=True)
def models(ctrl_c):
    for name in ("Swallows", "Compiled", "Endless", "HoldsTheLock"):
        write(f"conf/families/{name}.yaml", f"estimator: {{_target_: stubborn.{name}}}")
    return own_module("stubborn", MODELS)


@pytest.mark.parametrize("family", ["Swallows", "Compiled"])
def test_an_interrupt_that_a_fit_hides_still_stops_the_sweep(cli, store, models, family):
    cli("-m", f"families=[{family}]", "seed=0,1", *LEAN, status=130)
    assert [run.info.status for run in parent_runs()] == ["KILLED"] and models.fits == [1]
    with pytest.raises(KeyboardInterrupt):
        SelectionCV([Family(getattr(models, family)())], cv=3).fit(np.arange(9.0)[:, None], np.arange(9.0) / 2)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "status", "marks"),
    [
        ("families=[Endless] n_jobs=1", 130, "KILLED"),
        ("families=[Endless] n_jobs=2", 130, "KILLED"),
        ("families=[Endless] -m hydra/launcher=submitit_local", 130, "KILLED"),
        ("families=[HoldsTheLock] -m", 130, "KILLED"),
        ("families=[HoldsTheLock] n_jobs=1", -signal.SIGKILL, "RUNNING"),
    ],
)
def test_ctrl_c_ends_an_endless_fit_and_every_worker(store, words, status, marks):
    cold = words == "families=[Endless] n_jobs=1"  # so that once, all that the imports say is heard too
    with running([*COMMAND, *words.split(), *LEAN], cold=cold, stderr=subprocess.PIPE, text=True) as process:
        wait_for(lambda: list(Path().glob("fitting-*")))
        workers = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert [line for line in said.splitlines() if not line.startswith("note: ")] == ["interrupted"]
    wait_for(lambda: all(is_gone(each.pid) for each in workers), 30)
    assert [run.info.status for run in parent_runs()] == [marks]
