"""Several runs side by side: as tables, and as text."""

import math
from dataclasses import dataclass
from functools import cached_property

from selection.base.errors import listing
from selection.core.estimates import BY_ESTIMATE
from selection.core.result import Comparison, baselines
from selection.report.compare.procedures import Procedures
from selection.report.compare.ranking import Entrant, League, Standings
from selection.report.table import Cell, Exhibit
from selection.report.text import SHORT_ID, for_terminal, on_one_line, shortened
from selection.report.wording.measure import Measure, loss_text
from selection.report.wording.models import model_words
from selection.report.wording.numbers import Number, confidence, rounded

FLATTERED = (
    "On the cv folds, the run with more candidates is flattered, and the test allows for that. "
    "cv@outer=kfold gives a sharper test."
)


@dataclass(frozen=True)
class Difference:
    """One run's error minus another's."""

    league: League
    name: str
    ranks: str  # the name in short
    value: float
    low: float | None
    high: float | None
    folds: str
    p: float
    differs: bool

    @property
    def width(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low

    @property
    def verdict(self) -> str:
        return "they differ" if self.differs else "they cannot be told apart"


@dataclass(frozen=True)
class Compared:
    standings: Standings
    record: Comparison | None = None  # with the paired tests, in the order of the standings

    @cached_property
    def procedures(self) -> Procedures | None:
        return Procedures.of(self.standings)

    def ranking(self, league: League, id_length: int | None = SHORT_ID) -> Exhibit:
        standings, measure = self.standings, Measure.of(league.entrants[0].result)
        how = league.error_kind
        header = [
            "#",
            "run",
            "winner",
            "features",
            f"{how} {measure.name}",
            "to report",
            "constant guess",
            "estimate",
            "run id",
        ]
        rows: list[list[Cell]] = []
        for rank, entrant in enumerate(league.entrants, start=1):
            result, estimate = entrant.result, entrant.result["estimate"]
            width = measure.width_around(league.error(result), league.se(result))
            used = len(result["best"]["used_features"])
            rows.append(
                [
                    f"#{rank}",
                    shortened(entrant.name, 70),
                    shortened(model_words(result["best"]), 50),
                    Number(used, f"{used:,}"),
                    measure.cell(_finite(league.error(result)), width),
                    measure.with_interval(estimate["error"], estimate["low"], estimate["high"]) if estimate else "–",
                    measure.cell(baselines(result)[0]),
                    BY_ESTIMATE[estimate["kind"]].estimate_words if estimate else "",
                    (result["run_id"] or "")[:id_length],
                ]
            )
        name = f"runs_{standings.leagues.index(league) + 1}" if len(standings.leagues) > 1 else "runs"
        return Exhibit(name, f"Runs on {league.label}, best first.", header, rows, marked=0)

    def mean_ranks(self) -> Exhibit | None:
        if (procedures := self.procedures) is None:
            return None
        leagues, rows = self.standings.leagues, []
        measures = [Measure.of(league.entrants[0].result) for league in leagues]
        for name, errors in procedures.errors.iterrows():
            row: list[Cell] = [name]
            for league, measure in zip(leagues, measures, strict=True):
                cell = measure.cell(_finite(errors[league.label]))
                rank = f" ({procedures.ranks.loc[name, league.label]:g})" if league.label in procedures.ranks else ""
                row.append(Number(cell.value, cell.text + rank))
            mean = _finite(procedures.mean_ranks[name])
            rows.append([*row, Number(mean, "–" if mean is None else f"{mean:.2f}")])
        caption = "Procedures by data set, with their ranks in brackets. Seeds are averaged."
        if procedures.ranks.shape[1] < len(leagues):
            caption += " Ranks are given only where all procedures were run."
        if procedures.unequal_keys:
            caption += f" These settings also differ, between the data sets: {listing(procedures.unequal_keys)}."
        header = [f"{league.label}: {measure.name}" for league, measure in zip(leagues, measures, strict=True)]
        return Exhibit("procedures", caption, ["procedure", *header, "mean rank"], rows)

    @cached_property
    def differences(self) -> list[Difference]:
        """Of any two procedures, the one with the better mean rank is subtracted, on every data set."""
        if self.record is None:
            return []
        runs = {
            entrant.result["run_id"]: (league, (rank, entrant))
            for league in self.standings.leagues
            for rank, entrant in enumerate(league.entrants, start=1)
        }
        found = []
        for entry in self.record["runs"]:
            if (pair := entry["paired"]) is None:
                continue
            (league, first), (_, second) = runs[entry["run_id"]], runs[pair["with"]]
            value, low, high = pair["difference"], pair["low"], pair["high"]
            if self.procedures and self.procedures.place(first[1]) < self.procedures.place(second[1]):
                first, second, value, low, high = second, first, -value, _negated(high), _negated(low)
            name = f"{self._name(*first)} − {self._name(*second)}"
            found.append(
                Difference(
                    league,
                    name,
                    f"#{first[0]} − #{second[0]}",
                    value,
                    low,
                    high,
                    pair["folds"],
                    pair["p_holm"],
                    pair["differs"],
                )
            )
        return found

    def paired_tests(self) -> Exhibit | None:
        if not self.differences:
            return None
        rows: list[list[Cell]] = [
            [
                each.league.data,
                loss_text(each.league.entrants[0].result),
                each.name,
                *(Number(value, rounded(value, each.width)) for value in (each.value, each.low, each.high)),
                Number(each.p, f"{each.p:.2g}"),
                "yes" if each.differs else "no",
            ]
            for each in self.differences
        ]
        header = ["data", "loss", "runs", "difference", "low", "high", "p", "differ"]
        return Exhibit("differences", f"{self._pairing}. Above 0, the first run is the worse.", header, rows)

    def caveat(self) -> str:
        standings = self.standings
        losses = {loss_text(entrant.result) for entrant in standings.entrants}
        within = f" ({next(iter(losses))})" if len(losses) == 1 else ""
        if len(standings.data_sets) > 1:
            within += ", and apart where the data differ"
        if len(standings.leagues) > len(standings.data_sets):
            within += ", and apart where the losses differ"
        by = " or ".join(dict.fromkeys(league.ranked_by for league in standings.leagues))
        return (
            f"Ranked by {by}{within}. Picking the best of several runs is a selection too, so its error is optimistic."
        )

    def remarks(self) -> list[str]:
        """On the pairs."""
        lines = [FLATTERED] if any(each.folds == "cv" for each in self.differences) else []
        if len(self.differences) > 1:
            lines.append("Each interval stands alone, while p allows for the number of pairs, and so decides.")
        if self.differences and self.procedures:
            lines.append("Of two procedures, the one with the better mean rank is subtracted, on every data set.")
        reasons: dict[tuple[str, str], list[str]] = {}
        leagues = [league for league in self.standings.leagues for _ in league.entrants]
        for league, entry in zip(leagues, self.record["runs"] if self.record else [], strict=False):
            if entry["unpaired"] and entry["rank"] > 1:
                reasons.setdefault((self._on(league), entry["unpaired"]), []).append(f"#{entry['rank']}")
        return lines + [
            f"{on}{listing(runs, 20)} cannot be paired with #1: {why}." for (on, why), runs in reasons.items()
        ]

    def text(self) -> str:
        lines, leagues = [], self.standings.leagues
        for league in leagues:
            ranked = self.ranking(league, id_length=None).lines()
            lines += [on_one_line(league.label), *ranked, ""] if len(leagues) > 1 else ranked
        if mean_ranks := self.mean_ranks():
            lines += [mean_ranks.caption, *mean_ranks.lines(), ""]
        lines.append(self.caveat())
        if cautioned := sum(bool(entrant.result["cautions"]) for entrant in self.standings.entrants):
            lines.append(f"{cautioned} of the runs came with a caution, which their pages and reports give.")
        if self.differences:
            lines += ["", f"{self._pairing}:"]
        for each in self.differences:
            value, low, high = (rounded(end, each.width) for end in (each.value, each.low, each.high))
            lines.append(
                f"  {self._on(each.league)}{each.name}: {loss_text(each.league.entrants[0].result)} {value} "
                f"({low} to {high}) on the {each.folds} folds, p = {each.p:.2g}: {each.verdict}"
            )
        return for_terminal("\n".join([*lines, *self.remarks()]))

    @property
    def _pairing(self) -> str:
        assert self.record
        return f"Paired differences, with approximate {confidence(self.record['delta'])} intervals and Holm's p"

    def _on(self, league: League) -> str:
        return f"On {league.label}, " if len(self.standings.leagues) > 1 else ""

    def _name(self, rank: int, entrant: Entrant) -> str:
        return f"#{rank} {shortened(entrant.name, 40)}" if self.procedures else f"#{rank}"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _negated(value: float | None) -> float | None:
    return None if value is None else -value
