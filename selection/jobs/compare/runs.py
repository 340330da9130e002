"""The single runs in a comparison's JSON: ranked by their own errors, and paired where they held out the same rows."""

import math

from selection.assess.stats import inference
from selection.compat.stored_runs import has_outdated_estimates
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import ComparedRun, Pairing, Result
from selection.jobs.compare.held_out import ROUNDING, design_of
from selection.report.compare.ranking import Leaderboard
from selection.report.compare.runs import comparable_error, data_identity, differing_settings
from selection.report.wording.measure import loss_text
from selection.tracking.stored import StoredRun

_MOST_LN_CANDIDATES = 200  # so that its exponential does not overflow


def compared_runs(leaderboard: Leaderboard, runs: list[StoredRun], delta: float) -> list[ComparedRun]:
    """Rank the runs, and test each against the best one that it can be paired with, at the Holm-corrected `delta`."""
    differing = dict(zip(runs, differing_settings([run.named_result for run in runs]), strict=True))
    entries: list[ComparedRun] = []
    leaders: dict[str, list[StoredRun]] = {}  # in each ranking, the best of each set of runs that can be paired
    for ranking in leaderboard.rankings:
        members = set(ranking.runs)
        is_nested = all(run.result["nested"] for run in members)
        ranked = [run for run in runs if run.named_result in members]
        ranked.sort(key=lambda run: comparable_error(run.result, is_nested))
        ahead = leaders.setdefault(ranking.label, [])
        for rank, run in enumerate(ranked, start=1):
            result = run.result
            leader = next((leader for leader in ahead if not _why_unpaired(leader.result, result)), None)
            first = (ahead or next(iter(leaders.values())) or [run])[0]
            entries.append(
                {
                    "run_id": run.id,
                    "name": run.name,
                    "settings": differing[run],
                    "loss": result["loss"],
                    "best": result["best"],
                    "baseline": result["baseline"],
                    "estimate": result["estimate"],
                    "nested_error": result["nested"]["error"] if result["nested"] else None,
                    "paired": paired(leader, run, delta) if leader else None,
                    "unpaired": None if leader or first is run else _why_unpaired(first.result, result),
                    "data": ranking.source,
                    "ranked_by": "nested_error" if is_nested else "cv_error",
                    "rank": rank,
                }
            )
            if not leader:
                ahead.append(run)
    pairs = [entry["paired"] for entry in entries if entry["paired"]]
    for pair, adjusted in zip(pairs, inference.holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = adjusted
        pair["differs"] = bool(adjusted <= delta)
    return entries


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
    design = design_of(
        first.assign(unit=units.to_numpy()), leader.result, leader.is_time_ordered or run.is_time_ordered
    )
    differences = second["loss"].to_numpy() - first["loss"].to_numpy()
    difference, se, freedom = design.mean(differences), design.se(differences), design.degrees_of_freedom
    better, worse = (leader, run) if difference >= 0 else (run, leader)
    optimism, candidates = _selection_allowance(better.result, worse.result) if level == "cv" else (0.0, 1.0)
    rounding = ROUNDING * design.mean(first["loss"].to_numpy())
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
