"""A comparison's tables. Each caption says which estimate its table holds."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from selection.base.errors import counted, listing
from selection.base.numbers import Number, confidence, rounded
from selection.core.estimates import BY_ESTIMATE
from selection.report.compare.comparison import Compared, Difference
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Ranking
from selection.report.table import Entry, Table
from selection.report.text import SHORT_ID, shortened
from selection.report.wording.models import model_words

_LONGEST_NAME = 70


def ranking_table(compared: Compared, ranking: Ranking, with_ids: bool = False) -> Table | None:
    """Return the ranked procedures of one data set, each with its estimate and its distance from the best."""
    if not ranking.ranked:
        return None
    measure, leaderboard = ranking.measure, compared.leaderboard
    is_mixed = len({each.rows for each in ranking.ranked}) > 1
    procedures = leaderboard.in_reading_order(ranking.ranked)
    rows: list[dict[str, Entry]] = []
    for procedure in procedures:
        assert procedure.rows
        pair = compared.differences.get(procedure)
        tests = [test["error"] for result in procedure.results if (test := result["test"])]
        rows.append(
            {
                "#": f"#{ranking.ranks[procedure]}",
                "procedure": shortened(procedure.name, _LONGEST_NAME),
                measure.name: measure.interval_entry(procedure.error, *procedure.interval),
                "estimate": procedure.rows.estimate_words if is_mixed else "",
                "seeds": _seeds(procedure, ranking),
                "sd": measure.se_entry(procedure.error, procedure.seed_sd),
                "behind": _behind(pair, ranking) if pair else "",
                "p": Number(pair.p_holm, f"{pair.p_holm:.2g}") if pair else "",
                "on test rows": measure.entry(_mean(tests)),
                "winner": _commonest_winner(procedure),
                "run id": _ids(procedure) if with_ids else "",
            }
        )
    order = f"by {leaderboard.numeric_key}" if leaderboard.numeric_key else "best first"
    baselines = [each.baseline for each in procedures]
    guess = " to ".join(dict.fromkeys(measure.text(_finite(end)) for end in (min(baselines), max(baselines))))
    levels = {confidence(result["delta"]) for each in procedures for result in each.results}
    caption = (
        f"Procedures on {ranking.label}, {order}. The {measure.name} is {estimate_kind(procedures)}, "
        f"with its {' or '.join(sorted(levels))} interval; a constant guess has {guess}."
    )
    if ranking.has_repeats:
        caption += " It is the mean over the seeds, and sd is their standard deviation."
    if any(each in compared.differences for each in procedures):
        points = " in points" if measure.reading.is_percentage else ""
        caption += (
            f" Behind is the paired difference{points}, with its {confidence(compared.delta)} interval and Holm's p."
        )
    return _table(_numbered("ranking", compared, ranking), caption, rows, procedures.index(ranking.ranked[0]))


def unranked_table(compared: Compared, ranking: Ranking, with_ids: bool = False) -> Table | None:
    measure = ranking.measure
    rows: list[dict[str, Entry]] = [
        {
            "procedure": shortened(procedure.name, _LONGEST_NAME),
            "to rank it, add": procedure.missing_key,
            f"optimistic {measure.name}": measure.entry(_mean(each["best"]["cv_error"] for each in procedure.results)),
            "seeds": _seeds(procedure, ranking),
            "winner": _commonest_winner(procedure),
            "run id": _ids(procedure) if with_ids else "",
        }
        for procedure in compared.leaderboard.in_reading_order(ranking.unranked)
    ]
    caption = f"Unranked on {ranking.label}: these have no estimate that allows for their selection, test rows aside."
    return _table(_numbered("unranked", compared, ranking), caption, rows) if rows else None


def runs_table(compared: Compared, ranking: Ranking) -> Table:
    """Return the single runs of one data set, by procedure and seed."""
    measure = ranking.measure
    rows: list[dict[str, Entry]] = []
    for procedure in compared.leaderboard.in_reading_order(ranking.procedures):
        for result in sorted((run.result for run in procedure.runs), key=lambda result: result["seed"]):
            best, estimate = result["best"], result["estimate"]
            used, width = len(best["used_features"]), measure.width_around(best["cv_error"], best["se"])
            figure = measure.with_interval(estimate["error"], estimate["low"], estimate["high"]) if estimate else "–"
            rows.append(
                {
                    "procedure": shortened(procedure.name, _LONGEST_NAME),
                    "seed": Number(result["seed"], str(result["seed"])),
                    "winner": shortened(model_words(best), 50),
                    "features": Number(used, f"{used:,}"),
                    "to report": figure,
                    "estimate": BY_ESTIMATE[estimate["kind"]].estimate_words if estimate else "",
                    f"optimistic {measure.name}": measure.entry(best["cv_error"], width),
                    "run id": (result["run_id"] or "")[:SHORT_ID],
                }
            )
    caption = (
        f"The single runs on {ranking.label}, each with its own {measure.name} to report and the kind of that "
        "estimate. The optimistic figure is the cross-validated one that chose the winner, and is not for publication."
    )
    return _table(_numbered("runs", compared, ranking), caption, rows)


def mean_ranks_table(compared: Compared) -> Table | None:
    """Return each procedure's estimate and rank on each data set, with its mean rank."""
    if (ranks := compared.mean_ranks) is None:
        return None
    rankings, rows = compared.leaderboard.rankings, []
    for name, errors in ranks.errors.iterrows():
        row: list[Entry] = [shortened(name, _LONGEST_NAME)]
        for ranking in rankings:
            entry = ranking.measure.entry(_finite(errors[ranking.label]))
            rank = f" ({ranks.ranks.loc[name, ranking.label]:g})" if ranking.label in ranks.ranks else ""
            row.append(Number(entry.value, entry.text + rank))
        mean = _finite(ranks.means[name])
        rows.append([*row, Number(mean, "–" if mean is None else f"{mean:.2f}")])
    kind = estimate_kind([procedure for ranking in rankings for procedure in ranking.ranked])
    caption = f"Procedures by data set, with their ranks in brackets. Each figure is {kind}, averaged over any seeds."
    if ranks.ranks.shape[1] < len(rankings):
        caption += " Ranks are given only where every procedure has an estimate."
    if test := compared.rank_test:
        caption += f" The {test.name} gives p = {test.p:.3g}."
    header = [f"{ranking.label}: {ranking.measure.name}" for ranking in rankings]
    return Table("procedures", caption, ["procedure", *header, "mean rank"], rows)


