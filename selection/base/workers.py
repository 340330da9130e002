"""Run work in parallel with joblib, with BLAS on one thread so that results do not depend on the number of workers."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from selection.base.progress import with_progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_lock = threading.Lock()
_limits: list[Any] = []  # one for each open `single_threaded` block; only the first sets a limit, and the rest are None


@cache
def _controller() -> ThreadpoolController:
    import sklearn.linear_model  # noqa: F401  (loads BLAS and OpenMP, so that the controller finds them)

    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS to one thread: its sums, and so our last digits, depend on the thread count."""
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1))
    try:
        yield
    finally:
        with _lock:
            if (outermost := _limits.pop()) is not None:
                outermost.restore_original_limits()


def _call(work: Callable[[Item], Outcome], item: Item) -> Outcome:
    with single_threaded():
        return work(item)


def parallel_map(
    work: Callable[[Item], Outcome],
    items: Sequence[Item],
    n_jobs: int | None,
    label: str,
    *,
    threads: bool,
    sizes: Sequence[float] | None = None,
) -> Iterable[Outcome]:
    """Return `work` of each item, in order. `threads` suits work that releases the GIL; `sizes` are for progress."""
    if len(items) < 2 or n_jobs == 1 or effective_n_jobs(n_jobs) == 1:
        return with_progress(map(work, items), label, sizes or len(items))
    pool = Parallel(n_jobs=n_jobs, prefer="threads" if threads else None, return_as="generator")
    # The data ride inside the callable: joblib scatters arguments to Dask workers,
    # and what was scattered is lost with its worker.
    outcomes = pool(delayed(partial(_call, work, item))() for item in items)
    return with_progress(outcomes, label, sizes or len(items), min(len(items), effective_n_jobs(n_jobs)))
