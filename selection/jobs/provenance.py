"""What a result depends on, besides its config and data."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path

from threadpoolctl import threadpool_info

import selection
from selection.base.hashing import digest
from selection.config.estimators import targets_in
from selection.config.schema import Settings
from selection.core.result import Environment

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "pyarrow", "hydra-core", "mlflow")


def environment(settings: Settings) -> Environment:
    libraries = {name: _version(name) for name in (*_LIBRARIES, *estimator_libraries(settings))}
    return {
        "versions": {"python": platform.python_version(), "selection": selection.__version__, **libraries},
        "code": code_hash(Path(selection.__file__).parent),
        "machine": _machine(),
        "git_commit": _git("rev-parse", "HEAD") or None,
        "git_dirty": bool(_git("status", "--porcelain", "--untracked-files=no")),
    }


def estimator_libraries(settings: Settings) -> list[str]:
    """The distributions, other than ours and scikit-learn, that any part of a family or the loss comes from."""
    declared = settings.model_dump(include={"families", "loss"})
    others = {target.split(".")[0] for target in targets_in(declared)} - {"sklearn", "selection"}
    return sorted({name for module in others for name in metadata.packages_distributions().get(module, ())})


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
