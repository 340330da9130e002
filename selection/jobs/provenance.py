"""Record what a result depends on besides its config and data: libraries, our code, the user's code and the machine.

An installed library is known by its version, and the user's code by a digest of its files. A replay says which of
these have changed, and a sweep reuses a finished run only if the code is the same.
"""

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

USER_CODE = "code "  # starts the version of a user's own module, before its digest
_NUMERICAL = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "pyarrow")
_ALWAYS_RECORDED = {"sklearn", "selection", "hydra"}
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
    """Return a digest that changes with any code that can change a number."""
    ours = code_hash(Path(selection.__file__).parent)
    return digest(platform.python_version_tuple()[:2], ours, _numerical_versions(settings))


def note_imported_code(settings: Settings) -> None:
    """Remember the digests of the user's modules, just after validation has imported them, to detect a later edit."""
    code_behind(_declared_modules(settings))


def estimator_libraries(settings: Settings) -> list[str]:
    """Return the distributions, other than ours and scikit-learn, that any part of a family or the loss comes from."""
    return distributions_of(_declared_modules(settings))


def modules_only_here(settings: Settings, imported: Iterable[str]) -> list[str]:
    """Return the user's modules that another process would not have as this one has.

    No other could import a notebook's or a script's own code. And a program may have changed what it has `imported`.
    """

    def is_found(name: str) -> bool:
        return name != "__main__" and any(finder.find_spec(name, None) for finder in sys.meta_path)

    declared = _declared_modules(settings)
    return [name for name in declared if not is_found(name)] + list(code_behind(declared).own.keys() & imported)


def _numerical_versions(settings: Settings) -> dict[str, str]:
    declared = _declared_modules(settings)
    code = code_behind(declared)
    libraries = {name: _version(name) for name in (*_NUMERICAL, *distributions_of(declared | code.installed))}
    own = {name: f"{USER_CODE}{code.own[name]}" for name in sorted(code.own)}
    return libraries | own


def _declared_modules(settings: Settings) -> set[str]:
    declared = settings.model_dump(include={"families", "loss"})
    return {name.split(".")[0] for name in (*targets_in(declared), *_fetched_names(declared))} - _ALWAYS_RECORDED


def _fetched_names(spec: Any) -> Iterator[str]:
    """Yield the dotted names that `hydra.utils.get_method` and its like are given, at any depth."""
    if isinstance(spec, dict) and str(spec.get("_target_")).startswith("hydra.utils.get_"):
        yield from (name for name in (spec.get("path"), *spec.get("_args_", ())) if isinstance(name, str))
    if isinstance(spec, dict | list):
        for inner in spec.values() if isinstance(spec, dict) else spec:
            yield from _fetched_names(inner)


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
    """The top-level modules that a config depends on."""

    own: dict[str, str] = field(default_factory=dict)  # the user's, each with a digest of its files
    installed: set[str] = field(default_factory=set)  # whose versions stand for their code


def code_behind(modules: Iterable[str]) -> Code:
    """Return these modules and all that the user's import. Imports are parsed, so those inside functions count too."""
    code, waiting, seen = Code(), list(modules), {"selection"}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        paths = _paths_of(name)
        if not paths and name == "__main__":
            code.own[name] = uuid.uuid4().hex[:12]  # a notebook's classes, which no later run can be shown to share
        elif any(map(_is_installed, paths)) and not _is_from_source(name):
            code.installed.add(name)
        elif paths:
            files = sorted(file for path in paths for file in _code_files(path))
            code.own[name] = _digest_as_running(name, digest(*(file.read_bytes() for file in files))[:12])
            waiting += [module for file in files if file.suffix == ".py" for module in _imported_by(file)]
    return code


def _paths_of(name: str) -> list[Path]:
    """Return a module's file, or a package's folders."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        paths = getattr(sys.modules[name], "__path__", [file])
    else:
        try:
            spec = find_spec(name)
        except (ImportError, ValueError):
            spec = None
        paths = (spec.submodule_search_locations or [spec.origin]) if spec else []
    return [Path(path) for path in paths if path and Path(path).exists()]


def _is_installed(path: Path) -> bool:
    return bool(_SITES & set(path.parts)) or path.is_relative_to(sysconfig.get_path("stdlib"))


def distributions_of(modules: Iterable[str]) -> list[str]:
    return sorted({name for module in modules for name in _providers().get(module, ())})


_providers = cache(metadata.packages_distributions)


@cache
def _is_from_source(module: str) -> bool:
    """Whether the module was installed from a folder or a repository, so that it can change under one version."""
    origins = [metadata.distribution(name) for name in distributions_of([module])]
    return any(
        re.search('"(dir|vcs)_info"', each.read_text("direct_url.json") or "")
        and "conda" not in (each.read_text("INSTALLER") or "")  # which builds its releases from a folder
        for each in origins
    )


def _code_files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for file in path.rglob("*"):
        is_code = file.suffix in all_suffixes() and file.suffix != ".pyc" and file.is_file()
        if is_code and not _SITES & set(file.relative_to(path).parts):
            yield file


def _imported_by(file: Path) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # then nothing imports it
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.split(".")[0]


def _digest_as_running(name: str, on_disk: str) -> str:
    """Return `on_disk`; or another digest if the module was edited since its import, as its old code still runs."""
    if name not in sys.modules:
        return on_disk
    spec = sys.modules[name].__spec__
    if name not in _as_imported or _as_imported[name][0] is not spec:
        _as_imported[name] = spec, on_disk
    if (imported := _as_imported[name][1]) == on_disk:
        return on_disk
    notice(f"{name} has changed since it was imported, so its old code still runs. Start again to use the new.")
    return digest(imported, on_disk)[:12]
