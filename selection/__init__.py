"""Choose a model and its features by cross-validation, and defend the choice."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from selection.compat import old_paths

__version__ = "0.1.0"
old_paths.install()

if TYPE_CHECKING:
    from selection.base.errors import SelectionError
    from selection.core.family import Family
    from selection.jobs.launch import run
    from selection.models.local import LocallyWeightedRegression
    from selection.models.polynomial import PolynomialRegression
    from selection.search.estimator import SelectionCV
    from selection.search.methods.backward import Backward
    from selection.search.methods.best_subset import BestSubset
    from selection.search.methods.exhaustive import Exhaustive
    from selection.search.methods.f_test import FTest
    from selection.search.methods.forward import Forward
    from selection.search.methods.mutual_info import MutualInfo, mutual_information

__all__ = [
    "Backward",
    "BestSubset",
    "Exhaustive",
    "FTest",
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
    "Backward": "search.methods.backward",
    "BestSubset": "search.methods.best_subset",
    "Exhaustive": "search.methods.exhaustive",
    "FTest": "search.methods.f_test",
    "Family": "core.family",
    "Forward": "search.methods.forward",
    "LocallyWeightedRegression": "models.local",
    "MutualInfo": "search.methods.mutual_info",
    "PolynomialRegression": "models.polynomial",
    "SelectionCV": "search.estimator",
    "SelectionError": "base.errors",
    "mutual_information": "search.methods.mutual_info",
    "run": "jobs.launch",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'selection' has no attribute {name!r}")
    return getattr(import_module(f"selection.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
