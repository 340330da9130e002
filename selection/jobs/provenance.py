"""What a result depends on besides its config and data: libraries, our code, users' own code and the machine."""

import ast
import platform
import re
import subprocess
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
from typing import Any

from threadpoolctl import threadpool_info

import selection
from selection.base.errors import notice
from selection.base.hashing import digest
from selection.config.estimators import targets_in
from selection.config.schema import Settings
from selection.core.result import Environment

OWN_CODE = "code "  # starts the version of a user's own module, before its digest
_NUMERICAL = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "pyarrow")
_ALWAYS_THERE = {"sklearn", "selection", "hydra"}
_BOOKKEEPING = ("hydra-core", "mlflow")
_SITES = {"site-packages", "dist-packages"}

# Of each module that Python has imported: its spec, which a reload replaces, and the digest of its files then.
_as_imported: dict[str, tuple[object, str]] = {}


def environment(settings: Settings) -> Environment:
    versions = {"python": platform.python_version(), "selection": selection.__version__}
    return {
        "versions": versions | _numerical_versions(settings) | {name: _version(name) for name in _BOOKKEEPING},
        "code": code_hash(Path(selection.__file__).parent),
        "machine": _machine(),
        "git_commit": _git("rev-parse", "HEAD") or None,
        "git_dirty": bool(_git("status", "--porcelain", "--untracked-files=no")),
    }


def code_identity(settings: Settings) -> str:
    """Differs if any code differs that can move a number."""
    ours = code_hash(Path(selection.__file__).parent)
    return digest(platform.python_version_tuple()[:2], ours, _numerical_versions(settings))


def note_imported_code(settings: Settings) -> None:
    """Call it once validation has imported the user's modules, so that an edit before their job is seen as one."""
    code_behind(_declared_modules(settings))


def estimator_libraries(settings: Settings) -> list[str]:
    """The distributions, other than ours and scikit-learn, that any part of a family or the loss comes from."""
    return distributions_of(_declared_modules(settings))


def _numerical_versions(settings: Settings) -> dict[str, str]:
    declared = _declared_modules(settings)
    code = code_behind(declared)
    libraries = {name: _version(name) for name in (*_NUMERICAL, *distributions_of(declared | code.installed))}
    own = {name: f"{OWN_CODE}{code.own[name]}" for name in sorted(code.own)}
    return libraries | own


def _declared_modules(settings: Settings) -> set[str]:
    declared = settings.model_dump(include={"families", "loss"})
    return {name.split(".")[0] for name in (*targets_in(declared), *_fetched(declared))} - _ALWAYS_THERE


def _fetched(spec: Any) -> Iterator[str]:
    """The names that `hydra.utils.get_method` and its like are given."""
    if isinstance(spec, dict) and str(spec.get("_target_")).startswith("hydra.utils.get_"):
        yield from (name for name in (spec.get("path"), *spec.get("_args_", ())) if isinstance(name, str))
    for inner in spec.values() if isinstance(spec, dict) else spec if isinstance(spec, list) else ():
        yield from _fetched(inner)


_version = cache(metadata.version)


@cache
def code_hash(package: Path) -> str:
    return digest(*(file.read_bytes() for file in sorted(package.rglob("*.py"))))[:16]


@cache
def _machine() -> str:
    kernels = sorted({str(pool["architecture"]) for pool in threadpool_info() if "architecture" in pool})
    return digest(platform.node(), platform.platform(), kernels)[:16]


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.strip()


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
