"""What we tell users: one error type, notices, and the phrases that both share."""

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("selection")
_noticed: ContextVar[list[str] | None] = ContextVar("noticed", default=None)
_muted: ContextVar[bool] = ContextVar("muted", default=False)


class SelectionError(ValueError):
    """Input that cannot be used. The message names the cause and the fix.

    Examples
    --------
    >>> import selection
    >>> try:
    ...     selection.run(["sede=1"])
    ... except selection.SelectionError as error:
    ...     print(error)
    sede is not a key. Did you mean 'seed'?
    """


def notice(message: str) -> None:
    """Say something that does not stop the run; within `collecting_notices`, only once."""
    if _muted.get():
        return
    seen = _noticed.get()
    if seen is not None:
        if message in seen:
            return
        seen.append(message)
    log.warning(message)


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    seen: list[str] = []
    token = _noticed.set(seen)
    try:
        yield seen
    finally:
        _noticed.reset(token)


@contextmanager
def without_notices() -> Iterator[None]:
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def listing(items: Iterable[object], most: int = 8) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, with a leading space; or nothing."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]!r}?" if near else ""


def one_line(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, SelectionError) else f"{type(error).__name__}: {text[:500]}"
