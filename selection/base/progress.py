"""How long a run has left: a bar on a terminal, and one warning if it will pass a minute.

Loops nest: families, a search's steps, folds. Each knows its items' relative sizes, and times those that
are done. A family that has not begun is taken at its forecast.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TypeVar

from selection.base.errors import log
from selection.base.interrupts import interruptible, until_interrupted

Item = TypeVar("Item")

LONG = 60.0  # seconds
_FIRST_WORD = 5.0  # by when there is mostly something measured
_TICK = 0.5
_LEAST_TIMED = 0.3  # seconds of work that give a pace
_WORKERS_START = 10.0  # seconds that they may spend on imports

at_the_command_line: ContextVar[bool] = ContextVar("at_the_command_line", default=False)


class PausableClock:
    """Pauses may nest, and overlap between threads."""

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
    """The work inside has the terminal and the machine to itself."""
    token = at_the_command_line.set(True)
    try:
        yield
    finally:
        at_the_command_line.reset(token)


@dataclass(frozen=True)
class Pace:
    """What is known of a loop's items before they run."""

    weights: Sequence[float]
    are_seconds: bool = False  # they are forecasts, and one item's time says nothing of another's
    is_steady: bool = False  # the first item compiles nothing, so its time counts too


@dataclass(frozen=True)
class Timing:
    left: float
    whole: float  # the loop's time, without what only the first run of it costs
    is_measured: bool  # or else they are only lower limits


@dataclass
class Loop:
    label: str
    pace: Pace
    workers: int
    times: list[float]  # when it began, and when each item ended
    sums: list[float] = field(init=False)

    def __post_init__(self) -> None:
        self.sums = list(accumulate(self.pace.weights, initial=0.0))

    def timing(self, now: float, inner: Timing | None) -> Timing:
        """`inner` is that of the loop inside the current item."""
        done = min(len(self.times), len(self.sums) - 1) - 1
        weight, spent = self.sums[done + 1] - self.sums[done], now - self.times[done]
        later, is_measured = self.sums[-1] - self.sums[done + 1], inner is not None and inner.is_measured
        inner_left = inner.left if inner else 0.0
        if self.pace.are_seconds:
            left = later + (inner_left if is_measured else max(inner_left, weight - spent))
            return Timing(left, now - self.times[0] + left, True)
        if (rate := self._rate(done)) is not None:
            is_measured, inner_left = True, inner_left if is_measured else max(rate * weight - spent, 0)
        elif inner and inner.whole:
            rate = inner.whole / weight
        else:
            rate = self._least_rate(now, done)
        return Timing(inner_left + rate * later, rate * self.sums[-1], is_measured)

    def _rate(self, done: int) -> float | None:
        """Seconds for each unit of weight. Workers finish in rounds, and the first round starts them."""
        last = done - done % self.workers
        first = 0 if self.pace.is_steady and last == self.workers == 1 else self.workers
        if last <= first or self.times[last] - self.times[first] < _LEAST_TIMED:
            return None
        return (self.times[last] - self.times[first]) / (self.sums[last] - self.sums[first])

    def _least_rate(self, now: float, done: int) -> float:
        """As if the running items ended now."""
        worked = now - self.times[0] - (_WORKERS_START if self.workers > 1 else 0.0)
        begun = self.sums[min(done + self.workers, len(self.sums) - 1)]
        return worked / begun if self.pace.is_steady and worked > _FIRST_WORD / 2 else 0.0


class Meter:
    def __init__(self, advice: Callable[[], str], clock: Callable[[], float] = work_clock) -> None:
        self.advice, self.clock, self.started = advice, clock, clock()
        self.loops: list[Loop] = []
        self.has_warned = False

    def follow(self, items: Iterable[Item], label: str, pace: Pace, workers: int) -> Iterator[Item]:
        loop = Loop(label, pace, workers, [self.clock()])
        depth = len(self.loops)
        self.loops.append(loop)
        try:
            for item in items:
                yield item
                loop.times.append(self.clock())
        finally:
            del self.loops[depth:]

    def left(self) -> float:
        now, timing = self.clock(), None
        for loop in reversed(self.loops.copy()):
            timing = loop.timing(now, timing)
        return timing.left if timing else 0.0

    def warning(self) -> str | None:
        """Given once."""
        elapsed, left = self.clock() - self.started, self.left()
        if self.has_warned or elapsed < _FIRST_WORD or elapsed + left <= LONG or left < LONG / 4:
            return None
        self.has_warned = True
        return f"This will take about {in_words(elapsed + left)}. {self.advice()}"


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


def is_metered() -> bool:
    return _meter.get() is not None


@contextmanager
def without_progress() -> Iterator[None]:
    """For one of many short searches, each of which would take longer to forecast than to run."""
    token = _meter.set(None)
    try:
        yield
    finally:
        _meter.reset(token)


def with_progress(
    items: Iterable[Item], label: str, total: int, pace: Pace | None = None, workers: int = 1
) -> Iterable[Item]:
    meter, items = _meter.get(), until_interrupted(items)
    return meter.follow(items, label, pace or Pace([1.0] * total), workers) if meter and total else items


@contextmanager
def metering(advice: Callable[[], str]) -> Iterator[None]:
    """`advice` names the keys that would shorten the work."""
    meter, stop = Meter(advice), threading.Event()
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
                log.warning(warning)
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
