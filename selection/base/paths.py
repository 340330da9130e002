"""Paths that may be on another drive, or written on another system; and folders that may be read-only."""

import ntpath
import os
import posixpath
import stat
import tempfile
from pathlib import Path


def shown(file: os.PathLike[str] | str) -> str:
    """Relative to the working folder, if it has such a form."""
    try:
        return os.path.relpath(file)
    except ValueError:  # on another drive
        return os.fspath(file)


def steps_between(folder: str, path: str) -> list[str] | None:
    """From one stored absolute path to another, whichever system stored them. None if they share no drive."""
    system = posixpath if folder.startswith("/") else ntpath
    try:
        return str(system.relpath(path, folder)).split(system.sep)
    except ValueError:
        return None


def new_folder(wanted: Path) -> Path:
    """Or a temporary one: the working folder may be read-only while the store is not."""
    try:
        wanted.mkdir(parents=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="selection-"))
    return wanted


def private_cache(name: str) -> Path | None:
    """A lasting folder for a user who can write only temporary files. None if others could plant files in it."""
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows gives each user a temporary folder
    try:
        folder = Path(tempfile.gettempdir(), f"selection-{name}-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        facts = folder.lstat()
    except OSError:
        return None
    is_closed = os.name == "nt" or not facts.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return folder if stat.S_ISDIR(facts.st_mode) and facts.st_uid == user and is_closed else None
