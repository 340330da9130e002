"""Make Ctrl-C and SIGTERM stop the work cleanly, even where an estimator catches their KeyboardInterrupt."""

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

_interrupted = threading.Event()  # set once a signal has raised KeyboardInterrupt
_writing = threading.RLock()  # lets one thread at a time into `interrupts_held`
_clean_ups: list[Callable[[], object]] = []


@contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt at the end of the block if one was raised inside it, even if that one was caught.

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
    """Yield the items, but within `interruptible` stop after one whose work swallowed an interrupt."""
    for item in items:
        _stop_if_interrupted()
        yield item
        _stop_if_interrupted()


def _stop_if_interrupted() -> None:
    if _interrupted.is_set() and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


@contextmanager
def without_exit() -> Iterator[None]:
    """Turn a `sys.exit` in users' code into an error: that code has failed, even with status 0."""
    try:
        yield
    except SystemExit as request:
        raise SelectionError(
            f"An estimator or loss called sys.exit({request.code!r}) instead of returning. Correct it, or leave it out."
        ) from None


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Postpone interrupts until the block ends: one inside an SQL statement would leave SQLite locked."""
    held: list[int] = []
    try:
        with _writing, _handling(lambda handler, number, frame: held.append(number)):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


@contextmanager
def before_forced_exit(act: Callable[[], object]) -> Iterator[None]:
    """Register the clean-up `act` for the block. Another thread runs it if the process must end while stuck there."""
    _clean_ups.append(act)
    try:
        yield
    finally:
        _clean_ups.remove(act)


def perform_last_acts() -> None:
    """Run the clean-ups that `before_forced_exit` has registered, the latest first."""
    for act in reversed(_clean_ups.copy()):
        act()


@contextmanager
def _handling(wrapper: Callable[[Handler, int, FrameType | None], None]) -> Iterator[None]:
    """Send the `SIGNALS` that have a Python handler to `wrapper`, with that handler. Only the main thread can."""
    in_main = threading.current_thread() is threading.main_thread()
    installed = {number: signal.getsignal(number) for number in SIGNALS if in_main}
    handlers = {number: handler for number, handler in installed.items() if callable(handler)}
    for number in handlers:
        signal.signal(number, lambda caught, frame: wrapper(handlers[signal.Signals(caught)], caught, frame))
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
