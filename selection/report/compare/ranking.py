"""Which of several runs can be ranked together, and their order."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from selection.base.hashing import digest
from selection.core.result import Result
from selection.data.embedded import SEEDED
from selection.report.wording.measure import loss_text
from selection.report.wording.models import settings_text


@dataclass(frozen=True)
class NamedResult:
    """One run: its name, settings and result."""

    name: str
    settings: Mapping[str, Any]  # flat, by their keys
    result: Result


@dataclass(frozen=True)
class Ranking:
    """Runs with the same data and loss, best first. Errors mean nothing across rankings."""

    data: str  # the data set's label
    label: str  # the data, with the loss if the rankings' differ
    runs: list[NamedResult]
    is_nested: bool  # all have a nested error, and are ranked by it

    @property
    def ranked_by(self) -> str:
        return "nested_error" if self.is_nested else "cv_error"

    @property
    def error_kind(self) -> str:
        return "nested" if self.is_nested else "cross-validated"

    def error(self, result: Result) -> float:
        return comparable_error(result, self.is_nested)

    def se(self, result: Result) -> float | None:
        return result["nested"]["se"] if self.is_nested and result["nested"] else result["best"]["se"]


@dataclass(frozen=True)
class Leaderboard:
    """All runs of a comparison, in one ranking for each data set and loss."""

    rankings: list[Ranking]

    @classmethod
    def of(cls, runs: Sequence[NamedResult]) -> "Leaderboard":
        members: dict[str, list[NamedResult]] = {}
        for run in runs:
            members.setdefault(comparable_key(run.result), []).append(run)
        labels, rankings = _data_labels(runs), []
        for group in members.values():
            data, loss = labels[data_identity(group[0].result)], loss_text(group[0].result)
            is_nested = all(run.result["nested"] for run in group)
            group.sort(key=lambda run: comparable_error(run.result, is_nested))
            label = f"{data}, by {loss}" if len(members) > len(labels) else data
            rankings.append(Ranking(data, label, group, is_nested))
        return cls(sorted(rankings, key=lambda ranking: ranking.label))

    @property
    def data_sets(self) -> list[str]:
        return list(dict.fromkeys(ranking.data for ranking in self.rankings))

    @property
    def runs(self) -> list[NamedResult]:
        return [run for ranking in self.rankings for run in ranking.runs]

    def named_by_settings(self) -> "Leaderboard":
        """Return a copy with each run named by the settings that set it apart in its ranking, if any do."""
        rankings = []
        for ranking in self.rankings:
            pairs = zip(ranking.runs, differing_settings(ranking.runs), strict=True)
            named = [replace(run, name=settings_label(settings) or run.name) for run, settings in pairs]
            rankings.append(replace(ranking, runs=named))
        return replace(self, rankings=rankings)


def comparable_error(result: Result, nested: bool = True) -> float:
    """Return the error to rank a run by. It is never the test error, which choosing by it would make optimistic."""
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


def settings_label(settings: Mapping[str, Any]) -> str:
    short = {key: Path(value).name if key.endswith("path") and value else value for key, value in settings.items()}
    return settings_text(short).replace("'", "")


def _data_labels(runs: Sequence[NamedResult]) -> dict[str, str]:
    """Return a label for each `data_identity`: its source, and as many details as tell it from the others."""
    facts = {data_identity(each.result): each.result["data"] for each in runs}
    folders = {data_identity(each.result): Path(each.settings.get("data.path", "")).parent.name for each in runs}
    labels = {identity: data["source"] for identity, data in facts.items()}
    for details in (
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
