"""A comparison as `format=json` prints it."""

from typing import Any, cast

from selection.core.json_values import as_json
from selection.core.result import FORMAT, ComparedProcedure, Comparison, Friedman, ProcedurePairing
from selection.jobs.compare.runs import compared_runs
from selection.report.compare.comparison import Compared, Difference
from selection.report.compare.procedure import Procedure
from selection.report.compare.ranking import Ranking
from selection.report.compare.runs import differing_settings
from selection.tracking.stored import StoredRun


def record_of(compared: Compared, runs: list[StoredRun]) -> Comparison:
    leaderboard, test = compared.leaderboard, compared.rank_test
    members = [(ranking, procedure) for ranking in leaderboard.rankings for procedure in ranking.procedures]
    differing = differing_settings([procedure.first for _, procedure in members])
    procedures = [_entry(compared, *member, settings) for member, settings in zip(members, differing, strict=True)]
    friedman = None
    if test and test.statistic is not None and test.critical_difference is not None:
        friedman = Friedman(statistic=test.statistic, p=test.p, critical_difference=test.critical_difference)
    record = Comparison(
        format=FORMAT,
        ranked_by="nested_error" if all(run.result["nested"] for run in runs) else "cv_error",
        delta=compared.delta,
        runs=compared_runs(leaderboard, runs, compared.delta),
        procedures=procedures,
        friedman=friedman,
    )
    return cast(Comparison, as_json(record))


def _entry(compared: Compared, ranking: Ranking, procedure: Procedure, settings: dict[str, Any]) -> ComparedProcedure:
    of_a_repeat = compared.leaderboard.incidental - {"data.path"}
    pair = compared.differences.get(procedure)
    return {
        "name": procedure.name,
        "data": ranking.source,
        "loss": procedure.first.result["loss"],
        "settings": {key: value for key, value in settings.items() if key not in of_a_repeat},
        "run_ids": [str(run.result["run_id"]) for run in procedure.runs],
        "rank": ranking.ranks.get(procedure),
        "kind": procedure.rows.estimate if procedure.rows else None,
        "error": procedure.error,
        "low": procedure.interval[0],
        "high": procedure.interval[1],
        "seed_sd": procedure.seed_sd,
        "paired": _pairing(pair) if pair else None,
    }


def _pairing(pair: Difference) -> ProcedurePairing:
    return {
        "with": pair.leader.name,
        "difference": pair.value,
        "low": pair.value - pair.half_width,
        "high": pair.value + pair.half_width,
        "p": pair.p,
        "p_holm": pair.p_holm,
        "differs": pair.differs,
    }
