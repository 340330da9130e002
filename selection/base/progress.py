"""Follow a run's progress: a bar on a terminal, and one warning if it will pass a minute.

A run's time is forecast from the size of its work, by `search.forecast`: these are the "counted" seconds. This module
only holds that forecast against the clock. Loops say what share of their family's search is done, and once two such
readings give a speed, it replaces the forecast for that family.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

from selection.base.errors import log
from selection.base.interrupts import interruptible, until_interrupted

Item = TypeVar("Item")

LONG = 60.0  # seconds
_EARLIEST_WARNING = 5.0  # seconds, by when a speed has mostly been measured
_TICK = 0.5
_LEAST_TIMED = 0.3  # seconds of work that give a speed
_START_UP = 10.0  # seconds that a loop may spend on imports, or on starting workers

at_the_command_line: ContextVar[bool] = ContextVar("at_the_command_line", default=False)


class PausableClock:
    """A clock that stands still while paused, as for compilation. Pauses may nest, and overlap between threads."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._pauses, self._paused_at, self._skipped = 0, 0.0, 0.0

    def __call__(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else self._clock()) - self._skipped

    def pause(self) -> None:
        with self._lock:
            if not self._pauses:
                self._paused_at = self._clock()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if not self._pauses:
                self._skipped += self._clock() - self._paused_at


work_clock = PausableClock()


@contextmanager
def command_line() -> Iterator[None]:
    """Mark the work inside as a command's, which has the terminal and the machine to itself."""
    token = at_the_command_line.set(True)
    try:
        yield
    finally:
        at_the_command_line.reset(token)


@dataclass
class Loop:
    """A running loop, whose items take time in proportion to their sizes."""

    label: str
    ends: list[float]  # the share of the loop that is done after 0, 1, 2, … items
    workers: int
    done: int = 0

    def running(self) -> tuple[float, float]:
        """Return the shares of the loop at which the items now running start and end."""
        return self.ends[self.done], self.ends[min(self.done + self.workers, len(self.ends) - 1)]


class Part:
    """A part of a run that is timed by itself: one family's search, or all repeats of the whole search."""

    def __init__(self, counted: float) -> None:
        self.counted = counted
        self.begin(0.0)

    def begin(self, now: float) -> None:
        self.began = now
        self.start_pass(now)

    def start_pass(self, now: float) -> None:
        """Start a pass: an outermost loop. Each has its own speed, as ordinary fits after a shortcut do."""
        self.earlier = now - self.began  # the seconds that the passes before it took
        self.seconds = max(self.counted - self.earlier, 0.0)  # that this pass takes
        self.share, self.since = 0.0, now  # of the pass that is done, and when it got so far
        self.first_reading: tuple[float, float] | None = None

    def read(self, now: float, share: float) -> None:
        """Note that `share` is done. Speed is measured from the first reading on, which leaves out start-up."""
        self.share, self.since = share, now
        self.first_reading = self.first_reading or (now, share)
        first_time, first_share = self.first_reading
        if now - first_time >= _LEAST_TIMED:
            self.seconds = (now - first_time) / (share - first_share)


