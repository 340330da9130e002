"""Families that crash, hang or watch, for workers to import. Each is named as its class."""

import re
import sys
from pathlib import Path

import psutil
from helpers import write

SOURCE = """
import ctypes, multiprocessing, os, subprocess, sys, time
import joblib
from sklearn.linear_model import Ridge

def sign(name, text=""):
    with open(name + ".new", "w") as file:
        file.write(str(text))
    os.rename(name + ".new", name + ".sign")

class Troubled(Ridge):
    def fit(self, X, y):
        self.trouble()
        return super().fit(X, y)

class Segfault(Troubled):
    def trouble(self):
        ctypes.string_at(0)

class Killed(Troubled):
    "With a fork of its own."
    def trouble(self):
        if not (fork := os.fork()):
            time.sleep(600)
        sign(f"process-{fork}")
        os.kill(os.getpid(), 9)

class Stops(Troubled):
    "As Fortran's STOP does."
    def trouble(self):
        ctypes.CDLL(None)._exit(0)

class Hangs(Troubled):
    "With Python's lock held, and with a process of its own."
    def trouble(self):
        sign(f"process-{subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)']).pid}")
        sign(f"process-{os.getpid()}")
        sum(range(10**15))

class Sleeps(Troubled):
    def trouble(self):
        sign(f"process-{os.getpid()}")
        time.sleep(float(os.environ.get("PAUSE", 600)))

class Meets(Troubled):
    "Waits until as many processes as MEETING says have come, and notes its cores."
    def trouble(self):
        sign(f"process-{os.getpid()}", os.environ["LOKY_MAX_CPU_COUNT"])
        while sum(name.endswith(".sign") for name in os.listdir()) < int(os.environ["MEETING"]):
            time.sleep(0.02)

class RandomForestLike(Meets):
    def __init__(self, n_estimators=200_000, max_depth=None):
        super().__init__()
        self.n_estimators, self.max_depth = n_estimators, max_depth

fitted_here = []

class Forks(Troubled):
    "Starts a process in the way that only a fork can."
    def trouble(self):
        fitted_here.append(1)
        process = multiprocessing.Process(target=lambda: None)
        process.start()
        process.join()

class Late(Troubled):
    "Waits until a job of the family Last has been fitted, if OVERTAKEN is set."
    def trouble(self):
        while os.environ.get("OVERTAKEN") and not os.path.exists("last.sign"):
            time.sleep(0.02)

class Last(Troubled):
    def trouble(self):
        sign("last")
"""


def troubled_families():
    write("troubled.py", SOURCE)
    for name in re.findall(r"class (\w+)", SOURCE):
        write(f"conf/families/{name}.yaml", f"estimator: {{_target_: troubled.{name}}}")
    forget()


def forget():
    """A sweep stays in a program that has imported its code, which a command never has."""
    sys.modules.pop("troubled", None)


def signed():
    """The processes that have left a sign, each with its text."""
    return {int(file.stem.partition("-")[2]): file.read_text() for file in Path().glob("process-*.sign")}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
