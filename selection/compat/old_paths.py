"""Keep the module paths that pickles and stored models of format 1 name.

A pickle finds a class or function by the module that defined it, and not by its public name. So an import hook makes
up each old module: a name that is still public is today's object, and any other is `Retired`.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MODULES = {
    "selection.errors": ["SelectionError"],
    "selection.estimator": ["SelectionCV"],
    "selection.evaluate": ["Scores", "Scoring", "Step"],
    "selection.family": ["Family", "Grid"],
    "selection.features": ["Backward", "Forward", "MutualInfo", "Reach"],
    "selection.folds": ["Folds"],
    "selection.information": ["mutual_information"],
    "selection.launch": ["run"],
    "selection.losses": ["loss_named"],
    "selection.table": ["Table"],
}


class Retired:
    """A stand-in for a private class in such a pickle. It keeps the attributes, for `SelectionCV` to read."""

    def __init__(self, *arguments: object) -> None:
        self.arguments = arguments


def retired_from_search(name: str) -> type:
    """Return a stand-in for a class that format 1 had in `selection.search`, which is now a package."""
    if name in ("Candidate", "Path", "Selection"):
        return Retired
    raise AttributeError(f"module 'selection.search' has no attribute {name!r}")


class _OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        public = import_module("selection")
        for name in _MODULES[module.__name__]:
            setattr(module, name, getattr(public, name, Retired))


def install() -> None:
    sys.meta_path.append(_OldPaths())