class Meter:
    """The time that a run has left.

    `families` are the counted seconds of each family's search. Nested CV and a permutation test then do
    `repeats` times that work again. `advice` names the keys that would shorten the run.
    """

    def __init__(
        self,
        families: Sequence[float],
        repeats: float,
        advice: Callable[[], str],
        clock: Callable[[], float] = work_clock,
    ) -> None:
        self.repeats, self.advice, self.clock, self.started = repeats, advice, clock, clock()
        self.families = [Part(seconds) for seconds in families]
        self.later = self.families[1:]
        self.part = self.families[0]
        self.part.begin(self.started)
        self.is_searching = True
        self.loops: list[Loop] = []
        self.has_warned = False

    def end_family(self) -> None:
        """Move on to the next family; or after the last, to the repeats."""
        self.is_searching = bool(self.later)
        part = self.later.pop(0) if self.later else Part(self._repeated_seconds())
        part.begin(self.clock())
        self.part = part

    def follow(self, items: Iterable[Item], label: str, sizes: Sequence[float], workers: int) -> Iterator[Item]:
        """Yield the items of a loop, and note each that ends. A loop inside another is a part of its current item."""
        depth, total = len(self.loops), sum(sizes)
        if depth == 0:
            self.part.start_pass(self.clock())
        loop = Loop(label, [done / total for done in accumulate(sizes, initial=0.0)], workers)
        self.loops.append(loop)
        try:
            for done, item in enumerate(items, start=1):
                yield item
                if done % workers == 0 or done == len(sizes):  # workers finish in rounds
                    loop.done = done
                    if (share := self._running()[0]) > self.part.share + 1e-12:
                        self.part.read(self.clock(), share)
        finally:
            del self.loops[depth:]

    def left(self) -> float:
        """Return the seconds that are left."""
        part, (start, end) = self.part, self._running()
        waited = self.clock() - part.since
        # Items that have not ended after a long wait show that the whole is slower than was thought.
        seconds = max(part.seconds, (waited - _START_UP) / max(end - start, 1e-9))
        left = max(seconds * (1 - part.share) - waited, 0.0) + sum(each.seconds for each in self.later)
        return left + self._repeated_seconds() if self.is_searching else left

    def warning(self) -> str | None:
        """Return the warning of a long run, the first time that one is due."""
        elapsed, left = self.clock() - self.started, self.left()
        is_long = elapsed + left > LONG and left >= LONG / 4
        if self.has_warned or elapsed < _EARLIEST_WARNING or not is_long:
            return None
        self.has_warned = True
        return f"This will take about {in_words(elapsed + left)}. {self.advice()}"

    def _repeated_seconds(self) -> float:
        return self.repeats * sum(family.earlier + family.seconds for family in self.families)

    def _running(self) -> tuple[float, float]:
        """Return the shares of the current part at which the innermost running items start and end."""
        start, end = 0.0, 1.0
        for loop in self.loops.copy():  # the bar's thread reads them too
            first, last = loop.running()
            start, end = start + first * (end - start), start + last * (end - start)
        return (start, end) if end > start else (start, start + 1)


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def without_progress() -> Iterator[None]:
    """Hide the loops inside from the meter. A very short search would take longer to forecast than to run."""
    token = _meter.set(None)
    try:
        yield
    finally:
        _meter.reset(token)


def with_progress(items: Iterable[Item], label: str, sizes: int | Sequence[float], workers: int = 1) -> Iterable[Item]:
    """Return the items of a loop, followed by the meter. `sizes` are their relative times, or else their number."""
    meter, items = _meter.get(), until_interrupted(items)
    sizes = [1.0] * sizes if isinstance(sizes, int) else sizes
    return meter.follow(items, label, sizes, workers) if meter and len(sizes) else items


def each_family(families: Sequence[Item], seconds: Callable[[], Sequence[float]]) -> Iterator[Item]:
    """Yield a search's families. Those of the run's own search are timed apart; a repeat's are one more loop."""
    meter = _meter.get()
    if meter and not meter.is_searching:
        yield from with_progress(families, "", seconds())
        return
    for family in until_interrupted(families):
        yield family
        if meter:
            meter.end_family()


@contextmanager
def metering(meter: Meter) -> Iterator[None]:
    """Have `meter` follow the work inside, and show what it reads."""
    stop = threading.Event()
    watcher = threading.Thread(target=_watch, args=[meter, stop, at_the_command_line.get()], daemon=True)
    token = _meter.set(meter)
    watcher.start()
    try:
        with interruptible():
            yield
    finally:
        _meter.reset(token)
        stop.set()
        watcher.join()


def _watch(meter: Meter, stop: threading.Event, shows_bar: bool) -> None:
    if stop.wait(2 * _TICK):
        return
    from tqdm import tqdm

    layout = "{percentage:3.0f}%|{bar:20}| {desc}"
    with tqdm(total=1, bar_format=layout, leave=False, disable=None if shows_bar else True) as bar:
        while not stop.wait(_TICK):
            if warning := meter.warning():
                bar.clear()
                log.warning(warning, extra={"is_of_waiting": True})
            elapsed, left = meter.clock() - meter.started, meter.left()
            doing = ", ".join(dict.fromkeys(loop.label for loop in meter.loops.copy() if loop.label))
            bar.n = elapsed / (elapsed + left) if elapsed else 0.0
            bar.set_description_str(f"about {in_words(left)} left: {doing}" if doing else "finishing")


def in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds)) if seconds < 20 else round(seconds / 5) * 5} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.0f} hours" if seconds < 72 * 3600 else f"{seconds / 86400:,.0f} days"
