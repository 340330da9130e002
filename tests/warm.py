"""Start `python -m module` without waiting for the libraries: a parent imports them once, and forks.

The fork is a process of its own, with its own signals, exit status, environment, folder and pipes. It imports
`selection` anew. But what Python or a library reads as it starts, such as HOME, is the parent's.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil

LIBRARIES = """
    hydra matplotlib.figure mlflow.store.tracking.sqlalchemy_store numba pandas pyarrow.parquet pydantic
    scipy.stats sklearn.ensemble sklearn.impute sklearn.linear_model
"""


class Fork(psutil.Process):
    """As much of `psutil.Popen` as the tests use."""

    def __init__(self, command, env, stdout, stderr, cwd=".", text=False):
        self.returncode = self.stdout = self.stderr = None
        self.reports, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, ExitStack() as opened:
            descriptors = [theirs.fileno()]
            for name, target in ("stdout", stdout), ("stderr", stderr):
                if target == subprocess.PIPE:
                    reading, writing = os.pipe()
                    setattr(self, name, os.fdopen(reading, "r" if text else "rb"))
                    target = opened.enter_context(os.fdopen(writing, "wb"))
                elif target == subprocess.DEVNULL:
                    target = opened.enter_context(open(os.devnull, "wb"))
                descriptors.append(target.fileno())
            request = json.dumps([command[2:], env, os.path.abspath(cwd)], default=str)
            socket.send_fds(_parent(), [request.encode()], descriptors)
        super().__init__(int(self.reports.recv(16)))

    def wait(self, timeout=None):
        if self.returncode is None:
            self.reports.settimeout(timeout)
            self.returncode = int(self.reports.recv(16))
            self.reports.close()
        return self.returncode

    def poll(self):
        try:
            return self.wait(0)
        except BlockingIOError:
            return None

    def communicate(self, timeout=None):
        readers = ThreadPoolExecutor()
        texts = [pipe and readers.submit(pipe.read) for pipe in (self.stdout, self.stderr)]
        readers.shutdown(wait=False)
        self.wait(timeout)
        return tuple(text and text.result(timeout) for text in texts)


@cache
def _parent():
    """A socket to the parent, which ends when that is closed."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        parent = subprocess.Popen([sys.executable, "-P", __file__], stdin=theirs, cwd=Path(__file__).parent)
    atexit.register(parent.wait)
    atexit.register(ours.close)
    return ours


def _await_request():
    """Returns only in a fork. Between it and the parent stands another, which reports its id and its exit status."""
    requests = socket.socket(fileno=os.dup(0))
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    while True:
        request, descriptors, *_ = socket.recv_fds(requests, 2**20, 3)
        if not request:
            os._exit(0)
        if os.fork() == 0:
            break
        for each in descriptors:
            os.close(each)
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    reports, *outputs = descriptors
    if pid := os.fork():
        for each in outputs:
            os.close(each)
        os.write(reports, b"%d" % pid)
        os.write(reports, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.close(reports)
    return *json.loads(request), outputs


def _run(arguments, env, cwd, outputs):
    """Do what Python does between its start and the module's."""
    for standard, given in enumerate([os.open(os.devnull, os.O_RDONLY), *outputs]):
        os.dup2(given, standard)
        os.close(given)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = [cwd, *filter(None, env.get("PYTHONPATH", "").split(os.pathsep))]
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    gc.disable()
    for library in LIBRARIES.split():
        import_module(library)
    gc.freeze()
    gc.enable()
    _run(*_await_request())
