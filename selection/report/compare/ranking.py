"""Group runs into procedures, and rank those of each data set and loss by an estimate that allows for the selection."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from selection.report.compare.names import distinguishing_keys, incidental_keys, procedure_name, value_of
from selection.report.compare.procedure import Procedure
from selection.report.compare.runs import NamedResult, comparable_error, comparable_key, data_identity, data_labels
from selection.report.wording.measure import Measure, loss_text


@dataclass(frozen=True, eq=False)
class Ranking:
    """The procedures on one data set and loss. Errors mean nothing across rankings."""

    source: str  # the data set's label in the JSON, such as sonar.csv
    data: str  # the same for readers: sonar
    label: str  # the data, with the loss if the rankings' differ
    ranked: list[Procedure]  # best first
    unranked: list[Procedure]  # for want of an estimate

    @property
    def procedures(self) -> list[Procedure]:
        return self.ranked + self.unranked

    @property
    def runs(self) -> list[NamedResult]:
        return [run for procedure in self.procedures for run in procedure.runs]

    @cached_property
    def ranks(self) -> dict[Procedure, int]:
        return {procedure: rank for rank, procedure in enumerate(self.ranked, start=1)}

    @cached_property
    def has_repeats(self) -> bool:
        return any(len(procedure.repeats) > 1 for procedure in self.procedures)

    @property
    def measure(self) -> Measure:
        return self.procedures[0].measure


@dataclass(frozen=True)
class Leaderboard:
    """All runs of a comparison, in one ranking for each data set and loss."""

    rankings: list[Ranking]
    keys: list[str]  # the settings that procedures are named by
    incidental: set[str]  # those that are no part of a procedure

    @classmethod
    def of(cls, runs: Sequence[NamedResult]) -> "Leaderboard":
        members: dict[str, list[NamedResult]] = {}
        for run in runs:
            members.setdefault(comparable_key(run.result), []).append(run)
        incidental = incidental_keys(runs)
        keys = distinguishing_keys(list(members.values()), incidental)
        sources, names = data_labels(runs), data_labels(runs, lambda source: Path(source).stem)
        rankings = []
        for group in members.values():
            identity, procedures = data_identity(group[0].result), _procedures(group, keys)
            label = names[identity] + (f", by {loss_text(group[0].result)}" if len(members) > len(names) else "")
            ranked = sorted((each for each in procedures if each.rows), key=lambda each: (score(each), each.name))
            unranked = sorted((each for each in procedures if not each.rows), key=lambda each: each.name)
            rankings.append(Ranking(sources[identity], names[identity], label, ranked, unranked))
        return cls(sorted(rankings, key=lambda each: (each.source, each.label)), keys, incidental)

    @property
    def data_sets(self) -> list[str]:
        return list(dict.fromkeys(ranking.data for ranking in self.rankings))

    @property
    def runs(self) -> list[NamedResult]:
        return [run for ranking in self.rankings for run in ranking.runs]

    @cached_property
    def numeric_key(self) -> str | None:
        """The one numeric setting that varies, such as data.rows. If no other setting does, it may be unset."""
        kinds = (int, float, type(None)) if len(self.keys) == 1 else (int, float)
        numeric = [key for key in self.keys if all(type(value_of(run, key)) in kinds for run in self.runs)]
        return numeric[0] if len(numeric) == 1 else None

    def in_reading_order(self, procedures: list[Procedure]) -> list[Procedure]:
        """Return the procedures by the one number that varies, or else as they are."""
        if not (key := self.numeric_key):
            return procedures
        return sorted(procedures, key=lambda each: (key not in each.first.settings, value_of(each.first, key) or 0))


def score(procedure: Procedure) -> float:
    """Return a ranked procedure's error, without the last digits, in which equal models differ."""
    return float(f"{procedure.error:.9g}")


def _procedures(runs: list[NamedResult], keys: list[str]) -> list[Procedure]:
    """Group one ranking's runs. Another result from the same settings and seed is from other code, so it is apart."""
    outcomes: dict[tuple[str, int], list[str]] = {}
    members: dict[tuple[str, int], list[NamedResult]] = {}
    for run in runs:
        settings, outcome = repr([run.settings.get(key) for key in keys]), f"{comparable_error(run.result):.6g}"
        seen = outcomes.setdefault((settings, run.result["seed"]), [])
        if outcome not in seen:
            seen.append(outcome)
        members.setdefault((settings, seen.index(outcome)), []).append(run)
    procedures, times = [], Counter[str]()
    for group in members.values():
        name = procedure_name(group[0], keys)
        times[name] += 1
        procedures.append(Procedure(name if times[name] == 1 else f"{name} ({times[name]})", group))
    return procedures
