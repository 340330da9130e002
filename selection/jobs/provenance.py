"""What a result depends on, besides its config and data."""

import platform
import subprocess
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

import selection
from selection.base.hashing import digest
from selection.config.estimators import targets_in
from selection.config.schema import Settings
from selection.core.result import Environment
from selection.jobs.own_code import code_behind, distributions_of

OWN_CODE = "code "  # starts the version of a user's own module, before its digest
_NUMERICAL = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "pyarrow")
_ALWAYS_THERE = {"sklearn", "selection", "hydra"}
_BOOKKEEPING = ("hydra-core", "mlflow")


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
