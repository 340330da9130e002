"""The terminal: its width, and the notices and progress that go to standard error."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from selection.base.errors import log
from selection.base.secrets import redact
from selection.report.text import for_terminal


def line_width() -> int | None:
    """Return the terminal's width. None for a file or a pipe, where a long line is easier to search."""
    return shutil.get_terminal_size().columns if sys.__stdout__ and sys.__stdout__.isatty() else None


class _StderrHandler(logging.Handler):
    """A log handler that prints progress, and each notice once. A notice is a record of level WARNING."""

    def __init__(self) -> None:
        super().__init__()
        self.printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = for_terminal(redact(record.getMessage()))
        if record.levelno >= logging.WARNING:
            if text in self.printed:  # every job of a sweep would repeat it
                return
            self.printed.add(text)
            text = f"note: {text}"
        print(text, file=sys.stderr)


class _ListHandler(_StderrHandler):
    """A log handler that keeps notices in a list. It prints only what says why the user must wait."""

    def __init__(self, texts: list[str]) -> None:
        super().__init__()
        self.texts = texts

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING or hasattr(record, "is_of_waiting"):
            super().emit(record)
        else:
            self.texts.append(redact(record.getMessage()))


def notices_to_stderr() -> AbstractContextManager[None]:
    """Return a context in which notices and progress are printed, unless they already are."""
    return (
        nullcontext()
        if any(isinstance(each, _StderrHandler) for each in log.handlers)
        else _handled_by(_StderrHandler())
    )


def notices_into(texts: list[str]) -> AbstractContextManager[None]:
    """Return a context in which notices are appended to `texts`."""
    return _handled_by(_ListHandler(texts))


@contextmanager
def _handled_by(handler: logging.Handler) -> Iterator[None]:
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
