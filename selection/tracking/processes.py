"""Name a process by a tag, "HOST PID START_TIME", so that another process can tell whether it still runs."""

import socket

import psutil


def this_process() -> str:
    process = psutil.Process()
    return f"{socket.gethostname()} {process.pid} {process.create_time():.0f}"


def is_here(tag: str) -> bool:
    """Whether the tagged process is on this machine. Only then does `is_alive` apply."""
    return tag.startswith(f"{socket.gethostname()} ")


def is_alive(tag: str) -> bool:
    try:
        _, pid, started = tag.rsplit(" ", 2)
        process = psutil.Process(int(pid))
        # The start time exposes a reused pid, but drifts with the clock.
        return process.status() != psutil.STATUS_ZOMBIE and abs(process.create_time() - float(started)) < 10
    except (psutil.NoSuchProcess, ValueError):
        return False
    except psutil.AccessDenied:
        return True
