"""Compare procedures: test each against the best that has its folds, and all of them across data sets."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from selection.assess.stats import inference, ranks
from selection.assess.stats.pairing import Variation, paired_se
from selection.base.errors import SelectionError
from selection.compat.stored_runs import NOT_KEPT
from selection.core.estimates import OUTER_FOLDS, OWN_FOLDS, rows_to_rank_by
from selection.core.result import Result
from selection.jobs.compare.held_out import ROUNDING, stored_variation
from selection.report.compare.comparison import Compared, Difference
from selection.report.compare.mean_ranks import MeanRanks, RankTest
from selection.report.compare.procedure import Procedure, samples_in
from selection.report.compare.ranking import Leaderboard, Ranking
from selection.report.compare.runs import NamedResult
from selection.tracking.stored import StoredRun

# Each run, with what gives its variation. That may have to be read, so it is asked for only if the run is paired.
Runs = Mapping[NamedResult, Callable[[], Variation | None]]


def compare_stored(runs: list[StoredRun], delta: float) -> Compared:
    for run in runs:
        if origin := run.result["evaluates"]:
            raise SelectionError(
                f"Run {run.id} only scores the winner of run {origin['run_id']}, and is never ranked with selections. "
                "Give that run in its place."
            )
    return compare({run.named_result: partial(stored_variation, run) for run in runs}, delta)


def compare(runs: Runs, delta: float) -> Compared:
    """Rank the runs' procedures, and test their differences at the level `delta`."""
    leaderboard, runs = Leaderboard.of(list(runs)), {run: cache(variation) for run, variation in runs.items()}
    differences: dict[Procedure, Difference] = {}
    unpaired: dict[Procedure, str] = {}
    for ranking in leaderboard.rankings:
        pairs = _pairs(ranking, runs, delta)
        differences |= {pair.procedure: pair for pair in pairs}
        in_a_pair = {each for pair in pairs for each in (pair.leader, pair.procedure)}
        unpaired |= {
            each: _why_unpaired(ranking.ranked[0], each) for each in ranking.ranked[1:] if each not in in_a_pair
        }
    compared = Compared(leaderboard, delta, differences, unpaired, MeanRanks.of(leaderboard))
    if compared.mean_ranks and compared.are_rivals:
        return replace(compared, rank_test=_rank_test(compared.mean_ranks.by_data.to_numpy(), delta))
    return compared


def _pairs(ranking: Ranking, runs: Runs, delta: float) -> list[Difference]:
    """Return each procedure's difference from the best that it can be paired with."""
    leaders: list[Procedure] = []
    pairs = []
    for procedure in ranking.ranked:
        if pair := next(filter(None, (paired(leader, procedure, runs, delta) for leader in leaders)), None):
            pairs.append(pair)
        else:
            leaders.append(procedure)
    # The leaders were picked by their errors, so any two that have the same leader could have been a pair.
    sizes = np.array([1 + sum(pair.leader is leader for pair in pairs) for leader in leaders])
    unmade = int(np.sum(sizes * (sizes - 1) // 2)) - len(pairs)
    adjusted = inference.holm([pair.p for pair in pairs], unmade).tolist()
    return [replace(pair, p_holm=p, differs=p <= delta) for pair, p in zip(pairs, adjusted, strict=True)]


def paired(leader: Procedure, procedure: Procedure, runs: Runs, delta: float) -> Difference | None:
    """Return the t test and interval for `procedure`'s estimate minus `leader`'s, or None if they cannot be paired."""
    seeds = _shared_seeds(leader, procedure)
    variations = [[runs[each.repeats[seed]]() for each in (leader, procedure)] for seed in seeds]
    known = [(first, second) for first, second in variations if first and second]
    if not seeds or len(known) < len(seeds):
        return None
    results = [leader.repeats[seed].result for seed in seeds]
    samples, cuts = samples_in(results), len({_cut(result) for result in results})
    # Near chance, an AUC follows the noise in the rows, which every seed meets alike.
    if known[0][0]["is_pooled"] and not (leader.beats_guessing or procedure.beats_guessing):
        cuts = samples
    se, freedom = paired_se(known, cuts, samples)
    # A correction for optimism is itself an estimate, and about as uncertain as it is large.
    se = float(np.hypot(se, _optimism(procedure, seeds) - _optimism(leader, seeds)))
    value = float(np.mean([procedure.errors[seed] - leader.errors[seed] for seed in seeds]))
    if np.hypot(value, se) <= ROUNDING * abs(leader.errors[seeds[0]]):
        value = se = 0.0
    p = inference.t_test(value, se, freedom)
    return Difference(procedure, leader, seeds, value, inference.t_quantile(freedom, delta) * se, p, p, p <= delta)


def _shared_seeds(first: Procedure, second: Procedure) -> list[int]:
    """Return the seeds with which both were scored on the same rows and folds."""
    cuts = {seed: _cut(run.result) for seed, run in second.repeats.items()}
    return [seed for seed, run in first.repeats.items() if cuts.get(seed) == _cut(run.result)]


def _cut(result: Result) -> tuple[str, str]:
    """Return the hashes of the data, and of the folds that give the run's estimate."""
    nested = result["nested"] if rows_to_rank_by(result) is OUTER_FOLDS else None
    return result["data"]["hashes"]["path"], (nested["cv"] if nested else result["cv"])["hash"]


def _optimism(procedure: Procedure, seeds: list[int]) -> float:
    """Return how much the bias correction has added to the procedure's estimate."""
    if procedure.rows is not OWN_FOLDS:
        return 0.0
    return float(
        np.mean([procedure.errors[seed] - procedure.repeats[seed].result["best"]["cv_error"] for seed in seeds])
    )


def _why_unpaired(first: Procedure, second: Procedure) -> str:
    if _shared_seeds(first, second):
        return f"that needs each row's part in the loss: {NOT_KEPT}"
    return "the rows or the folds differ" if first.repeats.keys() & second.repeats.keys() else "the seeds differ"


def _rank_test(by_data: np.ndarray, delta: float) -> RankTest | None:
    data_sets, procedures = by_data.shape
    if data_sets < 2:
        return None
    needed = ranks.data_sets_needed(procedures, delta)
    if procedures == 2:
        return RankTest(ranks.sign_test(by_data[:, 0] - by_data[:, 1]), needed)
    statistic, p = ranks.friedman(by_data)
    return RankTest(p, needed, statistic, ranks.critical_difference(procedures, data_sets, delta))
