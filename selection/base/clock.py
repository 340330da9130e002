"""The clock that work is timed by. It stands still during compilation, which later folds do not repeat."""

import threading
import time
from collections.abc import Callable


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
