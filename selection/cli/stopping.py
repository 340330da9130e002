"""Stop within two seconds of Ctrl-C or SIGTERM, wherever the work is, and leave no process behind.

Python handles a signal only between two steps of its main thread, which a long fit never reaches. So a second thread
listens too. If compiled code holds the interpreter's lock, even that cannot run, and a guard process ends us.
"""

import atexit
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

from selection.base.interrupts import SIGNALS, perform_last_acts
from selection.base.processes import end_descendants

INTERRUPTED = 130  # the exit status: 128 + SIGINT
_GRACE = 0.4  # seconds for the main thread to unwind by itself
_CLEAN_UP = 1.2  # seconds to end the workers and mark the run

# The guard's program. It passes a signal on to the listening thread, which then kills the guard. If that has not
# happened within a second, the guard kills us and our workers. With no signal, it ends when we do.
_GUARD = f"""
import os, sys, time
owner = os.getppid()
while (heard := os.read(0, 1)) and heard[0] not in {tuple(map(int, SIGNALS))}:
    pass
if heard:
    os.write(1, heard)
    time.sleep(1)
    if os.getppid() == owner:
        import psutil
        print("interrupted", file=sys.stderr)
        for process in [*psutil.Process(owner).children(recursive=True), psutil.Process(owner)]:
            if process.pid != os.getpid() and process.is_running():
                process.kill()
"""

reported = threading.Event()  # "interrupted" has been printed


def say_interrupted() -> None:
    if not reported.is_set():
        reported.set()
        print("interrupted", file=sys.stderr, flush=True)


def listen() -> None:
    """Start the guard and the listening thread. Python writes each signal's number to a socket for them."""
    reader, writer = socket.socketpair()
    atexit.register(reader.close)  # open until then, or a second Ctrl-C would write to a broken pipe
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    signals: Any = reader.makefile("rb", buffering=0)
    guard = None
    if os.name == "posix":  # Windows cannot pass a socket as standard input
        with suppress(OSError):
            command = [sys.executable, "-P", "-c", _GUARD]
            guard = subprocess.Popen(command, stdin=signals, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
            signals = guard.stdout
        os.register_at_fork(after_in_child=_stop_listening)
    threading.Thread(target=_wait_and_stop, args=[signals, guard], daemon=True).start()


def _stop_listening() -> None:
    """Restore the default handling in a forked child, such as a `Pool`'s: the SIGTERM that ends it is not for us."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _wait_and_stop(signals: IO[bytes], guard: subprocess.Popen[bytes] | None) -> None:
    while (received := signals.read(1)) and received[0] not in SIGNALS:
        pass
    if not received:
        return
    if guard:
        guard.kill()
    time.sleep(_GRACE)
    cleaner = threading.Thread(target=_clean_up, daemon=True)
    cleaner.start()
    cleaner.join(_CLEAN_UP)
    say_interrupted()
    os._exit(INTERRUPTED)


def _clean_up() -> None:
    end_descendants()
    perform_last_acts()
