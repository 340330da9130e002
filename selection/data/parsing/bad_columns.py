"""Report all unreadable columns in one error, with a command-line override that would make them readable."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from selection.base.errors import SelectionError
from selection.data.spec import DataSpec

_Read = TypeVar("_Read")
Remedies = Mapping[str, Sequence[str]]  # `data` keys that would each fix a column, with their values; the best first

_MOST_SHOWN = 10
_ENOUGH = 100  # so many columns with the same remedy stand for the rest, which would take minutes
_BARE = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z][a-z0-9_]*|0|-?[1-9][0-9]{0,14}", re.IGNORECASE | re.ASCII)


class BadColumn(SelectionError):
    """An error in one column. Alone, it is shown with its `fix`; among others, with an override from `remedies`."""

    def __init__(self, cause: str, fix: str = "", remedies: Remedies | None = None) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.remedies = remedies or {}


def read_all(
    names: Iterable[str], read: Callable[[str], _Read], spec: DataSpec, features: Collection[str] = ()
) -> dict[str, _Read]:
    """Return `read(name)` for each name, or raise one error for all the columns that fail.

    `features` are the columns that may be dropped or made categorical: none, in any file but the training file.
    """
    values, errors = {}, {}
    for name in names:
        try:
            values[name] = read(name)
        except SelectionError as error:
            errors[name] = error
            if len(errors) == _ENOUGH and not _must_list_columns(errors.values(), features):
                break
    if len(set(map(str, errors.values()))) == 1:
        raise SelectionError(str(next(iter(errors.values()))))
    if errors:
        raise SelectionError(_report(errors, spec, features))
    return values


def override(key: str, values: Iterable[str], spec: DataSpec) -> str:
    """Return the shell argument that adds `values` to the list data.`key`, such as 'data.drop=[a,b]'."""
    items = dict.fromkeys([*map(str, getattr(spec, key) or ()), *values])
    return _for_shell(f"data.{key}=[{','.join(map(_quoted, items))}]")


def setting(key: str, value: str) -> str:
    """Return the shell argument that sets data.`key`."""
    return _for_shell(f"data.{key}={_quoted(value)}")


def _for_shell(text: str) -> str:
    return f'"{text}"' if "'" in text and not re.search(r'["$`\\!]', text) else shlex.quote(text)


def _quoted(item: str) -> str:
    """Quote an item for Hydra's override syntax, unless it reads the same without quotes."""
    if _BARE.fullmatch(item):
        return item
    return "'" + item.replace("'", "\\'").replace("${", "\\${") + "'"


def _must_list_columns(errors: Collection[SelectionError], features: Collection[str]) -> bool:
    """Whether the override must name each bad column, so that the remaining columns must be read too."""
    has_remedies = any(isinstance(error, BadColumn) for error in errors)
    return has_remedies and not _shared_remedy(errors, ("skip_rows", "na_values"), features)


def _report(errors: dict[str, SelectionError], spec: DataSpec, features: Collection[str]) -> str:
    shared = _shared_remedy(errors.values(), ["skip_rows"], features)
    changes: dict[str, list[str]] = {}
    lines, without_remedy = [], []
    for name, error in errors.items():
        if isinstance(error, BadColumn) and (key := shared or _best_remedy(error, name in features)):
            changes.setdefault(key, []).extend(error.remedies[key])
            lines.append(error.cause)
        else:
            without_remedy.append(str(error))
    lines = [*without_remedy, *lines]
    count = f"At least {_ENOUGH}" if len(errors) == _ENOUGH else f"{len(errors):,}"
    report = [f"{count} columns cannot be read:", *(f"- {line}" for line in lines[:_MOST_SHOWN])]
    if len(lines) > _MOST_SHOWN:
        report.append(f"- and {len(lines) - _MOST_SHOWN:,} more.")
    if changes:
        overrides = " ".join(override(key, values, spec) for key, values in changes.items())
        report.append(f"Correct the file, or settle {'the others' if without_remedy else 'them'} with: {overrides}")
    if len(changes) + bool(without_remedy) > 1 and all(name in features for name in errors):
        report.append(f"Or leave them all out with: {override('drop', errors, spec)}")
    return "\n".join(report)


def _best_remedy(error: BadColumn, is_feature: bool) -> str | None:
    allowed = ("na_values", "categorical", "drop") if is_feature else ("na_values",)
    return next((key for key in error.remedies if key in allowed), None)


def _shared_remedy(errors: Iterable[SelectionError], keys: Sequence[str], features: Collection[str]) -> str | None:
    """Return the first of `keys` that fixes all errors with the same values, as skipping a row of units does."""
    remedies = [error.remedies if isinstance(error, BadColumn) else {} for error in errors]
    for key in keys:
        applies = bool(features) or key != "skip_rows"  # skip_rows applies only to the training file
        if applies and key in remedies[0] and all(each.get(key) == remedies[0][key] for each in remedies):
            return key
    return None
