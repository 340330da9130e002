"""End the processes that this one has started, even if it is killed first.

A process that has lost its parent is no longer known as its descendant. So descendants also inherit a "mark": an
environment variable that names the process which they must not outlive.
"""

import atexit
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache

import psutil

MARK = "SELECTION_STARTED_BY_"  # starts each mark's name
_WAIT_SECONDS = 0.5  # for killed processes to end

# The guard's program. Its input ends when the process that holds the other end does.
_GUARD = """
import os, sys
os.read(0, 1)
from selection.base.processes import end_marked
end_marked(sys.argv[1])
"""


def descendants() -> set[psutil.Process]:
    return set(psutil.Process().children(recursive=True))


def end_descendants(but: Collection[psutil.Process] = ()) -> None:
    end(descendants() - set(but))


def end_marked(mark: str) -> None:
    """Kill the processes that were started with this mark in their environment."""
    end(each for each in psutil.process_iter(["environ"]) if mark in (each.info["environ"] or ()))


def leave_no_orphans() -> None:
    """Have a guard process end all that is started from now on, should this process be killed outright."""
    os.environ[_guarded_mark(os.getpid())] = "1"


@cache
def _guarded_mark(pid: int) -> str:
    mark = MARK + secrets.token_hex(8).upper()
    guard = subprocess.Popen(
        [sys.executable, "-P", "-c", _GUARD, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    if os.name == "posix" and guard.stdin:  # a fork must not keep the guard waiting
        os.register_at_fork(after_in_child=guard.stdin.close)
    atexit.register(guard.communicate)
    atexit.register(guard.kill)  # after a normal end, what a user's code has started may go on
    return mark


def end(processes: Iterable[psutil.Process]) -> None:
    """Kill the processes, and wait briefly for them."""
    ended = []
    for process in processes:
        with suppress(psutil.Error):
            # A tracker removes the workers' shared memory once they are gone, and then ends.
            if "resource_tracker" not in " ".join(process.cmdline()):
                process.kill()
                ended.append(process)
    deadline = time.monotonic() + _WAIT_SECONDS
    for process in ended:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
