"""The cores and the memory that this process may use: the machine's, or its share as one of a sweep's workers."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import joblib
import psutil
import pyarrow

PROCESS_BYTES = 350 * 10**6  # of a process that has imported our libraries
_SPENDABLE = 0.8  # of the free memory, as estimates are rough
_CGROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Share:
    """The part of the machine that one job has."""

    cores: int
    memory: int  # bytes
    is_alone: bool  # no other job runs beside it, so there is no more to be had


class NeedsMemory(Exception):
    """A job's share is too small. The argument is the number of bytes that it needs."""


share: ContextVar[Share | None] = ContextVar("share", default=None)


@contextmanager
def within(given: Share) -> Iterator[None]:
    """Keep the block to this share. Estimators with `n_jobs=-1` keep to it too, since they ask joblib."""
    token = share.set(given)
    try:
        with patch.dict(os.environ, LOKY_MAX_CPU_COUNT=str(given.cores)):
            yield
    finally:
        share.reset(token)


def claim(memory: float) -> None:
    """Raise `NeedsMemory` if so many bytes are more than this job's share, and fewer jobs would leave it more."""
    if (own := share.get()) and memory > own.memory and not own.is_alone:
        raise NeedsMemory(math.ceil(memory))


def cores_for(n_jobs: int | str | None) -> int:
    """Return the number of this machine's cores that the setting `n_jobs` allows."""
    return min(joblib.effective_n_jobs(-1 if n_jobs == "auto" else n_jobs), joblib.cpu_count())


def affordable(n_jobs: int | None, bytes_each: float) -> int | None:
    """Return `n_jobs`; or fewer, if so many workers would not fit in the free memory. Dask's are on other machines."""
    wanted = joblib.effective_n_jobs(n_jobs)
    if wanted == 1 or "Dask" in type(joblib.parallel.get_active_backend()[0]).__name__:
        return n_jobs
    release_unused_memory()
    most = max(1, int(_SPENDABLE * free_memory() / bytes_each))
    return n_jobs if wanted <= most else most


def release_unused_memory() -> None:
    """Hand back what Arrow and the C library keep of freed memory. After a million rows, that is half a gigabyte."""
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def free_memory() -> int:
    """Return the bytes that this process and its workers can still take."""
    limits = [psutil.virtual_memory().available, *_left_in_cgroups()]
    if own := share.get():
        limits.append(own.memory - psutil.Process().memory_info().rss)
    return int(min(limits))


def _left_in_cgroups() -> Iterator[int]:
    """Yield what is left under each limit that a container or a batch system has set. psutil sees none of these."""
    with suppress(OSError):  # not Linux, or its cgroups of version 1
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        for folder in (_CGROUPS / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # no limit
                used = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield int((folder / "memory.max").read_text()) - int(used["anon"])
