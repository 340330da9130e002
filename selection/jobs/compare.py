"""Rank stored runs, and test the difference between those that held out the same rows, by a paired t test."""

import math
from typing import Any, cast

from selection.assess.stats import inference
from selection.assess.stats.design import Design
from selection.compat.stored_runs import has_outdated_estimates
from selection.core.json_values import as_json
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import FORMAT, ComparedRun, Comparison, Pairing, Result
from selection.report.compare.comparison import Compared
from selection.report.compare.ranking import Leaderboard, Ranking, data_identity, differing_settings
from selection.report.wording.measure import loss_text
from selection.tracking.stored import StoredRun

_ROUNDING = 1e-9  # relative: equal models differ by this, and steadily enough to pass a t test
_MOST_LN_CANDIDATES = 200  # so that its exponential does not overflow


def compare(runs: list[StoredRun], delta: float) -> Compared:
    """Rank the runs, and test each against the best one that it can be paired with, at the Holm-corrected `delta`."""
    by_id = {run.id: run for run in runs}
    leaderboard = Leaderboard.of([run.named_result for run in runs])
    entries: list[ComparedRun] = []
    runs = [by_id[str(each.result["run_id"])] for each in leaderboard.runs]
    differing = dict(zip((run.id for run in runs), differing_settings(leaderboard.runs), strict=True))
    for ranking in leaderboard.rankings:
        leaders: list[StoredRun] = []  # the best of each set of runs that can be paired
        for rank, each in enumerate(ranking.runs, start=1):
            run = by_id[str(each.result["run_id"])]
            entry = _entry(run, differing[run.id], ranking, rank)
            leader = next((leader for leader in leaders if not _why_unpaired(leader.result, run.result)), None)
            if leader:
                entry["paired"] = paired(leader, run, delta)
            else:
                entry["unpaired"] = _why_unpaired((leaders or runs)[0].result, run.result) if entries else None
                leaders.append(run)
            entries.append(entry)
    pairs = [entry["paired"] for entry in entries if entry["paired"]]
    for pair, adjusted in zip(pairs, inference.holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = adjusted
        pair["differs"] = bool(adjusted <= delta)
    ranked_by = "nested_error" if all(ranking.is_nested for ranking in leaderboard.rankings) else "cv_error"
    comparison = Comparison(format=FORMAT, ranked_by=ranked_by, delta=delta, runs=entries)
    return Compared(leaderboard.named_by_settings(), cast(Comparison, as_json(comparison)))


def _entry(run: StoredRun, settings: dict[str, Any], ranking: Ranking, rank: int) -> ComparedRun:
    result = run.result
    return {
        "run_id": run.id,
        "name": run.name,
        "settings": settings,
        "loss": result["loss"],
        "best": result["best"],
        "baseline": result["baseline"],
        "estimate": result["estimate"],
        "nested_error": result["nested"]["error"] if result["nested"] else None,
        "paired": None,
        "unpaired": None,
        "data": ranking.data,
        "ranked_by": ranking.ranked_by,
        "rank": rank,
    }


def _pairing_level(first: Result, second: Result) -> str:
    """Return the folds to pair on: "outer" if both runs have the same outer folds, or else "cv"."""
    if first["nested"] and second["nested"] and first["nested"]["cv"]["hash"] == second["nested"]["cv"]["hash"]:
        return "outer"
    return "cv"


def _why_unpaired(first: Result, second: Result) -> str | None:
    """Return why the two runs' losses cannot be compared row by row, or None if they can."""
    if loss_text(first) != loss_text(second):
        return f"the losses differ ({loss_text(second)} and {loss_text(first)})"
    if data_identity(first) != data_identity(second):
        return "the data differ"
    if first["data"]["hashes"]["path"] != second["data"]["hashes"]["path"]:
        return "the data differ, as another seed drew them"
    if _pairing_level(first, second) == "cv" and first["cv"]["hash"] != second["cv"]["hash"]:
        return "the folds differ (another strategy, seed or set of rows)"
    if first["loss"] not in LOSSES:
        return f"{first['loss']} is not known to be a mean over rows"
    if not issubclass(LOSSES[first["loss"]], RowLoss):
        return f"{first['loss']} is not a mean over rows"
    return None


def paired(leader: StoredRun, run: StoredRun, delta: float) -> Pairing:
    """Return the corrected t test and interval for `run`'s held-out losses minus `leader`'s.

    A winner's CV error is optimistic, as it was chosen for being low. So on CV folds, the better run's lead must also
    exceed its extra optimism; or, where that is unknown, pass a Bonferroni correction for its number of candidates.
    """
    level = _pairing_level(leader.result, run.result)
    tables = [each.table("held_out") for each in (leader, run)]
    first, second = (table[table["level"] == level] for table in tables)
    units = min(first["unit"], second["unit"], key=lambda column: column.nunique())  # groups, if either has them
    design = Design.of(
        first["fold"].to_numpy(),
        first["row"].to_numpy(),
        units.to_numpy(),
        fit_rows=leader.result["data"]["selection_rows"],
        time_ordered=leader.is_time_ordered or run.is_time_ordered,
        row_weights=first["weight"].to_numpy() if "weight" in first else None,
    )
    differences = second["loss"].to_numpy() - first["loss"].to_numpy()
    difference, se, freedom = design.mean(differences), design.se(differences), design.degrees_of_freedom
    better, worse = (leader, run) if difference >= 0 else (run, leader)
    optimism, candidates = _selection_allowance(better.result, worse.result) if level == "cv" else (0.0, 1.0)
    rounding = _ROUNDING * design.mean(first["loss"].to_numpy())
    p = min(1.0, candidates * inference.t_test(max(abs(difference) - optimism - rounding, 0), se, freedom))
    away = inference.t_quantile(freedom, delta) * se
    towards_zero = inference.t_quantile(freedom, delta / candidates) * se + optimism
    below, above = (towards_zero, away) if difference >= 0 else (away, towards_zero)
    return {
        "with": leader.id,
        "folds": level,
        "n": len(design.shares),
        "difference": difference,
        "low": difference - below,
        "high": difference + above,
        "p": p,
        "p_holm": p,  # until the other pairs are known
        "differs": p <= delta,
    }


def _selection_allowance(better: Result, worse: Result) -> tuple[float, float]:
    """Return the better run's extra optimism, and 1; or, if that is unknown, 0 and its number of candidates."""
    optimism = _optimism(better)
    if optimism is None:
        ln_k = max(bound["ln_k"] or 0 for bound in better["bounds"] if bound["name"] == "cv_normal")
        return 0.0, math.exp(min(ln_k, _MOST_LN_CANDIDATES))
    return max(optimism - (_optimism(worse) or 0), 0.0), 1.0


def _optimism(result: Result) -> float | None:
    """Return the bias-corrected estimate minus the winner's CV error, or None if there is no sound estimate."""
    if result["bootstrap"] is None or has_outdated_estimates(result):
        return None
    return result["bootstrap"]["error"] - result["best"]["cv_error"]
