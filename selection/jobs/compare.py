"""Rank stored runs, and pair those that held out the same rows."""

from typing import Any, cast

import numpy as np
import pandas as pd

from selection.assess import inference
from selection.core.json_values import as_json
from selection.core.losses import LOSSES
from selection.core.losses.base import RowLoss
from selection.core.result import FORMAT, ComparedRun, Comparison, Pairing, Result
from selection.report.ranking import rank
from selection.tracking import names
from selection.tracking.stored import StoredRun


def compare(runs: list[StoredRun], delta: float) -> tuple[Comparison, list[Result]]:
    """The comparison, and the runs' results in its order. Each run is paired with the best that it can be."""
    order, ranked_by = rank([run.result for run in runs])
    runs = [runs[place] for place in order]
    entries: list[ComparedRun] = []
    leaders: list[StoredRun] = []  # the best of each set of runs that can be paired
    for run, settings in zip(runs, _differing_settings(runs), strict=True):
        entry = _entry(run, settings)
        leader = next((leader for leader in leaders if not _obstacle(leader.result, run.result)), None)
        if leader:
            entry["paired"] = _paired(leader, run, delta)
        else:
            entry["unpaired"] = _obstacle(runs[0].result, run.result) if leaders else None
            leaders.append(run)
        entries.append(entry)
    pairs = [entry["paired"] for entry in entries if entry["paired"]]
    for pair, adjusted in zip(pairs, inference.holm([pair["p"] for pair in pairs]), strict=True):
        pair["p_holm"] = adjusted
        pair["differs"] = bool(adjusted <= delta)
    comparison = Comparison(format=FORMAT, ranked_by=ranked_by, delta=delta, runs=entries)
    return cast(Comparison, as_json(comparison)), [run.result for run in runs]


def _entry(run: StoredRun, settings: dict[str, Any]) -> ComparedRun:
    result = run.result
    return {
        "run_id": run.id,
        "name": run.run.info.run_name,
        "settings": settings,
        "loss": result["loss"],
        "best": result["best"],
        "baseline": result["baseline"],
        "estimate": result["estimate"],
        "nested_error": result["nested"]["error"] if result["nested"] else None,
        "paired": None,
        "unpaired": None,
    }


def _differing_settings(runs: list[StoredRun]) -> list[dict[str, Any]]:
    """Without what merely follows from another choice, such as cv.folds beside cv."""
    flat = [names.setting_params(run.config) for run in runs]

    def applies(key: str, settings: dict[str, Any]) -> Any:
        parts = key.split(".")
        if parts[0] == "families" and len(parts) > 1:
            return parts[1] in settings["families"]
        return key in settings if parts[0] in ("cv", "outer") and len(parts) > 1 else True

    keys = dict.fromkeys(key for settings in flat for key in settings)
    differing = [key for key in keys if len({repr(each.get(key)) for each in flat if applies(key, each)}) > 1]
    return [{key: settings.get(key) for key in differing if applies(key, settings)} for settings in flat]


def _level(first: Result, second: Result) -> str:
    """The folds to pair on: the outer ones, if both runs have the same."""
    if first["nested"] and second["nested"] and first["nested"]["cv"]["hash"] == second["nested"]["cv"]["hash"]:
        return "outer"
    return "cv"


def _obstacle(first: Result, second: Result) -> str | None:
    if first["loss"] != second["loss"]:
        return f"the losses differ ({second['loss']} and {first['loss']})"
    if len({(each["data"]["target"], each["data"]["hashes"]["path"]) for each in (first, second)}) > 1:
        return "the data differ"
    if _level(first, second) == "cv" and first["cv"]["hash"] != second["cv"]["hash"]:
        return "the folds differ (another strategy, seed or set of rows)"
    if not issubclass(LOSSES[first["loss"]], RowLoss):
        return f"{first['loss']} is not a mean over rows"
    return None


def _paired(leader: StoredRun, run: StoredRun, delta: float) -> Pairing:
    """A normal interval on the rows' loss differences (Bayle, Bayle, Janson and Mackey 2020)."""
    level = _level(leader.result, run.result)
    tables = [pd.read_parquet(each.artifact("tables/held_out.parquet")) for each in (leader, run)]
    first, second = (table[table["level"] == level] for table in tables)
    units = min(first["unit"], second["unit"], key=lambda column: column.nunique())  # groups, if either has them
    gaps = inference.unit_means(second["loss"].to_numpy() - first["loss"].to_numpy(), np.asarray(units))
    half, _, p = inference.normal_interval(gaps, delta)
    mean = gaps.mean()
    return {
        "with": leader.id,
        "folds": level,
        "n": len(gaps),
        "difference": mean,
        "low": mean - half,
        "high": mean + half,
        "p": p,
        "p_holm": p,  # until the other pairs are known
        "differs": p <= delta,
    }
