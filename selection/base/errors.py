"""Messages for users: one error type, notices (warnings that a run stores), and helpers that phrase both."""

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
    """Log a warning that does not stop the run. Within `collecting_notices`, each message is logged only once."""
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
    """Return the first `most` items joined by commas, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(number: int, noun: str) -> str:
    """Return a phrase such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the choice nearest to `word`, with a leading space; or "" if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]!r}?" if near else ""


def one_line(error: BaseException) -> str:
    """Return an error's message on one line. Unless the error is ours, it is cut short and led by its type."""
    text = " ".join(str(error).split())
    return text if isinstance(error, SelectionError) else f"{type(error).__name__}: {text[:500]}"
