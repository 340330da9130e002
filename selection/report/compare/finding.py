"""A comparison in sentences: which procedure is better, whether the difference is real, and how to read the rest."""

import math

from selection.base.errors import counted, listing
from selection.base.numbers import confidence, rounded
from selection.compat.stored_runs import has_outdated_estimates
from selection.report.compare.comparison import Compared, Difference
from selection.report.compare.names import is_of_the_folds, procedure_name, unnamed_keys
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Leaderboard, Ranking
from selection.report.compare.runs import NamedResult
from selection.report.text import joined, shortened

_MOST_VERDICTS, _MOST_NAMED, _LONGEST_NAME = 3, 4, 70


def finding(compared: Compared, ranking: Ranking) -> str:
    """Return the answer on one data set."""
    sentences = [_among_the_ranked(compared, ranking)] if ranking.ranked else []
    if ranking.unranked:
        keys = " or ".join(dict.fromkeys(each.missing_key for each in ranking.unranked))
        names = _listed([each.name for each in ranking.unranked])
        sentences.append(f"To rank {names}, add {keys}, for an estimate that allows for the selection.")
    return " ".join(sentences)


def _among_the_ranked(compared: Compared, ranking: Ranking) -> str:
    by_leader: dict[Procedure, list[Difference]] = {}
    for pair in filter(None, map(compared.differences.get, ranking.ranked)):
        by_leader.setdefault(pair.leader, []).append(pair)
    # Each set of folds has a verdict of its own. The clearest come first.
    if sets := sorted(by_leader.values(), key=lambda pairs: min(pair.p for pair in pairs))[:_MOST_VERDICTS]:
        return " ".join(_verdict(nearest, compared.delta) + _of_the_rest(rest) for nearest, *rest in sets)
    if len(ranking.ranked) == 1:
        return f"{_name(ranking.ranked[0])} has {estimate_words(ranking.ranked[0])}."
    first, *_, last = compared.leaderboard.in_reading_order(ranking.ranked)
    span = f"from {first.figure} with {_name(first)} to {last.figure} with {_name(last)}"
    if not compared.are_rivals:
        return f"These are estimates of one thing, and not rivals: the {ranking.measure.name} goes {span}."
    return f"The {ranking.measure.name} goes {span}. No test tells whether that is chance."


def estimate_words(procedure: Procedure) -> str:
    """Return a procedure's estimate, with its interval and its kind."""
    if not procedure.rows:
        return "unranked: no estimate allows for the selection"
    seeds = f", mean of {len(procedure.repeats)} seeds" if len(procedure.repeats) > 1 else ""
    return f"{procedure.measure.name} {procedure.figure}, {procedure.rows.estimate_words}{seeds}"


def _verdict(pair: Difference, delta: float) -> str:
    # On the seeds that they share, the second may be the better.
    better, worse = (pair.leader, pair.procedure) if pair.value >= 0 else (pair.procedure, pair.leader)
    value, span = pair.texts(math.copysign(1, pair.value))
    level, amount = confidence(delta), better.measure.amount
    if pair.differs:
        return f"{_name(better)} beats {_name(worse)} by {amount(value)} ({level}: {span})."
    both = f"{_name(better)} and {_name(worse)}"
    if not pair.half_width > 0:
        return f"{both} cannot be told apart; " + ("they score alike." if pair.half_width == 0 else "there is no test.")
    _, low, high = pair.in_figures
    within = amount(rounded(max(-low, high), high - low))
    among_many = ", once all the pairs are allowed for" if pair.p <= delta else ""
    return (
        f"{both} cannot be told apart{among_many}; "
        f"the difference is within {within} ({level}: {_name(better)} leads by {span})."
    )


def _of_the_rest(pairs: list[Difference]) -> str:
    verdicts: dict[str, list[str]] = {}
    for pair in pairs:
        verdict = ("beats" if pair.value > 0 else "loses to") if pair.differs else "cannot be told from"
        verdicts.setdefault(verdict, []).append(_name(pair.procedure))
    clauses = [f"{verdict} {_listed(names)}" for verdict, names in verdicts.items()]
    return f" Of the rest, {_name(pairs[0].leader)} {', and '.join(clauses)}." if clauses else ""


