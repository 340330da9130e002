"""Name a process, so that another can tell whether it still runs."""

import socket

import psutil


def this_process() -> str:
    process = psutil.Process()
    return f"{socket.gethostname()} {process.pid} {process.create_time():.0f}"


def is_here(tag: str) -> bool:
    return tag.startswith(f"{socket.gethostname()} ")


def is_alive(tag: str) -> bool:
    try:
        _, pid, started = tag.rsplit(" ", 2)
        process = psutil.Process(int(pid))
        # The start time tells a reused pid, but drifts with the clock.
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - float(started)) < 10
    except (psutil.NoSuchProcess, ValueError):
        return False
    except psutil.AccessDenied:
        return True
