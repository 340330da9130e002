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
class Entrant:
    name: str
    settings: Mapping[str, Any]  # flat, by their keys
    result: Result


@dataclass(frozen=True)
class League:
    """Runs with the same data and loss, best first. Errors mean nothing across leagues."""

    data: str
    label: str  # the data, with the loss if the leagues' differ
    entrants: list[Entrant]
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
class Standings:
    leagues: list[League]

    @classmethod
    def of(cls, entrants: Sequence[Entrant]) -> "Standings":
        members: dict[str, list[Entrant]] = {}
        for entrant in entrants:
            members.setdefault(league_key(entrant.result), []).append(entrant)
        labels, leagues = _data_labels(entrants), []
        for own in members.values():
            data, loss = labels[data_identity(own[0].result)], loss_text(own[0].result)
            is_nested = all(entrant.result["nested"] for entrant in own)
            own.sort(key=lambda entrant: comparable_error(entrant.result, is_nested))
            leagues.append(League(data, f"{data}, by {loss}" if len(members) > len(labels) else data, own, is_nested))
        return cls(sorted(leagues, key=lambda league: league.label))

    @property
    def data_sets(self) -> list[str]:
        return list(dict.fromkeys(league.data for league in self.leagues))

    @property
    def entrants(self) -> list[Entrant]:
        return [entrant for league in self.leagues for entrant in league.entrants]

    def named_by_settings(self) -> "Standings":
        """Each run by what sets it apart from the others on its data, where anything does."""
        leagues = []
        for league in self.leagues:
            pairs = zip(league.entrants, differing_settings(league.entrants), strict=True)
            named = [replace(entrant, name=settings_label(own) or entrant.name) for entrant, own in pairs]
            leagues.append(replace(league, entrants=named))
        return replace(self, leagues=leagues)


def comparable_error(result: Result, nested: bool = True) -> float:
    """Never the test error: choosing by it would spend the test set."""
    error = result["nested"]["error"] if nested and result["nested"] else result["best"]["cv_error"]
    return math.inf if error is None else float(error)


def data_identity(result: Result) -> str:
    """Another seed or sample of the same data does not change it."""
    data = result["data"]
    content = data["source"] if data["source"] in SEEDED else data["hashes"]["path"]
    # Format 1 hashed all sheets of a workbook alike.
    return digest(content, data["guessed"].get("sheet"), data["target"], data["task"])


def league_key(result: Result) -> str:
    return digest(data_identity(result), loss_text(result))[:16]


def differing_settings(entrants: Sequence[Entrant]) -> list[dict[str, Any]]:
    """Without what merely follows from another choice, such as cv.folds beside cv."""
    flat = [entrant.settings for entrant in entrants]

    def applies(key: str, settings: Mapping[str, Any]) -> bool:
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


def _data_labels(entrants: Sequence[Entrant]) -> dict[str, str]:
    """By their identities: the source, and as much more as tells it from the others."""
    facts = {data_identity(each.result): each.result["data"] for each in entrants}
    folders = {data_identity(each.result): Path(each.settings.get("data.path", "")).parent.name for each in entrants}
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
