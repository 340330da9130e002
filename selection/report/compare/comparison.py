"""A comparison of several runs, as tables and as text. Its paired tests are computed in `jobs/compare.py`.

A "ranking" is the runs with one data set and loss, best first. A "procedure" is the settings that runs share
across data sets and seeds.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from selection.base.errors import listing
from selection.core.estimates import BY_ESTIMATE
from selection.core.result import Comparison, baselines
from selection.report.compare.procedures import Procedures
from selection.report.compare.ranking import Leaderboard, NamedResult, Ranking
from selection.report.table import Entry, Table
from selection.report.text import SHORT_ID, for_terminal, on_one_line, shortened
from selection.report.wording.measure import Measure, loss_text
from selection.report.wording.models import model_words
from selection.report.wording.numbers import Number, confidence, rounded

_SELECTION_BIAS = (
    "On the cv folds, the run with more candidates is flattered, and the test allows for that. "
    "cv@outer=kfold gives a sharper test."
)


@dataclass(frozen=True)
class Difference:
    """One run's error minus another's, with its interval and paired test."""

    ranking: Ranking
    name: str
    ranks: str  # the name in short, such as "#2 − #1"
    value: float
    low: float | None
    high: float | None
    folds: str  # that the runs are paired on: "cv" or "outer"
    p: float  # after Holm's correction
    differs: bool

    @property
    def width(self) -> float | None:
        return None if self.low is None or self.high is None else self.high - self.low

    @property
    def verdict(self) -> str:
        return "they differ" if self.differs else "they cannot be told apart"


@dataclass(frozen=True)
class Compared:
    """Ranked runs, with their paired tests if any were made."""

    leaderboard: Leaderboard
    record: Comparison | None = None  # with the paired tests, in the order of the leaderboard

    @cached_property
    def procedures(self) -> Procedures | None:
        return Procedures.of(self.leaderboard)

    def ranking_table(self, ranking: Ranking, id_length: int | None = SHORT_ID) -> Table:
        leaderboard, measure = self.leaderboard, Measure.of(ranking.runs[0].result)
        ranked_by = f"{ranking.error_kind} {measure.name}"
        header = ["#", "run", "winner", "features", ranked_by, "to report", "constant guess", "estimate", "run id"]
        rows: list[list[Entry]] = []
        for rank, run in enumerate(ranking.runs, start=1):
            result, estimate = run.result, run.result["estimate"]
            width = measure.width_around(ranking.error(result), ranking.se(result))
            used = len(result["best"]["used_features"])
            rows.append(
                [
                    f"#{rank}",
                    shortened(run.name, 70),
                    shortened(model_words(result["best"]), 50),
                    Number(used, f"{used:,}"),
                    measure.entry(_finite(ranking.error(result)), width),
                    measure.with_interval(estimate["error"], estimate["low"], estimate["high"]) if estimate else "–",
                    measure.entry(baselines(result)[0]),
                    BY_ESTIMATE[estimate["kind"]].estimate_words if estimate else "",
                    (result["run_id"] or "")[:id_length],
                ]
            )
        name = f"runs_{leaderboard.rankings.index(ranking) + 1}" if len(leaderboard.rankings) > 1 else "runs"
        return Table(name, f"Runs on {ranking.label}, best first.", header, rows, marked=0)

    def mean_ranks(self) -> Table | None:
        """Return the table of each procedure's error and rank on each data set, with its mean rank."""
        if (procedures := self.procedures) is None:
            return None
        rankings, rows = self.leaderboard.rankings, []
        measures = [Measure.of(ranking.runs[0].result) for ranking in rankings]
        for name, errors in procedures.errors.iterrows():
            row: list[Entry] = [name]
            for ranking, measure in zip(rankings, measures, strict=True):
                entry = measure.entry(_finite(errors[ranking.label]))
                rank = f" ({procedures.ranks.loc[name, ranking.label]:g})" if ranking.label in procedures.ranks else ""
                row.append(Number(entry.value, entry.text + rank))
            mean = _finite(procedures.mean_ranks[name])
            rows.append([*row, Number(mean, "–" if mean is None else f"{mean:.2f}")])
        caption = "Procedures by data set, with their ranks in brackets. Seeds are averaged."
        if procedures.ranks.shape[1] < len(rankings):
            caption += " Ranks are given only where all procedures were run."
        if procedures.unequal_keys:
            caption += f" These settings also differ, between the data sets: {listing(procedures.unequal_keys)}."
        header = [f"{ranking.label}: {measure.name}" for ranking, measure in zip(rankings, measures, strict=True)]
        return Table("procedures", caption, ["procedure", *header, "mean rank"], rows)

    @cached_property
    def differences(self) -> list[Difference]:
        """The paired differences. Of two procedures, the one with the better mean rank is always subtracted."""
        if self.record is None:
            return []
        by_id = {
            run.result["run_id"]: (ranking, rank, run)
            for ranking in self.leaderboard.rankings
            for rank, run in enumerate(ranking.runs, start=1)
        }
        found = []
        for entry in self.record["runs"]:
            if (pair := entry["paired"]) is None:
                continue
            ranking, rank, run = by_id[entry["run_id"]]
            _, other_rank, other = by_id[pair["with"]]
            value, low, high = pair["difference"], pair["low"], pair["high"]
            if self.procedures and self.procedures.position(run) < self.procedures.position(other):
                run, other = other, run
                rank, other_rank = other_rank, rank
                value, low, high = -value, _negated(high), _negated(low)
            name = f"{self._name(rank, run)} − {self._name(other_rank, other)}"
            ranks = f"#{rank} − #{other_rank}"
            folds, p, differs = pair["folds"], pair["p_holm"], pair["differs"]
            found.append(Difference(ranking, name, ranks, value, low, high, folds, p, differs))
        return found

    def paired_tests(self) -> Table | None:
        if not self.differences:
            return None
        rows: list[list[Entry]] = [
            [
                each.ranking.data,
                loss_text(each.ranking.runs[0].result),
                each.name,
                *(Number(value, rounded(value, each.width)) for value in (each.value, each.low, each.high)),
                Number(each.p, f"{each.p:.2g}"),
                "yes" if each.differs else "no",
            ]
            for each in self.differences
        ]
        header = ["data", "loss", "runs", "difference", "low", "high", "p", "differ"]
        return Table("differences", f"{self._pairing}. Above 0, the first run is the worse.", header, rows)

    def caveat(self) -> str:
        """Return what the runs were ranked by, with a warning that the best one's error is optimistic."""
        leaderboard = self.leaderboard
        losses = {loss_text(run.result) for run in leaderboard.runs}
        within = f" ({next(iter(losses))})" if len(losses) == 1 else ""
        if len(leaderboard.data_sets) > 1:
            within += ", and apart where the data differ"
        if len(leaderboard.rankings) > len(leaderboard.data_sets):
            within += ", and apart where the losses differ"
        by = " or ".join(dict.fromkeys(ranking.ranked_by for ranking in leaderboard.rankings))
        return (
            f"Ranked by {by}{within}. Picking the best of several runs is a selection too, so its error is optimistic."
        )

    def remarks(self) -> list[str]:
        """Return the notes on how to read the paired tests, and on why some runs have none."""
        lines = [_SELECTION_BIAS] if any(each.folds == "cv" for each in self.differences) else []
        if len(self.differences) > 1:
            lines.append("Each interval stands alone, while p allows for the number of pairs, and so decides.")
        if self.differences and self.procedures:
            lines.append("Of two procedures, the one with the better mean rank is subtracted, on every data set.")
        reasons: dict[tuple[str, str], list[str]] = {}
        rankings = [ranking for ranking in self.leaderboard.rankings for _ in ranking.runs]
        for ranking, entry in zip(rankings, self.record["runs"] if self.record else [], strict=False):
            if entry["unpaired"] and entry["rank"] > 1:
                reasons.setdefault((self._on(ranking), entry["unpaired"]), []).append(f"#{entry['rank']}")
        return lines + [
            f"{on}{listing(runs, 20)} cannot be paired with #1: {why}." for (on, why), runs in reasons.items()
        ]

    def text(self) -> str:
        lines, rankings = [], self.leaderboard.rankings
        for ranking in rankings:
            ranked = self.ranking_table(ranking, id_length=None).lines()
            lines += [on_one_line(ranking.label), *ranked, ""] if len(rankings) > 1 else ranked
        if mean_ranks := self.mean_ranks():
            lines += [mean_ranks.caption, *mean_ranks.lines(), ""]
        lines.append(self.caveat())
        if cautioned := sum(bool(run.result["cautions"]) for run in self.leaderboard.runs):
            lines.append(f"{cautioned} of the runs came with a caution, which their pages and reports give.")
        if self.differences:
            lines += ["", f"{self._pairing}:"]
        for each in self.differences:
            value, low, high = (rounded(end, each.width) for end in (each.value, each.low, each.high))
            lines.append(
                f"  {self._on(each.ranking)}{each.name}: {loss_text(each.ranking.runs[0].result)} {value} "
                f"({low} to {high}) on the {each.folds} folds, p = {each.p:.2g}: {each.verdict}"
            )
        return for_terminal("\n".join([*lines, *self.remarks()]))

    @property
    def _pairing(self) -> str:
        assert self.record
        return f"Paired differences, with approximate {confidence(self.record['delta'])} intervals and Holm's p"

    def _on(self, ranking: Ranking) -> str:
        return f"On {ranking.label}, " if len(self.leaderboard.rankings) > 1 else ""

    def _name(self, rank: int, run: NamedResult) -> str:
        return f"#{rank} {shortened(run.name, 40)}" if self.procedures else f"#{rank}"


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _negated(value: float | None) -> float | None:
    return None if value is None else -value