def differences_table(compared: Compared) -> Table | None:
    """Return the paired differences. Of two procedures, the one with the better mean rank is always subtracted."""
    order = list(compared.mean_ranks.errors.index) if compared.mean_ranks else []
    rows: list[dict[str, Entry]] = []
    for ranking in compared.leaderboard.rankings:
        for pair in filter(None, map(compared.differences.get, ranking.ranked)):
            names = [pair.procedure.name, pair.leader.name]
            sign = -1 if order and order.index(names[0]) < order.index(names[1]) else 1
            rises, is_percentage = ranking.measure.reading.rises_with_error, ranking.measure.reading.is_percentage
            value, *ends = (each * sign * (1 if rises else -1) for each in pair.in_figures)
            numbers = [
                Number(_finite(each / 100 if is_percentage else each), rounded(_finite(each), abs(ends[1] - ends[0])))
                for each in (value, *sorted(ends))
            ]
            rows.append(
                {
                    "data": ranking.data,
                    "measure": ranking.measure.name + (", in points" if is_percentage else ""),
                    "procedures": " − ".join(shortened(name, 40) for name in names[::sign]),
                    "seeds": Number(len(pair.seeds), str(len(pair.seeds))),
                    **dict(zip(("difference", "low", "high"), numbers, strict=True)),
                    "p": Number(pair.p_holm, f"{pair.p_holm:.2g}"),
                    "differ": "yes" if pair.differs else "no",
                }
            )
    caption = (
        "Paired differences between the estimates that rank the procedures, over the seeds that they share, "
        f"with approximate {confidence(compared.delta)} intervals and Holm's p."
    )
    return _table("differences", caption, rows) if rows else None


def estimate_kind(procedures: list[Procedure]) -> str:
    kinds = {procedure.rows.estimate_words for procedure in procedures if procedure.rows}
    if len(kinds) == 1:
        return f"the {kinds.pop()} estimate"
    return "the nested estimate where there is one, and else the bias-corrected one"


def _table(name: str, caption: str, rows: list[dict[str, Entry]], marked: int | None = None) -> Table:
    """Return the rows as a table, without the columns that are empty throughout."""
    header = [key for key in rows[0] if any(row[key] not in ("", Number(None, "–")) for row in rows)]
    return Table(name, caption, header, [[row[key] for key in header] for row in rows], marked)


def _numbered(name: str, compared: Compared, ranking: Ranking) -> str:
    rankings = compared.leaderboard.rankings
    return f"{name}_{rankings.index(ranking) + 1}" if len(rankings) > 1 else name


def _behind(pair: Difference, ranking: Ranking) -> Number:
    """Return the difference, with whom it is from and over how many seeds, where the table does not say that."""
    text = "{} ({})".format(*pair.texts())
    if pair.leader is not ranking.ranked[0]:
        text += f" behind #{ranking.ranks[pair.leader]}"
    if len(pair.seeds) < max(len(pair.leader.repeats), len(pair.procedure.repeats)):
        text += f" on {counted(len(pair.seeds), 'shared seed')}"
    value, low, high = (_finite(each / 100 if ranking.measure.unit else each) for each in pair.in_figures)
    return Number(value, text, (low, high))


def _seeds(procedure: Procedure, ranking: Ranking) -> Entry:
    count = len(procedure.repeats)
    return Number(count, str(count)) if ranking.has_repeats else ""


def _commonest_winner(procedure: Procedure) -> str:
    [(words, times)] = Counter(model_words(result["best"]) for result in procedure.results).most_common(1)
    return shortened(words, 50) + (f" ({times} of {len(procedure.results)})" if times < len(procedure.results) else "")


def _ids(procedure: Procedure) -> str:
    ids = [run_id for result in procedure.results if (run_id := result["run_id"])]
    return ids[0] if len(ids) == 1 else listing((each[:SHORT_ID] for each in ids), 3)


def _mean(errors: Iterable[float | None]) -> float | None:
    known = [error for error in errors if error is not None]
    return fmean(known) if known else None


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
