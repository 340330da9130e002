"""End the processes that this one has started."""

import time
from collections.abc import Collection
from contextlib import suppress

import psutil

_WAIT_SECONDS = 0.5  # seconds to wait for killed processes to end


def descendants(pid: int | None = None) -> set[psutil.Process]:
    return set(psutil.Process(pid).children(recursive=True))


def end_descendants(pid: int | None = None, but: Collection[psutil.Process] = ()) -> None:
    """Kill the descendants of `pid` (by default, of this process) except those in `but`, and wait briefly for them."""
    ended = []
    for process in descendants(pid) - set(but):
        with suppress(psutil.Error):
            # joblib's tracker removes the workers' shared memory once they are gone, and then ends.
            if "resource_tracker" not in " ".join(process.cmdline()):
                process.kill()
                ended.append(process)
    deadline = time.monotonic() + _WAIT_SECONDS
    for process in ended:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)
