"""What a result depends on, besides its config and data."""

import hashlib
import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from selection import __version__
from selection.config.schema import Settings

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba", "pyarrow", "hydra-core", "mlflow")


def digest(*parts: Any) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(
            part.tobytes() if hasattr(part, "tobytes") else part if isinstance(part, bytes) else repr(part).encode()
        )
        hasher.update(b"\0")
    return hasher.hexdigest()


def environment(settings: Settings) -> dict[str, Any]:
    libraries = {name: _version(name) for name in (*_LIBRARIES, *estimator_libraries(settings))}
    return {
        "versions": {"python": platform.python_version(), "selection": __version__, **libraries},
        "code": _code(),
        "machine": _machine(),
        "git_commit": _git("rev-parse", "HEAD") or None,
        "git_dirty": bool(_git("status", "--porcelain", "--untracked-files=no")),
    }


def estimator_libraries(settings: Settings) -> list[str]:
    """The distributions, other than ours and scikit-learn, that the families' estimators come from."""
    modules = {str(spec.estimator["_target_"]).split(".")[0] for spec in settings.families.values()}
    others = modules - {"sklearn", "selection"}
    return sorted(name for module in others for name in metadata.packages_distributions().get(module, ()))


_version = cache(metadata.version)


@cache
def _code() -> str:
    return digest(*(file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py"))))[:16]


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
