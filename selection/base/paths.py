"""Handle paths that may be on another drive or from another system, and folders that may be read-only."""

import ntpath
import os
import posixpath
import shutil
import stat
import tempfile
from pathlib import Path


def shown(file: os.PathLike[str] | str) -> str:
    """Return a path for a message: relative to the working folder, if it has such a form."""
    try:
        return os.path.relpath(file)
    except ValueError:  # on another drive
        return os.fspath(file)


def steps_between(folder: str, path: str) -> list[str] | None:
    """Return the parts of `path` relative to `folder`, both absolute on any system. None if they share no drive."""
    system = posixpath if folder.startswith("/") else ntpath
    try:
        return str(system.relpath(path, folder)).split(system.sep)
    except ValueError:
        return None


def new_folder(wanted: Path) -> Path:
    """Create and return the `wanted` folder, or a temporary one if it exists already or cannot be created."""
    try:
        wanted.mkdir(parents=True)
    except OSError:
        return Path(tempfile.mkdtemp(prefix="selection-"))
    return wanted


def copy_files(source: Path, target: Path) -> None:
    """Copy a file or a folder, without its permissions: the store may be read-only."""
    for file in [source] if source.is_file() else filter(Path.is_file, source.rglob("*")):
        (place := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, place)


def private_cache(name: str) -> Path | None:
    """Return this user's lasting cache folder among the temporary files. None if others could plant files in it."""
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows gives each user a temporary folder
    try:
        folder = Path(tempfile.gettempdir(), f"selection-{name}-{user}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    is_private = os.name == "nt" or not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return folder if stat.S_ISDIR(status.st_mode) and status.st_uid == user and is_private else None
