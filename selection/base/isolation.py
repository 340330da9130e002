"""Run calls in warm worker processes, so that one that crashes or hangs harms no other.

An executor fails as a whole when one of its processes dies, so each worker has an executor of its own. On Linux,
workers are forked from a server process that has imported the libraries and done nothing else. So a worker starts
in milliseconds, and inherits no lock, thread or open database.
"""

import atexit
import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from multiprocessing import connection
from typing import Any
from unittest.mock import patch

import psutil

from selection.base.processes import descendants, end, leave_no_orphans

_FORKS = sys.platform == "linux"  # macOS's own libraries do not survive a fork
_LEAVING_SECONDS = 1.0  # that an idle worker gets to end by itself

_imported: dict[str, None] = {}  # by the server, in order
_servers: set[psutil.Process] = set()
atexit.register(end, _servers)  # or it would finish its imports first, and hold our output open


def warm_up(modules: Sequence[str]) -> None:
    """Start the server, which imports these modules while this process goes on. One that has them is kept."""
    leave_no_orphans()
    if not _FORKS:
        return
    from multiprocessing import forkserver, resource_tracker

    if not _imported.keys() >= set(modules):
        end(_servers)
        _imported.update(dict.fromkeys(modules))
    forkserver.set_forkserver_preload(["selection.base.lasting_imports", *_imported])
    resource_tracker.ensure_running()  # first, as it unblocks Ctrl-C
    before = descendants()
    path = patch.dict(os.environ, PYTHONPATH=os.pathsep.join(map(str, sys.path)), PYTHONSAFEPATH="1")  # as ours is
    with path, _start_method_kept(), _ctrl_c_blocked(), suppress(OSError):  # as when TMPDIR is too long for its socket
        forkserver.ensure_running()
    _servers.update(descendants() - before)


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Block Ctrl-C for good in the processes started inside, which would each print a traceback. We end them."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _start_method_kept() -> Iterator[None]:
    """Leave a program free to choose its start method, which starting any process would settle."""
    before = multiprocessing.get_start_method(allow_none=True)
    try:
        yield
    finally:
        multiprocessing.set_start_method(before, force=True)


class Worker:
    """One process that does calls in turn. It has our environment, folder and import path, and runs `prepare` first."""

    def __init__(self, prepare: Callable[[], None]) -> None:
        context = multiprocessing.get_context(
            "forkserver" if any(map(psutil.Process.is_running, _servers)) else "spawn"
        )
        own_method = multiprocessing.get_start_method(allow_none=True)
        self._executor = ProcessPoolExecutor(1, context, _begin, (dict(os.environ), own_method, prepare))
        before = multiprocessing.active_children()
        # Under this name, a user's script is not run again in the worker, and so needs no `if __name__ == …`.
        with _start_method_kept(), patch.object(sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None)):
            self._ready = self._executor.submit(os.getpid)
        (self._process,) = set(multiprocessing.active_children()) - set(before)
        self._handle = psutil.Process(self._process.pid)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a call, once the worker is ready. Its future fails with `BrokenExecutor` if the worker dies."""
        try:
            self._ready.result()
            return self._executor.submit(_call, work, *arguments)
        except BrokenExecutor as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def has_ended(self, waiting: float = 0) -> bool:
        if connection.wait([self._process.sentinel], waiting):
            return True
        with suppress(psutil.NoSuchProcess):  # a spawned worker's own fork keeps the sentinel open
            return bool(self._handle.status() == psutil.STATUS_ZOMBIE)
        return True

    def kill(self) -> int | None:
        """End the worker and all that it has started. Return its exit status, which for a signal is negative."""
        with suppress(psutil.NoSuchProcess):
            end([*self._handle.children(recursive=True), self._handle])
        if os.name == "posix":  # once it has died, only its group still says what it started
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._handle.pid, signal.SIGKILL)
        self._executor.shutdown()
        return self._process.exitcode

    def dismiss(self) -> None:
        """Let an idle worker end by itself, so that it removes its temporary files."""
        self._executor.shutdown(wait=False)
        self.has_ended(_LEAVING_SECONDS)
        self.kill()


def _begin(variables: dict[str, str], start_method: str | None, prepare: Callable[[], None]) -> None:
    multiprocessing.set_start_method(start_method, force=True)  # for an estimator's own processes
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # a terminal may otherwise stop another group that prints
    os.environ.clear()
    os.environ.update(variables)
    prepare()


def _call(work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    finally:  # a worker ends without flushing what was printed, by Python or by compiled code
        sys.stdout.flush()
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)


def cause_of_death(status: int | None) -> str:
    """Return why a process ended, in words that follow a job's name."""
    if status is None or status >= 0:
        return f"its process ended, with exit status {status}"
    if -status == signal.SIGKILL:
        return "its process was killed, as when memory runs out. Try a lower n_jobs, or data.rows"
    return f"its process crashed ({signal.strsignal(-status)})"