def overall_finding(compared: Compared) -> str | None:
    """Return the answer over several data sets, if there are several."""
    if (ranks := compared.mean_ranks) is None:
        return None
    if ranks.by_data.empty:
        return "No data set has an estimate for every procedure, so there are no mean ranks."
    means, count, test = ranks.means, len(ranks.by_data), compared.rank_test
    best = list(means.index[means == means.min()])
    lead = f"{_listed(best)} {'has' if len(best) == 1 else 'have'} the best mean rank, {means.min():.2f}"
    unranked = {each.name for ranking in compared.leaderboard.rankings for each in ranking.unranked} - {*means.index}
    without = f" and without the unranked {_listed(sorted(unranked))}" if unranked else ""
    opening = f"Over {counted(count, 'data set')}{without}, {lead}"
    if not compared.are_rivals:
        return f"{opening}; but these are estimates of one thing, and not rivals."
    if test is None or count < test.data_sets_needed:
        needed = f": {len(means)} procedures need at least {test.data_sets_needed}" if test else ""
        return f"{opening}. But that is too few data sets to show any difference{needed}."
    p = f"{test.name}: p = {test.p:.3g}"
    if test.p > compared.delta:
        return f"{opening}, but the procedures cannot be told apart ({p})."
    if test.critical_difference is None:
        return f"{opening}, and beats {_listed([means.index[1]])} ({p})."
    behind = list(means.index[means - means.min() > test.critical_difference])
    verb = "trail" if len(behind) > 1 else "trails"
    beaten = f"{_listed(behind) or 'None'} {verb} by more than the critical difference, {test.critical_difference:.2f}"
    return f"{opening}, and the ranks differ ({p}). {beaten}."


def remarks(compared: Compared) -> list[str]:
    """Return the notes on how to read the tables."""
    leaderboard, lines = compared.leaderboard, []
    if len(leaderboard.data_sets) > 1 and not compared.mean_ranks:
        lines.append("The runs are ranked apart, as the data differ.")
    if len(leaderboard.rankings) > len(leaderboard.data_sets):
        lines.append("The runs are ranked apart where the losses differ.")
    if keys := _unnamed(leaderboard):
        lines.append(f"Besides what their names say, the runs differ in: {listing(keys)}.")
    procedures = [each for ranking in leaderboard.rankings for each in ranking.procedures]
    if again := [each.name for each in procedures if each.name != procedure_name(each.first, leaderboard.keys)]:
        lines.append(
            f"{_listed(list(dict.fromkeys(again)))}: the same settings and seed gave another result, "
            "so something else differs, such as code or a library."
        )
    reasons: dict[str, dict[str, None]] = {}
    for procedure, why in compared.unpaired.items():
        reasons.setdefault(why, {})[procedure.name] = None
    lines += [f"{_listed(list(names))} cannot be paired with #1, as {why}." for why, names in reasons.items()]
    is_split = compared.unpaired or len({pair.leader for pair in compared.differences.values()}) > len(
        leaderboard.rankings
    )
    if is_split and compared.are_rivals and any(map(is_of_the_folds, leaderboard.keys)):
        lines.append("Where only the folds differ, the errors are estimates of one thing, and not rivals.")
    if any(len(ranking.ranked) > 2 for ranking in leaderboard.rankings) and compared.differences:
        lines.append("Each interval stands alone, while p allows for the number of pairs, and so decides.")
    if compared.differences:
        lines.append(
            "Picking the best of several procedures is a selection too, so its estimate is a little flattered."
        )
    if old := sum(has_outdated_estimates(run.result) for run in leaderboard.runs):
        lines.append(
            f"{old} of the runs have estimates that have been corrected since. selection reproduce renews them."
        )
    return lines


def _unnamed(leaderboard: Leaderboard) -> list[str]:
    """Return the settings that differ within a ranking, or for one procedure between data sets, and are in no name."""
    named = {*leaderboard.keys, *leaderboard.incidental}
    by_name: dict[str, list[NamedResult]] = {}
    for ranking in leaderboard.rankings:
        for procedure in ranking.procedures:
            by_name.setdefault(procedure.name, []).append(procedure.first)
    within = [key for ranking in leaderboard.rankings for key in unnamed_keys(ranking.runs, named)]
    across = [key for runs in by_name.values() for key in unnamed_keys(runs, named)]
    return list(dict.fromkeys(within + [key for key in across if not key.startswith(("data.", "loss"))]))


def _name(procedure: Procedure) -> str:
    return _listed([procedure.name])


def _listed(names: list[str]) -> str:
    """Return the first few names for a sentence. One with a comma is quoted."""
    short = [shortened(name, _LONGEST_NAME) for name in names[:_MOST_NAMED]]
    more = [f"{len(names) - len(short)} more"] if len(names) > len(short) else []
    return joined([f"“{name}”" if "," in name else name for name in short] + more)
