"""Look up the classes of one kind, such as the losses, by the `name` that each declares."""

import inspect
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar, Literal, TypeVar, get_args, get_origin

Kind = TypeVar("Kind")


class Registry(Mapping[str, type[Kind]]):
    """A mapping from names to classes. Each entry is "module.Class" within `package`; all are imported on first use."""

    def __init__(self, package: str, entries: list[str]) -> None:
        self.package = package
        self.entries = entries

    def __getitem__(self, name: str) -> type[Kind]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def _classes(self) -> dict[str, type[Kind]]:
        classes = {}
        for entry in self.entries:
            module, _, class_name = entry.rpartition(".")
            registered = getattr(import_module(f"{self.package}.{module}"), class_name)
            if missing := undeclared(registered):
                raise TypeError(f"{self.package}.{entry} must declare {', '.join(missing)}.")
            if registered.name in classes:
                raise TypeError(f"{self.package}.{entry} has the name {registered.name!r}, which is taken.")
            classes[registered.name] = registered
        return classes


def undeclared(registered: Any) -> list[str]:
    """Return the names that a class has yet to define: abstract methods, and ClassVars without an allowed value."""
    missing = set(getattr(registered, "__abstractmethods__", ()))
    for ancestor in registered.__mro__:
        for name, annotation in inspect.get_annotations(ancestor).items():
            if get_origin(annotation) is ClassVar and not _is_declared(registered, name, *get_args(annotation)):
                missing.add(name)
    return sorted(missing)


def _is_declared(registered: Any, name: str, declared_type: Any) -> bool:
    if get_origin(declared_type) is Literal:
        return getattr(registered, name, None) in get_args(declared_type)
    return hasattr(registered, name)
