"""Which runs have the same data and loss, so that they can be ranked together, and what sets them apart."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selection.base.hashing import digest
from selection.core.result import Result
from selection.data.embedded import SEEDED
from selection.report.wording.measure import loss_text


@dataclass(frozen=True, eq=False)
class NamedResult:
    """One run: its name, settings and result."""

    name: str
    settings: Mapping[str, Any]  # flat, by their keys
    result: Result


def comparable_error(result: Result, nested: bool = True) -> float:
    """Return a run's nested or else its cross-validation error. Never the test error, which a choice would flatter."""
    error = result["nested"]["error"] if nested and result["nested"] else result["best"]["cv_error"]
    return math.inf if error is None else float(error)


def data_identity(result: Result) -> str:
    """Return a hash of a run's data, target and task. Another seed or sample of the data does not change it."""
    data = result["data"]
    content = data["source"] if data["source"] in SEEDED else data["hashes"]["path"]
    # Runs stored in format 1 have the same hash for all sheets of a workbook.
    return digest(content, data["guessed"].get("sheet"), data["target"], data["task"])


def comparable_key(result: Result) -> str:
    """Return a key that runs share if they can be ranked together."""
    return digest(data_identity(result), loss_text(result))[:16]


def differing_settings(runs: Sequence[NamedResult]) -> list[dict[str, Any]]:
    """Return each run's settings that differ among the runs, without any that only follow from another choice."""
    flat = [run.settings for run in runs]

    def applies(key: str, settings: Mapping[str, Any]) -> bool:  # cv.folds, say, does not apply to cv=loo
        section, _, rest = key.partition(".")
        if section == "families" and rest:
            return rest.partition(".")[0] in settings["families"]
        return key in settings if section in ("cv", "outer") and rest else True

    keys = dict.fromkeys(key for settings in flat for key in settings)
    differing = [key for key in keys if len({repr(each.get(key)) for each in flat if applies(key, each)}) > 1]
    return [{key: settings.get(key) for key in differing if applies(key, settings)} for settings in flat]


def data_labels(runs: Sequence[NamedResult], name: Callable[[str], str] = str) -> dict[str, str]:
    """Return a label for each `data_identity`: its source's `name`, and as many details as tell it from the others."""
    facts = {data_identity(each.result): each.result["data"] for each in runs}
    folders = {data_identity(each.result): Path(each.settings.get("data.path", "")).parent.name for each in runs}
    labels = {identity: name(data["source"]) for identity, data in facts.items()}
    for details in (
        {identity: Path(data["source"]).suffix[1:] for identity, data in facts.items()},
        {identity: data["guessed"].get("sheet", "") for identity, data in facts.items()},
        {identity: data["target"] for identity, data in facts.items()},
        folders,
        {identity: data["hashes"]["path"][:6] for identity, data in facts.items()},
        {identity: data["task"] for identity, data in facts.items()},
    ):
        counts = Counter((labels[identity], details[identity]) for identity in facts)
        shared = Counter(labels.values())
        for identity, label in labels.items():
            if counts[label, details[identity]] < shared[label] and details[identity]:
                labels[identity] = f"{label} ({details[identity]})"
    return labels
