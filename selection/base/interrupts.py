"""Ctrl-C and SIGTERM must stop the work, whatever an estimator makes of them."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

from selection.base.errors import SelectionError

SIGNALS = (signal.SIGINT, signal.SIGTERM)

Item = TypeVar("Item")
Handler = Callable[[int, FrameType | None], Any]

_interrupted = threading.Event()
_writing = threading.RLock()
_last_acts: list[Callable[[], object]] = []


@contextmanager
def interruptible() -> Iterator[None]:
    """Work that met an interrupt ends in KeyboardInterrupt.

    Numba turns it into a SystemError, and MLPClassifier swallows it and returns a half-trained model.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def remember(handler: Handler, number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except KeyboardInterrupt:
            _interrupted.set()
            raise

    try:
        with _handling(remember):
            yield
    finally:
        if _interrupted.is_set():
            _interrupted.clear()
            raise KeyboardInterrupt


def until_interrupted(items: Iterable[Item]) -> Iterator[Item]:
    """So that a loop within `interruptible` stops after the item that swallowed the interrupt."""
    for item in items:
        _stop_if_interrupted()
        yield item
        _stop_if_interrupted()


def _stop_if_interrupted() -> None:
    if _interrupted.is_set() and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


@contextmanager
def without_exit() -> Iterator[None]:
    """Users' code that calls `sys.exit` has failed, even with status 0."""
    try:
        yield
    except SystemExit as request:
        raise SelectionError(
            f"An estimator or loss called sys.exit({request.code!r}) instead of returning. Correct it, or leave it out."
        ) from None


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C: inside a statement, it would leave SQLite locked against marking the run."""
    held: list[int] = []
    try:
        with _writing, _handling(lambda handler, number, frame: held.append(number)):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextmanager
def before_forced_exit(act: Callable[[], object]) -> Iterator[None]:
    """`act` runs in another thread if the process is ended while this one is stuck in compiled code."""
    _last_acts.append(act)
    try:
        yield
    finally:
        _last_acts.remove(act)


def perform_last_acts() -> None:
    for act in reversed(_last_acts.copy()):
        act()


@contextmanager
def _handling(wrapper: Callable[[Handler, int, FrameType | None], None]) -> Iterator[None]:
    """`wrapper` gets each signal that Python handles, with its handler. Only the main thread has any."""
    in_main = threading.current_thread() is threading.main_thread()
    handlers = {number: handler for number in SIGNALS if in_main and callable(handler := signal.getsignal(number))}
    for number in handlers:
        signal.signal(number, lambda caught, frame: wrapper(handlers[signal.Signals(caught)], caught, frame))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
