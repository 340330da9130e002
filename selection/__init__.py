"""Choose a model and its features by cross-validation, and defend the choice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from selection.base.errors import SelectionError
    from selection.core.family import Family
    from selection.jobs.launch import run
    from selection.models.local import LocallyWeightedRegression
    from selection.models.polynomial import PolynomialRegression
    from selection.search.estimator import SelectionCV
    from selection.search.features import Backward, Forward, MutualInfo
    from selection.search.information import mutual_information

__all__ = [
    "Backward",
    "Family",
    "Forward",
    "LocallyWeightedRegression",
    "MutualInfo",
    "PolynomialRegression",
    "SelectionCV",
    "SelectionError",
    "mutual_information",
    "run",
]

# Imported on first use, so that `selection --help` does not wait for scikit-learn.
_HOMES = {
    "Backward": "search.features",
    "Family": "core.family",
    "Forward": "search.features",
    "LocallyWeightedRegression": "models.local",
    "MutualInfo": "search.features",
    "PolynomialRegression": "models.polynomial",
    "SelectionCV": "search.estimator",
    "SelectionError": "base.errors",
    "mutual_information": "search.information",
    "run": "jobs.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selection' has no attribute {name!r}")
    return getattr(import_module(f"selection.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
