"""Several runs side by side: as tables, and as text."""

import math
from dataclasses import dataclass
from functools import cached_property

from selection.base.errors import listing
from selection.core.result import Comparison
from selection.report.errors import Measure, loss_text
from selection.report.exhibit import Cell, Exhibit, Number
from selection.report.models import model_words
from selection.report.procedures import Procedures
from selection.report.ranking import Entrant, League, Standings
from selection.report.text import confidence, for_terminal, on_one_line, rounded, shortened

_SOURCES = {"test": "sealed rows", "nested": "nested", "bootstrap": "corrected"}
FLATTERED = (
    "On the cv folds, the run with more candidates is flattered, and the test allows for that. "
    "cv@outer=kfold gives a sharper test."
)


@dataclass(frozen=True)
class Difference:
    """One run's error minus another's."""

    league: League
    name: str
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

    def ranking(self, league: League) -> Exhibit:
        standings, measure = self.standings, Measure.of(league.entrants[0].result)
        how = standings.error_kind
        header = ["#", "run", "winner", "features", f"{how} {measure.name}", "baseline", "to report", "from", "run id"]
        leader = league.entrants[0].result
        width = measure.width_around(standings.error(leader), standings.se(leader))
        rows: list[list[Cell]] = []
        for rank, entrant in enumerate(league.entrants, start=1):
            result, estimate = entrant.result, entrant.result["estimate"]
            used = len(result["best"]["used_features"])
            rows.append(
                [
                    f"#{rank}",
                    shortened(entrant.name, 70),
                    shortened(model_words(result["best"]), 50),
                    Number(used, f"{used:,}"),
                    measure.cell(_finite(standings.error(result)), width),
                    measure.cell(result["baseline"]["cv_error"]),
                    measure.with_interval(estimate["error"], estimate["low"], estimate["high"]) if estimate else "–",
                    _SOURCES[estimate["kind"]] if estimate else "",
                    result["run_id"] or "",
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
            mean = _finite(procedures.ranks.loc[name].mean())
            rows.append([*row, Number(mean, "–" if mean is None else f"{mean:.2f}")])
        caption = "Procedures by data set, with their ranks in brackets. Seeds are averaged."
        if (complete := procedures.ranks.shape[1]) < len(leagues):
            caption += f" Only the {complete} of {len(leagues)} on which all were run are ranked."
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
            found.append(Difference(league, name, value, low, high, pair["folds"], pair["p_holm"], pair["differs"]))
        return found

    def paired_tests(self) -> Exhibit | None:
        if not self.differences:
            return None
        rows: list[list[Cell]] = [
            [
                each.league.label,
                loss_text(each.league.entrants[0].result),
                each.name,
                *(Number(value, rounded(value, each.width)) for value in (each.value, each.low, each.high)),
                Number(each.p, f"{each.p:.2g}"),
                each.verdict,
            ]
            for each in self.differences
        ]
        header = ["data", "loss", "runs", "difference", "low", "high", "p", "verdict"]
        return Exhibit("differences", f"{self._pairing}. Above 0, the first run is the worse.", header, rows)

    def caveat(self) -> str:
        standings = self.standings
        losses = {loss_text(entrant.result) for entrant in standings.entrants}
        within = f" ({next(iter(losses))})" if len(losses) == 1 else ""
        if len({league.data for league in standings.leagues}) > 1:
            within += ", and apart where the data differ"
        if len(standings.leagues) > len({league.data for league in standings.leagues}):
            within += ", and apart where the losses differ"
        return (
            f"Ranked by {standings.ranked_by}{within}. "
            "Picking the best of several runs is a selection too, so its error is optimistic."
        )

    def remarks(self) -> list[str]:
        """On the pairs."""
        lines = [FLATTERED] if any(each.folds == "cv" for each in self.differences) else []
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
            ranked = self.ranking(league).lines()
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
