"""Report all the columns that cannot be read at once, with the override that settles them."""

import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from selection.base.errors import SelectionError
from selection.data.spec import DataSpec

_Read = TypeVar("_Read")
Remedies = Mapping[str, Sequence[str]]  # keys of `data` that would each settle a column, with values; the best first

_MOST_SHOWN = 10
_ENOUGH = 100  # so many columns with the same remedy stand for the rest, which would take minutes
_BARE = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z][a-z0-9_]*|0|-?[1-9][0-9]{0,14}", re.IGNORECASE | re.ASCII)


class BadColumn(SelectionError):
    """Alone, it is told with its `fix`. Among others, an override of its `remedies` takes that place."""

    def __init__(self, cause: str, fix: str = "", remedies: Remedies | None = None) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.cause = cause
        self.remedies = remedies or {}


def read_all(
    names: Iterable[str], read: Callable[[str], _Read], spec: DataSpec, features: Collection[str] = ()
) -> dict[str, _Read]:
    """`features` are the columns that may be left out or taken as categories: none, in a further file."""
    values, faults = {}, {}
    for name in names:
        try:
            values[name] = read(name)
        except SelectionError as error:
            faults[name] = error
            if len(faults) == _ENOUGH and not _need_naming(faults.values(), features):
                break
    if len(set(map(str, faults.values()))) == 1:
        raise SelectionError(str(next(iter(faults.values()))))
    if faults:
        raise SelectionError(_report(faults, spec, features))
    return values


def override(key: str, values: Iterable[str], spec: DataSpec) -> str:
    """As it is typed in a shell: the list `key` of `data`, with these values after those that it has."""
    items = dict.fromkeys([*map(str, getattr(spec, key) or ()), *values])
    text = f"data.{key}=[{','.join(map(_quoted, items))}]"
    return f'"{text}"' if "'" in text and not re.search(r'["$`\\!]', text) else shlex.quote(text)


def _quoted(item: str) -> str:
    if _BARE.fullmatch(item):
        return item
    return "'" + item.replace("'", "\\'").replace("${", "\\${") + "'"


def _need_naming(faults: Collection[SelectionError], features: Collection[str]) -> bool:
    """Whether their override must list each column, so that the rest must be looked at too."""
    has_remedies = any(isinstance(fault, BadColumn) for fault in faults)
    return has_remedies and not _shared_remedy(faults, ("skip_rows", "na_values"), features)


def _report(faults: dict[str, SelectionError], spec: DataSpec, features: Collection[str]) -> str:
    shared = _shared_remedy(faults.values(), ["skip_rows"], features)
    changes: dict[str, list[str]] = {}
    lines, unsettled = [], []
    for name, fault in faults.items():
        if isinstance(fault, BadColumn) and (key := shared or _best_remedy(fault, name in features)):
            changes.setdefault(key, []).extend(fault.remedies[key])
            lines.append(fault.cause)
        else:
            unsettled.append(str(fault))
    lines = [*unsettled, *lines]
    count = f"At least {_ENOUGH}" if len(faults) == _ENOUGH else f"{len(faults):,}"
    report = [f"{count} columns cannot be read:", *(f"- {line}" for line in lines[:_MOST_SHOWN])]
    if len(lines) > _MOST_SHOWN:
        report.append(f"- and {len(lines) - _MOST_SHOWN:,} more.")
    if changes:
        overrides = " ".join(override(key, values, spec) for key, values in changes.items())
        report.append(f"Correct the file, or settle {'the others' if unsettled else 'them'} with: {overrides}")
    if len(changes) + bool(unsettled) > 1 and all(name in features for name in faults):
        report.append(f"Or leave them all out with: {override('drop', faults, spec)}")
    return "\n".join(report)


def _best_remedy(fault: BadColumn, is_feature: bool) -> str | None:
    allowed = ("na_values", "categorical", "drop") if is_feature else ("na_values",)
    return next((key for key in fault.remedies if key in allowed), None)


def _shared_remedy(faults: Iterable[SelectionError], keys: Sequence[str], features: Collection[str]) -> str | None:
    """The first of the keys that settles all with the same values, as skipping a row of units does."""
    remedies = [fault.remedies if isinstance(fault, BadColumn) else {} for fault in faults]
    for key in keys:
        applies = bool(features) or key != "skip_rows"  # it counts the rows of the first file
        if applies and key in remedies[0] and all(each.get(key) == remedies[0][key] for each in remedies):
            return key
    return None
