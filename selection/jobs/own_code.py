"""Users' own modules that a config builds objects from, and all that those import."""

import ast
import re
import sys
import sysconfig
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

from selection.base.errors import notice
from selection.base.hashing import digest

_SITES = {"site-packages", "dist-packages"}

# Of each module that Python has imported: its spec, which a reload replaces, and the digest of its files then.
_as_imported: dict[str, tuple[object, str]] = {}


@dataclass
class Code:
    own: dict[str, str] = field(default_factory=dict)  # a digest for each top-level module or package
    installed: set[str] = field(default_factory=set)  # whose versions stand for their code


def code_behind(modules: Iterable[str]) -> Code:
    """Imports are read, not run, so those inside functions count too."""
    code, waiting, seen = Code(), list(modules), {"selection"}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        places = _places(name)
        if not places and name == "__main__":
            code.own[name] = uuid.uuid4().hex[:12]  # a notebook's classes, which no later run can be shown to share
        elif any(map(_is_installed, places)) and not _is_from_source(name):
            code.installed.add(name)
        elif places:
            files = sorted(file for place in places for file in _code_files(place))
            code.own[name] = _as_running(name, digest(*(file.read_bytes() for file in files))[:12])
            waiting += [module for file in files if file.suffix == ".py" for module in _imported_by(file)]
    return code


def _places(name: str) -> list[Path]:
    """A module's file, or a package's folders."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        places = getattr(sys.modules[name], "__path__", [file])
    else:
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):
            spec = None
        places = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return [Path(place) for place in places if place and Path(place).exists()]


def _is_installed(place: Path) -> bool:
    return bool(_SITES & set(place.parts)) or place.is_relative_to(sysconfig.get_path("stdlib"))


def distributions_of(modules: Iterable[str]) -> list[str]:
    return sorted({name for module in modules for name in _providers().get(module, ())})


_providers = cache(metadata.packages_distributions)


@cache
def _is_from_source(module: str) -> bool:
    """Installed from a folder or a repository, so that its code can change while its version stays."""
    origins = [metadata.distribution(name) for name in distributions_of([module])]
    return any(
        re.search('"(dir|vcs)_info"', each.read_text("direct_url.json") or "")
        and "conda" not in (each.read_text("INSTALLER") or "")  # which builds its releases from a folder
        for each in origins
    )


def _code_files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    for file in place.rglob("*"):
        is_code = file.suffix in all_suffixes() and file.suffix != ".pyc" and file.is_file()
        if is_code and not _SITES & set(file.relative_to(place).parts):
            yield file


def _imported_by(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # then nothing imports it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.split(".")[0]


def _as_running(name: str, on_disk: str) -> str:
    """After an edit, this process still runs the old code. Its results must not pass for the new code's."""
    if name not in sys.modules:
        return on_disk
    spec = sys.modules[name].__spec__
    if name not in _as_imported or _as_imported[name][0] is not spec:
        _as_imported[name] = spec, on_disk
    if (imported := _as_imported[name][1]) == on_disk:
        return on_disk
    notice(f"{name} has changed since it was imported, so its old code still runs. Start again to use the new.")
    return digest(imported, on_disk)[:12]
