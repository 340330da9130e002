"""Choose a model and its features by cross-validation, and defend the choice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from selection.errors import SelectionError
    from selection.estimator import SelectionCV
    from selection.family import Family
    from selection.features import Backward, Forward, MutualInfo
    from selection.information import mutual_information
    from selection.launch import run
    from selection.models.local import LocallyWeightedRegression
    from selection.models.polynomial import PolynomialRegression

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
    "Backward": "features",
    "Family": "family",
    "Forward": "features",
    "LocallyWeightedRegression": "models.local",
    "MutualInfo": "features",
    "PolynomialRegression": "models.polynomial",
    "SelectionCV": "estimator",
    "SelectionError": "errors",
    "mutual_information": "information",
    "run": "launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selection' has no attribute {name!r}")
    return getattr(import_module(f"selection.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
