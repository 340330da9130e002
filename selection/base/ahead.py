"""Do work ahead of its turn, in a forked copy of this process on another core. Nothing depends on its success."""

import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from selection.base.errors import collecting_notices, log

Outcome = TypeVar("Outcome")

_PATIENCE = 10  # seconds


def begin_ahead(work: Callable[[], Outcome]) -> Callable[[], Outcome | None]:
    """Start the work, and return a function that waits for its outcome.

    That gives None if the work has failed or has a notice to give, and the caller then does it as usual.
    """
    if sys.platform != "linux":  # where a fork is safe
        return lambda: None
    ours, theirs = multiprocessing.Pipe(duplex=False)
    copy = multiprocessing.get_context("fork").Process(target=_send, args=[work, theirs, ours], daemon=True)
    with theirs:
        copy.start()

    def outcome() -> Any:
        try:
            with ours, suppress(EOFError):
                return ours.recv() if ours.poll(_PATIENCE) else None
        finally:
            copy.kill()

    return outcome


def _send(work: Callable[[], object], pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # or sending would wait for ever, should the first process be killed
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    log.disabled = True
    warnings.simplefilter("ignore")  # such as joblib's, that it cannot start workers here
    with suppress(Exception), collecting_notices() as notices:
        outcome = work()
        pipe.send(None if notices else outcome)
